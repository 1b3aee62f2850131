import * as Phaser from 'phaser';
import type { Body, CommandOf, GameEvent, Upload } from 'tickseal/match';
import { PlanckMultiplayerScene, type Sprite, type Status } from 'tickseal/phaser-planck';
import { localSignaler, type Rules } from 'tickseal/rooms';
import { football, HEIGHT, Kind, WIDTH } from './game.js';

const query = new URLSearchParams(location.search);
const server = query.get('server');
const link = document.querySelector<HTMLAnchorElement>('#replay')!;

class Pitch extends PlanckMultiplayerScene<ReturnType<typeof football.init>, typeof football> {
  private keys!: Phaser.Types.Input.Keyboard.CursorKeys;

  constructor() {
    super(football, {
      ...(server ? { server } : { signaler: localSignaler(), whenHidden: 'play' }),
      code: query.get('room') ?? 'friday',
      players: 2,
      playOptions: { watch: 'auto' },
      rules: {
        mode: (query.get('mode') ?? 'mesh') as Rules['mode'],
        options: { seconds: Number(query.get('seconds')) || 60 },
      },
      debug: query.has('debug'),
      impairment: { delayMs: Number(query.get('delay')), loss: Number(query.get('loss')) },
    });
  }

  create(): void {
    this.keys = this.input.keyboard!.createCursorKeys();
    this.keys.space.on('down', () => this.playAgain());
    this.input.on('pointerdown', () => this.playAgain());
  }

  /** The arrow keys, or a drag from wherever the finger came down. */
  protected command(): CommandOf<typeof football.input> {
    const { isDown, x, y, downX, downY } = this.input.activePointer;
    if (isDown) return { x: (x - downX) / 60, y: (y - downY) / 60 };
    const { left, right, up, down } = this.keys;
    return { x: Number(right.isDown) - Number(left.isDown), y: Number(down.isDown) - Number(up.isDown) };
  }

  protected override createSprite(body: Body): Sprite | undefined {
    if (body.kind === Kind.pitch) return undefined;
    if (body.kind !== Kind.score && body.kind !== Kind.clock) return super.createSprite(body);
    const color = Phaser.Display.Color.ValueToColor(this.colorOf(body)).rgba;
    return this.add.text(0, 0, '', { font: 'bold 28px sans-serif', color }).setOrigin(0.5);
  }

  protected override colorOf(body: Body): number {
    // Blue and red, as the server's viewer has these seats.
    if (body.seat !== null) return body.seat % 2 ? 0xfb6476 : 0x38bdf8;
    return body.kind === Kind.crate ? 0x9c7a4b : super.colorOf(body);
  }

  protected override updateSprite(sprite: Sprite, body: Body): void {
    super.updateSprite(sprite, body);
    if (sprite instanceof Phaser.GameObjects.Text) sprite.setText(`${body.value}`);
  }

  protected override onEvent({ kind, status }: GameEvent): void {
    if (kind === Kind.goal && status === 'predicted') this.cameras.main.shake(200, 0.01);
  }

  protected override onStatus(status: Status): void {
    // If the match broke off for this player, the status says why.
    const ending = this.playSession?.ending;
    const news = ending?.outcome === 'closed' && ending.result ? 'Full time' : status.text;
    const text = status.phase === 'ended' ? `${news}. Tap or press Space to play again.` : status.text;
    super.onStatus({ ...status, text });
  }

  protected override onMatch(): void {
    link.hidden = true;
  }

  protected override onVerdict({ verdict, url }: Upload): void {
    Object.assign(link, { href: url, textContent: `Watch the replay (${verdict})`, hidden: false });
  }
}

const scale = { mode: Phaser.Scale.FIT, autoCenter: Phaser.Scale.CENTER_BOTH, width: 40 * WIDTH, height: 40 * HEIGHT };
const game = new Phaser.Game({ type: Phaser.CANVAS, scene: Pitch, scale, backgroundColor: '#1d4a33' });
// For the browser's console: game.scene.getScene('football').match.statistics()
Object.assign(window, { game });

import * as Phaser from 'phaser';
import type { Body, Ending, GameEvent, Upload } from 'tickseal/match';
import { PlanckMultiplayerScene, type Sprite, type Status } from 'tickseal/phaser-planck';
import { localSignaler } from 'tickseal/rooms';
import { football, HEIGHT, Kind, WIDTH } from './game.js';

const query = new URLSearchParams(location.search);
const server = query.get('server');

class Pitch extends PlanckMultiplayerScene {
  private keys!: Phaser.Types.Input.Keyboard.CursorKeys;

  constructor() {
    super(football, {
      ...(server ? { server } : { signaler: localSignaler(), whenHidden: 'play' }),
      code: query.get('room') ?? 'friday',
      players: 2,
      rules: { options: query.get('seconds') ?? '60' },
      debug: query.has('debug'),
      impairment: { delayMs: Number(query.get('delay')), loss: Number(query.get('loss')) },
    });
  }

  create(): void {
    this.keys = this.input.keyboard!.createCursorKeys();
    this.keys.space.on('down', () => this.playAgain());
  }

  protected command(): number[] {
    const { left, right, up, down } = this.keys;
    return [left, right, up, down].map((key) => Number(key.isDown));
  }

  protected override createSprite(body: Body): Sprite | undefined {
    if (body.kind !== Kind.score && body.kind !== Kind.clock) return super.createSprite(body);
    const color = Phaser.Display.Color.ValueToColor(this.colorOf(body)).rgba;
    return this.add.text(0, 0, '', { font: 'bold 28px sans-serif', color }).setOrigin(0.5);
  }

  protected override colorOf(body: Body): number {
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
    super.onStatus(status.phase === 'ended' ? { ...status, text: 'Full time. Press Space to play again.' } : status);
  }

  protected override onEnd({ result }: Ending): void {
    console.log(`The result is ${result}.`);
  }

  protected override onVerdict({ verdict, url }: Upload): void {
    console.log(`The server says ${verdict}: ${url}`);
  }
}

const scale = { mode: Phaser.Scale.FIT, autoCenter: Phaser.Scale.CENTER_BOTH, width: 40 * WIDTH, height: 40 * HEIGHT };
const game = new Phaser.Game({ type: Phaser.CANVAS, scene: Pitch, scale, backgroundColor: '#1d4a33' });
// For the browser's console: game.scene.getScene('football').match.statistics()
Object.assign(window, { game });

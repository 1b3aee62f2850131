import * as Phaser from 'phaser';
import type { PageCommand } from '../game/input.js';
import type { ParsedResult } from '../game/result.js';
import type { AnyGame, Body, Ending, Game, GameEvent, Match, Upload } from '../match/index.js';
import { play, type PlayOptions, type Session } from '../play/index.js';
import type { Room, TicksealError } from '../rooms/index.js';
import { type SceneOptions, type Status, toPlayOptions, toSceneStatus } from './options.js';

/** Any game object that has a place. */
export type Sprite = Phaser.GameObjects.GameObject &
  Pick<Phaser.GameObjects.Components.Transform, 'x' | 'y' | 'rotation'>;

type OptionsOf<Played extends AnyGame> = NonNullable<Played['defaultOptions']>;
type ResultOf<Played extends AnyGame> = ParsedResult<ReturnType<NonNullable<Played['result']>>>;
type ViewOf<Played extends AnyGame> = ReturnType<NonNullable<Played['playerView']>>;
type SessionOf<State, Played extends AnyGame> = Session<State, ResultOf<Played>, OptionsOf<Played>, ViewOf<Played>>;

/**
 * A scene that plays a game online: lobby, links, rollback, and a sprite for each body of the game's view.
 * `preload`, `create` and `update` are the subclass's own. It goes online after `create`, and leaves when it stops.
 * For a game with `input` or `defaultOptions`, `Played` is `typeof game`.
 */
export abstract class MultiplayerScene<State = unknown, Played extends AnyGame<State> = Game<State>>
  extends Phaser.Scene
{
  /** How many pixels one unit of the game's view is. */
  protected pixelsPerUnit = 1;
  readonly #game: AnyGame<State>;
  readonly #options: SceneOptions<OptionsOf<Played>>;
  readonly #drawn = new Map<number, { body: Body; sprite?: Sprite }>();
  #session?: SessionOf<State, Played>;
  #status?: Status;
  #statusText?: Phaser.GameObjects.Text;

  /** `game` has the world and its step. It is apart from the scene, so that a backend can play it without Phaser. */
  constructor(
    game: Played,
    options: SceneOptions<OptionsOf<Played>> = {},
    config: string | Phaser.Types.Scenes.SettingsConfig = game.name,
  ) {
    super(config);
    this.#game = game;
    this.#options = options;
  }

  /** For a lobby of the scene's own: `ready`, `start`, `takeSeat` and the rest of `tickseal/play`. */
  get playSession(): SessionOf<State, Played> | undefined {
    return this.#session;
  }

  get room(): Room | undefined {
    return this.#session?.room;
  }

  /** The match that is on, or was last. */
  get match(): Match<State, ResultOf<Played>, ViewOf<Played>> | undefined {
    return this.#session?.match;
  }

  /** `data`, from `scene.start(key, data)`, outranks the constructor's options. If you override this, call it. */
  init(data: SceneOptions<OptionsOf<Played>> = {}): void {
    const { CREATE, UPDATE, SHUTDOWN, DESTROY } = Phaser.Scenes.Events;
    const start = (): void => this.#goOnline({ ...this.#options, ...data });
    const update = (): void => this.#update();
    const stop = (): void => {
      this.events.off(CREATE, start).off(UPDATE, update).off(SHUTDOWN, stop).off(DESTROY, stop);
      void this.#session?.leave();
      this.#session = this.#status = this.#statusText = undefined;
      this.#drawn.clear();
    };
    this.events.on(CREATE, start).on(UPDATE, update).on(SHUTDOWN, stop).on(DESTROY, stop);
  }

  /** After the end, asks for another match. It starts once all have asked. */
  playAgain(): void {
    this.#session?.again();
  }

  /** Called once a tick for what the player is doing: the fields of the game's `input`, or else up to 32 bytes. */
  protected abstract command(): PageCommand<Played['input']>;

  /** Called when a body comes into the view. Its sprite is destroyed when it goes. */
  protected abstract createSprite(body: Body): Sprite | undefined;

  /** Called at every frame, with the body between two ticks. */
  protected updateSprite(sprite: Sprite, body: Body): void {
    sprite.x = body.x * this.pixelsPerUnit;
    sprite.y = body.y * this.pixelsPerUnit;
    sprite.rotation = body.angle;
  }

  /** A match has begun its countdown. */
  protected onMatch?(match: Match<State, ResultOf<Played>, ViewOf<Played>>): void;

  /** What a step emitted: once as `predicted`, which is the time for its sound, and then as `confirmed` or `cancelled`. */
  protected onEvent?(event: GameEvent): void;

  protected onEnd?(ending: Ending<ResultOf<Played>>): void;

  /** The server has judged the replay. */
  protected onVerdict?(upload: Upload): void;

  /** If the status is now `failed`, `scene.restart()` tries again. A failed link or verdict does not stop the scene. */
  protected onError(error: TicksealError): void {
    console.error(error);
  }

  /** By default, shows the text in the middle of the screen. */
  protected onStatus({ text }: Status): void {
    const { width, height } = this.scale;
    const style = {
      font: '24px sans-serif',
      align: 'center',
      backgroundColor: '#000000aa',
      padding: { x: 12, y: 8 },
      wordWrap: { width: 0.8 * width },
    };
    this.#statusText ??= this.add
      .text(0, 0, '', style)
      .setOrigin(0.5)
      .setScrollFactor(0)
      .setDepth(Number.MAX_SAFE_INTEGER);
    this.#statusText
      .setPosition(width / 2, height / 2)
      .setText(text)
      .setVisible(text !== '');
  }

  #goOnline(options: SceneOptions<unknown>): void {
    // The scene's types have tied the command and the result to the game.
    const all = { ...toPlayOptions(options), game: this.#game, command: () => this.command() } as PlayOptions;
    const session = (this.#session = play(all) as SessionOf<State, Played>);
    session.on('match', (match) => {
      this.#draw([]);
      match.on('event', (event) => this.#session === session && this.onEvent?.(event));
      this.onMatch?.(match);
    });
    session.on('ended', (ending) => this.onEnd?.(ending));
    session.on('verdict', (upload) => this.onVerdict?.(upload));
    session.on('error', (error) => this.onError(error));
  }

  #update(): void {
    if (!this.#session) return;
    const status = toSceneStatus(this.#session.status);
    if (status.phase !== this.#status?.phase || status.text !== this.#status.text)
      this.onStatus((this.#status = status));
    this.#draw(this.match?.view() ?? []);
  }

  #draw(bodies: Body[]): void {
    const current = new Map(bodies.map((body) => [body.id, body]));
    for (const [id, { body, sprite }] of this.#drawn) {
      // After a rollback, an id may have gone to something else.
      const now = current.get(id);
      if (now?.kind === body.kind && now.seat === body.seat && now.shape === body.shape) continue;
      sprite?.destroy();
      this.#drawn.delete(id);
    }
    for (const body of current.values()) {
      const drawn = this.#drawn.get(body.id) ?? { body, sprite: this.createSprite(body) };
      this.#drawn.set(body.id, drawn);
      if (drawn.sprite) this.updateSprite(drawn.sprite, body);
    }
  }
}

// Takes one player from the lobby through any number of matches. It knows nothing of Phaser.

import { Emitter } from '../emitter.js';
import { TicksealError } from '../error.js';
import {
  type AnyGame,
  type Ending,
  type Game,
  type GameRules,
  type Impairment,
  Match,
  type MatchOptions,
  rulesFor,
  type Upload,
} from '../match/index.js';
import { Mesh, type MeshOptions } from '../mesh/index.js';
import { type EntryOptions, Room, type Round } from '../rooms/index.js';

/** After this a player is ready without all links, and the server forwards the match's packets. */
const LINK_TIMEOUT_MS = 5000;

export interface SceneOptions<Options = string>
  extends
    Omit<EntryOptions, 'game' | 'version'>,
    MeshOptions,
    Pick<MatchOptions, 'debug' | 'inputDelay' | 'history' | 'drawDelayMs' | 'whenHidden'> {
  /** The room to join, or to open. Without one, a quick match with strangers. */
  code?: string;
  /** By default 2. */
  players?: number;
  rules?: GameRules<Options>;
  /** A worse network, to try the game on. */
  impairment?: Impairment;
}

export interface Status {
  phase: 'connecting' | 'waiting' | 'countdown' | 'playing' | 'catching-up' | 'stalled' | 'ended' | 'failed';
  /** In English, for the player. It is empty while playing. */
  text: string;
}

interface OnlineEvents<State, Parsed> {
  match: [match: Match<State, Parsed>];
  ended: [ending: Ending<Parsed>];
  verdict: [upload: Upload];
  error: [error: TicksealError];
}

export class Online<State, Parsed> extends Emitter<OnlineEvents<State, Parsed>> {
  room?: Room;
  /** The match that is on, or was last. */
  match?: Match<State, Parsed>;
  #mesh?: Mesh;
  #phase: 'lobby' | 'match' | 'ended' | 'left' = 'lobby';
  #failure?: TicksealError;
  /** Why the room was lost. A match plays on without it. */
  #removal?: TicksealError;
  #linkTimer?: ReturnType<typeof setTimeout>;
  #haveLinksTimedOut = false;

  constructor(
    private readonly game: AnyGame<State>,
    private readonly options: SceneOptions<unknown>,
    private readonly command: () => unknown,
  ) {
    super();
    this.#enter().catch((error: unknown) => this.#fail(error));
  }

  get status(): Status {
    const { room, match } = this;
    if (this.#failure) return { phase: 'failed', text: this.#failure.message };
    if (this.#phase === 'ended' || this.#phase === 'left') return { phase: 'ended', text: 'The match is over' };
    if (!room?.isOnline && this.#phase === 'lobby') return { phase: 'connecting', text: 'Connecting…' };
    if (room && (this.#phase === 'lobby' || !match)) {
      const { players, size } = room.state;
      return {
        phase: 'waiting',
        text:
          players.length < size ? `Waiting for players: ${players.length} of ${size}` : 'Waiting until all are ready',
      };
    }
    if (match && match.time < 0) return { phase: 'countdown', text: `${Math.ceil(-match.time / 1000)}` };
    const statistics = match?.statistics();
    if (statistics?.isStalled) return { phase: 'stalled', text: 'Waiting for the others…' };
    // A page that is only a moment behind is not shown as catching up.
    const isFarBehind =
      match &&
      statistics?.isCatchingUp &&
      match.time - (statistics.tick * match.header.body.rules.tickMicros) / 1000 > 500;
    return isFarBehind ? { phase: 'catching-up', text: 'Catching up…' } : { phase: 'playing', text: '' };
  }

  playAgain(): void {
    if (this.#phase !== 'ended') return;
    this.#phase = 'lobby';
    this.#updateReady();
  }

  async leave(): Promise<void> {
    this.#phase = 'left';
    clearTimeout(this.#linkTimer);
    // The room keeps the links through which the departure is signed.
    await this.match?.leave().catch(() => undefined);
    await this.room?.leave();
  }

  get #hasLeft(): boolean {
    return this.#phase === 'left';
  }

  async #enter(): Promise<void> {
    const { game, options } = this;
    const settings = { size: options.players ?? 2, rules: rulesFor(game as Game, options.rules as GameRules) };
    const entry = { ...options, game: game.name, version: game.version, room: settings };
    const room = (this.room = await (options.code
      ? Room.join({ ...entry, code: options.code })
      : Room.quickMatch(entry)));
    if (this.#hasLeft) return room.leave();
    room.on('closed', (reason) => {
      this.#removal = reason;
      this.#updateReady();
    });
    const [mesh] = await Promise.all([Mesh.connect(room, options), Match.preload()]);
    this.#mesh = mesh;
    mesh.on('join', () => this.#updateReady());
    // Reported only once, since the link is retried for ever, and the server may forward the match's packets.
    const stop = mesh.on('error', (error) => {
      stop();
      this.emit('error', error);
    });
    room.on('state', () => this.#updateReady());
    room.on('round', (round) => this.#play(room, round));
    const interrupted = Match.interruptedRound(room);
    if (interrupted) this.#play(room, interrupted);
    else this.#updateReady();
  }

  /** Says `ready` when it is time to. */
  #updateReady(): void {
    const { room } = this;
    if (this.#phase !== 'lobby') return;
    if (this.#removal) return this.#fail(this.#removal);
    if (!room?.isOnline) return;
    const { players, size, round } = room.state;
    if (players.length < size) {
      clearTimeout(this.#linkTimer);
      [this.#linkTimer, this.#haveLinksTimedOut] = [undefined, false];
    } else {
      this.#linkTimer ??= setTimeout(() => {
        this.#haveLinksTimedOut = true;
        this.#updateReady();
      }, LINK_TIMEOUT_MS);
    }
    // After a round, `ready` also opens a room that has lost a player.
    const isDue = players.length < size ? round !== null : this.#haveLinksTimedOut || this.#mesh?.isComplete === true;
    if (isDue === players.some(({ seat, ready }) => seat === room.seat && ready)) return;
    room.ready(isDue).catch((error: TicksealError) => error.code === 'unreachable' || this.#fail(error));
  }

  #play(room: Room, round: Round): void {
    if (this.#hasLeft) return;
    this.#phase = 'match';
    const play = async (): Promise<void> => {
      // The scene's types have tied the command and the result to the game.
      const options = { ...this.options, game: this.game, mesh: this.#mesh, command: this.command };
      const match = (await Match.start(room, round, options as MatchOptions<State>)) as Match<State, Parsed>;
      if (this.#hasLeft) return void (await match.leave());
      this.match = match;
      match.impair(this.options.impairment ?? {});
      this.emit('match', match);
      const ending = await match.ended;
      if (this.#hasLeft) return;
      this.#phase = 'ended';
      this.emit('ended', ending);
      // If the server is unreachable, only the verdict is lost, and the player stays in the room.
      const tell = (upload: Upload): unknown => this.#hasLeft || this.emit('verdict', upload);
      if (room.hasServer)
        match.report().then(tell, (error: TicksealError) => this.#hasLeft || this.emit('error', error));
    };
    play().catch((error: unknown) => this.#fail(error));
  }

  #fail(cause: unknown): void {
    if (this.#hasLeft) return;
    this.#failure = cause instanceof TicksealError ? cause : new TicksealError('game-failed', String(cause), { cause });
    void this.leave();
    this.emit('error', this.#failure);
  }
}

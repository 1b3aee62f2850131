import { TicksealError } from '../error.js';
import type { Mesh } from '../mesh/index.js';
import type { Round, SignedHeader } from '../rooms/index.js';
import { type Body, decodeBodies } from './bodies.js';
import { gameError, type GameModule } from './game-module.js';
import { Session } from './generated/netcode.js';

export interface MatchOptions {
  /** Called once a tick for what the player is doing: up to 32 bytes, and none for nothing. */
  command(match: Match): Uint8Array;
  /** Ticks between a command and its effect. Each hides that much of the others' lag. By default 0. */
  inputDelay?: number;
  /** How many states are kept for rollback. By default, enough for the deadline and 1.5 seconds. */
  history?: number;
}

export interface Ending {
  /**
   * - `closed`: the replay is whole, and the same for every player. Without a result, the sealer left.
   * - `left`: this player left.
   * - `dropped`: the others heard nothing from this player for 30 seconds, and played on.
   * - `sealer-lost`: the player who seals was silent for 30 seconds.
   * - `forged`: the sealer lied about this player's commands, or about the replay.
   */
  outcome: 'closed' | 'left' | 'dropped' | 'sealer-lost' | 'forged';
  /** What the game ended with, if it did. */
  result: string | null;
  /** The replay, or as much of it as this player has. */
  replay: string;
}

export interface Statistics {
  /** The newest tick that was played. */
  tick: number;
  /** The newest tick that no rollback can change. */
  confirmed: number;
  rollbacks: number;
  deepestRollback: number;
}

export type Presence = 'present' | 'away' | 'left';

const PRESENCE: Presence[] = ['present', 'away', 'left'];
/** The netcode wants to run this often, even when ticks are longer. */
const MAX_IDLE_MS = 50;
/** How long packets are still answered after the end, for players who lack the last of them. */
const LINGER_MS = 10_000;

/** One player's part in a match. It plays by itself from the round's start; the page only draws. */
export class Match {
  /** Rejects with `game-failed` if the game or `command` throws. */
  readonly ended: Promise<Ending>;
  readonly #mesh: Mesh;
  readonly #session: Session;
  readonly #options: MatchOptions;
  readonly #tickMs: number;
  readonly #stops: (() => void)[];
  #end?: { resolve(ending: Ending): void; reject(error: unknown): void };
  #timer?: ReturnType<typeof setTimeout>;
  #command: Uint8Array = new Uint8Array();
  #commandedTick = -Infinity;
  #dueAt = -Infinity;
  #stopAt = Infinity;

  /** Takes this player's seat in `round`, which comes from the room's `round` event. */
  static async start(mesh: Mesh, round: Round, game: GameModule, options: MatchOptions): Promise<Match> {
    const { header } = round;
    if (header?.body.rules.module !== game.sha256) {
      throw new TicksealError('version-mismatch', "the room's rules do not name this game module");
    }
    try {
      const exports = await game.instantiate();
      const session = new Session(JSON.stringify(header), mesh.room.key.seed, exports, options.inputDelay ?? 0, options.history);
      return new Match(header, mesh, session, options);
    } catch (cause) {
      throw gameError('started', cause);
    }
  }

  private constructor(
    readonly header: SignedHeader,
    mesh: Mesh,
    session: Session,
    options: MatchOptions,
  ) {
    this.#mesh = mesh;
    this.#session = session;
    this.#options = options;
    this.#tickMs = header.body.rules.tickMicros / 1000;
    this.ended = new Promise((resolve, reject) => (this.#end = { resolve, reject }));
    this.#stops = [mesh.hold(), mesh.on('packet', (bytes, from) => this.#receive(bytes, from))];
    this.#timer = setTimeout(() => this.#run());
  }

  get seat(): number {
    return this.#mesh.room.seat;
  }

  /** Milliseconds since the start. Negative during the countdown. */
  get time(): number {
    return this.#mesh.room.now() - this.header.body.startMs;
  }

  /** What to draw now, between the two newest ticks. It is a guess, which a rollback may change. */
  view(): Body[] {
    this.#runIfDue();
    return decodeBodies(this.#session.view(this.time));
  }

  /** The newest state that no rollback can change. Take scores from here. */
  confirmedView(): Body[] {
    return decodeBodies(this.#session.confirmedView());
  }

  /** By seat. */
  presence(): Presence[] {
    return Array.from(this.#session.presence(), (code) => PRESENCE[code] ?? 'left');
  }

  statistics(): Statistics {
    const [tick = 0, confirmed = 0, rollbacks = 0, deepestRollback = 0] = this.#session.statistics();
    return { tick, confirmed, rollbacks, deepestRollback };
  }

  /**
   * Gives up the seat and signs that, which takes about a second. A player who goes without it
   * makes the replay `unconfirmed`. If this player seals, the match ends for all.
   */
  leave(): Promise<Ending> {
    this.#session.leave();
    return this.ended;
  }

  #isSeated(seat: number): boolean {
    return this.#mesh.keyOf(seat) === this.header.body.seats[seat]?.key;
  }

  #receive(bytes: Uint8Array, from: number): void {
    if (this.#isSeated(from)) this.#session.receive(from, bytes, this.time);
    // A hidden tab's timers are throttled, but its packets come on time.
    this.#runIfDue();
  }

  #runIfDue(): void {
    if (this.time >= this.#dueAt) this.#run();
  }

  #run(): void {
    clearTimeout(this.#timer);
    const now = this.time;
    const tick = Math.floor(now / this.#tickMs);
    this.#dueAt = Math.min((tick + 1) * this.#tickMs, now + MAX_IDLE_MS);
    try {
      if (tick > this.#commandedTick && this.#end) {
        this.#commandedTick = tick;
        this.#command = this.#options.command(this);
      }
      this.#session.update(now, this.#command, {
        send: (seat, bytes) => this.#isSeated(seat) && this.#mesh.sendPacket(seat, bytes),
      });
      this.#checkForEnd(now);
    } catch (cause) {
      this.#end?.reject(gameError('played', cause));
      this.#stopAt = now;
    }
    if (now < this.#stopAt) {
      this.#timer = setTimeout(() => this.#run(), Math.ceil(this.#dueAt - this.time));
    } else {
      this.#dueAt = Infinity;
      for (const stop of this.#stops.splice(0)) stop();
    }
  }

  #checkForEnd(now: number): void {
    const outcome = this.#end && this.#session.outcome();
    if (!outcome) return;
    if (outcome === 'game-failed') throw new Error(this.#session.fault());
    const ending = { outcome: outcome as Ending['outcome'], result: this.#session.result() ?? null, replay: this.#session.replay() };
    this.#end?.resolve(ending);
    this.#end = undefined;
    this.#stopAt = now + (outcome === 'closed' ? LINGER_MS : 0);
  }
}

import { Emitter } from '../emitter.js';
import { TicksealError } from '../error.js';
import { FEATURES, type Incoming, PROTOCOL, type Verb, type Welcome } from '../generated/rooms.js';
import { Clock } from './clock.js';
import { hubSignaler } from './hub.js';
import { SeatKey } from './seat-key.js';
import { type Connection, refusal, type Signaler, type EntryRequest } from './signaler.js';
import type { EntryOptions, RoomListing, RoomSettings, RoomState, Round, ServerOptions } from './types.js';

const FIRST_CLOCK_SAMPLES = 5;
const CLOCK_INTERVAL_MS = 3000;
/** A lost connection is tried again after this, and up to twice this, so that not all come at once. */
const RETRY_MS = 1500;
const QUICK_MATCH_TRIES = 5;

interface RoomEvents {
  /** Anything in `state` has changed, or `isOnline` has. */
  state: [state: RoomState];
  /** Every seat was ready, and a round is about to start. */
  round: [round: Round];
  message: [data: unknown, from: number];
  /** @internal */
  signal: [data: unknown, from: number];
  /** This player is out of the room. There is no `reason` after `leave`. */
  closed: [reason?: TicksealError];
}

interface Entry {
  code?: string;
  room?: RoomSettings;
}

/** A seat in a room. It is kept through lost connections, since it reconnects by itself. */
export class Room extends Emitter<RoomEvents> {
  /** With a signaler and no `server`, it is `about:blank`. */
  readonly server: URL;
  readonly key: SeatKey;
  /** @internal Whether `server` keeps the room, and so takes part in its matches. */
  readonly isOnHub: boolean;
  /** @internal Whether `server` is known to be a tickseal. */
  readonly hasServer: boolean;
  /** @internal The round that was under way when this page came, if one was. */
  roundAtEntry: Round | null = null;
  readonly #options: EntryOptions;
  readonly #signaler: Signaler;
  readonly #clock = new Clock(() => performance.timeOrigin + performance.now());
  #connection?: Connection;
  #timer?: ReturnType<typeof setTimeout>;
  #reconnecting?: Promise<unknown>;
  #isLeaving = false;
  #isClosed = false;
  // Both are set before a room is handed out.
  #seat!: number;
  #state!: RoomState;

  /** Opens a room. Without a `code` it gets one that cannot be guessed. */
  static async create(options: EntryOptions & { code?: string; room: RoomSettings }): Promise<Room> {
    return new Room(options).#enter('create', options);
  }

  /** Joins by code. With `room`, it opens the room if there is none. */
  static async join(options: EntryOptions & { code: string; room?: RoomSettings }): Promise<Room> {
    return new Room(options).#enter('join', options);
  }

  /** Joins strangers who asked for the same game, size and rules, or waits for them. */
  static async quickMatch(options: EntryOptions & { room: RoomSettings }): Promise<Room> {
    for (let tries = 1; ; tries++) {
      try {
        return await new Room(options).#enter('quickMatch', { room: options.room });
      } catch (error) {
        // Where a page coordinates the room, it may fill between being found and being entered.
        if (tries === QUICK_MATCH_TRIES || !['room-full', 'in-progress'].includes((error as TicksealError).code))
          throw error;
      }
    }
  }

  /** The public rooms that have a free seat. */
  static async list(options: ServerOptions): Promise<RoomListing[]> {
    return signalerFor(options).list(options.game, options.version);
  }

  private constructor(options: EntryOptions) {
    super();
    this.#options = options;
    this.#signaler = signalerFor(options);
    this.isOnHub = !options.signaler;
    this.hasServer = this.isOnHub || options.server !== undefined;
    this.server = this.hasServer ? serverUrl(options) : new URL('about:blank');
    this.key = options.key ?? SeatKey.forThisTab();
  }

  get seat(): number {
    return this.#seat;
  }

  get state(): RoomState {
    return this.#state;
  }

  /** False while the room reconnects. Requests fail meanwhile. */
  get isOnline(): boolean {
    return this.#connection !== undefined;
  }

  /** True once this player is out of the room. */
  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** The clock that all players share, in Unix milliseconds. It runs on without the server. */
  now(): number {
    return this.#clock.now();
  }

  /** Says whether this player wants the next round to start. A lost connection takes it back. */
  async ready(ready = true): Promise<void> {
    await this.#request('ready', { ready });
  }

  /** Sends JSON through the server to one seat, or to all others. */
  async send(data: unknown, to?: number): Promise<void> {
    await this.#request('send', { data, to });
  }

  /** @internal */
  async signal(data: unknown, to: number): Promise<void> {
    await this.#request('signal', { data, to });
  }

  async setPlayer(change: { name?: string; metadata?: unknown }): Promise<void> {
    await this.#request('setPlayer', change);
  }

  /** For the host. */
  async setRoom(change: { public?: boolean; metadata?: unknown }): Promise<void> {
    await this.#request('setRoom', change);
  }

  /** For the host. */
  async kick(seat: number): Promise<void> {
    await this.#request('kick', { seat });
  }

  /** Frees the seat, and closes the connection. */
  async leave(): Promise<void> {
    this.#isLeaving = true;
    await this.#reconnecting;
    // Should this fail, the seat is freed within a minute.
    await this.#request('leave', null).catch(() => undefined);
    this.#close();
  }

  async #request(verb: Verb, argument: unknown): Promise<void> {
    if (this.#isClosed) throw new TicksealError('closed', 'this player is no longer in the room');
    if (!this.#connection)
      throw new TicksealError('unreachable', 'the room is reconnecting: try again when `isOnline` is true');
    await this.#connection.request(verb, argument);
  }

  async #enter(verb: EntryRequest['verb'], { code, room }: Entry): Promise<Room> {
    const { game, version } = this.#options;
    const request = { verb, game, version, code, room, key: this.key, remembered: this.#state, now: () => this.now() };
    const connection = await this.#signaler.connect(request);
    // Events that arrive right after the reply wait until the reply has been applied.
    const backlog: (() => void)[] = [];
    const inTurn = (work: () => void): unknown => (this.#connection === connection ? work() : backlog.push(work));
    connection.on('event', (name, data) => inTurn(() => this.#receive(name, data)));
    connection.on('lost', (isUrgent) => inTurn(() => this.#goOffline(isUrgent)));
    try {
      if (!this.#state) {
        for (let sample = 0; sample < FIRST_CLOCK_SAMPLES; sample++) await this.#sampleClock(connection);
        this.#clock.settle();
      }
      const { name, metadata } = this.#state?.players.find(({ seat }) => seat === this.#seat) ?? this.#options;
      const player = {
        name,
        metadata,
        key: this.key.publicKey,
        proof: this.key.prove(await connection.request('challenge')),
      };
      const entry = { protocol: PROTOCOL, game, version, code, room, player };
      const welcome = await requestEntry(connection, verb, entry);
      if (this.#isClosed || (this.#state && welcome.seat !== this.#seat)) {
        await connection.request('leave');
        throw new TicksealError('replaced', 'the seat was lost while the connection was down: join the room again');
      }
      this.#attach(connection, welcome.seat, welcome.room);
      for (const work of backlog) work();
      return this;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  #attach(connection: Connection, seat: number, state: RoomState): void {
    this.#connection = connection;
    this.#seat = seat;
    // A round that began before this page came gets no `round` event.
    if (!this.#state) this.roundAtEntry = state.round;
    this.#state ??= state;
    this.#keepTime(connection);
    this.#update(state);
  }

  #goOffline(isUrgent: boolean): void {
    this.#connection = undefined;
    if (isUrgent) this.#reconnect();
    else this.#reconnectSoon();
    this.emit('state', this.#state);
  }

  #receive(name: string, data: unknown): void {
    if (name === 'state') this.#update(data as RoomState);
    if (name === 'removed') this.#close(refusal(data));
    if (name === 'message' || name === 'signal') {
      const incoming = data as Incoming;
      this.emit(name, incoming.data, incoming.from);
    }
  }

  #update(state: RoomState): void {
    const isNewRound = state.round?.startMs !== this.#state.round?.startMs;
    this.#state = state;
    if (state.round && isNewRound) this.emit('round', state.round);
    this.emit('state', state);
  }

  #sampleClock(connection: Connection): Promise<void> {
    return this.#clock.sample(() => connection.request<number>('time'));
  }

  /** These requests also detect a connection that has died without closing. */
  #keepTime(connection: Connection): void {
    this.#schedule(CLOCK_INTERVAL_MS, () => {
      this.#sampleClock(connection).catch(() => undefined);
      this.#keepTime(connection);
    });
  }

  #reconnectSoon(): void {
    this.#schedule(RETRY_MS * (1 + Math.random()), () => this.#reconnect());
  }

  #reconnect(): void {
    clearTimeout(this.#timer);
    if (this.#isLeaving) return;
    this.#reconnecting = this.#enter('join', { code: this.#state.code }).catch((error: TicksealError) => {
      if (['unreachable', 'unavailable', 'rate-limited'].includes(error.code)) this.#reconnectSoon();
      else this.#close(this.#isLeaving ? undefined : error);
    });
  }

  #schedule(delayMs: number, work: () => void): void {
    clearTimeout(this.#timer);
    if (!this.#isClosed) this.#timer = setTimeout(work, delayMs);
  }

  #close(reason?: TicksealError): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.#connection?.close();
    this.#connection = undefined;
    this.emit('closed', reason);
  }
}

/** States this page's features, unless the server is so old that it refuses the field. */
function requestEntry(connection: Connection, verb: EntryRequest['verb'], entry: object): Promise<Welcome> {
  return connection.request<Welcome>(verb, { ...entry, features: FEATURES }).catch((error: TicksealError) => {
    if (!error.message.startsWith('unknown field `features`')) throw error;
    return connection.request<Welcome>(verb, entry);
  });
}

function signalerFor(options: ServerOptions): Signaler {
  return options.signaler ?? hubSignaler(serverUrl(options), options.login);
}

function defaultServer(): string {
  return /^(.*)\/v1\/sdk\/[^/]*$/.exec(import.meta.url)?.[1] ?? globalThis.location?.origin;
}

/** With a slash at the end, so that a server behind a path prefix works. */
function serverUrl({ server = defaultServer() }: ServerOptions): URL {
  const text = `${server}`.replace(/\/?$/, '/');
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new TicksealError('unreachable', `the server's URL must be like https://play.example, not ${server}`);
  }
  return new URL(text);
}

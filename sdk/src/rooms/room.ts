import { Emitter } from '../emitter.js';
import { TicksealError } from '../error.js';
import { FEATURES, type Incoming, PROTOCOL, type Verb, type Welcome } from '../generated/rooms.js';
import type { SignedAdmission } from '../generated/sim.js';
import { Clock } from './clock.js';
import { hubSignaler } from './hub.js';
import { lacksOpenSeats, withFixedSeats } from './open-seats.js';
import { waitForRoom } from './queue.js';
import { SeatKey } from './seat-key.js';
import { serverUrl } from './server-url.js';
import { Shares } from './shares.js';
import {
  type Connection,
  type EntryRequest,
  isUnknownField,
  refusal,
  retryDelay,
  type Signaler,
  TEMPORARY,
  toJson,
} from './signaler.js';
import { hasSeatFor, nextRound } from './state.js';
import type {
  Entry,
  EntryOptions,
  RankedOptions,
  RoomChange,
  RoomListing,
  RoomSettings,
  RoomState,
  Round,
  ServerOptions,
} from './types.js';

const FIRST_CLOCK_SAMPLES = 5;
const CLOCK_INTERVAL_MS = 3000;
const QUICK_MATCH_TRIES = 5;
/** The `seat` of a watcher. */
const NO_SEAT = -1;
const NEWER_CHANGES = [
  'size',
  'minSize',
  'joinInProgress',
  'countdownMs',
  'allowWatchers',
  'watchDelayMs',
  'options',
] as const;

interface RoomEvents {
  /** Anything in `state` has changed, or `isOnline` or `seat` has. */
  state: [state: RoomState];
  /** A round is about to start. */
  round: [round: Round];
  message: [data: unknown, from: number];
  /** @internal */
  signal: [data: unknown, from: number];
  /** This player is out of the room. There is no `reason` after `leave`. */
  closed: [reason?: TicksealError];
}

/** A seat in a room, or a watcher's place. It is kept through lost connections, since it reconnects by itself. */
export class Room extends Emitter<RoomEvents> {
  /** With a signaler and no `server`, it is `about:blank`. */
  readonly server: URL;
  readonly key: SeatKey;
  /** @internal Whether `server` keeps the room, and so takes part in its matches. */
  readonly isOnHub: boolean;
  /** @internal Whether `server` is known to be a tickseal. */
  readonly hasServer: boolean;
  /** @internal The round that was under way when this page came or took its seat, if one was. */
  roundAtEntry: Round | null = null;
  /** @internal */
  readonly shares: Shares;
  readonly #options: EntryOptions;
  readonly #signaler: Signaler;
  readonly #clock = new Clock(() => performance.timeOrigin + performance.now());
  #connection?: Connection;
  #timer?: ReturnType<typeof setTimeout>;
  #reconnecting?: Promise<unknown>;
  /** The last round that this player is done with. */
  #finished?: Round;
  #isFirstRelease = false;
  #isTakingSeat = false;
  #isLeaving = false;
  #isClosed = false;
  // Both are set before a room is handed out.
  #seat!: number;
  #state!: RoomState;

  /** Opens a room. Without a `code` it gets one that cannot be guessed. */
  static async create(options: EntryOptions & { code?: string; room: RoomSettings; seat?: number }): Promise<Room> {
    return new Room(options).#enter('create', options);
  }

  /** Joins by code. With `room`, it opens the room if there is none. With `watch`, it takes no seat and opens nothing. */
  static async join(
    options: EntryOptions & { code: string; room?: RoomSettings; seat?: number; watch?: boolean },
  ): Promise<Room> {
    return new Room(options).#enter('join', options);
  }

  /** Joins strangers who asked for the same game, settings and `filter`, or waits for them. */
  static async quickMatch(options: EntryOptions & { room: RoomSettings; filter?: unknown }): Promise<Room> {
    for (let tries = 1; ; tries++) {
      try {
        return await new Room(options).#enter('quickMatch', { room: options.room, filter: options.filter });
      } catch (error) {
        // Where a page coordinates the room, it may fill between being found and being entered.
        if (tries === QUICK_MATCH_TRIES || !['room-full', 'in-progress'].includes((error as TicksealError).code))
          throw error;
      }
    }
  }

  /**
   * Waits in a ladder's queue, also through lost connections, and joins the room that the server books. Say `ready` there
   * in time, or the match counts as a no-show.
   */
  static async ranked(options: RankedOptions): Promise<Room> {
    const room = new Room(options);
    return waitForRoom(room.#signaler, options, room.key, (code) => room.#enter('join', { code }));
  }

  /** The public rooms that have a free seat, or with `live`, those whose match can be watched. */
  static async list(options: ServerOptions & { live?: boolean }): Promise<RoomListing[]> {
    if (options.live && options.signaler) throw lacksOpenSeats('`live`', false);
    return signalerFor(options).list(options.game, options.version, options.live || undefined);
  }

  private constructor(options: EntryOptions) {
    super();
    this.#options = options;
    this.#signaler = signalerFor(options);
    this.isOnHub = !options.signaler;
    this.hasServer = this.isOnHub || options.server !== undefined;
    this.server = this.hasServer ? serverUrl(options) : new URL('about:blank');
    this.key = options.key ?? SeatKey.forThisTab();
    this.shares = new Shares(this.key);
  }

  /** It is -1 for a watcher. It changes with `takeSeat`, and may when the host makes the room smaller. */
  get seat(): number {
    return this.#seat;
  }

  get isWatching(): boolean {
    return this.#seat === NO_SEAT;
  }

  /** Whether this is a watcher for whom `takeSeat` would find a seat now. */
  get canTakeSeat(): boolean {
    return this.isWatching && this.isOnline && hasSeatFor(this.#state, this.key.publicKey);
  }

  /** @internal False on the first release's server, and on any other signaler than the hub. */
  get hasOpenSeats(): boolean {
    return this.isOnHub && !this.#isFirstRelease;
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

  /**
   * Says whether this player wants the next round to start. A lost connection takes it back. It never counts for a
   * later round than the one that is next now. In a room of secret matches, this and `start` add the player's share to
   * the seed.
   */
  async ready(ready = true): Promise<void> {
    await this.#requestRound('ready', { ready });
  }

  /** For the host. Starts a round with those who are online, ready or not. `options` are as for `setRoom`. */
  async start({ options }: Pick<RoomChange, 'options'> = {}): Promise<void> {
    this.#requireOpenSeats('`start`');
    await this.#requestRound('start', { options: optionsAsText(options) });
  }

  /** A watcher takes this seat, or any that is free. A player moves to this seat, between matches. */
  async takeSeat(seat?: number): Promise<void> {
    this.#requireOpenSeats('`takeSeat`');
    if (!this.isWatching) return void (seat === undefined || (await this.#request('takeSeat', { seat })));
    const connection = this.#requireConnection();
    // The seat comes with the state, which is sent before the answer.
    this.#isTakingSeat = true;
    try {
      await this.#requestEntry(connection, 'join', { code: this.#state.code, seat });
    } finally {
      this.#isTakingSeat = false;
    }
  }

  /**
   * @internal This player's admission to a running round, or null for a starter. It is always the same one, unless
   * `after` names its occupant, who has left the match.
   */
  async admission(round: Round, after?: number): Promise<SignedAdmission | null> {
    const admission = await this.#request<SignedAdmission | null>('admission', { round: round.number, after });
    if (admission) this.#finished = undefined;
    return admission;
  }

  /** @internal Says that this player is done with a round, now or when the room is online again. */
  finish(round: Round): void {
    if (this.isWatching) return;
    if (round.startMs > (this.#finished?.startMs ?? 0)) this.#finished = round;
    this.#sayFinished();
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
  async setRoom(change: RoomChange): Promise<void> {
    for (const name of NEWER_CHANGES) if (change[name] !== undefined) this.#requireOpenSeats(`changing \`${name}\``);
    await this.#request('setRoom', { ...change, options: optionsAsText(change.options) });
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

  async #request<Result = null>(verb: Verb, argument: unknown): Promise<Result> {
    return this.#requireConnection().request<Result>(verb, argument);
  }

  /** A request about the next round. */
  async #requestRound(verb: Verb, argument: object): Promise<void> {
    const [connection, round] = [this.#requireConnection(), nextRound(this.#state)];
    const share = this.shares.offer(this.#state, this.#state.host === this.#seat);
    await connection.request(verb, { ...argument, round: this.#isFirstRelease ? undefined : round, share });
    this.shares.accepted(round, this.#state);
  }

  #requireConnection(): Connection {
    if (this.#isClosed) throw new TicksealError('closed', 'this player is no longer in the room');
    if (!this.#connection)
      throw new TicksealError('unreachable', 'the room is reconnecting: try again when `isOnline` is true');
    return this.#connection;
  }

  #requireOpenSeats(what: string): void {
    if (!this.hasOpenSeats) throw lacksOpenSeats(what, this.isOnHub);
  }

  #sayFinished(): void {
    if (!this.#finished || !this.hasOpenSeats) return;
    this.#request('finish', { round: this.#finished.number }).catch(() => undefined);
  }

  async #enter(verb: EntryRequest['verb'], asked: Entry): Promise<Room> {
    const entry = this.isOnHub ? asked : withFixedSeats(asked, false);
    const { code, room } = entry;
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
      const welcome = await this.#requestEntry(connection, verb, entry);
      const seat = welcome.seat ?? NO_SEAT;
      if (this.#isClosed || (this.#state && seat !== this.#seat)) {
        await connection.request('leave');
        throw new TicksealError('replaced', 'the seat was lost while the connection was down: join the room again');
      }
      this.#attach(connection, seat, welcome.room);
      for (const work of backlog) work();
      return this;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  /** States this page's features, unless the server is so old that it refuses the field. */
  async #requestEntry(connection: Connection, verb: EntryRequest['verb'], entry: Entry): Promise<Welcome> {
    const { game, version } = this.#options;
    const { name, metadata } = this.#state?.players.find(({ seat }) => seat === this.#seat) ?? this.#options;
    const proof = this.key.prove(await connection.request('challenge'));
    const player = { name, metadata, key: this.key.publicKey, proof };
    // `features` comes first, so that it is the field that such a server names.
    const request = ({ code, room, watch, seat, filter }: Entry, features?: string[]): Promise<Welcome> =>
      connection.request(verb, {
        features,
        protocol: PROTOCOL,
        game,
        version,
        code,
        room,
        watch,
        seat,
        filter,
        player,
      });
    this.#isFirstRelease = false;
    return request(entry, FEATURES).catch((error: unknown) => {
      if (!isUnknownField(error, 'features')) throw error;
      this.#isFirstRelease = true;
      return request(withFixedSeats(entry, true));
    });
  }

  #attach(connection: Connection, seat: number, state: RoomState): void {
    this.#connection = connection;
    this.#seat = seat;
    if (!this.#state) {
      // A round that began before this page came gets no `round` event.
      this.roundAtEntry = state.round;
      this.shares.entered(state);
    }
    this.#state ??= state;
    this.#keepTime(connection);
    this.#sayFinished();
    this.#update(state);
  }

  #goOffline(isUrgent: boolean): void {
    this.#connection = undefined;
    this.shares.disconnected(this.#state);
    if (isUrgent) this.#reconnect();
    else this.#reconnectSoon();
    this.emit('state', this.#state);
  }

  #receive(name: string, data: unknown): void {
    if (name === 'state') this.#update(data as RoomState);
    if (name === 'removed') this.#close(refusal(data, false));
    if (name === 'message' || name === 'signal') {
      const incoming = data as Incoming;
      this.emit(name, incoming.data, incoming.from);
    }
  }

  #update(state: RoomState): void {
    const [now, before] = [state.round, this.#state.round];
    const isNewRound = now?.startMs !== before?.startMs || now?.number !== before?.number;
    const own = state.players.find(({ key, connected }) => connected && key === this.key.publicKey);
    if (own && (!this.isWatching || this.#isTakingSeat)) {
      if (this.isWatching) this.roundAtEntry = now;
      this.#seat = own.seat;
    }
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
    this.#schedule(retryDelay(), () => this.#reconnect());
  }

  #reconnect(): void {
    clearTimeout(this.#timer);
    if (this.#isLeaving) return;
    const entry = { code: this.#state.code, watch: this.isWatching };
    this.#reconnecting = this.#enter('join', entry).catch((error: TicksealError) => {
      if (TEMPORARY.includes(error.code)) this.#reconnectSoon();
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

function optionsAsText(options?: string | object): string | undefined {
  return typeof options === 'object' ? toJson(options) : options;
}

function signalerFor(options: ServerOptions): Signaler {
  return options.signaler ?? hubSignaler(serverUrl(options), options.login);
}

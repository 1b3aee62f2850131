import { Emitter } from '../emitter.js';
import { TicksealError } from '../error.js';
import { type Body, decodeBodies } from '../game/bodies.js';
import { DebugEngine } from '../game/debug-engine.js';
import { ScriptEngine } from '../game/engine.js';
import type { AnyGame } from '../game/game.js';
import { codecOf, encodeCommand, type InputCodec } from '../game/input.js';
import type { GamePlayer } from '../game/players.js';
import { type Presence, presenceOf } from '../game/presence.js';
import { type ParsedResult, parseResult } from '../game/result.js';
import {
  CLOSE_FEED_COMPLETE,
  CLOSE_NOT_WATCHABLE,
  CLOSE_REPLACED,
  CLOSE_SEAT_GIVEN_AWAY,
  CLOSE_UNSUPPORTED_VERSION,
  type Notice,
  SERVER_ADDRESS,
  type Statistics,
} from '../generated/netcode.js';
import { EMPTY, type Occupant } from '../generated/sim.js';
import type { Room, Round, SignedHeader } from '../rooms/index.js';
import { Actions } from './actions.js';
import { DesyncFinder } from './desyncs.js';
import { gameError, GameModule, loadNetcode } from './game-module.js';
import { Session } from './generated/netcode.js';
import { instantiate } from './instantiate.js';
import { givePlaceUp, interruptedRound, type Place, takePlace } from './place.js';
import { protocolOf } from './player-socket.js';
import { Transport, type Via } from './transport.js';
import type { Ending, Impairment, MatchEvents, MatchOptions, WatchOptions } from './types.js';
import { awaitReplay, fetchResult, type Upload, uploadReplay } from './upload.js';
import { canBeWatched } from './watch-socket.js';

/** The netcode wants to run this often, even when ticks are longer. */
const MAX_IDLE_MS = 33;
/** How long packets are still answered after a `mesh` match, for players who lack the last of them. */
const LINGER_MS = 15_000;
/** With no server to replace a lost sealer, it is waited for only so long. */
const SERVERLESS_TIMEOUT_MS = 20_000;
const PROGRESS_CHECK_MS = 1000;

/** Node and workers have no document, and are never hidden. */
const isHidden = (): boolean => globalThis.document?.hidden ?? false;

/** What a player has, and a watcher lacks. */
interface Player<State, View> {
  place: Place;
  options: Pick<MatchOptions, 'mesh' | 'whenHidden'> & { command(match: Match<State, unknown, View>): unknown };
  codec?: InputCodec;
}

/** One player's or watcher's part in a match. It plays by itself from the round's start; the page only draws. */
export class Match<State = unknown, Parsed = unknown, View = unknown> extends Emitter<MatchEvents<View>> {
  /**
   * Rejects with `game-failed` if the game or `command` throws, with `command-too-long`, or with `version-mismatch` if
   * the match needs a server that speaks another version of the match protocol.
   */
  readonly ended: Promise<Ending<Parsed>>;
  readonly #room: Room;
  readonly #session: Session;
  readonly #transport: Transport;
  readonly #player?: Player<State, View>;
  readonly #actions?: Actions;
  readonly #script?: ScriptEngine;
  readonly #desyncs?: DesyncFinder;
  /** The senders whose version the game has been warned of. */
  readonly #incompatible = new Set<number | undefined>();
  readonly #onVisibility = (): void => this.#run();
  #end?: { resolve(ending: Ending<Parsed>): void; reject(error: unknown): void };
  #timer?: ReturnType<typeof setTimeout>;
  #command: Uint8Array = new Uint8Array();
  /** Parsed when it is first read. */
  #playerView?: View;
  #commandedTick = -Infinity;
  #dueAt = -Infinity;
  #stopAt = Infinity;
  #progress = { confirmed: 0, checkedAt: 0, idleMs: 0 };
  #hasNewActions = false;
  #isLeaving = false;
  #isStopped = false;

  /**
   * Takes this player's seat in `round`, which comes from the room's `round` event or `interruptedRound`. A player
   * who is not in the round yet, or has left it, joins it in progress if the room allows that.
   */
  static async start<State, Input = undefined, Options = string, Result = unknown, View = unknown>(
    room: Room,
    round: Round,
    options: MatchOptions<State, Input, Options, Result, View>,
  ): Promise<Match<State, ParsedResult<Result>, View>> {
    const header = headerOf(round);
    if (room.isWatching) throw new TicksealError('bad-request', 'a watcher has no seat: use `Match.watch`');
    const game = options.game as GameModule | AnyGame | undefined;
    const [exports] = await Promise.all([instantiate(header.body.rules, game, options), loadNetcode()]);
    const place = await takePlace(room, round, header);
    const { inputDelay, history, drawDelayMs, snapshotMs } = options;
    const resumedAt = place.isResumed ? room.now() - header.body.startMs : undefined;
    const settings = settingsJson({ inputDelay, history, drawDelayMs, snapshotMs, resumedAt });
    const admission = place.admission && JSON.stringify(place.admission);
    const session = startSession(
      exports,
      () => new Session(JSON.stringify(header), admission, room.key.seed, exports, settings),
    );
    const codec = game instanceof GameModule ? undefined : codecOf(game ?? {});
    const match = new Match<State, ParsedResult<Result>, View>(header, room, session, exports, {
      place,
      options,
      codec,
    });
    match.ended.then(
      ({ outcome }) => givePlaceUp(room, round, place, outcome),
      () => givePlaceUp(room, round, place, 'failed'),
    );
    return match;
  }

  /** Follows `round` through the server. The match has the `seat` -1, and sends nothing. */
  static async watch<State, Input = undefined, Options = string, Result = unknown, View = unknown>(
    room: Room,
    round: Round,
    options: WatchOptions<State, Input, Options, Result, View> = {},
  ): Promise<Match<State, ParsedResult<Result>, View>> {
    const header = headerOf(round);
    if (!canBeWatched(round))
      throw new TicksealError(
        'refused',
        "this match cannot be watched: the room or the server allows no watchers, or a player's page is too old",
      );
    const game = options.game as GameModule | AnyGame | undefined;
    const [exports] = await Promise.all([instantiate(header.body.rules, game, { isWatching: true }), loadNetcode()]);
    const settings = settingsJson({ drawDelayMs: options.drawDelayMs });
    const session = startSession(exports, () => Session.watch(JSON.stringify(header), exports, settings));
    return new Match(header, room, session, exports);
  }

  /** Downloads the netcode, which `start` otherwise does during the countdown. */
  static async preload(): Promise<void> {
    await loadNetcode();
  }

  /**
   * The round that this seat was playing before the page was reloaded, or a running one that this player may join.
   * Pass it to `start`.
   */
  static interruptedRound(room: Room): Round | null {
    return interruptedRound(room);
  }

  private constructor(
    readonly header: SignedHeader,
    room: Room,
    session: Session,
    exports: object | undefined,
    player?: Player<State, View>,
  ) {
    super();
    this.#room = room;
    this.#session = session;
    this.#player = player;
    if (player) {
      const occupant = player.place.admission?.body.id ?? player.place.seat;
      this.#actions = new Actions(session, { publicKey: room.key.publicKey, match: header.body.match, occupant });
    }
    this.#script = exports instanceof ScriptEngine ? exports : undefined;
    if (exports instanceof DebugEngine)
      this.#desyncs = new DesyncFinder(room, header.body.match, exports, (warning) => this.emit('warning', warning));
    this.ended = new Promise((resolve, reject) => (this.#end = { resolve, reject }));
    this.#transport = new Transport(room, header, player?.place, player?.options.mesh, {
      receive: (via, bytes) => this.#receive(via, bytes),
      refused: (code, reason) => void this.#endRefused(code, reason),
    });
    // A page that hides may be frozen next, so it says so at once.
    globalThis.document?.addEventListener('visibilitychange', this.#onVisibility);
    this.#timer = setTimeout(() => this.#run());
  }

  /** A watcher's is -1. */
  get seat(): number {
    return this.#player?.place.seat ?? -1;
  }

  /** Milliseconds since the start, less the room's delay for a watcher. Negative during the countdown. */
  get time(): number {
    return this.#now - (this.#player ? 0 : (this.header.body.watchDelayMs ?? 0));
  }

  /** By seat, and null for an empty one. A player who has left stays here until the seat is taken again. */
  get players(): (GamePlayer | null)[] {
    const occupants = JSON.parse(this.#session.players()) as (Pick<Occupant, keyof GamePlayer> | null)[];
    return occupants.map(
      (occupant) =>
        occupant && { name: occupant.name, user: occupant.user, metadata: JSON.parse(occupant.metadata) as unknown },
    );
  }

  /** A TypeScript game's newest state, to read and not to keep: a rollback replaces it. */
  get state(): State {
    return this.#script?.state as State;
  }

  /** A TypeScript game's newest state that no rollback can change. It is a copy, made when it is read. */
  get confirmedState(): State {
    try {
      return this.#script?.stateAt(this.statistics().confirmed) as State;
    } catch (cause) {
      throw gameError('played', cause, this.#script?.failure);
    }
  }

  /**
   * What the game's `playerView` gives for this seat, or for a watcher. It is the same object until it changes, and
   * undefined until the first has come. Unless the mode is `hosted`, a rollback may change it.
   */
  get playerView(): View | undefined {
    if (this.#playerView === undefined) {
      const json = this.#session.playerView();
      if (json !== undefined) this.#playerView = JSON.parse(json) as View;
    }
    return this.#playerView;
  }

  /** What to draw now, between two states. Unless the mode is `hosted`, a rollback may change it. */
  view(): Body[] {
    this.#runIfDue();
    return decodeBodies(this.#session.view(this.#now));
  }

  /** The newest state that no rollback can change. Take scores from here. */
  confirmedView(): Body[] {
    return decodeBodies(this.#session.confirmedView());
  }

  /** By seat. */
  presence(): Presence[] {
    return Array.from(this.#session.presence(), (code) => (code === EMPTY ? 'empty' : presenceOf(code)));
  }

  statistics(): Statistics {
    const statistics = JSON.parse(this.#session.statistics(this.#now)) as Statistics;
    for (const link of statistics.links) {
      if (link.route === 'direct' && link.peer !== 'server' && this.#transport.isRelayed(link.peer))
        link.route = 'relayed';
    }
    return statistics;
  }

  /**
   * Sends any JSON of up to 4 KiB to every game's `step`, exactly once and after this player's earlier actions. It
   * resolves with the tick at which it counted, or rejects with `action-too-large`, `bad-action`, `too-many-actions`
   * or `match-over`. It throws `bad-request` for a watcher, and in a match that takes no actions.
   */
  act(value: unknown): Promise<{ tick: number }> {
    if (!this.#actions) throw new TicksealError('bad-request', 'a watcher cannot act');
    const counted = this.#actions.act(value, this.#now);
    // The caller may be in the midst of an update, or about to act again.
    if (!this.#hasNewActions) queueMicrotask(() => this.#hasNewActions && this.#run());
    this.#hasNewActions = true;
    return counted;
  }

  /** Makes this page's network worse from now on. */
  impair(impairment: Impairment): void {
    this.#transport.impairment = impairment;
  }

  /**
   * Delivers the queued actions, gives up the seat and signs that, which takes about a second. A player who goes without
   * it makes the replay of a `mesh` match `unconfirmed`. After the end, it frees at once what still lingers.
   */
  leave(): Promise<Ending<Parsed>> {
    this.#isLeaving = true;
    if (this.#end) this.#session.leave(this.#now);
    else this.#stop();
    return this.ended;
  }

  /**
   * Waits for the end, and then for the server's verdict. In `mesh` it uploads the replay, so call it on every page.
   * `signal` ends the wait for a replay that others store, with `closed`. An upload goes on.
   */
  async report({ signal }: { signal?: AbortSignal } = {}): Promise<Upload> {
    const { outcome, replay } = await this.ended;
    if (!this.#room.hasServer)
      throw new TicksealError(
        'bad-request',
        'no server can judge this match: give the room a `server`, or use `verifyReplay`',
      );
    const { match, rules } = this.header.body;
    // After any other outcome the others play on, and theirs is the whole replay.
    const isWhole = rules.mode === 'mesh' && ['closed', 'sealer-lost', 'forged'].includes(outcome);
    const { server, state } = this.#room;
    const upload = await (isWhole && replay ? uploadReplay(server, replay) : awaitReplay(server, match, signal));
    // The room can find the result only now.
    if (this.#player && state.round?.header?.body.match === match) this.#room.finish(state.round);
    return upload;
  }

  /** On the players' clock. */
  get #now(): number {
    return this.#room.now() - this.header.body.startMs;
  }

  get #isMeshPlayer(): boolean {
    return this.#player !== undefined && this.header.body.rules.mode === 'mesh';
  }

  #receive(via: Via, bytes: Uint8Array): void {
    if (this.#isStopped) return;
    const version = this.#session.receive(via, bytes, this.#now);
    if (version) {
      const from = via ?? bytes[0];
      const sender = from === SERVER_ADDRESS ? 'The server' : `Seat ${from}`;
      // This never ends the match, or any player could end another's with one packet.
      this.#warnOfVersion(
        from,
        `${sender} speaks version ${version} of the match protocol, and this page version ${protocolOf(this.header)}: reload the page.`,
      );
    }
    // A hidden tab's timers are throttled, but its packets come on time.
    if (this.#session.wantsUpdate()) this.#run();
    else this.#runIfDue();
  }

  #warnOfVersion(from: number | undefined, message: string): void {
    if (this.#incompatible.has(from)) return;
    this.#incompatible.add(from);
    console.warn(`tickseal: ${message}`);
    this.emit('warning', { kind: 'version', tick: this.statistics().tick, message });
  }

  #runIfDue(): void {
    if (this.#now >= this.#dueAt) this.#run();
  }

  #run(): void {
    if (this.#isStopped) return;
    clearTimeout(this.#timer);
    // The game's callbacks may call `view`.
    this.#dueAt = Infinity;
    const now = this.#now;
    const tickMs = this.header.body.rules.tickMicros / 1000;
    const tick = Math.floor(now / tickMs);
    try {
      const command = this.#commandFor(tick);
      this.#hasNewActions = false;
      const notices = this.#session.update(now, command, isHidden(), this.#transport);
      this.#actions?.save();
      this.#emitNotices(JSON.parse(notices ?? '[]') as Notice[]);
      this.#checkForEnd(now);
    } catch (cause) {
      return this.#fail(cause instanceof TicksealError ? cause : gameError('played', cause, this.#script?.failure));
    }
    if (this.#isStopped || now >= this.#stopAt) return this.#stop();
    this.#dueAt = this.#session.isBehind() ? now : Math.min((tick + 1) * tickMs, now + MAX_IDLE_MS);
    this.#timer = setTimeout(() => this.#run(), Math.ceil(this.#dueAt - this.#now));
  }

  #emitNotices(notices: Notice[]): void {
    if (notices.some(({ name }) => name === 'playerView')) this.#playerView = undefined;
    if (this.#script instanceof DebugEngine)
      for (const warning of this.#script.warnings.splice(0)) this.emit('warning', warning);
    for (const notice of notices) {
      if (notice.name === 'desync') void this.#desyncs?.share(notice.data.tick, notice.data.seats);
      if (notice.name === 'playerView') this.emit('playerView', this.playerView as View);
      else if (notice.name === 'action') this.#actions?.settle(notice.data.id, notice.data.outcome);
      else this.emit(notice.name, notice.data as never);
    }
  }

  #commandFor(tick: number): Uint8Array | undefined {
    const player = this.#player;
    if (!player || (isHidden() && player.options.whenHidden !== 'play')) return undefined;
    if (tick > this.#commandedTick && this.#end) {
      this.#commandedTick = tick;
      this.#command = encodeCommand(player.options.command(this), player.codec);
    }
    return this.#command;
  }

  #checkForEnd(now: number): void {
    const outcome = this.#end && (this.#session.outcome() ?? this.#checkProgress(now));
    if (!outcome) return;
    if (outcome === 'game-failed') throw new Error(this.#session.fault());
    // What this page last saw may not be how the match ended for the others.
    const result = outcome === 'over' ? null : this.#session.result();
    this.#resolve(outcome === 'not-seated' ? 'dropped' : (outcome as Ending['outcome']), result);
    this.#stopAt = now + (outcome === 'closed' && this.#isMeshPlayer && !this.#isLeaving ? LINGER_MS : 0);
  }

  #checkProgress(now: number): 'sealer-lost' | undefined {
    const { confirmed, checkedAt, idleMs } = this.#progress;
    if (this.#room.isOnHub || now < checkedAt + PROGRESS_CHECK_MS) return undefined;
    const statistics = this.statistics();
    // Time in which this page itself slept does not count.
    const isIdle = statistics.confirmed === confirmed && statistics.sealer !== this.seat;
    this.#progress = {
      confirmed: statistics.confirmed,
      checkedAt: now,
      idleMs: isIdle ? idleMs + PROGRESS_CHECK_MS : 0,
    };
    return this.#progress.idleMs > SERVERLESS_TIMEOUT_MS ? 'sealer-lost' : undefined;
  }

  async #endRefused(code: number, reason: string): Promise<void> {
    // What has come of the feed is played to its end.
    if (code === CLOSE_FEED_COMPLETE) return;
    if (code === CLOSE_REPLACED || code === CLOSE_SEAT_GIVEN_AWAY) {
      this.#stop();
      return this.#resolve(code === CLOSE_REPLACED ? 'replaced' : 'dropped');
    }
    if (this.#isMeshPlayer) {
      // A mesh plays on without the server.
      if (code === CLOSE_UNSUPPORTED_VERSION) this.#warnOfVersion(SERVER_ADDRESS, reason);
      return;
    }
    if (code === CLOSE_UNSUPPORTED_VERSION) return this.#fail(new TicksealError('version-mismatch', reason));
    if (code === CLOSE_NOT_WATCHABLE) return this.#fail(new TicksealError('refused', reason));
    this.#stop();
    const result = await fetchResult(this.#room.server, this.header.body.match).catch(() => undefined);
    this.#resolve(result ? 'over' : 'sealer-lost', result);
  }

  #resolve(outcome: Ending['outcome'], result: string | null = null): void {
    const [parsedResult, replay] = [parseResult<Parsed>(result), this.#session.replay() ?? null];
    this.#actions?.end();
    this.#end?.resolve({ outcome, result, parsedResult, replay });
    this.#end = undefined;
  }

  #fail(error: TicksealError): void {
    this.#actions?.end();
    this.#end?.reject(error);
    this.#end = undefined;
    this.#stop();
  }

  #stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    globalThis.document?.removeEventListener('visibilitychange', this.#onVisibility);
    this.#desyncs?.stop();
    this.#transport.close();
  }
}

function headerOf({ header }: Round): SignedHeader {
  if (!header) throw new TicksealError('bad-request', 'the room has no rules, so its rounds are not matches');
  return header;
}

/** The netcode takes whole numbers. */
function settingsJson(settings: Record<string, number | undefined>): string {
  return JSON.stringify(settings, (_, value: unknown) => (typeof value === 'number' ? Math.round(value) : value));
}

function startSession(exports: object | undefined, start: () => Session): Session {
  try {
    return start();
  } catch (cause) {
    throw gameError('started', cause, exports instanceof ScriptEngine ? exports.failure : undefined);
  }
}

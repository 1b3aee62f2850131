// Takes one player or watcher from the lobby through any number of matches. It draws nothing.
//
// Whenever anything changes, `#update` compares what the player wants with the room's state, and takes the next step.
// So a reload or a lost connection needs no code of its own.

import { Emitter } from '../emitter.js';
import type { ParsedResult } from '../game/result.js';
import type { Ending, GameRules, Match, MatchOptions, Upload } from '../match/index.js';
import { finishRound, partIn } from '../match/place.js';
import { canBeWatched } from '../match/watch-socket.js';
import { Mesh } from '../mesh/index.js';
import { type Room, type Round, TicksealError } from '../rooms/index.js';
import { enterRoom, requireCommand } from './entry.js';
import { loadGame, optionsOf } from './game.js';
import { Links, type Route } from './links.js';
import { Requests } from './requests.js';
import { endingText, lobbyText, matchStatus, queueStatus } from './status.js';
import { Turn } from './turn.js';
import type { AnyOptions, PlayOptions, SessionEvents, Status } from './types.js';

/** Enters a room, and plays its matches. It never throws: a failure is the session's phase `failed`. */
export function play<State = unknown, Input = undefined, Options = string, Result = unknown, View = unknown>(
  options: PlayOptions<State, Input, Options, Result, View>,
): Session<State, ParsedResult<Result>, Options, View> {
  return new Session(options as unknown as AnyOptions);
}

export class Session<State = unknown, Parsed = unknown, Options = string, View = unknown> extends Emitter<
  SessionEvents<State, Parsed, View>
> {
  room?: Room;
  /** Why the session has failed. */
  error?: TicksealError;
  readonly #options: AnyOptions;
  #entering: Promise<void>;
  /** What to show while this player is in a ladder's queue. */
  #queueStatus?: Status;
  #requests?: Requests;
  #links?: Links;
  #preparing?: Promise<void>;
  #isLoaded = false;
  /** The turn that is on, and the last whose match has started. */
  #turn?: Turn;
  #shown?: Turn;
  /** The start of the last round in which this page has played, and of the last that it has watched. */
  #playedRound?: number;
  #watchedRound?: number;
  #playedIn?: Room;
  #isReady: boolean;
  #wantsSeat: boolean;
  #showsEnding = false;
  /** Why the room was lost. A match plays on without it. */
  #removal?: TicksealError;
  /** A player who has come back into a match waits for its replay twice. */
  #lastReplay?: string;
  #leaving?: Promise<void>;
  readonly #left = new AbortController();

  /** @internal */
  constructor(options: AnyOptions) {
    super();
    this.#options = options;
    this.#isReady = options.autoReady !== 'never';
    this.#wantsSeat = options.watch !== true;
    this.#entering = this.#enter().catch((error: unknown) => this.#fail(error));
  }

  get status(): Status {
    const { room, ending, error } = this;
    if (error) return { phase: 'failed', text: error.message };
    if (this.#leaving) return { phase: 'ended', text: 'You have left the room' };
    if (this.#turn && this.#turn !== this.#shown) return { phase: 'lobby', text: 'Starting…' };
    if (this.#turn?.match) return matchStatus(this.#turn.match);
    if (this.#showsEnding && ending) return { phase: 'ended', text: endingText(ending, this.#removal) };
    if (!room && this.#queueStatus) return this.#queueStatus;
    if (!room?.isOnline) return { phase: 'connecting', text: 'Connecting…' };
    const refusal = this.#isReady ? this.#requests?.refusal : undefined;
    const own = {
      isLoaded: this.#isLoaded,
      isLinked: this.#isLinked,
      isReady: this.#isReady,
      wantsSeat: this.#wantsSeat,
    };
    return { phase: 'lobby', text: refusal?.message ?? lobbyText(room, own) };
  }

  /** The match that is on, or was last. */
  get match(): Match<State, Parsed, View> | undefined {
    return this.#shown?.match as Match<State, Parsed, View> | undefined;
  }

  /** How `match` has ended. */
  get ending(): Ending<Parsed> | undefined {
    return this.#shown?.ending as Ending<Parsed> | undefined;
  }

  /** The server's verdict on `match`. */
  get upload(): Upload | undefined {
    return this.#shown?.upload;
  }

  /** Why there will be no `upload`. */
  get uploadError(): TicksealError | undefined {
    return this.#shown?.uploadError;
  }

  /** There is none in `hosted`, without WebRTC, or before this player has a seat. */
  get mesh(): Mesh | undefined {
    return this.#links?.mesh;
  }

  get isWatching(): boolean {
    return this.room?.isWatching ?? false;
  }

  /** Whether a match is being started, played or watched. */
  get isPlaying(): boolean {
    return this.#turn !== undefined;
  }

  /** Whether this player wants to play next. The room hears of it once the game has loaded and the links are open. */
  get isReady(): boolean {
    return this.#isReady;
  }

  /** Whether this player is the host, and enough others are there for `start`. */
  get canStart(): boolean {
    const { room } = this;
    if (!room?.isOnline || !room.hasOpenSeats || !this.#isLoaded || this.#turn) return false;
    const { host, players, size, minSize = size, round, rules } = room.state;
    const isEnough = players.filter(({ connected }) => connected).length >= minSize;
    return host === room.seat && rules !== null && isEnough && (!round || round.isOver === true);
  }

  /** Whether this watcher can have a seat now. */
  get canTakeSeat(): boolean {
    return this.isWatching && this.room?.canTakeSeat === true;
  }

  /**
   * On a ladder nobody waits for links, since the server forwards packets until they are open. An opponent who came at
   * the last moment could otherwise make this player unready, and so the one who is charged with the no-show.
   */
  get #isLinked(): boolean {
    return this.#options.ladder !== undefined || (this.#links?.areSettled ?? true);
  }

  /** The way that a match's packets to a seat would take. */
  routeTo(seat: number): Route {
    return this.#links?.routeTo(seat) ?? 'server';
  }

  /** Says whether this player wants to play the next round, or join the running one. While it plays, it is ignored. */
  ready(isReady = true): void {
    if (this.#turn && !this.#turn.isWatched) return;
    this.#isReady = isReady;
    if (isReady) this.#showsEnding = false;
    this.#update();
  }

  /** In the phase `ended`, asks for another match, on a ladder through its queue. In any other it does nothing. */
  again(): void {
    if (this.#showsEnding) this.ready();
  }

  /** For the host: starts a round with those who are there. A refusal is an `error` event. */
  start({ options }: Pick<GameRules<Options>, 'options'> = {}): Promise<void> {
    const { game } = this.#options;
    return this.#ask((room) => room.start(options === undefined ? {} : { options: optionsOf(game, options) }));
  }

  /** Gives a watcher a seat, or a player another one between rounds. A refusal is an `error` event. */
  takeSeat(seat?: number): Promise<void> {
    return this.#ask((room) => {
      requireCommand(this.#options);
      return room.takeSeat(seat);
    });
  }

  /** Leaves the match and the room, for good. */
  leave(): Promise<void> {
    if (this.#leaving) return this.#leaving;
    this.#leaving = this.#leave();
    this.emit('change');
    return this.#leaving;
  }

  async #leave(): Promise<void> {
    this.#left.abort();
    const departures = [this.#turn?.abandon(), this.#shown?.abandon()];
    this.#turn = undefined;
    // The room keeps the seat and the links through which the departure is signed.
    await Promise.all([this.#entering, ...departures]);
    await this.room?.leave();
  }

  async #enter(wasStoodUp = false): Promise<void> {
    // Its failure is reported where it is awaited, which may be much later.
    this.#options.loading?.catch(() => undefined);
    const onQueue = (interruption?: TicksealError): void => {
      this.#queueStatus = queueStatus(interruption, wasStoodUp);
      this.emit('change');
    };
    const room = (this.room = await enterRoom(this.#options, { signal: this.#left.signal, onQueue }));
    if (this.#leaving) return;
    this.#requests = new Requests(room, {
      changed: () => this.#update(),
      refused: (error, isTemporary) => this.room === room && this.#handleRefusal(error, isTemporary),
    });
    room.on('state', () => this.#update());
    room.on('closed', (reason) => this.room === room && this.#handleRemoval(reason));
    // Another tab may have taken the seat in the same moment.
    if (room.isClosed) return this.#handleRemoval();
    const { round } = room.state;
    if (round && partIn(room, round) === 'player' && !this.#resumes(room, round)) finishRound(room, round);
    this.emit('room', room);
    this.#update();
  }

  #handleRemoval(reason = new TicksealError('closed', 'this player is no longer in the room')): void {
    this.#removal = reason;
    this.#update();
  }

  #handleRefusal(error: TicksealError, isTemporary: boolean): void {
    if (error.code === 'booking-over' && this.#options.ladder !== undefined) return this.#handleRemoval(error);
    if (!isTemporary && !this.isWatching) return this.#fail(error);
    // One whom the room will never seat can still watch.
    this.#wantsSeat &&= isTemporary;
    this.#warn(error);
  }

  #resumes(room: Room, { isOver, header }: Round): boolean {
    // Only the players hold the log of a `mesh` match, and they are gone.
    return !(isOver && header?.body.rules.mode === 'mesh') && this.#options.resume?.(room) !== false;
  }

  #update(): void {
    const { room } = this;
    if (this.#leaving || !room || !this.#requests) return;
    if (this.#needsNewRoom(room)) {
      this.#queueAgain(room);
    } else if (this.#removal) {
      // An ending stays to be read until the player asks for more.
      const isHeld = this.#turn || (this.#showsEnding && this.#options.autoReady !== 'always');
      if (!isHeld) return this.#fail(this.#removal);
    } else if (room.isWatching) {
      this.#updateWatcher(room, this.#requests);
    } else {
      this.#updatePlayer(room, this.#requests);
    }
    this.emit('change');
  }

  /** A ladder books a room for one match, which is over or will never start. */
  #needsNewRoom(room: Room): boolean {
    if (this.#options.ladder === undefined || this.#turn || !this.#isReady) return false;
    return this.#playedIn === room || room.state.round?.isOver === true || this.#wasStoodUp(room);
  }

  /** A page that is offline when the booking runs out finds the room gone. */
  #wasStoodUp(room: Room): boolean {
    return room.state.round === null && ['booking-over', 'no-such-room'].includes(this.#removal?.code ?? '');
  }

  #queueAgain(room: Room): void {
    const wasStoodUp = this.#wasStoodUp(room);
    this.room = this.#requests = this.#links = this.#preparing = this.#removal = this.#queueStatus = undefined;
    this.#isLoaded = this.#showsEnding = false;
    this.#entering = room
      .leave()
      .then(() => this.#enter(wasStoodUp))
      .catch((error: unknown) => this.#fail(error));
  }

  #updateWatcher(room: Room, requests: Requests): void {
    const { round } = room.state;
    if (room.canTakeSeat && this.#wantsSeat) {
      requests.make('seat', () => room.takeSeat());
    } else if (!this.#turn && round && !round.isOver && round.startMs !== this.#watchedRound && canBeWatched(round)) {
      this.#watchedRound = round.startMs;
      this.#takeTurn(room, new Turn(round, true)).catch((error: unknown) => this.#fail(error));
    }
  }

  #updatePlayer(room: Room, requests: Requests): void {
    if ((this.#turn ?? this.#shown)?.isWatched) this.#stopWatching();
    this.#preparing ??= this.#prepare(room).catch((error: unknown) => this.#fail(error));
    this.#links?.noteRoster();
    const { round, players, rules } = room.state;
    const part = round && partIn(room, round);
    if (round && part === 'player' && ![this.#playedRound, this.#turn?.round.startMs].includes(round.startMs)) {
      const take = (): Promise<void> => this.#playAsPlayer(room, round);
      // Going back into a round may take the room's answer, so it is tried again after a lost connection.
      if (round.startMs === room.roundAtEntry?.startMs) return requests.make('resume', take);
      return void take().catch((error: unknown) => this.#fail(error));
    }
    if (!rules || this.#turn || !this.#isLoaded) return;
    // A newcomer does not wait for its links, since the server forwards its packets until they are open.
    if (round && part === 'newcomer' && this.#isReady)
      return requests.make('join', () => this.#takeTurn(room, new Turn(round, false)));
    const isDue = this.#isReady && this.#isLinked;
    const isSaid = players.some(({ seat, ready }) => seat === room.seat && ready);
    if (isDue !== isSaid) requests.make(`ready ${isDue}`, () => room.ready(isDue));
  }

  #playAsPlayer(room: Room, round: Round): Promise<void> {
    return this.#takeTurn(room, new Turn(round, false)).catch((error: TicksealError) => {
      // A round that was over before this page was back in it is no failure.
      if (error.code !== 'in-progress') throw error;
      finishRound(room, round);
      this.#update();
    });
  }

  #stopWatching(): void {
    for (const turn of [this.#turn, this.#shown]) void turn?.abandon();
    [this.#turn, this.#shown, this.#showsEnding] = [undefined, undefined, false];
  }

  /** Loads what a seated player needs. */
  async #prepare(room: Room): Promise<void> {
    await Promise.all([loadGame(room, this.#options), this.#options.loading, this.#connect(room)]);
    if (this.room !== room) return;
    this.#isLoaded = true;
    this.#update();
  }

  async #connect(room: Room): Promise<void> {
    // A tickseal server forwards the packets of players who have no links.
    if (room.state.rules?.mode === 'hosted' || (room.isOnHub && !('RTCPeerConnection' in globalThis))) return;
    const mesh = await Mesh.connect(room, this.#options).catch((error: TicksealError) =>
      room.isOnHub ? this.#warn(error) : Promise.reject(error),
    );
    if (!mesh || this.room !== room) return;
    this.#links = new Links(mesh, () => this.#update());
    // Reported only once, since a link is retried for ever.
    const stop = mesh.on('error', (error) => {
      stop();
      this.#warn(error);
    });
    this.emit('mesh', mesh);
  }

  /** Settles once the match has started. */
  async #takeTurn(room: Room, turn: Turn): Promise<void> {
    // The host may start a round before this page has seen the last one end.
    void this.#turn?.abandon();
    this.#turn = turn;
    const waits = turn.isWatched ? this.#options.loading : this.#preparing;
    const options = Promise.all([loadGame(room, this.#options), waits]).then(
      ([game]) => ({ ...this.#options, game, mesh: this.mesh }) as Required<MatchOptions>,
    );
    const match = await turn.start(room, options).catch((error: unknown) => {
      if (this.#turn !== turn) return;
      this.#turn = undefined;
      throw error;
    });
    if (match) this.#follow(room, turn, match).catch((error: TicksealError) => this.#handleBrokenMatch(turn, error));
  }

  async #follow(room: Room, turn: Turn, match: Match): Promise<void> {
    void this.#shown?.abandon();
    [this.#shown, this.#showsEnding] = [turn, false];
    if (!turn.isWatched) {
      this.#playedRound = turn.round.startMs;
      this.#playedIn = room;
      this.#isReady = this.#options.autoReady === 'always';
    }
    match.impair(this.#options.impairment ?? {});
    this.emit('match', match as Match<State, Parsed, View>);
    this.#update();

    const ending = await turn.awaitEnd(match, () => this.emit('change'));
    if (this.#turn !== turn) return;
    [this.#turn, this.#showsEnding] = [undefined, true];
    this.emit('ended', ending as Ending<Parsed>);
    this.#update();

    await turn.report(match, this.#left.signal);
    if (this.#leaving) return;
    if (turn.upload && turn.upload.id !== this.#lastReplay) {
      this.#lastReplay = turn.upload.id;
      this.emit('verdict', turn.upload);
    }
    // If the server is unreachable, only the verdict is lost, and the player stays in the room.
    if (this.uploadError && this.#shown === turn && room.hasServer) this.emit('error', this.uploadError);
    this.emit('change');
  }

  #handleBrokenMatch(turn: Turn, error: TicksealError): void {
    if (this.#turn !== turn) return;
    // A watcher whom the server turns away can still wait for a seat.
    if (!turn.isWatched || error.code !== 'refused') return this.#fail(error);
    this.#stopWatching();
    this.#warn(error);
  }

  async #ask(request: (room: Room) => Promise<void>): Promise<void> {
    await this.#entering;
    try {
      if (this.room && !this.#leaving) await request(this.room);
    } catch (error) {
      this.#warn(error as TicksealError);
    }
  }

  #warn(error: TicksealError): void {
    if (this.#leaving) return;
    this.emit('error', error);
    this.#update();
  }

  #fail(cause: unknown): void {
    if (this.#leaving) return;
    const why = cause instanceof Error ? cause.message : String(cause);
    this.error = cause instanceof TicksealError ? cause : new TicksealError('game-failed', why, { cause });
    void this.leave();
    this.emit('error', this.error);
  }
}

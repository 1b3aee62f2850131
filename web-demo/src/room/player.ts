import { type Ending, GameModule, Match, type Upload } from 'tickseal/match';
import { Room, type Round, type SeatKey, TicksealError } from 'tickseal/rooms';
import { command, GAME, MODULE, type Result, rules } from '../arena/arena.js';
import { holdsEverySeat } from './bot-keys.js';
import { asGranted, type Request } from './link.js';
import { Peers } from './peers.js';

/** Two ticks: too few to feel, and enough that peers nearby cause no rollback. */
const INPUT_DELAY = 2;
/** After the server has refused to start a round. */
const RETRY_MS = 3000;

export interface PlayerOptions {
  name: string;
  key?: SeatKey;
  /** A bot that a player has added to this page. It is ready for every round. */
  isAddedBot?: boolean;
  /** What else must have loaded before a round starts. */
  loading?: Promise<unknown>;
  /** The keys for one tick. */
  keys(match: Match): number;
  started?(match: Match): void;
  /** Anything that the page shows has changed. */
  changed?(player: Player): void;
  failed(error: unknown): void;
}

/** A match, and what came of it. */
export interface Play {
  match: Match;
  ending?: Ending;
  result?: Result;
  report?: { status: 'sending' } | { status: 'sent'; upload: Upload } | { status: 'failed'; error: unknown };
}

let arena: Promise<GameModule> | undefined;

/** Once for all the players of a page. */
function loadArena(server: URL): Promise<GameModule> {
  return (arena ??= GameModule.load(server, MODULE));
}

/** Takes one person or bot from the lobby through any number of matches. Knows nothing of the page. */
export class Player {
  /** The current match, or the last. */
  play?: Play;
  /** Absent in `hosted`, and where WebRTC is unavailable. */
  peers?: Peers;
  /** Rounds won in this room, by the winner's key. */
  readonly wins = new Map<string | undefined, number>();
  /** Whether a reload has wiped out a `mesh` match, all of whose players were in this page. */
  readonly hasLostMatch: boolean;
  isInRoom = true;
  isLoaded = false;
  /** From a round's announcement to its end. */
  isPlaying = false;
  #wantsToPlay: boolean;
  #isAsking = false;
  readonly #loading: Promise<GameModule | undefined>;

  static async enter(request: Request, options: PlayerOptions): Promise<Player> {
    const { code, mode, players, seconds, isQuick } = request;
    const settings = { size: players, rules: rules(mode, seconds) };
    const entry = {
      ...GAME,
      name: options.name,
      key: options.key,
      metadata: { bot: options.isAddedBot === true },
      room: settings,
    };
    const room = await (code !== null
      ? Room.join({ ...entry, code })
      : isQuick
        ? Room.quickMatch(entry)
        : Room.create(entry));
    try {
      return new Player(room, asGranted(request, room.state), options);
    } catch (error) {
      await room.leave();
      throw error;
    }
  }

  private constructor(
    readonly room: Room,
    readonly request: Request,
    private readonly options: PlayerOptions,
  ) {
    this.#wantsToPlay = request.isBot || request.isQuick;
    room.on('state', () => this.#update());
    room.on('round', (round) => this.#run(this.#playRound(round)));
    room.on('closed', (reason) => {
      this.isInRoom = false;
      if (reason)
        options.failed(
          reason.code === 'no-such-room'
            ? new Error('the server has forgotten this room, as it does when it restarts')
            : reason,
        );
      this.#update();
    });
    this.#loading = this.#load();
    this.#run(this.#loading);
    const interrupted = Match.interruptedRound(room);
    this.hasLostMatch = interrupted !== null && request.mode === 'mesh' && holdsEverySeat(room);
    if (interrupted && !this.hasLostMatch) this.#run(this.#playRound(interrupted));
  }

  get wantsToPlay(): boolean {
    return this.#wantsToPlay;
  }

  set wantsToPlay(wants: boolean) {
    this.#wantsToPlay = wants;
    this.#update();
  }

  async leave(): Promise<void> {
    this.#wantsToPlay = false;
    if (this.isPlaying) await this.play?.match.leave();
    await this.room.leave();
  }

  async #load(): Promise<GameModule | undefined> {
    const [game] =
      this.request.mode === 'hosted' ? [] : await Promise.all([loadArena(this.room.server), this.#connect()]);
    await this.options.loading;
    this.isLoaded = true;
    return game;
  }

  /** A failure is shown, and does not stop play. */
  async #connect(): Promise<void> {
    const fallBack = (error: unknown): void => {
      this.options.failed(
        error instanceof TicksealError
          ? new Error(`${error.message}. The server passes the traffic on instead`)
          : error,
      );
    };
    try {
      this.peers = await Peers.connect(this.room, this.request.relayOnly, () => this.#update());
      this.peers?.mesh.on('error', (error) => !this.isPlaying && fallBack(error));
    } catch (error) {
      fallBack(error);
    }
  }

  /** The room hears "ready" only once everything has loaded and the links have settled. */
  #update(): void {
    const { room } = this;
    const isReady = this.#wantsToPlay && !this.isPlaying && this.isLoaded && this.peers?.isSettled !== false;
    const me = room.state.players.find(({ seat }) => seat === room.seat);
    if (room.isOnline && me?.ready !== isReady && !this.#isAsking) void this.#sayReady(isReady);
    this.options.changed?.(this);
  }

  /** One request at a time: a second "ready" that crossed the round's start would ask for a rematch. */
  async #sayReady(isReady: boolean): Promise<void> {
    this.#isAsking = true;
    try {
      await this.room.ready(isReady);
    } catch (error) {
      // The lobby shows a lost connection itself.
      if (this.room.isOnline) this.options.failed(error);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    this.#isAsking = false;
    this.#update();
  }

  #run(work: Promise<unknown>): void {
    work.catch((error: unknown) => this.options.failed(error)).finally(() => this.#update());
  }

  async #playRound(round: Round): Promise<void> {
    this.#wantsToPlay = this.options.isAddedBot === true;
    this.isPlaying = true;
    let play: Play;
    try {
      this.play = play = { match: await this.#start(round) };
      this.options.started?.(play.match);
      this.#update();
      play.ending = await play.match.ended;
    } catch (error) {
      this.play = undefined;
      throw error;
    } finally {
      this.isPlaying = false;
    }
    if (play.ending.result !== null) play.result = JSON.parse(play.ending.result) as Result;
    this.#countWin(play);
    if (play.ending.outcome !== 'left') await this.#report(play);
  }

  async #start(round: Round): Promise<Match> {
    const game = await this.#loading;
    return Match.start(this.room, round, {
      game,
      mesh: this.peers?.mesh,
      inputDelay: INPUT_DELAY,
      whenHidden: this.request.isBot ? 'play' : 'away',
      command: (match) => command(this.options.keys(match)),
    });
  }

  #countWin({ match, result }: Play): void {
    const [winner, ...others] = result?.winners ?? [];
    if (winner === undefined || others.length > 0) return;
    const key = match.header.body.seats[winner]?.key;
    this.wins.set(key, (this.wins.get(key) ?? 0) + 1);
  }

  async #report(play: Play): Promise<void> {
    play.report = { status: 'sending' };
    this.#update();
    try {
      play.report = { status: 'sent', upload: await play.match.report() };
    } catch (error) {
      play.report = { status: 'failed', error };
    }
  }
}

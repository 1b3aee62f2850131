import { type Ending, GameModule, Match, type Upload, uploadReplay } from 'tickseal/match';
import { Mesh } from 'tickseal/mesh';
import { Room, type Round, type SeatKey } from 'tickseal/rooms';
import { command, GAME, MODULE, rules } from './arena.js';
import type { Request } from './link.js';

/** Two ticks: too few to feel, and enough that peers nearby cause no rollback. */
const INPUT_DELAY = 2;

export interface PlayerOptions {
  name: string;
  key?: SeatKey;
  /** The keys for one tick. */
  keys(match: Match): number;
  /** Anything that the page shows has changed. */
  changed(player: Player): void;
  failed(error: unknown): void;
}

/** A match, and what came of it. */
export interface Play {
  match: Match;
  ending?: Ending;
  upload?: Upload;
}

/** Takes one person or bot from the lobby through any number of matches. Knows nothing of the page. */
export class Player {
  /** The current match, or the last. */
  play?: Play;
  /** The seats whose links go through the relay. */
  readonly relayed = new Set<number>();
  isInRoom = true;
  #wantsToPlay = false;
  #game?: GameModule;

  static async enter(request: Request, options: PlayerOptions): Promise<Player> {
    const { code, players, seconds, relayOnly } = request;
    const entry = { ...GAME, name: options.name, key: options.key, room: { size: players, rules: rules(seconds) } };
    const room = await (code === null ? Room.create(entry) : Room.join({ ...entry, code }));
    try {
      return new Player(room, await Mesh.connect(room, { relayOnly }), options);
    } catch (error) {
      await room.leave();
      throw error;
    }
  }

  private constructor(
    readonly room: Room,
    readonly mesh: Mesh,
    private readonly options: PlayerOptions,
  ) {
    room.on('state', () => this.#update());
    room.on('round', (round) => this.#run(this.#playRound(round)));
    room.on('closed', (reason) => {
      this.isInRoom = false;
      if (reason) options.failed(reason);
      this.#update();
    });
    mesh.on('join', (seat) => this.#run(this.#noteRoute(seat)));
    mesh.on('leave', () => this.#update());
    mesh.on('error', (error) => options.failed(error));
    this.#run(GameModule.load(room.server, MODULE).then((game) => void (this.#game = game)));
  }

  get wantsToPlay(): boolean {
    return this.#wantsToPlay;
  }

  set wantsToPlay(wants: boolean) {
    this.#wantsToPlay = wants;
    this.#update();
  }

  get isPlaying(): boolean {
    return this.play !== undefined && this.play.ending === undefined;
  }

  async leave(): Promise<void> {
    await this.play?.match.leave();
    await this.room.leave();
  }

  /** The room hears "ready" only once the game has loaded and every link is open. */
  #update(): void {
    const { room } = this;
    const isReady = this.#wantsToPlay && !this.isPlaying && this.#game !== undefined && this.mesh.isComplete;
    const me = room.state.players.find(({ seat }) => seat === room.seat);
    // If the connection drops first, its return brings a new state, and with it another try.
    if (room.isOnline && me?.ready !== isReady) room.ready(isReady).catch(() => undefined);
    this.options.changed(this);
  }

  #run(work: Promise<void>): void {
    work.catch((error: unknown) => this.options.failed(error)).finally(() => this.#update());
  }

  async #noteRoute(seat: number): Promise<void> {
    this.relayed[(await this.mesh.isRelayed(seat)) ? 'add' : 'delete'](seat);
  }

  async #playRound(round: Round): Promise<void> {
    this.#wantsToPlay = false;
    this.#game ??= await GameModule.load(this.room.server, MODULE);
    const options = { inputDelay: INPUT_DELAY, command: (match: Match) => command(this.options.keys(match)) };
    const play: Play = { match: await Match.start(this.mesh, round, this.#game, options) };
    this.play = play;
    this.#update();
    try {
      play.ending = await play.match.ended;
    } catch (error) {
      this.play = undefined;
      throw error;
    }
    this.#update();
    // The others play on, and theirs is the whole replay.
    if (play.ending.outcome === 'left' || play.ending.outcome === 'dropped') return;
    play.upload = await uploadReplay(this.room.server, play.ending.replay);
  }
}

import type { Session } from 'tickseal/play';
import type { Room } from 'tickseal/rooms';
import { Bots, isBot } from './bots.js';
import { asGranted, type Request } from './link.js';
import { canDropIn } from './session.js';
import { recalledResult, type Summary, summaryOfMatch, summaryOfResult } from './summary.js';
import { WaitingList } from './waiting-list.js';

interface VisitOptions {
  request: Request;
  /** Whether the page goes back into a match that its reload has interrupted. */
  resumes: boolean;
  failed(error: unknown): void;
}

/** A visitor's stay in one room: their session, their bots, and their place in the line for a seat. Draws nothing. */
export class Visit {
  readonly bots: Bots;
  readonly #asked: Request;
  readonly #waitingList: WaitingList;
  #wantsSeat: boolean;
  #hasSeat = false;
  #isLeaving = false;

  constructor(
    readonly session: Session,
    readonly room: Room,
    options: VisitOptions,
  ) {
    this.#asked = options.request;
    this.#wantsSeat = !options.request.isWatcher;
    this.bots = new Bots({ room, ...options });
    this.#waitingList = new WaitingList(room, () => this.#update());
    // A page that readies by itself would otherwise start a rematch over the result that it was reloaded on.
    if (recalledResult(room, false)) session.ready(false);
    session.on('change', () => this.#update());
  }

  /** What was asked for, with the room's present settings. */
  get request(): Request {
    return { ...asGranted(this.#asked, this.room.state), isWatcher: !this.#wantsSeat };
  }

  get wantsSeat(): boolean {
    return this.#wantsSeat;
  }

  /** Whether a seat is free for this watcher, or held by a bot. */
  get canAskForSeat(): boolean {
    return !this.#wantsSeat && (this.session.canTakeSeat || this.room.state.players.some(isBot));
  }

  /** How the last match came out, until the next one starts. */
  get summary(): Summary | undefined {
    const { session, room } = this;
    if (session.match || session.isPlaying) return summaryOfMatch(room, session);
    const recalled = recalledResult(room, !this.#wantsSeat);
    return recalled && summaryOfResult(room, recalled);
  }

  /** The bots go first, so that the visitor does not hand the sealing to one that is leaving too. */
  async leave(): Promise<void> {
    this.#isLeaving = true;
    await Promise.all([this.#waitingList.attend(false), this.bots.leave()]);
    await this.session.leave();
  }

  #update(): void {
    const { session, room, bots } = this;
    if (this.#isLeaving) return;
    if (session.error) return void this.leave();
    const isWaiting = room.isWatching && this.#wantsSeat && room.state.players.some(isBot);
    void this.#waitingList.attend(isWaiting || bots.size > 0);
    bots.makeRoomFor(this.#waitingList.length);
    if (room.isWatching || this.#hasSeat) return;
    this.#hasSeat = this.#wantsSeat = true;
    // Somebody who follows a link into a running match wants to play, not to press a button.
    if (canDropIn(room)) session.ready();
  }
}

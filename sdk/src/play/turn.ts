import { type Ending, Match, type MatchOptions, type Upload } from '../match/index.js';
import type { Room, Round, TicksealError } from '../rooms/index.js';
import { matchStatus } from './status.js';

/** How often a running match is checked for a new status. */
const STATUS_INTERVAL_MS = 100;

/** This page's part in one round, as a player or a watcher: from the decision to take it, to the verdict. */
export class Turn {
  match?: Match;
  ending?: Ending;
  upload?: Upload;
  uploadError?: TicksealError;
  #starting?: Promise<Match>;
  #isAbandoned = false;

  constructor(
    readonly round: Round,
    readonly isWatched: boolean,
  ) {}

  /** Gives nothing if the turn is abandoned meanwhile. */
  async start(room: Room, loading: Promise<Required<MatchOptions>>): Promise<Match | undefined> {
    const options = await loading;
    if (this.#isAbandoned) return undefined;
    this.#starting = Match[this.isWatched ? 'watch' : 'start'](room, this.round, options);
    this.match = await this.#starting;
    return this.#isAbandoned ? undefined : this.match;
  }

  /** A match's status follows the clock, so it is polled until the end. */
  async awaitEnd(match: Match, statusChanged: () => void): Promise<Ending> {
    let { text } = matchStatus(match);
    const timer = setInterval(() => {
      const before = text;
      ({ text } = matchStatus(match));
      if (text !== before) statusChanged();
    }, STATUS_INTERVAL_MS);
    return (this.ending = await match.ended.finally(() => clearInterval(timer)));
  }

  async report(match: Match, signal: AbortSignal): Promise<void> {
    try {
      this.upload = await match.report({ signal });
    } catch (error) {
      this.uploadError = error as TicksealError;
    }
  }

  /** Leaves a match that runs, and frees one that lingers. A failure is for `start` and `awaitEnd` to tell. */
  async abandon(): Promise<void> {
    this.#isAbandoned = true;
    await this.#starting?.then((match) => match.leave()).catch(() => undefined);
  }
}

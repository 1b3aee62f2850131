import type { ErrorCode, Room, RoomState, TicksealError } from '../rooms/index.js';
import { isSeatRefused } from './entry.js';

const RETRY_MS = 3000;
/** The refusals that pass by themselves. */
const TEMPORARY: ErrorCode[] = ['too-many-matches', 'server-stopping', 'unavailable', 'rate-limited', 'unreachable'];

interface Owner {
  /** The next request may be made. */
  changed(): void;
  refused(error: TicksealError, isTemporary: boolean): void;
}

/**
 * The requests that a session makes by itself: for a seat, to be ready, and to get into a round. It asks for whatever the
 * room's state lacks, so this keeps it from asking twice.
 */
export class Requests {
  /** Why the last request was refused, until one succeeds. */
  refusal?: TicksealError;
  #last?: { name: string; state: RoomState };
  #isBusy = false;
  #retry?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly room: Room,
    private readonly owner: Owner,
  ) {
    room.on('closed', () => clearTimeout(this.#retry));
  }

  /** Does nothing while another is under way, or until the state that follows the same request has come. */
  make(name: string, request: () => Promise<void>): void {
    const { state, isOnline } = this.room;
    if (this.#isBusy || !isOnline || (this.#last?.name === name && this.#last.state === state)) return;
    this.#isBusy = true;
    this.#last = { name, state };
    request().then(
      () => this.#finish(undefined),
      (error: TicksealError) => this.#handleRefusal(error),
    );
  }

  #handleRefusal(error: TicksealError): void {
    // The room's next state tells of these: a lost connection, another who was quicker, and a round that is over.
    if (!this.room.isOnline || isSeatRefused(error)) return this.#finish(undefined);
    if (!TEMPORARY.includes(error.code)) {
      this.owner.refused(error, false);
      return this.#finish(undefined);
    }
    const isNew = error.code !== this.refusal?.code;
    this.refusal = error;
    this.#last = undefined;
    this.#retry = setTimeout(() => this.#finish(error), RETRY_MS);
    if (isNew) this.owner.refused(error, true);
  }

  #finish(refusal: TicksealError | undefined): void {
    this.#isBusy = false;
    this.refusal = refusal;
    this.owner.changed();
  }
}

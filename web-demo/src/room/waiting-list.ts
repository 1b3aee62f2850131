// A room does not tell its players who watches. So the pages that have bots in a room, and the visitors who found it
// full, meet in a second room, which plays nothing.

import { Room } from 'tickseal/rooms';

const LIST = { game: 'arena waiting list', room: { size: 64 } };
const MAX_CODE_CHARS = 64;
const RETRY_MS = 5000;

/** Those who wait for a seat in `room`: everybody on the list who has none there. */
export class WaitingList {
  #list?: Room;
  #entering?: Promise<void>;
  #isWanted = false;

  constructor(
    private readonly room: Room,
    private readonly changed: () => void,
  ) {}

  /** Known only to a page that is on the list. */
  get length(): number {
    const seated = new Set(this.room.state.players.map(({ key }) => key));
    return this.#list?.state.players.filter(({ key, connected }) => connected && !seated.has(key)).length ?? 0;
  }

  /** Puts this page on the list, or takes it off. */
  async attend(isWanted: boolean): Promise<void> {
    this.#isWanted = isWanted && !this.room.isClosed;
    if (this.#entering) return;
    if (this.#isWanted && !this.#list) this.#entering = this.#enter();
    if (this.#isWanted) return;
    const list = this.#list;
    this.#list = undefined;
    await list?.leave();
  }

  async #enter(): Promise<void> {
    const code = [...`waiting for ${this.room.state.code}`].slice(0, MAX_CODE_CHARS).join('');
    try {
      const list = (this.#list = await Room.join({ ...LIST, code }));
      list.on('state', this.changed);
      list.on('closed', () => this.#list === list && (this.#list = undefined));
    } catch {
      // Meanwhile the bots keep their seats, which is nothing to trouble a player with.
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    this.#entering = undefined;
    await this.attend(this.#isWanted);
    this.changed();
  }
}

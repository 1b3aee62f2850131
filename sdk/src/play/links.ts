import type { Mesh } from '../mesh/index.js';

/** How long links may make no progress before a match starts without them. The server then forwards its packets. */
const TIMEOUT_MS = 5000;

export type Route = 'direct' | 'relayed' | 'connecting' | 'server';

/** A player's WebRTC links as the lobby sees them. */
export class Links {
  readonly #relayed = new Set<number>();
  #roster = '';
  #timer?: ReturnType<typeof setTimeout>;
  #hasWaited = false;

  /** It ends with the mesh. */
  constructor(
    readonly mesh: Mesh,
    private readonly changed: () => void,
  ) {
    mesh.on('join', (seat) => void this.#noteLink(seat));
    mesh.on('leave', changed);
    mesh.on('closed', () => clearTimeout(this.#timer));
    this.noteRoster();
  }

  /** Every link is open, or those that are not have had their time. */
  get areSettled(): boolean {
    return this.mesh.isComplete || this.#hasWaited;
  }

  routeTo(seat: number): Route {
    if (this.mesh.seats.includes(seat)) return this.#relayed.has(seat) ? 'relayed' : 'direct';
    return this.#hasWaited ? 'server' : 'connecting';
  }

  /** Gives the links more time when somebody has come or moved. */
  noteRoster(): void {
    const roster = this.mesh.room.state.players.map(({ seat, key, connected }) => [seat, connected && key]).join();
    if (roster !== this.#roster) this.#waitAnew();
    this.#roster = roster;
  }

  async #noteLink(seat: number): Promise<void> {
    this.#waitAnew();
    this.changed();
    // A link that closes meanwhile has no route.
    const isRelayed = await this.mesh.isRelayed(seat).catch(() => false);
    this.#relayed[isRelayed ? 'add' : 'delete'](seat);
    this.changed();
  }

  #waitAnew(): void {
    this.#hasWaited = false;
    clearTimeout(this.#timer);
    if (this.mesh.isClosed) return;
    this.#timer = setTimeout(() => {
      this.#hasWaited = true;
      this.changed();
    }, TIMEOUT_MS);
  }
}

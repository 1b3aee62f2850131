import { Mesh } from 'tickseal/mesh';
import type { Room } from 'tickseal/rooms';

/** How long links may make no progress before a match starts without them. */
const TIMEOUT_MS = 5000;

/** A player's WebRTC links as the lobby sees them. A match waits a while for them, but can start without. */
export class Peers {
  readonly #relayed = new Set<number>();
  #roster = '';
  #timer?: ReturnType<typeof setTimeout>;
  #hasWaited = false;

  /** Gives nothing in a browser whose WebRTC is switched off. */
  static async connect(room: Room, relayOnly: boolean, changed: () => void): Promise<Peers | undefined> {
    return typeof RTCPeerConnection === 'function'
      ? new Peers(await Mesh.connect(room, { relayOnly }), changed)
      : undefined;
  }

  private constructor(
    readonly mesh: Mesh,
    private readonly changed: () => void,
  ) {
    mesh.room.on('state', () => this.#noteRoster());
    mesh.on('join', (seat) => void this.#noteLink(seat));
    mesh.on('leave', changed);
    this.#noteRoster();
  }

  /** Every link is open, or those that are not have had their time. */
  get isSettled(): boolean {
    return this.mesh.isComplete || this.#hasWaited;
  }

  routeTo(seat: number): 'direct' | 'relayed' | 'connecting' | 'server' {
    if (this.mesh.seats.includes(seat)) return this.#relayed.has(seat) ? 'relayed' : 'direct';
    return this.#hasWaited ? 'server' : 'connecting';
  }

  #noteRoster(): void {
    const roster = this.mesh.room.state.players.map(({ key, connected }) => connected && key).join();
    if (roster !== this.#roster) this.#waitAnew();
    this.#roster = roster;
  }

  async #noteLink(seat: number): Promise<void> {
    this.#waitAnew();
    const isRelayed = await this.mesh.isRelayed(seat).catch(() => false);
    this.#relayed[isRelayed ? 'add' : 'delete'](seat);
    this.changed();
  }

  #waitAnew(): void {
    this.#hasWaited = false;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#hasWaited = true;
      this.changed();
    }, TIMEOUT_MS);
  }
}

import type { Mesh } from '../mesh/index.js';
import type { Room, SignedHeader } from '../rooms/index.js';
import { type Place, startersOf } from './place.js';
import { openPlayerSocket } from './player-socket.js';
import type { SocketOwner } from './socket.js';
import { TabSocket } from './tab-socket.js';
import type { Impairment } from './types.js';
import { WatchSocket } from './watch-socket.js';

/** The seat at the other end of a link, or nothing for the socket to the server. */
export type Via = number | undefined;

/** An ICE restart may change a link's route. */
const ROUTE_CHECK_MS = 3000;

interface Owner extends Pick<SocketOwner, 'refused'> {
  receive(via: Via, bytes: Uint8Array): void;
}

/** Carries a match's packets over the mesh and the socket. The netcode chooses which. */
export class Transport {
  impairment: Impairment = {};
  readonly #socket: { send?(bytes: Uint8Array): void; close(): void };
  /** By seat, the key of the last player who is known to be in this match. */
  readonly #keys: Map<number, string>;
  readonly #delayed = new Set<ReturnType<typeof setTimeout>>();
  readonly #stops: (() => void)[] = [];
  readonly #routes = new Map<number, { isRelayed: boolean; checkedAt: number }>();

  /** Without a `place`, it carries a watcher's feed. */
  constructor(
    private readonly room: Room,
    private readonly header: SignedHeader,
    place: Place | undefined,
    private readonly mesh: Mesh | undefined,
    owner: Owner,
  ) {
    const receive = (via: Via, bytes: Uint8Array): void => this.#impair(bytes, (late) => owner.receive(via, late));
    const socketOwner: SocketOwner = { receive: (bytes) => receive(undefined, bytes), refused: owner.refused };
    this.#keys = startersOf(header);
    if (!place) this.#socket = new WatchSocket(room.server, header.body.match, socketOwner);
    else if (room.isOnHub) this.#socket = openPlayerSocket(room, header, place, socketOwner);
    else this.#socket = new TabSocket(header.body.match, place.seat, socketOwner);
    if (!mesh) return;
    this.#stops.push(
      mesh.hold(),
      mesh.on('packet', (bytes, from) => this.#isSeated(from) && receive(from, bytes)),
    );
    for (const seat of mesh.seats) this.isRelayed(seat);
  }

  /** `bytes` need be good only during the call. */
  send(via: Via, bytes: Uint8Array): void {
    this.#impair(bytes, (late) => {
      if (via === undefined) this.#socket.send?.(late);
      else if (this.#isSeated(via)) this.mesh?.sendPacket(via, late);
    });
  }

  /** The last known answer, since the browser reports a link's route asynchronously. */
  isRelayed(seat: number): boolean {
    const route = this.#routes.get(seat) ?? { isRelayed: false, checkedAt: -Infinity };
    this.#routes.set(seat, route);
    if (performance.now() > route.checkedAt + ROUTE_CHECK_MS) {
      route.checkedAt = performance.now();
      // A link that closes meanwhile has no route.
      this.mesh?.isRelayed(seat).then(
        (isRelayed) => (route.isRelayed = isRelayed),
        () => undefined,
      );
    }
    return route.isRelayed;
  }

  close(): void {
    this.#socket.close();
    for (const timer of this.#delayed) clearTimeout(timer);
    for (const stop of this.#stops.splice(0)) stop();
  }

  /** A seat of the room may have passed to another player, who speaks for it in this match only once admitted. */
  #isSeated(seat: number): boolean {
    const key = this.mesh?.keyOf(seat);
    if (!key) return false;
    if (key === this.#keys.get(seat)) return true;
    const { round, players } = this.room.state;
    const isAdmitted =
      round?.header?.body.match === this.header.body.match &&
      players.some((player) => player.seat === seat && player.key === key && player.occupant !== undefined);
    // The match outlives the room.
    if (isAdmitted) this.#keys.set(seat, key);
    return isAdmitted;
  }

  #impair(bytes: Uint8Array, deliver: (bytes: Uint8Array) => void): void {
    const { delayMs = 0, loss = 0 } = this.impairment;
    // A feed is a stream, which sends nothing twice.
    if (Math.random() < loss && !(this.#socket instanceof WatchSocket)) return;
    if (delayMs <= 0) return deliver(bytes);
    const copy = bytes.slice();
    const timer = setTimeout(() => this.#delayed.delete(timer) && deliver(copy), delayMs);
    this.#delayed.add(timer);
  }
}

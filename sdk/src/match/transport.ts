import type { Mesh } from '../mesh/index.js';
import type { Room, SignedHeader } from '../rooms/index.js';
import { MatchSocket, type SocketOwner } from './socket.js';
import { TabSocket } from './tab-socket.js';
import type { Impairment } from './types.js';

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
  readonly #socket: MatchSocket | TabSocket;
  readonly #delayed = new Set<ReturnType<typeof setTimeout>>();
  readonly #stops: (() => void)[] = [];
  readonly #routes = new Map<number, { isRelayed: boolean; checkedAt: number }>();

  constructor(
    room: Room,
    private readonly header: SignedHeader,
    private readonly mesh: Mesh | undefined,
    owner: Owner,
  ) {
    const receive = (via: Via, bytes: Uint8Array): void => this.#impair(bytes, (late) => owner.receive(via, late));
    const socketOwner: SocketOwner = { receive: (bytes) => receive(undefined, bytes), refused: owner.refused };
    this.#socket = room.isOnHub
      ? new MatchSocket(room, header, socketOwner)
      : new TabSocket(header.body.match, room.seat, socketOwner);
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
      if (via === undefined) this.#socket.send(late);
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

  /** A seat of the room may have passed to another player since the match began. */
  #isSeated(seat: number): boolean {
    return this.mesh?.keyOf(seat) === this.header.body.seats[seat]?.key;
  }

  #impair(bytes: Uint8Array, deliver: (bytes: Uint8Array) => void): void {
    const { delayMs = 0, loss = 0 } = this.impairment;
    if (Math.random() < loss) return;
    if (delayMs <= 0) return deliver(bytes);
    const copy = bytes.slice();
    const timer = setTimeout(() => this.#delayed.delete(timer) && deliver(copy), delayMs);
    this.#delayed.add(timer);
  }
}

import { Emitter } from '../emitter.js';
import { TicksealError } from '../error.js';
import type { Player, Room, Round } from '../rooms/index.js';
import { Ice, type MeshOptions } from './ice.js';
import { type Channel, Link, type Signal } from './link.js';
import { agreeOnStart } from './start.js';

/** Also the least time between two attempts for one seat, however often its player asks. */
const RETRY_MS = 1000;
/** So many offers from one seat are answered at once. After that, one every `RETRY_MS` is. */
const OFFER_BURST = 5;
/** The most that Chromium takes. */
const MAX_MESSAGE_BYTES = 256 * 1024;
const START_TIMEOUT_MS = 600_000;

interface MeshEvents {
  /** A link to this seat has opened. */
  join: [seat: number];
  /** It has closed. While its player is in the room, it is tried again. */
  leave: [seat: number];
  /** A link could not be opened. It is tried again. */
  error: [error: TicksealError, seat: number];
  message: [data: string | Uint8Array, from: number];
  /** Every link is closed, for good. */
  closed: [];
  /** @internal */
  packet: [bytes: Uint8Array, from: number];
}

interface Peer {
  /** The key in the seat when the link was made. A link never passes to the seat's next player. */
  key: string | null;
  link: Link;
  madeAt: number;
  wasOpen: boolean;
  retry?: ReturnType<typeof setTimeout>;
}

/**
 * WebRTC links to every other player in a room. The higher seat of each pair offers, so offers
 * never cross. A watcher has no links until it takes a seat.
 */
export class Mesh extends Emitter<MeshEvents> {
  readonly #peers = new Map<number, Peer>();
  /** By seat: the time at which its rate limit for offers is fully restored. */
  readonly #offersPaidAt = new Map<number, number>();
  readonly #ice: Ice;
  readonly #stops: (() => void)[];
  /** The number of running matches, which keep their links whatever becomes of the room. */
  #holds = 0;
  /** This player's seat when its links were made. */
  #seat?: number;
  #isClosed = false;

  /** Starts to connect. Links open one by one: see `seats` and the `join` event. */
  static async connect(room: Room, options: MeshOptions = {}): Promise<Mesh> {
    const ice = new Ice(room.hasServer ? room.server : undefined, options);
    await ice.fetch();
    try {
      if (room.isClosed) throw new TicksealError('closed', 'this player is no longer in the room');
      checkConfiguration(ice.configuration);
    } catch (error) {
      ice.close();
      throw error;
    }
    return new Mesh(room, ice);
  }

  private constructor(
    readonly room: Room,
    ice: Ice,
  ) {
    super();
    this.#ice = ice;
    this.#stops = [
      room.on('signal', (signal, from) => this.#receiveSignal(signal as Signal | null, from)),
      room.on('state', () => this.#follow()),
      room.on('closed', () => this.#prune()),
    ];
    this.#follow();
  }

  /** The seats to which a link is open. */
  get seats(): number[] {
    return [...this.#peers].filter(([, { link }]) => link.isOpen).map(([seat]) => seat);
  }

  /** Whether a link is open to every other player who is in the room now. */
  get isComplete(): boolean {
    return this.room.state.players.every(({ seat }) => seat === this.room.seat || this.#peers.get(seat)?.link.isOpen);
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** The clock that all players share, in Unix milliseconds. */
  now(): number {
    return this.room.now();
  }

  /** The smoothed round trip to a seat in milliseconds, once its link has been measured. */
  latency(seat: number): number | undefined {
    const link = this.#peers.get(seat)?.link;
    return link?.isOpen ? link.latency.roundTripMs : undefined;
  }

  /** Says `ready` once enough players are there and linked, and resolves on every page at the instant at which the round starts. */
  start({ timeoutMs = START_TIMEOUT_MS } = {}): Promise<Round> {
    return agreeOnStart(this, timeoutMs);
  }

  /** Returns false if the link is not open, or is too congested. */
  send(seat: number, data: string | Uint8Array, { reliable = true } = {}): boolean {
    checkMessage(data);
    return this.#peers.get(seat)?.link.send(reliable ? 'reliable' : 'unreliable', data) ?? false;
  }

  broadcast(data: string | Uint8Array, options?: { reliable?: boolean }): void {
    checkMessage(data);
    for (const seat of this.seats) this.send(seat, data, options);
  }

  /** Whether the link to a seat goes through the relay. */
  async isRelayed(seat: number): Promise<boolean> {
    return (await this.#peers.get(seat)?.link.isRelayed()) ?? false;
  }

  /** Closes every link. The room stays. */
  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    for (const stop of this.#stops) stop();
    this.#ice.close();
    for (const seat of this.#peers.keys()) this.#drop(seat);
    this.emit('closed');
  }

  /** @internal */
  keyOf(seat: number): string | null | undefined {
    return this.#peers.get(seat)?.key;
  }

  /** @internal */
  sendPacket(seat: number, bytes: Uint8Array): void {
    this.#peers.get(seat)?.link.send('match', bytes);
  }

  /** @internal Keeps the links open even if the room closes. Returns a function that releases them. */
  hold(): () => void {
    this.#holds++;
    return () => {
      this.#holds--;
      this.#prune();
    };
  }

  #player(seat: number): Player | undefined {
    return this.room.isClosed ? undefined : this.room.state.players.find((player) => player.seat === seat);
  }

  /** Links anew if this player has another seat, since each end knows a link by the other's seat. */
  #follow(): void {
    const { room } = this;
    this.#prune();
    if (this.#seat === room.seat || room.isWatching) return;
    this.#seat = room.seat;
    for (const seat of [...this.#peers.keys()]) this.#drop(seat);
    // A page that joins later does the same, so every pair gets its offer.
    for (const { seat } of room.state.players) {
      if (seat < room.seat) this.#offer(seat);
      if (seat > room.seat) this.#signal({}, seat);
    }
  }

  #prune(): void {
    if (this.room.isClosed && this.#holds === 0) return this.close();
    for (const [seat, { key }] of this.#peers) {
      const player = this.#player(seat);
      if (player ? player.key !== key : this.#holds === 0) this.#drop(seat);
    }
  }

  /** A signal is another player's text, and can be anything. */
  #receiveSignal(signal: (Signal & { desync?: unknown }) | null, from: number): void {
    // These signals belong to the match layer.
    if (signal?.desync) return;
    const peer = this.#peers.get(from);
    if (typeof signal?.link !== 'string') {
      if (from > this.room.seat) return;
      // A new page announces itself before it answers anything, so any answer so far came from the page before it.
      if (peer && !peer.link.isAnswered) peer.link.repeatOffer();
      else this.#offerAgain(from);
    } else if (signal.link === peer?.link.id) {
      peer.link.accept(signal);
    } else if (from > this.room.seat && signal.description?.type === 'offer' && !signal.restarts) {
      const paidAt = Math.max(this.#offersPaidAt.get(from) ?? 0, performance.now());
      if (paidAt > performance.now() + OFFER_BURST * RETRY_MS) return;
      this.#offersPaidAt.set(from, paidAt + RETRY_MS);
      this.#open(from, signal.link)?.accept(signal);
    }
  }

  #offer(seat: number): void {
    this.#open(seat, Math.random().toString(36))?.offer();
  }

  #offerAgain(seat: number): void {
    const peer = this.#peers.get(seat);
    if (!peer) return this.#offer(seat);
    peer.retry ??= setTimeout(() => this.#offer(seat), peer.madeAt + RETRY_MS - performance.now());
  }

  /** Replaces the link to a seat, if somebody is in it. */
  #open(seat: number, id: string): Link | undefined {
    this.#drop(seat);
    const player = this.#player(seat);
    if (!player) return undefined;
    const link = new Link(id, {
      configuration: () => this.#ice.configuration,
      signal: (signal) => this.#signal(signal, seat),
      receive: (channel, data) => this.#deliver(channel, data, seat),
      opened: () => {
        peer.wasOpen = true;
        this.emit('join', seat);
      },
      failed: () => this.#recover(seat, peer),
    });
    const peer: Peer = { key: player.key, link, madeAt: performance.now(), wasOpen: false };
    this.#peers.set(seat, peer);
    return link;
  }

  #recover(seat: number, peer: Peer): void {
    this.#ice.refreshSoon();
    if (peer.wasOpen) {
      peer.wasOpen = false;
      this.emit('leave', seat);
    } else if (this.room.isOnline && this.#player(seat)?.connected) {
      const advice = this.#ice.configuration.iceServers?.length
        ? 'a firewall may block the TURN port'
        : 'pass `iceServers` that include a TURN relay';
      const message = `no way to the other player was found, directly or through a relay: ${advice}`;
      this.emit('error', new TicksealError('ice-failed', message), seat);
    }
    if (seat < this.room.seat) this.#offerAgain(seat);
  }

  #drop(seat: number): void {
    const peer = this.#peers.get(seat);
    if (!peer) return;
    this.#peers.delete(seat);
    clearTimeout(peer.retry);
    peer.link.close();
    if (peer.wasOpen) this.emit('leave', seat);
  }

  #signal(signal: Signal, to: number): void {
    // A signal that is lost makes its link time out, and that starts a new one.
    this.room.signal(signal, to).catch(() => undefined);
  }

  #deliver(channel: Channel, data: string | Uint8Array, from: number): void {
    if (channel !== 'match') this.emit('message', data, from);
    else if (typeof data !== 'string') this.emit('packet', data, from);
  }
}

function checkMessage(data: string | Uint8Array): void {
  const mayBeLong = typeof data === 'string' && data.length > MAX_MESSAGE_BYTES / 3;
  const length = typeof data === 'string' ? (mayBeLong ? new Blob([data]).size : 0) : data?.byteLength;
  if (!(length <= MAX_MESSAGE_BYTES)) {
    throw new TicksealError(
      'bad-request',
      `a message is a string or a Uint8Array of at most ${MAX_MESSAGE_BYTES} bytes: split it, or use JSON.stringify`,
    );
  }
}

function checkConfiguration(configuration: RTCConfiguration): void {
  try {
    new RTCPeerConnection(configuration).close();
  } catch (cause) {
    throw new TicksealError(
      'ice-failed',
      `WebRTC cannot be used (${String(cause)}): check \`iceServers\`, and that the browser allows WebRTC`,
      { cause },
    );
  }
}

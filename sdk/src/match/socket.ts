import { CLOSE_REFUSED, PROTOCOL_VERSION } from '../generated/netcode.js';
import { openWebSocket } from '../node.js';
import type { Room, SignedHeader } from '../rooms/index.js';

/** A lost socket is tried again after this, and up to twice this, so that not all come at once. */
const RETRY_MS = 500;
/** A socket that receives nothing in two such intervals has died without closing. */
const WATCH_MS = 2500;
/** Past this backlog, frames are dropped: they would be stale when they came. */
const MAX_BACKLOG = 32 * 1024;
/** A hello without a version has version 1. The first servers refuse the field, so that version leaves it out. */
const HELLO_VERSION = PROTOCOL_VERSION > 1 ? PROTOCOL_VERSION : undefined;

export interface SocketOwner {
  receive(bytes: Uint8Array): void;
  /** The server has closed the socket for good, with this close code and sentence. */
  refused(code: number, reason: string): void;
}

/** A match's WebSocket to the server. It needs no room, so it comes back after the server's restart. */
export class MatchSocket {
  #socket?: WebSocket;
  #hasSentHello = false;
  #silentIntervals = 0;
  #retry?: ReturnType<typeof setTimeout>;
  readonly #watch = setInterval(() => this.#socket && ++this.#silentIntervals > 2 && this.#reconnect(), WATCH_MS);

  constructor(
    private readonly room: Room,
    private readonly header: SignedHeader,
    private readonly owner: SocketOwner,
  ) {
    this.#connect();
  }

  send(bytes: Uint8Array): void {
    const socket = this.#socket;
    if (this.#hasSentHello && socket && socket.readyState === socket.OPEN && socket.bufferedAmount < MAX_BACKLOG) {
      socket.send(bytes as Uint8Array<ArrayBuffer>);
    }
  }

  close(): void {
    clearInterval(this.#watch);
    this.#disconnect();
  }

  #connect(): void {
    const { room, header, owner } = this;
    const url = new URL(`v1/matches/${header.body.match}/live`, room.server);
    url.protocol = url.protocol.replace('http', 'ws');
    const socket = (this.#socket = openWebSocket(url));
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      this.#silentIntervals = 0;
      if (typeof data !== 'string') return owner.receive(new Uint8Array(data));
      socket.send(JSON.stringify({ version: HELLO_VERSION, header, seat: room.seat, proof: room.key.prove(data) }));
      this.#hasSentHello = true;
    };
    socket.onclose = ({ code, reason }) => {
      if (code < CLOSE_REFUSED) return this.#reconnect();
      this.close();
      owner.refused(code, reason);
    };
  }

  #reconnect(): void {
    this.#disconnect();
    this.#retry = setTimeout(() => this.#connect(), RETRY_MS * (1 + Math.random()));
  }

  #disconnect(): void {
    clearTimeout(this.#retry);
    if (this.#socket) this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket?.close();
    this.#socket = undefined;
    this.#hasSentHello = false;
    this.#silentIntervals = 0;
  }
}

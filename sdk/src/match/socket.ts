import type { Room, SignedHeader } from '../rooms/index.js';

/** A lost socket is tried again after this, and up to twice this, so that not all come at once. */
const RETRY_MS = 500;
/** A socket that brings nothing in two such spans has died without closing. */
const WATCH_MS = 2500;
/** Past this backlog, frames are dropped: they would be stale when they came. */
const MAX_BACKLOG = 32 * 1024;
/** Close codes from here on are final. */
const FIRST_REFUSAL = 4000;
const REPLACED = 4001;

export interface SocketOwner {
  receive(bytes: Uint8Array): void;
  /** The server will not have this seat. */
  refused(isReplaced: boolean): void;
}

/** A match's WebSocket to the server. It needs no room, so it comes back after the server's restart. */
export class MatchSocket {
  #socket?: WebSocket;
  #isGreeted = false;
  #silentSpans = 0;
  #retry?: ReturnType<typeof setTimeout>;
  readonly #watch = setInterval(() => this.#socket && ++this.#silentSpans > 2 && this.#reconnect(), WATCH_MS);

  constructor(
    private readonly room: Room,
    private readonly header: SignedHeader,
    private readonly owner: SocketOwner,
  ) {
    this.#connect();
  }

  send(bytes: Uint8Array): void {
    const socket = this.#socket;
    if (this.#isGreeted && socket?.readyState === WebSocket.OPEN && socket.bufferedAmount < MAX_BACKLOG) {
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
    const socket = (this.#socket = new WebSocket(url));
    socket.binaryType = 'arraybuffer';
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      this.#silentSpans = 0;
      if (typeof data !== 'string') return owner.receive(new Uint8Array(data));
      socket.send(JSON.stringify({ header, seat: room.seat, proof: room.key.prove(data) }));
      this.#isGreeted = true;
    };
    socket.onclose = ({ code }) => {
      if (code < FIRST_REFUSAL) return this.#reconnect();
      this.close();
      owner.refused(code === REPLACED);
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
    this.#isGreeted = false;
    this.#silentSpans = 0;
  }
}

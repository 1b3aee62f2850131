import { CLOSE_REFUSED } from '../generated/netcode.js';
import { openWebSocket } from '../node.js';

/** A lost socket is tried again after this, and up to twice this, so that not all come at once. */
const RETRY_MS = 500;
/** A socket that receives nothing in two such intervals has died without closing. */
const WATCH_MS = 2500;
/** Past this backlog, frames are dropped: they would be stale when they came. */
const MAX_BACKLOG = 32 * 1024;

export interface SocketOwner {
  receive(bytes: Uint8Array): void;
  /** The server has closed the socket for good, with this close code and sentence. */
  refused(code: number, reason: string): void;
}

interface Route {
  server: URL;
  path: string;
  /** Takes the text with which the server begins each connection, and gives the answer, if it needs one. */
  greet(text: string): string | undefined;
  /** The wait doubles with each attempt that fails, up to this. By default it does not grow. */
  maxRetryMs?: number;
}

/** A match's WebSocket to the server. It needs no room, so it comes back after the server's restart. */
export class MatchSocket {
  #socket?: WebSocket;
  #isGreeted = false;
  #silentIntervals = 0;
  #retry?: ReturnType<typeof setTimeout>;
  #retryMs = RETRY_MS;
  readonly #watch = setInterval(() => this.#socket && ++this.#silentIntervals > 2 && this.#reconnect(), WATCH_MS);

  constructor(
    private readonly route: Route,
    private readonly owner: SocketOwner,
  ) {
    this.#connect();
  }

  send(bytes: Uint8Array): void {
    const socket = this.#socket;
    if (this.#isGreeted && socket && socket.readyState === socket.OPEN && socket.bufferedAmount < MAX_BACKLOG) {
      socket.send(bytes as Uint8Array<ArrayBuffer>);
    }
  }

  close(): void {
    clearInterval(this.#watch);
    this.#disconnect();
  }

  #connect(): void {
    const { route, owner } = this;
    const url = new URL(route.path, route.server);
    url.protocol = url.protocol.replace('http', 'ws');
    const socket = (this.#socket = openWebSocket(url));
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      this.#silentIntervals = 0;
      if (typeof data !== 'string') return owner.receive(new Uint8Array(data));
      [this.#isGreeted, this.#retryMs] = [true, RETRY_MS];
      const answer = route.greet(data);
      if (answer !== undefined) socket.send(answer);
    };
    socket.onclose = ({ code, reason }) => {
      if (code < CLOSE_REFUSED) return this.#reconnect();
      this.close();
      owner.refused(code, reason);
    };
  }

  #reconnect(): void {
    this.#disconnect();
    this.#retry = setTimeout(() => this.#connect(), this.#retryMs * (1 + Math.random()));
    this.#retryMs = Math.min(2 * this.#retryMs, this.route.maxRetryMs ?? RETRY_MS);
  }

  #disconnect(): void {
    clearTimeout(this.#retry);
    if (this.#socket) this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket?.close();
    this.#socket = undefined;
    this.#isGreeted = false;
    this.#silentIntervals = 0;
  }
}

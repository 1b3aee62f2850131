import { freshCredential } from '../credential.js';
import { TicksealError } from '../error.js';
import { openWebSocket } from '../node.js';
import { TIMEOUT_MS, toJson } from './signaler.js';
import type { Login } from './types.js';
import { AuthAction, ConnectionAction, decode, encode, type Message, Topic } from './wire.js';

/** What is sent to log in. */
export interface Credentials {
  /** For a login of several steps. It gives what to send next, if anything, or throws a better error than the usual. */
  onLoginAnswer?(isAccepted: boolean, data?: string): object | undefined;
}

/** A WebSocket that is logged in to the hub, or to another deepstream server. */
export class DeepstreamSocket {
  onmessage?: (message: Message) => void;
  /** Not called after `close`. */
  onlost?: (error: TicksealError) => void;
  readonly #socket: WebSocket;

  static async open(url: string | URL, login: Login): Promise<DeepstreamSocket> {
    const credentials = await freshCredential<Credentials>('login', login);
    return new Promise((resolve, reject) => {
      const first = toJson(credentials);
      const socket = new DeepstreamSocket(url);
      const timer = setTimeout(() => fail(unreachable(url)), TIMEOUT_MS);
      const fail = (error: TicksealError): void => {
        clearTimeout(timer);
        socket.close();
        reject(error);
      };
      socket.onlost = fail;
      const send = (data: string): void => socket.send({ topic: Topic.auth, action: AuthAction.request, data });
      socket.onmessage = ({ topic, action, data }) => {
        if (topic === Topic.connection && action === ConnectionAction.accept) send(first);
        if (topic !== Topic.auth) return;
        try {
          const isAccepted = action === AuthAction.successful;
          const next = credentials?.onLoginAnswer?.(isAccepted, data);
          if (next) return send(toJson(next));
          if (!isAccepted)
            throw new TicksealError(
              'refused',
              'the server refused the login: log in again, and pass what it expects as `login`',
            );
          clearTimeout(timer);
          resolve(socket);
        } catch (error) {
          fail(error as TicksealError);
        }
      };
    });
  }

  private constructor(url: string | URL) {
    try {
      this.#socket = openWebSocket(url);
    } catch (cause) {
      const message = `this page cannot open ${url}: check the URL, and use HTTPS for the server if the page does`;
      throw new TicksealError('unreachable', message, { cause });
    }
    this.#socket.onopen = () => this.send({ topic: Topic.connection, action: ConnectionAction.challenge });
    this.#socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) =>
      decode(new Uint8Array(data)).forEach((message) => this.onmessage?.(message));
    this.#socket.onclose = () => this.onlost?.(unreachable(url));
  }

  send(message: Message): void {
    this.#socket.send(encode(message));
  }

  close(): void {
    this.onmessage = this.onlost = undefined;
    this.#socket.close();
  }
}

function unreachable(url: string | URL): TicksealError {
  return new TicksealError(
    'unreachable',
    `the connection to ${url} failed: check the URL, that the server runs, and that it allows this page's origin`,
  );
}

import { TicksealError } from '../error.js';
import { openWebSocket } from '../node.js';
import { TIMEOUT_MS, toJson } from './signaler.js';
import { AuthAction, ConnectionAction, decode, encode, type Message, Topic } from './wire.js';

/** A WebSocket that is logged in to the hub, or to another deepstream server. */
export class DeepstreamSocket {
  onmessage?: (message: Message) => void;
  /** Not called after `close`. */
  onlost?: (error: TicksealError) => void;
  readonly #socket: WebSocket;

  static open(url: string | URL, login: object): Promise<DeepstreamSocket> {
    return new Promise((resolve, reject) => {
      const data = toJson(login);
      const socket = new DeepstreamSocket(url);
      const timer = setTimeout(() => fail(unreachable(url)), TIMEOUT_MS);
      const fail = (error: TicksealError): void => {
        clearTimeout(timer);
        socket.close();
        reject(error);
      };
      socket.onlost = fail;
      socket.onmessage = ({ topic, action }) => {
        if (topic === Topic.connection && action === ConnectionAction.accept) {
          socket.send({ topic: Topic.auth, action: AuthAction.request, data });
        } else if (topic === Topic.auth && action === AuthAction.successful) {
          clearTimeout(timer);
          resolve(socket);
        } else if (topic === Topic.auth) {
          fail(
            new TicksealError(
              'refused',
              'the server refused the login: log in again, and pass what it expects as `login`',
            ),
          );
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

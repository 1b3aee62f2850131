import { Emitter } from '../emitter.js';
import { type ErrorCode, TicksealError } from '../error.js';
import { AuthAction, ConnectionAction, decode, encode, EventAction, type Message, RpcAction, Topic } from './wire.js';

const PREFIX = 'tickseal/rooms/';
/** For the login, and for each request. A connection that is this silent counts as lost. */
const TIMEOUT_MS = 15_000;

interface Waiter {
  resolve(value: unknown): void;
  reject(error: TicksealError): void;
}

/** Stands for the login among the correlation ids. */
const LOGIN = 'login';

/** One WebSocket to the hub, for the rooms API. It does not reconnect. */
export class Connection extends Emitter<{ event: [name: string, data: unknown]; lost: [] }> {
  readonly #socket: WebSocket;
  readonly #waiters = new Map<string, Waiter>();
  #requests = 0;
  #failure?: TicksealError;

  static async open(server: URL, login: object): Promise<Connection> {
    const connection = new Connection(server, login);
    await connection.#answerTo(LOGIN);
    return connection;
  }

  private constructor(server: URL, login: object) {
    super();
    const url = new URL('deepstream', server);
    url.protocol = url.protocol.replace('http', 'ws');
    this.#socket = new WebSocket(url);
    this.#socket.binaryType = 'arraybuffer';
    this.#socket.onopen = () => this.#send({ topic: Topic.connection, action: ConnectionAction.challenge });
    this.#socket.onmessage = (event: MessageEvent<ArrayBuffer>) => this.#receive(decode(new Uint8Array(event.data)), login);
    this.#socket.onclose = () => this.#fail(new TicksealError('unreachable', `the connection to ${url.href} failed`));
  }

  async request<Result = null>(verb: string, argument: unknown = null): Promise<Result> {
    if (this.#failure) throw this.#failure;
    const correlationId = `${++this.#requests}`;
    this.#send({ topic: Topic.rpc, action: RpcAction.request, name: PREFIX + verb, correlationId, data: JSON.stringify(argument) });
    return (await this.#answerTo(correlationId)) as Result;
  }

  close(): void {
    this.#fail(new TicksealError('closed', 'the connection has been closed'));
  }

  #answerTo(id: string): Promise<unknown> {
    const timer = setTimeout(() => this.#fail(new TicksealError('unreachable', 'the server does not answer')), TIMEOUT_MS);
    return new Promise((resolve, reject) => this.#waiters.set(id, { resolve, reject })).finally(() => {
      clearTimeout(timer);
      this.#waiters.delete(id);
    });
  }

  #send(message: Message): void {
    this.#socket.send(encode(message));
  }

  #receive({ topic, action, name = '', correlationId = '', data = 'null' }: Message, login: object): void {
    if (topic === Topic.connection && action === ConnectionAction.accept) {
      this.#send({ topic: Topic.auth, action: AuthAction.request, data: JSON.stringify(login) });
    } else if (topic === Topic.auth && action === AuthAction.successful) {
      this.#waiters.get(LOGIN)?.resolve(null);
    } else if (topic === Topic.auth) {
      this.#fail(new TicksealError('refused', 'the server refused the login'));
    } else if (topic === Topic.event && action === EventAction.emit && name.startsWith(PREFIX)) {
      this.emit('event', name.slice(PREFIX.length), JSON.parse(data));
    } else if (topic === Topic.rpc && action === RpcAction.response) {
      this.#waiters.get(correlationId)?.resolve(JSON.parse(data));
    } else if (topic === Topic.rpc && action === RpcAction.requestError) {
      this.#waiters.get(correlationId)?.reject(refusal(JSON.parse(data)));
    } else if (topic === Topic.rpc && action !== RpcAction.accept) {
      this.#waiters.get(correlationId)?.reject(new TicksealError('refused', `the server does not allow ${name}`));
    }
  }

  #fail(error: TicksealError): void {
    if (this.#failure) return;
    this.#failure = error;
    this.#socket.close();
    for (const waiter of this.#waiters.values()) waiter.reject(error);
    if (error.code !== 'closed') this.emit('lost');
  }
}

/** An error of the rooms API. */
export function refusal(data: unknown): TicksealError {
  const { code, message } = data as { code: ErrorCode; message: string };
  return new TicksealError(code, message);
}

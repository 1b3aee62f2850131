// A bare connection, for what the real clients never send, and for loads that they could not make.
// The codec is deepstream's.

import { once } from 'node:events';
import WebSocket from 'ws';
import { requireOfServer } from './deepstream.mjs';

const codec = (file) => requireOfServer(`@deepstream/protobuf/dist/${file}`);
const { getMessage } = codec('src/message-builder');
const { parse } = codec('src/message-parser');
const { TOPIC } = codec('types/all');
const { ACTIONS } = codec('types/messages');

/** The bytes of a message whose kind is written as `'EVENT.EMIT'`. */
export function encode(kind, fields = {}) {
  const [topic, action] = kind.split('.');
  return getMessage({ topic: TOPIC[topic], action: ACTIONS[TOPIC[topic]][action], ...fields }, false);
}

export function decode(bytes) {
  const [message] = parse(bytes);
  return { ...message, kind: `${TOPIC[message.topic]}.${ACTIONS[message.topic][message.action]}` };
}

export class Wire {
  #unread = [];
  #wake = () => {};
  #ended = false;

  constructor(socket) {
    this.socket = socket;
    /** Replace this to take messages as they come, as bytes. */
    this.onMessage = (bytes) => {
      this.#unread.push(bytes);
      this.#wake();
    };
    socket.on('message', (bytes) => this.onMessage(bytes));
    socket.on('error', () => {});
    this.closed = new Promise((resolve) => {
      socket.on('close', (code, reason) => {
        this.#ended = true;
        this.#wake();
        resolve({ code, reason: String(reason) });
      });
    });
  }

  /** Rejects with the HTTP status in its message if the server turns it away. */
  static async open(url, options = {}) {
    const wire = new Wire(new WebSocket(url, { perMessageDeflate: false, ...options }));
    await once(wire.socket, 'open');
    return wire;
  }

  static async logIn({ hubUrl }, credentials = {}, options = {}) {
    const wire = await Wire.open(hubUrl, options);
    await wire.ask('CONNECTION.CHALLENGE', { protocolVersion: '0.1a' }, 'CONNECTION.ACCEPT');
    await wire.ask('AUTH.REQUEST', { data: JSON.stringify(credentials) }, 'AUTH.AUTH_SUCCESSFUL');
    return wire;
  }

  send(kind, fields) {
    this.socket.send(encode(kind, fields));
  }

  async nextBytes() {
    while (this.#unread.length === 0) {
      if (this.#ended) throw new Error(`closed: ${JSON.stringify(await this.closed)}`);
      await new Promise((resolve) => (this.#wake = resolve));
    }
    return this.#unread.shift();
  }

  /** The next message, which must be of this kind. */
  async expect(kind) {
    const message = decode(await this.nextBytes());
    if (message.kind !== kind) throw new Error(`expected ${kind}, got ${JSON.stringify(message)}`);
    return message;
  }

  ask(kind, fields, answer) {
    this.send(kind, fields);
    return this.expect(answer);
  }

  subscribe(...names) {
    return this.ask('EVENT.SUBSCRIBE', { names, correlationId: '0' }, 'EVENT.SUBSCRIBE');
  }

  async openRecord(name) {
    await this.ask(
      'RECORD.SUBSCRIBECREATEANDREAD',
      { names: [name], correlationId: '0' },
      'RECORD.SUBSCRIBECREATEANDREAD',
    );
    return this.expect('RECORD.READ_RESPONSE');
  }

  /** Returns once the server has handled all that was sent, and fails if it had anything to say. */
  ping() {
    return this.ask('CONNECTION.PING', {}, 'CONNECTION.PONG');
  }
}

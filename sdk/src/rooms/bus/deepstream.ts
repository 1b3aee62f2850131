import { TicksealError } from '../../error.js';
import { DeepstreamSocket } from '../deepstream-socket.js';
import { type Signaler, TIMEOUT_MS } from '../signaler.js';
import type { Login } from '../types.js';
import { ConnectionAction, EventAction, Topic } from '../wire.js';
import { busSignaler } from './signaler.js';

/** deepstream drops a client that is silent for a minute. */
const PING_MS = 20_000;

/** Rooms on a stock deepstream server, such as `wss://example.com/deepstream`, in events named `tickseal/bus/*`. */
export function deepstreamSignaler(url: string | URL, login: Login = {}): Signaler {
  return busSignaler(async (topic, subscriber) => {
    const name = `tickseal/bus/${topic}`;
    const socket = await DeepstreamSocket.open(url, login);
    const heartbeat = setInterval(
      () => socket.send({ topic: Topic.connection, action: ConnectionAction.ping }),
      PING_MS,
    );
    const close = (): void => {
      clearInterval(heartbeat);
      socket.close();
    };
    const publish = (text: string): void =>
      socket.send({ topic: Topic.event, action: EventAction.emit, name, data: text });

    return new Promise((resolve, reject) => {
      const timer = setTimeout(
        () => fail(new TicksealError('unreachable', `${url} does not answer: check the network`)),
        TIMEOUT_MS,
      );
      const fail = (error: TicksealError): void => {
        clearTimeout(timer);
        close();
        reject(error);
        subscriber.lost();
      };
      socket.onlost = fail;
      socket.onmessage = ({ topic, action, data = '' }) => {
        if (topic !== Topic.event) return;
        if (action === EventAction.emit) return subscriber.receive(data);
        if (action >= EventAction.firstError)
          return fail(new TicksealError('refused', "the server's permissions must allow the events tickseal/bus/*"));
        // The subscription's acknowledgement.
        clearTimeout(timer);
        resolve({ publish, close });
      };
      socket.send({ topic: Topic.event, action: EventAction.subscribe, names: name, correlationId: '1' });
    });
  });
}

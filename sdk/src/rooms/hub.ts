import { TicksealError } from '../error.js';
import { PREFIX } from '../generated/rooms.js';
import { DeepstreamSocket } from './deepstream-socket.js';
import { lacksOpenSeats } from './open-seats.js';
import { Connection, isUnknownField, type Signaler } from './signaler.js';
import type { Login } from './types.js';
import { EventAction, type Message, RpcAction, Topic } from './wire.js';

/** The rooms that a tickseal server keeps. */
export function hubSignaler(server: URL, login: Login = {}): Signaler {
  const url = new URL('deepstream', server);
  url.protocol = url.protocol.replace('http', 'ws');
  const connect = async (): Promise<Connection> => new HubConnection(await DeepstreamSocket.open(url, login));
  return {
    connect,
    async list(game, version, live) {
      const connection = await connect();
      try {
        return await connection.request('list', { game, version, live });
      } catch (error) {
        throw isUnknownField(error, 'live') ? lacksOpenSeats('`live`', true) : error;
      } finally {
        connection.close();
      }
    },
  };
}

class HubConnection extends Connection {
  constructor(private readonly socket: DeepstreamSocket) {
    super();
    socket.onmessage = (message) => this.#receive(message);
    socket.onlost = (error) => this.fail(error);
  }

  protected transmit(correlationId: string, verb: string, data: string): void {
    this.socket.send({ topic: Topic.rpc, action: RpcAction.request, name: PREFIX + verb, correlationId, data });
  }

  protected dispose(): void {
    this.socket.close();
  }

  #receive({ topic, action, name = '', correlationId = '', data = 'null' }: Message): void {
    const waiter = this.waiter(correlationId);
    if (topic === Topic.event && action === EventAction.emit && name.startsWith(PREFIX)) {
      this.emit('event', name.slice(PREFIX.length), JSON.parse(data));
    } else if (topic === Topic.rpc && action === RpcAction.response) {
      waiter?.resolve(JSON.parse(data));
    } else if (topic === Topic.rpc && action === RpcAction.requestError) {
      waiter?.refuse(JSON.parse(data));
    } else if (topic === Topic.rpc && action !== RpcAction.accept) {
      waiter?.reject(
        new TicksealError(
          'refused',
          `the server does not allow ${name}: check its permissions, and that it is a tickseal`,
        ),
      );
    }
  }
}

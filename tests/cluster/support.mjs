// Players for tests of rooms and matches on several nodes.

import { DeepstreamClient } from '@deepstream/client';
import { until } from '../support/wait.mjs';

/** A client of rooms. `call` rejects with the error's code, and `state` is the newest that it has heard. */
export async function visit(t, node) {
  const client = new DeepstreamClient(node.hubUrl, {
    maxReconnectAttempts: 0,
    rpcResponseTimeout: 30_000,
    rpcAcceptTimeout: 30_000,
  });
  t.after(() => client.close());
  client.on('error', () => {});
  await client.login();
  const call = (verb, argument = {}) =>
    client.rpc
      .make(`tickseal/rooms/${verb}`, argument)
      .catch((error) => Promise.reject(new Error(error.code ?? error)));
  const visitor = {
    call,
    messages: [],
    close: () => client.close(),
    enter: (verb, entry) => call(verb, { protocol: 1, game: 'chess', ...entry }),
  };
  client.event.subscribe('tickseal/rooms/state', (state) => (visitor.state = state));
  client.event.subscribe('tickseal/rooms/message', (message) => visitor.messages.push(message));
  client.event.subscribe('tickseal/rooms/removed', ({ code }) => (visitor.removed = code));
  return visitor;
}

/** Who is connected, by seat, as a visitor sees it. */
export const connected = ({ state }) => state?.players.map((player) => player.connected).join();

export const getJson = async (node, path) => (await fetch(node.url + path)).json();
export const readiness = async (node) => (await getJson(node, '/v1/ready')).error ?? 'ready';
export const untilReady = (nodes) =>
  until('every node to be ready', async () =>
    (await Promise.all(nodes.map(readiness))).every((state) => state === 'ready'),
  );

/** The verdict and the ticks of each replay of a match, once it is over and all are judged. */
export async function verdicts(node, id) {
  const { replays } = await until('the verdicts', async () => {
    const match = await getJson(node, `/v1/matches/${id}`);
    return match.live === false && match.replays.every(({ verdict }) => verdict !== 'pending') && match;
  });
  return replays.map(({ verdict, ticks }) => [verdict, ticks]);
}

/** The id of the node that has a match, and that of a node. */
export const holderOf = (postgres, id) =>
  postgres.sql(
    `SELECT lpad(to_hex(node), 16, '0') FROM match_leases JOIN node_leases ON token = lease WHERE match_id = '${id}'`,
  );
export const idOf = (node) => node.output().match(/joined the cluster.*node.*?([0-9a-f]{16})/)[1];

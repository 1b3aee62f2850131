// deepstream's own clients, unmodified.

import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

// The clients write to the console about every conflict and refusal that the tests provoke.
console.warn = console.trace = console.error = () => {};

export const clients = Object.entries({
  '5.1.10': 'deepstream-client-5.1',
  '5.2.7': 'deepstream-client-5.2',
  '7.0.5': '@deepstream/client',
}).map(([version, name]) => ({
  version,
  Client: require(name).DeepstreamClient,
  bundle: require.resolve(`${name}/dist/bundle/ds.min.js`),
}));

/** The newest client, not yet logged in. It closes with the test `t`, and collects its `errors`. */
export function newClient(t, { hubUrl }, options = {}, { Client } = clients.at(-1)) {
  const client = new Client(hubUrl, { reconnectIntervalIncrement: 50, ...options });
  client.errors = [];
  client.on('error', (_, event) => client.errors.push(event));
  t.after(() => client.close());
  return client;
}

export async function logIn(t, server, credentials = {}, ...rest) {
  const client = newClient(t, server, ...rest);
  await client.login(credentials);
  return client;
}

/** POSTs JSON. Gives the status, and the body as JSON if it is that. */
export async function post(server, path, body, headers = {}) {
  const response = await fetch(server.url + path, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
  return { status: response.status, body: await (response.ok ? response.json() : response.text()) };
}

/** The results of some HTTP API items. */
export const api = async (server, ...items) => (await post(server, '/api', { body: items })).body.body;

export const readItem = (recordName) => ({ topic: 'record', action: 'read', recordName });
export const writeItem = (recordName, data, more) => ({ topic: 'record', action: 'write', recordName, data, ...more });

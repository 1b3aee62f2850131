// Calls the routes under /v1/.

import { operatorToken } from './operator.mjs';
import { until } from './wait.mjs';

/** Gives the answer's JSON with its `status`. */
export async function call(server, path, init) {
  const response = await fetch(`${server.url}/v1/${path}`, init);
  return { status: response.status, ...(response.status === 204 ? {} : await response.json()) };
}

export const operatorHeaders = (server) => ({ authorization: `Bearer ${operatorToken(server)}` });

export const callAsOperator = (server, path, init) => call(server, path, { ...init, headers: operatorHeaders(server) });

export const upload = (server, body, by = call) => by(server, 'replays', { method: 'POST', body });

export const verdictOf = (server, id) =>
  until('a verdict', async () => [await call(server, `replays/${id}`)].find(({ verdict }) => verdict !== 'pending'));

/** Uploads a replay, and waits for its report. */
export const judged = async (server, body, by) => verdictOf(server, (await upload(server, body, by)).id);

// Asks a server what only its operator may know.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export function operatorToken(server) {
  // Through the process, since its data folder may be on a mount of its own.
  return readFileSync(join(`/proc/${server.pid}/root`, server.dataDir, 'operator-token'), 'utf8').trim();
}

export function asOperator(server, path, options = {}) {
  return fetch(server.url + path, { ...options, headers: { authorization: `Bearer ${operatorToken(server)}` } });
}

/** Each series of `/metrics`, by its name and labels as they are written. */
export async function metrics(server) {
  const lines = (await (await asOperator(server, '/metrics')).text()).matchAll(/^([^#]\S*) (\S+)$/gm);
  return Object.fromEntries([...lines].map(([, series, value]) => [series, Number(value)]));
}

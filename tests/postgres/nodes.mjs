// Nodes on a database of their own, and what the tests of this folder do with them.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { decodeJwt } from 'jose';
import { playByHand } from '../support/by-hand.mjs';
import { startRedis } from '../support/redis.mjs';
import { startMatch } from '../support/seats.mjs';
import { binary, startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

/** An empty database and a Redis. Each node gets `args`, but for the verifiers. */
export async function newCluster(t, postgres, args = []) {
  const url = postgres.createDatabase();
  const env = { TICKSEAL_DATABASE_URL: url, TICKSEAL_REDIS_URL: (await startRedis(t)).url };
  return {
    url,
    sql: (text) => postgres.sql(text, url),
    startNode: (options = {}) =>
      startServer(t, { ...options, args: [...args, ...(options.args ?? [])], env: { ...env, ...options.env } }),
    startVerifier: () => startVerifier(t, url),
    /** Keeps everybody from a table, until what it gives is called. */
    async lock(table) {
      const psql = spawn(join(postgres.bin, 'psql'), ['-XAtq', url], { stdio: ['pipe', 'pipe', 'inherit'] });
      t.after(() => psql.kill());
      psql.stdin.write(`BEGIN; LOCK ${table}; SELECT 1;\n`);
      await once(psql.stdout, 'data');
      return () => psql.stdin.end();
    },
  };
}

/** `prefix` is as for `startServer`. */
export async function startVerifier(t, databaseUrl, prefix = []) {
  const dataDir = tempDir();
  const [program, ...args] = [
    ...prefix,
    binary,
    'serve',
    '--role',
    'verifier',
    '--http-port',
    '0',
    '--data-dir',
    dataDir,
    '--database-url',
    databaseUrl,
  ];
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  const stop = async (signal = 'SIGTERM') => child.kill(signal) && (await closed)[0];
  t?.after(() => stop('SIGKILL'));
  const [, url] = await until('the verifier to start', () => {
    if (child.exitCode !== null) throw new Error(`the verifier exited: ${output}`);
    return output.match(/Health +(\S+)\/health-check/);
  });
  return { url, dataDir, pid: child.pid, output: () => output, stop };
}

/** A webhook, with the verdicts that it has `heard`. It answers with `status`, or not at all while `isMute`. */
export async function startBackend(t) {
  const backend = { heard: [], isMute: false, status: 204 };
  const listener = createServer(async (request, response) => {
    backend.heard.push(decodeJwt((await json(request)).signed));
    if (!backend.isMute) response.writeHead(backend.status).end();
  }).listen(0, '127.0.0.1');
  t.after(() => listener.close().closeAllConnections());
  await once(listener, 'listening');
  backend.args = ['--verdict-webhook', `http://127.0.0.1:${listener.address().port}/verdicts`];
  return backend;
}

/** A match of a script, which is quick to judge. `replay` gives another log of it for each number. */
export async function scriptMatch(t, server) {
  const { id, header, players } = await startMatch(t, server, 'mesh', 70, { module: 'script:pong' });
  return {
    id,
    header,
    replay: (number = 0) => playByHand(header, players, { input: () => number.toString(16).padStart(8, '0') }),
  };
}

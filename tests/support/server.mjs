// Runs the built binary.

import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { until } from './wait.mjs';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** The debug build, unless TEST_BINARY names another. */
export const binary = resolve(root, process.env.TEST_BINARY ?? 'target/debug/tickseal');

const scratch = mkdtempSync(join(tmpdir(), 'tickseal-test-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));

/** A new folder, which goes when the process exits. */
export function tempDir() {
  return mkdtempSync(join(scratch, 'dir-'));
}

/** A new data folder whose compiled code is shared by all tests, since a debug build takes seconds to compile a game. */
export function dataDirWithCache() {
  const [dataDir, cache] = [tempDir(), join(root, 'target/tmp/module-cache')];
  mkdirSync(cache, { recursive: true, mode: 0o700 });
  symlinkSync(cache, join(dataDir, 'module-cache'));
  return dataDir;
}

/** Runs a tickseal command to its end. Gives `status`, `stdout` and `stderr`. */
export function tickseal(args, options = {}) {
  const result = spawnSync(binary, args, {
    encoding: 'utf8',
    timeout: 120_000,
    maxBuffer: 1 << 28,
    cwd: scratch,
    ...options,
  });
  if (result.error) throw result.error;
  return result;
}

/** Runs SQL on the database in a data folder. */
export function sqlite(dataDir, sql) {
  const script = 'import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.executescript(sys.argv[2]); db.close()';
  execFileSync('python3', ['-c', script, join(dataDir, 'tickseal.db'), sql]);
}

/**
 * Starts `tickseal serve` on free ports, and waits until it has printed its URLs.
 *
 * It is killed when the test `t` ends; without one, call `stop`, which waits for no match unless
 * `--drain-timeout` is given. `prefix` goes before the command, as in
 * `['ip', 'netns', 'exec', name]`, and must exec it.
 */
export async function startServer(
  t,
  {
    args = [],
    env = {},
    dataDir = dataDirWithCache(),
    httpPort = 0,
    turnPort = 0,
    prefix = [],
    executable = binary,
  } = {},
) {
  const [program, ...rest] = [
    ...prefix,
    executable,
    'serve',
    '--http-port',
    `${httpPort}`,
    '--turn-port',
    `${turnPort}`,
    '--data-dir',
    dataDir,
    ...args,
  ];
  const child = spawn(program, rest, {
    env: { TICKSEAL_DRAIN_TIMEOUT: '0s', ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const closed = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));

  /** Sends a signal, and gives the exit status. */
  async function stop(signal = 'SIGTERM') {
    child.kill(signal);
    return (await closed)[0];
  }
  t?.after(() => stop('SIGKILL'));

  await until('the server to start', () => {
    if (child.exitCode !== null) throw new Error(`the server exited: ${output}`);
    return /^ +Data +.*\n/m.test(output);
  });
  const url = output.match(/(?:Demo|Game|Health) +(\S+)\//)[1];
  return {
    url,
    hubUrl: output.match(/Signaling +(\S+)/)?.[1],
    httpPort: Number(new URL(url).port || 80),
    turnPort: Number(output.match(/Relay +turn:\S+:(\d+)/)?.[1]),
    dataDir,
    pid: child.pid,
    output: () => output,
    stop,
  };
}

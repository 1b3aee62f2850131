// Runs Debian's redis-server on loopback, with nothing kept on disk.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { freePort } from './ports.mjs';
import { tempDir } from './server.mjs';
import { until } from './wait.mjs';

/** It is killed when the test `t` ends. After `stop`, `start` brings it back empty on the same port. */
export async function startRedis(t, { args = [], password = 'redis-sesame' } = {}) {
  const port = await freePort();
  let child, closed;

  async function start() {
    const settings = [
      '--bind',
      '127.0.0.1',
      '--port',
      `${port}`,
      '--requirepass',
      password,
      '--save',
      '',
      '--dir',
      tempDir(),
    ];
    child = spawn('redis-server', [...settings, ...args], { stdio: ['ignore', 'pipe', 'inherit'] });
    closed = once(child, 'close');
    let output = '';
    child.stdout.setEncoding('utf8').on('data', (text) => (output += text));
    await until('Redis to start', () => {
      if (child.exitCode !== null) throw new Error(`Redis exited: ${output}`);
      return output.includes('Ready to accept connections');
    });
  }

  async function stop() {
    child.kill('SIGKILL');
    await closed;
  }

  t?.after(stop);
  await start();
  return {
    url: `redis://:${password}@127.0.0.1:${port}`,
    port,
    start,
    stop,
    get pid() {
      return child.pid;
    },
    /** Runs one command, and gives the answer as text. */
    command: (...words) =>
      execFileSync('redis-cli', ['-h', '127.0.0.1', '-p', `${port}`, ...words], {
        encoding: 'utf8',
        env: { ...process.env, REDISCLI_AUTH: password },
      }).trim(),
  };
}

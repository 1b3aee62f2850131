// Runs deepstream's own server, as the peer to compare with.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { until } from '../../support/wait.mjs';

/** Loads a package as deepstream's server would. */
export const requireOfServer = createRequire(createRequire(import.meta.url).resolve('@deepstream/server'));

export const fixture = (name) => fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));

/** A fixture as deepstream reads it. */
export const yamlFixture = (name) => requireOfServer('js-yaml').load(readFileSync(fixture(name), 'utf8'));

/** Gives what `startServer` gives. It is killed when the test `t` ends; without one, call `stop`. */
export async function startDeepstream(t, settings = {}) {
  const script = fileURLToPath(new URL('deepstream-server.mjs', import.meta.url));
  const child = spawn(process.execPath, [script, JSON.stringify(settings)], { stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  const stop = () => (child.kill('SIGKILL'), closed);
  t?.after(stop);
  const [, port] = await until('deepstream to start', () => {
    if (child.exitCode !== null) throw new Error(`deepstream exited: ${output}`);
    return output.match(/^port (\d+)\n/m);
  });
  return { url: `http://127.0.0.1:${port}`, hubUrl: `ws://127.0.0.1:${port}/deepstream`, pid: child.pid, stop };
}

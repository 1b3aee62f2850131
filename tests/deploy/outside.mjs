// Looks at a server from another machine of a test's network.

import assert from 'node:assert/strict';
import { run } from '../relay/peers.mjs';
import { binary } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

/** nftables rules for a network that lets nothing out but TCP 443. */
export const ONLY_443 = 'ct direction reply accept; tcp dport 443 accept; drop';

/** Gives `status`, `stdout` and `stderr`. */
export async function runOn({ prefix = [] }, command, env = {}) {
  const [program, ...args] = [...prefix, ...command];
  const result = await run(program, args, { env: { PATH: process.env.PATH, ...env }, timeout: 90_000 }).catch(
    (failure) => {
      if (typeof failure.code !== 'number') throw failure;
      return failure;
    },
  );
  return { status: result.code ?? 0, stdout: result.stdout, stderr: result.stderr };
}

export async function curl(machine, ...args) {
  return (await runOn(machine, ['curl', '-sS', ...args])).stdout;
}

/** Runs `tickseal doctor --json`. `faults` has each check that is not ok, as `status: message; mend`. */
export async function doctor(machine, url, root, ...args) {
  const { status, stdout, stderr } = await runOn(
    machine,
    [binary, 'doctor', '--json', url, ...args],
    root && { SSL_CERT_FILE: root },
  );
  assert.equal(stderr, '');
  const { ok, checks } = JSON.parse(stdout);
  assert.equal(status, ok ? 0 : 1);
  const faults = checks
    .filter(({ status }) => status !== 'ok')
    .map(({ name, status, message, mend }) => [name, `${status}: ${message}; ${mend}`]);
  return { ok, names: checks.map(({ name }) => name), faults: Object.fromEntries(faults) };
}

export function logged(server, pattern) {
  return until(`${pattern} in the log`, () => pattern.test(server.output())).catch((error) => {
    throw new Error(`${error.message}:\n${server.output()}`);
  });
}

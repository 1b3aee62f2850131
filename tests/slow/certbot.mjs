// "With certbot" of docs/reference/https.md, for users like those of the unit and the image. Needs root, to become them.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { certbot, startPebble } from '../deploy/authority.mjs';
import { curl } from '../deploy/outside.mjs';
import { host } from '../relay/network.mjs';
import { root, startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const guide = readFileSync(join(root, 'docs/reference/https.md'), 'utf8').split('### With certbot')[1];
const [commands, variables] = [...guide.matchAll(/```sh\n([^]*?)```/g)].map(([, block]) =>
  block.replaceAll('game.example', 'game.test'),
);

for (const [name, user, group] of [
  ['the unit', 61234, 987],
  ['the image', 10001, 10001],
]) {
  test(`the user of ${name} reads certbot's key, also after a renewal`, async (t) => {
    const machine = host(t);
    machine.setNames({ 'game.test': '127.0.0.1' });
    const pebble = await startPebble(t, machine, '127.0.0.1');
    const folder = mkdtempSync(join(tmpdir(), 'tickseal-certbot-'));
    t.after(() => rmSync(folder, { recursive: true }));
    const [letsencrypt, dataDir] = [join(folder, 'letsencrypt'), join(folder, 'data')];
    chmodSync(folder, 0o755);
    mkdirSync(dataDir);
    chownSync(dataDir, user, user);
    await certbot(machine, pebble, letsencrypt, 'certonly', '--standalone', '-d', 'game.test');

    const here = (text) => text.replaceAll('/etc/letsencrypt', letsencrypt);
    const env = Object.fromEntries(
      here(variables)
        .trim()
        .split('\n')
        .map((line) => line.split('=')),
    );
    const become = [
      'setpriv',
      `--reuid=${user}`,
      `--regid=${user}`,
      `--groups=${group}`,
      '--inh-caps=+net_bind_service',
      '--ambient-caps=+net_bind_service',
    ];
    const start = () =>
      startServer(t, { prefix: [...machine.prefix, ...become], dataDir, env, httpPort: env.TICKSEAL_HTTP_PORT });
    await assert.rejects(start(), /Permission denied.*With certbot/);

    execFileSync('sh', ['-ec', here(commands).replaceAll('GROUP', group)]);
    await start();
    const serial = async () =>
      (await curl(machine, '--cacert', pebble.root, '-w', '%{certs}', 'https://game.test/health-check')).match(
        /Serial Number:.*/,
      )?.[0];
    const old = await until('a certificate', serial);
    await certbot(machine, pebble, letsencrypt, 'renew', '--force-renewal');
    await until('the new certificate', async () => ![old, undefined].includes(await serial()));
  });
}

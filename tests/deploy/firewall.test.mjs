// Browsers against a server that has got its certificate by itself.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SERVER_IP, internet } from '../relay/network.mjs';
import { check } from '../support/check-page.mjs';
import { startServer } from '../support/server.mjs';
import { startPebble } from './authority.mjs';
import { ONLY_443, curl, logged } from './outside.mjs';
import { browsersIn, playMatch } from './players.mjs';

test('with nothing but TCP 443, pages finish verified matches, and /check says what is blocked', async (t) => {
  const { server: machine, homes, routers } = internet(t, { open: [80, 443, 3478], homeRules: ONLY_443 });
  for (const each of [machine, ...homes, ...routers]) each.setNames({ 'game.test': SERVER_IP });
  const pebble = await startPebble(t, routers[0], '192.0.2.2');
  const server = await startServer(t, {
    prefix: machine.prefix,
    httpPort: 80,
    turnPort: 3478,
    args: ['--domain', 'game.test'],
    env: pebble.env,
  });
  const browsers = await browsersIn(t, homes, pebble.root);
  await logged(server, /got a certificate/);

  const verdict = async ({ id }) =>
    JSON.parse(await curl(homes[0], '--cacert', pebble.root, `${server.url}/v1/replays/${id}`)).verdict;
  const mesh = await playMatch(browsers, server.url, 'mesh');
  assert.deepEqual(mesh.ways, Array(2).fill('turns:game.test:443?transport=tcp'));
  assert.equal(await verdict(mesh), 'verified');
  assert.equal(await verdict(await playMatch(browsers, server.url, 'hosted')), 'verified');

  routers[1].sh('nft flush chain ip home firewall');
  const [strict, open] = await Promise.all(browsers.map((browser) => check(browser, server.url)));
  assert.match(strict.text, /You can play from here\s+Without UDP .* over TLS/);
  assert.deepEqual([strict.warning, strict.failed], [['STUN', 'Relay over UDP', 'Relay over TCP'], []]);
  assert.match(open.text, /You can play from here\s+This network lets everything through/);
  assert.deepEqual([open.warning, open.failed], [[], []]);
});

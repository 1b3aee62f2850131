// Two nodes behind the balancer of deploy/cluster.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { certificate, run } from '../relay/peers.mjs';
import { launchChromium } from '../support/browser.mjs';
import { tempDir } from '../support/server.mjs';
import { deploy } from './deployment.mjs';
import { endings, play } from './pages.mjs';
import { holderOf, idOf, verdicts } from './support.mjs';

test(
  'restarting the nodes one after the other ends no match and no room, and fails no request',
  { timeout: 240_000 },
  async (t) => {
    const [{ postgres, nodes, site, restart }, browser] = await Promise.all([deploy(t), launchChromium(t)]);
    const statuses = new Set();
    const poll = setInterval(
      () =>
        fetch(`${site.url}/v1/keys`).then(
          ({ status }) => statuses.add(status),
          (error) => statuses.add(`${error.cause}`),
        ),
      100,
    );
    t.after(() => clearInterval(poll));

    const { pages, id } = await play(t, browser, [site, site], { mode: 'refereed', ticks: 180 });
    const first = nodes.map(idOf).indexOf(holderOf(postgres, id));
    const [, ended] = await Promise.all([restart(first), endings(pages)]);
    assert.deepEqual(ended, ['closed, verified', 'closed, verified']);

    // By now the room and its rematch are on the other node.
    for (const page of pages)
      await page.waitForFunction(
        () => globalThis.room.isOnline && globalThis.room.state.players.every(({ connected }) => connected),
        { polling: 50 },
      );
    await Promise.all(
      pages.map((page) => page.evaluate(() => ((globalThis.match = undefined), globalThis.room.ready()))),
    );
    const restarted = restart(1 - first);
    for (const page of pages) await page.waitForFunction(() => globalThis.match, { polling: 50 });
    assert.deepEqual(await endings(pages), ['closed, verified', 'closed, verified']);
    await restarted;
    assert.deepEqual([await verdicts(site, id), [...statuses]], [[['verified', 180]], [200]]);
  },
);

test(
  'it speaks HTTPS, names the true client, and serves what it can while no node is ready',
  { timeout: 120_000 },
  async (t) => {
    const [{ cert, key }, both] = [certificate(), join(tempDir(), 'site.pem')];
    writeFileSync(both, readFileSync(cert, 'utf8') + readFileSync(key, 'utf8'));
    const { redis, untilShown } = await deploy(t, { HTTPS: 'true', CERTIFICATE: both });
    assert.equal(
      (await fetch('http://localhost/check', { redirect: 'manual' })).headers.get('location'),
      'https://localhost/check',
    );

    // A credential's user stands for the client's address.
    const ice = async (...args) =>
      JSON.parse(
        (await run('curl', ['-4sSf', '--noproxy', '*', '--cacert', cert, ...args, 'https://localhost/v1/ice'])).stdout,
      );
    const user = async (...args) => (await ice(...args)).iceServers[1].username.split(':')[1];
    assert.equal(await user('-H', 'X-Forwarded-For: 192.0.2.1'), await user());
    assert.notEqual(await user('--interface', '127.0.0.9'), await user());

    await redis.stop();
    await Promise.all([0, 1].map((index) => untilShown(index, 'DOWN')));
    assert.equal((await ice()).ttl, 3600);
  },
);

// Real pages play on while the server is told to stop, and while its disk is full.

import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { uclient } from '../relay/peers.mjs';
import { launchChromium } from '../support/browser.mjs';
import { metrics } from '../support/operator.mjs';
import { arenaRules, enter, openPlayer, untilStatistics } from '../support/player.mjs';
import { startMatch } from '../support/seats.mjs';
import { startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

/** Two pages in a match of six seconds that has begun. */
async function play(t, server, mode) {
  const browser = await launchChromium(t);
  const pages = [await openPlayer(browser, server), await openPlayer(browser, server)];
  const settings = { size: 2, rules: arenaRules({ mode, ticks: 360 }), hasMesh: mode !== 'hosted' };
  await Promise.all(pages.map((page) => enter(page, settings)));
  await Promise.all(pages.map((page) => untilStatistics(page, () => true)));
  return { pages, id: await pages[0].evaluate(() => globalThis.match.header.body.match) };
}

async function bestReplay(server, id) {
  const isJudged = (replay) => replay.verdict !== 'pending';
  const { verdict, ticks } = await until('the verdict', async () =>
    (await (await fetch(`${server.url}/v1/matches/${id}`)).json()).replays?.find(isJudged),
  );
  return [verdict, ticks];
}

for (const mode of ['mesh', 'hosted']) {
  test(
    `after SIGTERM a ${mode} match is played to its end, and its replay is kept`,
    { timeout: 180_000 },
    async (t) => {
      const server = await startServer(t, { args: ['--drain-timeout', '1h'] });
      const { pages, id } = await play(t, server, mode);
      await until('both seats', async () => (await metrics(server)).tickseal_live_connections === 2);
      for (const page of pages) await page.evaluate(() => void globalThis.match.report().catch(() => {}));
      assert.equal(await server.stop('SIGTERM'), 0);
      assert.deepEqual(await bestReplay(await startServer(t, { dataDir: server.dataDir }), id), ['verified', 360]);
    },
  );
}

test(
  'with the disk full, the relay and a running match carry on, and nothing is lost once there is room',
  { timeout: 180_000 },
  async (t) => {
    const disk = tempDir();
    // The log is on that disk too, and ends with a full page, so that no line fits.
    const mount = 'mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@" 2>>"$0/log"';
    const prefix = ['unshare', '--map-root-user', '--mount', 'sh', '-c', mount, disk];
    const server = await startServer(t, { dataDir: join(disk, 'data'), prefix, args: ['--turn-user', 'ada:word'] });
    const [replay, inside] = [join(tempDir(), 'match.jsonl'), `/proc/${server.pid}/root${disk}`];
    tickseal(['simulate', '--players', '2', '--ticks', '60', '--out', replay]);
    const upload = () => fetch(`${server.url}/v1/replays`, { method: 'POST', body: readFileSync(replay) });

    const { pages, id } = await play(t, server, 'hosted');
    writeFileSync(join(inside, 'log'), Buffer.alloc(65_536));
    assert.throws(() => writeFileSync(join(inside, 'ballast'), Buffer.alloc(17 << 20)), /ENOSPC/);
    await until('the failure to show', async () => (await metrics(server)).tickseal_storage_failing);

    const { sent, received } = await uclient(['-y', '-u', 'ada', '-w', 'word'], server.turnPort);
    assert.ok(sent > 0 && received === sent, `${received} of ${sent}`);
    const endings = await Promise.all(
      pages.map((page) => page.evaluate(async () => (await globalThis.match.ended).outcome)),
    );
    assert.deepEqual(endings, ['closed', 'closed']);
    assert.equal((await upload()).status, 507);
    await assert.rejects(startMatch(t, server, 'hosted'), { message: /no room for this match's replay/ });
    assert.ok((await startMatch(t, server, 'mesh')).id);

    rmSync(join(inside, 'ballast'));
    assert.deepEqual(await bestReplay(server, id), ['verified', 360]);
    assert.equal((await upload()).status, 200);
    const recovered = (now) =>
      !now.tickseal_storage_failing &&
      now.tickseal_relay_month_bytes === now['tickseal_relay_sent_bytes_total{to="client"}'];
    await until('the traffic to be recorded', async () => recovered(await metrics(server)));
  },
);

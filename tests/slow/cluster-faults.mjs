// Real pages behind the balancer, in a match, while a node or a store fails.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { deploy } from '../cluster/deployment.mjs';
import { endings, play } from '../cluster/pages.mjs';
import { getJson, holderOf, idOf, untilReady, verdicts } from '../cluster/support.mjs';
import { launchChromium } from '../support/browser.mjs';
import { untilStatistics } from '../support/player.mjs';
import { until } from '../support/wait.mjs';

const options = { timeout: 180_000 };
const both = (ending) => [ending, ending];

/** A match that has been played for a second, and the node that has it. */
async function begin(t, mode, ticks) {
  const [cluster, browser] = await Promise.all([deploy(t), launchChromium(t)]);
  const { pages, id } = await play(t, browser, both(cluster.site), { mode, ticks });
  await Promise.all(pages.map((page) => untilStatistics(page, ({ confirmed }) => confirmed > 60)));
  const index = cluster.nodes.map(idOf).indexOf(holderOf(cluster.postgres, id));
  return { ...cluster, pages, id, index, holder: cluster.nodes[index], other: cluster.nodes[1 - index] };
}

async function timed(t, what, work) {
  const began = performance.now();
  await work;
  t.diagnostic(`${what} after ${((performance.now() - began) / 1000).toFixed(1)} s`);
}

const untilAllBack = (pages) =>
  Promise.all(
    pages.map((page) =>
      page.waitForFunction(
        () => globalThis.room.isOnline && globalThis.room.state.players.every(({ connected }) => connected),
        { polling: 50 },
      ),
    ),
  );

for (const [mode, signal] of [
  ['refereed', 'SIGKILL'],
  ['hosted', 'SIGKILL'],
  ['refereed', 'SIGSTOP'],
]) {
  test(
    `after ${signal} to its node a ${mode} match is incomplete, and its players are told and keep their room`,
    options,
    async (t) => {
      const { pages, id, holder, other, site } = await begin(t, mode, 600);
      process.kill(holder.pid, signal);
      await timed(t, 'told', Promise.all(pages.map((page) => page.evaluate(() => globalThis.match.ended))));
      assert.deepEqual(await endings(pages), both('sealer-lost, incomplete'));
      await untilAllBack(pages);
      if (signal === 'SIGSTOP') {
        process.kill(holder.pid, 'SIGCONT');
        await until('it to notice', () => holder.output().includes('silent for too long'));
        await untilReady([holder, other]);
      }
      assert.equal((await verdicts(site, id)).length, 1);
    },
  );
}

test('a mesh match outlives its node, and then its sealer, whose term another node grants', options, async (t) => {
  const { pages, id, holder, other, postgres, site } = await begin(t, 'mesh', 3600);
  await holder.stop('SIGKILL');
  await timed(
    t,
    'moved',
    until('the match to move', () => holderOf(postgres, id) === idOf(other)),
  );
  await untilAllBack(pages);

  // A sealer that is cut off hands nothing over.
  const seals = await pages[0].evaluate(() => globalThis.match.statistics().sealer === globalThis.match.seat);
  const [sealer, heir] = seals ? pages : pages.toReversed();
  await sealer.evaluate(() => globalThis.match.impair({ loss: 1 }));
  await untilStatistics(heir, ({ sealer }) => sealer === globalThis.match.seat);
  await sealer.evaluate(() => globalThis.match.impair({}));
  assert.deepEqual(await endings(pages), both('closed, verified'));
  const [{ id: replay }] = (await getJson(site, `/v1/matches/${id}`)).replays;
  assert.match(
    await (await fetch(`${site.url}/v1/replays/${replay}/log`)).text(),
    /"term":\{"body":\{"number":\d+000,/,
  );
});

for (const store of ['redis', 'postgres']) {
  test(`a refereed match is verified although ${store} restarts`, options, async (t) => {
    const cluster = await begin(t, 'refereed', 600);
    await cluster[store].stop({ crash: true });
    await Promise.all([0, 1].map((index) => cluster.untilShown(index, 'DOWN')));
    await cluster[store].start();
    assert.deepEqual(await endings(cluster.pages), both('closed, verified'));
  });

  test(`a mesh match is played to its end while ${store} is away, and verified afterwards`, options, async (t) => {
    const cluster = await begin(t, 'mesh', 900);
    await cluster[store].stop({ crash: true });
    const outcomes = await Promise.all(
      cluster.pages.map((page) => page.evaluate(async () => (await globalThis.match.ended).outcome)),
    );
    assert.deepEqual(outcomes, both('closed'));
    await cluster[store].start();
    assert.deepEqual(await endings(cluster.pages), both('closed, verified'));
  });
}

for (const mode of ['mesh', 'hosted']) {
  test(`a ${mode} match outlasts a restart of both nodes, its own last`, options, async (t) => {
    const { pages, index, restart } = await begin(t, mode, 900);
    const [ended] = await Promise.all([endings(pages), restart(1 - index).then(() => restart(index))]);
    assert.deepEqual(ended, both('closed, verified'));
  });
}

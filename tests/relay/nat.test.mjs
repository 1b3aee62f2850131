// Whole matches between homes that cannot reach each other. The pages are not told to use the relay.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium } from '../support/browser.mjs';
import { openDemo, replayId } from '../support/demo.mjs';
import { startServer } from '../support/server.mjs';
import { SERVER_IP, internet } from './network.mjs';

/** Plays a match to a verified replay, and gives the relay's counters and each page's transport to it. */
async function play(t, network) {
  const { server: machine, homes } = internet(t, network);
  const server = await startServer(t, {
    prefix: machine.prefix,
    httpPort: 8080,
    turnPort: 3478,
    args: ['--public-ip', SERVER_IP],
  });
  const pages = [];
  for (const home of homes) {
    const browser = await launchChromium(t, { machine: home });
    pages.push(await openDemo(browser, `${server.url}/?room=NAT&players=2&mode=mesh&seconds=3&bot=1`));
  }
  const id = await replayId(pages);
  const verdict = async (id) => (await (await fetch(`/v1/replays/${id}`)).json()).verdict;
  assert.equal(await pages[0].evaluate(verdict, id), 'verified');

  const transports = await Promise.all(pages.map((page) => page.evaluate(relayTransport)));
  await server.stop();
  const counters = Object.fromEntries(
    [...server.output().matchAll(/(\w+)=(\d+)/g)].map(([, name, count]) => [name, Number(count)]),
  );
  return { transports, counters };
}

/** Runs in a page. How the selected pair reaches the relay, if this side of it does. */
async function relayTransport() {
  const stats = await globalThis.peers.at(-1).getStats();
  const pair = stats.get([...stats.values()].find(({ type }) => type === 'transport').selectedCandidatePairId);
  return stats.get(pair.localCandidateId).relayProtocol;
}

test('two browsers behind symmetric NATs finish a match, through a server behind 1:1 NAT', async (t) => {
  const { transports, counters } = await play(t, { open: [8080, 3478, '49152-65535'] });
  assert.ok(transports.some(Boolean), `${transports}`);
  assert.ok(counters.packets_to_peers > 0, 'a relay port was used');
});

test('they do so with only the listening ports open', async (t) => {
  const { transports } = await play(t, { open: [8080, 3478] });
  assert.ok(transports.every(Boolean), `${transports}`);
});

test('two browsers with UDP blocked finish a match', async (t) => {
  const { transports } = await play(t, { open: [8080, 3478], homeRules: 'meta l4proto udp drop' });
  assert.deepEqual(transports, ['tcp', 'tcp']);
});

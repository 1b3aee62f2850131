// The page /check names the real cause, on loopback and from behind NAT.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SERVER_IP, internet } from '../relay/network.mjs';
import { launchFirefox } from '../support/browser.mjs';
import { check } from '../support/check-page.mjs';
import { startServer } from '../support/server.mjs';
import { privateAuthority } from './authority.mjs';
import { browsersIn } from './players.mjs';

const allText = ({ text, lines }) => [text, ...Object.values(lines)].join('\n');

function assertFull(result) {
  assert.deepEqual([result.status, result.failed], ['warning', []], allText(result));
  assert.match(result.text, /The relay has no room/);
  for (const title of ['Relay over UDP', 'Relay over TCP']) assert.match(result.lines[title], /full/);
  assert.doesNotMatch(allText(result), /firewall|blocked|no answer/);
}

test('Firefox as it is installed is told that it does not use a relay on loopback', async (t) => {
  const [server, browser] = await Promise.all([
    startServer(t),
    launchFirefox(t, { prefs: { 'media.peerconnection.ice.loopback': false } }),
  ]);
  const result = await check(browser, server.url);
  assert.deepEqual([result.status, result.failed], ['warning', []], allText(result));
  assert.match(result.text, /You can play on this computer/);
  assert.match(result.lines['Relay over UDP'], /Firefox does not use .* loopback/);
  assert.doesNotMatch(allText(result), /firewall|blocked|no answer/);
  assert.doesNotMatch(
    allText(await check(browser, `http://localhost:${server.httpPort}`)),
    /firewall|blocked|no answer/,
  );
});

test('Firefox is told of a relay with room for one allocation', async (t) => {
  const [server, browser] = await Promise.all([startServer(t, { args: ['--max-allocations', '1'] }), launchFirefox(t)]);
  assertFull(await check(browser, server.url));
});

test('from behind a symmetric NAT', { concurrency: 4 }, async (t) => {
  // Each case has a server of its own, whose TURN port decides what gets through.
  const [udpBlocked, tcpBlocked, closed] = [3500, 3501, 3502];
  const homeRules = `udp dport ${udpBlocked} drop; tcp dport ${tcpBlocked} reject with tcp reset`;
  const {
    server: machine,
    homes: [home],
  } = internet(t, { open: ['8000-8999', '3478-3501'], homeRules });
  for (const each of [machine, home]) each.setNames({ 'game.test': SERVER_IP });
  const authority = privateAuthority();
  const certificate = authority.issue('game.test');
  const [browser] = await browsersIn(t, [home], authority.root);

  async function overHttp(turnPort, args = ['--public-ip', SERVER_IP]) {
    await startServer(t, { prefix: machine.prefix, httpPort: turnPort + 5000, turnPort, args });
    return `http://${SERVER_IP}:${turnPort + 5000}`;
  }
  async function overHttps(turnPort, ...args) {
    const port = turnPort + 5000;
    await startServer(t, {
      prefix: machine.prefix,
      turnPort,
      args: ['--domain', 'game.test', '--https-port', `${port}`, ...certificate.args, ...args],
    });
    return `https://game.test:${port}`;
  }

  // The first three wait for a timeout, and the others run beside them.
  const cases = {
    'an unreachable relay is not offered as the way out': async () => {
      const result = await check(browser, await overHttp(closed));
      assert.deepEqual(
        [result.status, result.failed],
        ['failed', ['STUN', 'Relay over UDP', 'Relay over TCP']],
        allText(result),
      );
      assert.match(result.text, /only matches through the server work/);
      assert.match(result.lines['Relay over UDP'], /a firewall blocks it/);
      assert.doesNotMatch(allText(result), /has to go through the relay|only direct connections/);
    },
    'over HTTPS without UDP, play goes through the relay': async () => {
      const result = await check(browser, await overHttps(udpBlocked));
      assert.deepEqual([result.warning, result.failed], [['STUN', 'Relay over UDP'], []], allText(result));
      assert.match(result.text, /You can play from here\s+Without UDP .* over TCP/);
    },
    'a server that gives out a loopback address is to blame': async () => {
      const result = await check(browser, await overHttp(3481, ['--listen', '0.0.0.0', '--public-ip', '127.0.0.1']));
      assert.match(result.lines['Relay over UDP'], /gives out 127\.0\.0\.1/);
      assert.doesNotMatch(allText(result), /firewall/);
    },
    'over HTTPS all is well, although the relay has room for only one transport at a time': async () => {
      // Over TCP and TLS, Chromium asks for two allocations for each of the two connections.
      const result = await check(browser, await overHttps(3478, '--max-allocations', '4'));
      assert.deepEqual([result.status, result.warning, result.failed], ['ok', [], []], allText(result));
      assert.match(result.lines['Relay over TLS'], /there and back/);
      assert.match(result.lines.Certificate, /accepts/);
    },
    'over HTTPS, a relay with room for one allocation is full, not blocked': async () => {
      assertFull(await check(browser, await overHttps(3479, '--max-allocations', '1')));
    },
    'a browser that gives no error codes does not blame the network for a full relay': async () => {
      const origin = await overHttp(3480, ['--public-ip', SERVER_IP, '--max-allocations', '1']);
      const result = await check(browser, origin, () => delete RTCPeerConnection.prototype.onicecandidateerror);
      assert.match(result.text, /The relay has no room/);
      assert.doesNotMatch(allText(result), /firewall|blocked|no answer/);
    },
    'blocked TCP is only a warning, and WebRTC that is switched off is named': async () => {
      const origin = await overHttp(tcpBlocked);
      const result = await check(browser, origin);
      assert.deepEqual(
        [result.status, result.warning, result.failed],
        ['ok', ['Certificate', 'Relay over TCP'], []],
        allText(result),
      );
      const off = await check(browser, origin, () => delete globalThis.RTCPeerConnection);
      assert.deepEqual(off.failed, ['WebRTC']);
      assert.doesNotMatch(off.text, /direct connections/);
    },
  };
  await Promise.all(Object.entries(cases).map(([name, run]) => t.test(name, run)));
});

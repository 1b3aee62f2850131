// What a bundle can and cannot do to the viewer, in Chromium and Firefox. It is dropped, so that no server has vetted it.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { after, before, test } from 'node:test';
import { launchChromium, launchFirefox, newPage } from '../support/browser.mjs';
import { text, waitForText } from '../support/demo.mjs';
import { plainLog } from '../support/games.mjs';
import { startServer } from '../support/server.mjs';
import { drop, scrubTo, shows } from './page.mjs';

const LOG = plainLog({ module: 'script:unruly@1', ticks: 40 });
const TOKEN_KEY = 'tickseal/operator-token';

let server;
const browsers = {};

before(async () => {
  [server, browsers.Chromium, browsers.Firefox] = await Promise.all([
    startServer(null, { args: ['--cross-origin-isolation'] }),
    launchChromium(null, { args: ['--host-resolver-rules=MAP viewer.test 127.0.0.1'] }),
    launchFirefox(null, { prefs: { 'network.dns.localDomains': 'viewer.test' } }),
  ]);
});
after(() => Promise.all([...Object.values(browsers).map((browser) => browser.close()), server?.stop('SIGKILL')]));

/** A game whose hash is its tick, and which ends at tick 40 with the text in the variable `result`. */
const bundleWith = ({ atLoad = '', atTick20 = '', bodies = 1 }) => `// tickseal bundle 1
  let [tick, slots, bytes, result] = [0, [], new Uint8Array(), '!'];
  ${atLoad};
  const engine = {
    abi_version: () => 1, write() {}, read: () => bytes, init: () => 0,
    view: () => (bytes = new Uint8Array(${32 * bodies})).length,
    save: (slot) => (slots[slot] = tick), load: (slot) => (tick = slots[slot]), hash: () => BigInt(tick),
    result: () => (tick < 40 ? 0 : (bytes = new TextEncoder().encode(result)).length),
    step() { if (++tick === 20) { ${atTick20} } },
  };
  export const tickseal = { format: 1, id: 'script:unruly@1', createEngine: () => engine };`;

async function open(t, browser, origin = server.url) {
  const page = await newPage(browser);
  t.after(() => page.browserContext().close());
  await page.goto(`${origin}/replays/file`);
  await drop(page, 'log.jsonl', LOG);
  await waitForText(page, '#excuse', /does not have the bundle/);
  await scrubTo(page, 30);
  return page;
}

/** A proxy that notes each path and forbids framing, as hardened ones do. For `viewer.test` it replaces the policy too. */
async function startProxy(t) {
  const paths = [];
  const proxy = createServer((incoming, outgoing) => {
    paths.push(incoming.url);
    const forwarded = request(`${server.url}${incoming.url}`, { headers: incoming.headers }, (answer) => {
      const headers = { ...answer.headers, 'x-frame-options': 'DENY' };
      if (incoming.headers.host.startsWith('viewer.test'))
        headers['content-security-policy'] = "frame-ancestors 'self'";
      answer.pipe(outgoing.writeHead(answer.statusCode, headers));
    });
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  }).listen(0, '127.0.0.1');
  t.after(() => proxy.close().closeAllConnections());
  await once(proxy, 'listening');
  return { port: proxy.address().port, paths };
}

/** Runs in the bundle. Gives its origin, and the names of the attempts that worked. */
async function reachOut(url) {
  const opened = (target, name) =>
    new Promise((resolve, reject) => Object.assign(target, { [name]: resolve, onerror: reject }));
  const script = `fetch('${url}', { mode: 'no-cors' }).then(() => postMessage(1), () => reportError(1))`;
  const attempts = {
    nothing: () => undefined,
    document: () => document.title,
    parent: () => parent.length,
    sessionStorage: () => sessionStorage.length,
    cookies: () => cookieStore.getAll(),
    indexedDB: () => opened(indexedDB.open('any'), 'onsuccess'),
    caches: () => caches.keys(),
    fetch: () => fetch(url, { mode: 'no-cors' }),
    import: () => import(url),
    importScripts: () => globalThis.importScripts(url),
    socket: () => opened(new WebSocket(url.replace('http', 'ws')), 'onopen'),
    events: () => opened(new EventSource(url), 'onopen'),
    font: () => new FontFace('any', `url(${url})`).load(),
    worker: () =>
      new Promise((resolve, reject) => {
        const worker = new Worker(URL.createObjectURL(new Blob([script], { type: 'text/javascript' })));
        Object.assign(worker, { onmessage: resolve, onerror: (event) => reject(event.preventDefault()) });
      }),
  };
  new BroadcastChannel('tickseal/sign-out').postMessage(null);
  const outcomes = await Promise.allSettled(Object.values(attempts).map(async (attempt) => attempt()));
  return `${origin}: ${Object.keys(attempts).filter((_, index) => outcomes[index].status === 'fulfilled')}`;
}

/** Runs in the bundle. From its tick 20 on, `tamper` gets the worker's own port to the page at each request. */
function takePort(tamper) {
  const { get } = Object.getOwnPropertyDescriptor(MessageEvent.prototype, 'data');
  Object.defineProperty(MessageEvent.prototype, 'data', {
    get() {
      tamper(this.target);
      return get.call(this);
    },
  });
}

for (const name of ['Chromium', 'Firefox']) {
  test(`in ${name} a bundle reaches neither the page nor the network, behind a proxy and over plain HTTP`, async (t) => {
    const { port, paths } = await startProxy(t);
    for (const [host, isSecure] of Object.entries({ '127.0.0.1': true, 'viewer.test': false })) {
      const origin = `http://${host}:${port}`;
      const page = await open(t, browsers[name], origin);
      assert.deepEqual(await page.evaluate(() => [isSecureContext, crossOriginIsolated]), [isSecure, isSecure]);
      await page.evaluate((key) => sessionStorage.setItem(key, 'secret'), TOKEN_KEY);
      await drop(page, 'unruly.js', bundleWith({ atLoad: `result = await (${reachOut})('${origin}/leak')` }));
      await waitForText(page, '#fact-result', /./);
      assert.equal(await text(page, '#fact-result'), 'null: nothing');
      await shows(page, 30);
      assert.equal(await page.evaluate((key) => sessionStorage.getItem(key), TOKEN_KEY), 'secret');
    }
    assert.deepEqual([paths.includes('/v1/assets/replay-sandbox.html'), paths.includes('/leak')], [true, false]);
  });

  test(`in ${name} a bundle that floods, forges or throws is stopped, and the page says why`, async (t) => {
    const page = await open(t, browsers[name]);
    const withPort = (tamper) => ({ atTick20: `(${takePort})(${tamper})` });
    const forged = '{ scan: { tick: 21, bounds: null, events: [{ seat: {} }], mismatch: null, result: null } }';
    for (const [vice, excuse] of [
      [{ atTick20: 'for (;;) postMessage(tick)' }, /sends messages of its own/],
      [withPort('(port) => { for (;;) port.postMessage({}); }'), /sends messages of its own/],
      [withPort(`(port) => port.postMessage(${forged})`), /sends messages of its own/],
      [{ atLoad: 'setInterval(() => { throw 1; })' }, /throws outside its own functions/],
      [{ atLoad: "throw new Error('<b>no</b>')" }, /^The bundle could not be loaded: <b>no<\/b>\.$/],
      [{ atTick20: "throw new Error('x'.repeat(1e6))" }, /^The game failed at tick 20: x{300,400}\.$/],
    ]) {
      await drop(page, 'unruly.js', bundleWith(vice));
      await waitForText(page, '#excuse', excuse);
      await drop(page, 'unruly.js', bundleWith({}));
      await shows(page, 30);
      await waitForText(page, '#excuse', /^$/);
    }
    assert.equal((await page.$$('iframe')).length, 1);
  });
}

test('while a bundle loops the page answers, and then shows the match up to there', async (t) => {
  const page = await open(t, browsers.Chromium);
  // The test says when the 8 seconds are over. The viewer's test of a module that loops waits for them.
  await page.evaluate(() => {
    const { setTimeout } = globalThis;
    globalThis.setTimeout = (work, ms) => (ms === 8000 ? void (globalThis.timeOut = work) : setTimeout(work, ms));
  });
  await drop(page, 'unruly.js', bundleWith({ atTick20: "for (;;) console.log('busy')" }));
  // Ready up to tick 19 of 40.
  await page.waitForSelector('#timeline[style*="--ready: 47.5%"]');
  await scrubTo(page, 31);
  await waitForText(page, '#excuse', /^Playing up to tick 31/);
  await page.evaluate(() => globalThis.timeOut());
  await waitForText(page, '#excuse', /hangs after tick 19/);
  await shows(page, 19);
});

test('the page says why a game with no bodies has no picture', async (t) => {
  const page = await open(t, browsers.Chromium);
  await drop(page, 'unruly.js', bundleWith({ bodies: 0 }));
  await waitForText(page, '#excuse', /“view” gives no bodies/);
  await waitForText(page, '#hash', /^Tick 30 /);
});

test('the sandbox has an opaque origin wherever it is opened, and the pages keep their policy', async () => {
  const policyOf = async (path) => (await fetch(server.url + path)).headers.get('content-security-policy');
  for (const path of ['/v1/assets/replay-sandbox.html', '/replay-sandbox.html'])
    assert.match(await policyOf(path), /^sandbox allow-scripts;/);
  assert.equal(
    await policyOf('/replays/file'),
    "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; img-src 'self' data: blob:; base-uri 'none'",
  );
});

// Sites, pages and peers for the SDK's tests.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { newPage } from '../support/browser.mjs';
import { until } from '../support/wait.mjs';

const TYPES = { js: 'text/javascript', wasm: 'application/wasm' };

/** Serves `files`, by path, and an empty page at every other path. Gives its origin. */
export async function startSite(t, files = {}) {
  const site = createServer((request, response) => {
    const { pathname } = new URL(request.url, 'http://site');
    response
      .writeHead(200, { 'Content-Type': TYPES[pathname.split('.').pop()] ?? 'text/html' })
      .end(files[pathname] ?? '<!doctype html>');
  }).listen(0, '127.0.0.1');
  t.after(() => site.close().closeAllConnections());
  await once(site, 'listening');
  return `http://127.0.0.1:${site.address().port}`;
}

/** A page of `origin` that has the server's SDK as globals, with `next(emitter, event)` and a count of what is `held()` open. */
export async function sdkPage(browser, origin, server, layers = ['rooms', 'mesh', 'match']) {
  const page = await newPage(browser);
  await page.goto(origin);
  await page.evaluate(watchResources);
  await page.evaluate(
    async (url, layers) => {
      for (const layer of layers) Object.assign(globalThis, await import(`${url}/v1/sdk/${layer}.js`));
      globalThis.next = (emitter, name) => new Promise((resolve) => emitter.on(name, (...args) => resolve(args)));
    },
    server.url,
    layers,
  );
  return page;
}

function watchResources() {
  const open = new Map();
  globalThis.held = () => [...open.values()];
  globalThis.sockets = [];
  for (const name of ['WebSocket', 'RTCPeerConnection', 'BroadcastChannel']) {
    globalThis[name] = class extends globalThis[name] {
      constructor(...args) {
        super(...args);
        open.set(this, name);
        if (name === 'WebSocket') globalThis.sockets.push(this);
      }

      close() {
        open.delete(this);
        super.close();
      }
    };
  }
  for (const kind of ['Timeout', 'Interval']) {
    const [set, clear] = [globalThis[`set${kind}`], globalThis[`clear${kind}`]];
    globalThis[`set${kind}`] = (work, delay, ...args) => {
      const timer = set(() => (kind === 'Timeout' && open.delete(timer), work(...args)), delay);
      open.set(timer, `${kind} of ${delay} ms`);
      return timer;
    };
    globalThis[`clear${kind}`] = (timer) => (open.delete(timer), clear(timer));
  }
}

/** Gives its port. */
export async function startFirebase(t) {
  const child = spawn(process.execPath, [fileURLToPath(new URL('firebase-server.mjs', import.meta.url))], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  t.after(() => child.kill('SIGKILL'));
  let output = '';
  child.stdout.on('data', (text) => (output += text));
  return Number((await until('firebase-server to start', () => output.match(/^port (\d+)\n/m)))[1]);
}

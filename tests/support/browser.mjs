// Starts real browsers.

import puppeteer from 'puppeteer-core';
import { which } from './which.mjs';

function launch(t, options) {
  const launched = puppeteer.launch({ headless: true, timeout: 120_000, ...options });
  // At once, since the test may fail before the browser is up, which would then keep Node alive.
  t?.after(async () => (await launched).close());
  return launched;
}

/** The browsers whose pages draw ten frames a second. */
const throttled = new WeakSet();

/**
 * A Chromium that closes with the test `t`. It is driven over a pipe, so it can run on a `machine`
 * of `relay/network.mjs`.
 *
 * So that several tests fit on a core, it is the headless shell, with no optimising wasm compiler
 * and few frames, which takes less than half the processor time. With `desktop` it is the browser
 * as players have it: for tabs that hide, for comparing engines, and for benchmarks.
 */
export async function launchChromium(t, { desktop = false, machine, args = [], ...options } = {}) {
  const program = desktop ? 'chromium' : 'chromium-headless-shell';
  const browser = await launch(t, {
    executablePath: machine ? machine.wrap(program) : which(program),
    headless: desktop || 'shell',
    pipe: true,
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      '--disable-gpu',
      // Host candidates as plain addresses, so that no mDNS query goes out.
      '--disable-features=WebRtcHideLocalIpsWithMdns',
      ...(desktop ? [] : ['--js-flags=--liftoff-only']),
      ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
      ...args,
    ],
    ...options,
  });
  if (!desktop) throttled.add(browser);
  return browser;
}

/** A Firefox that closes with the test `t`, and that accepts a relay on loopback. */
export function launchFirefox(t, { prefs = {}, ...options } = {}) {
  return launch(t, {
    browser: 'firefox',
    executablePath: which('firefox-esr'),
    extraPrefsFirefox: {
      'media.peerconnection.ice.loopback': true,
      'media.peerconnection.ice.obfuscate_host_addresses': false,
      ...prefs,
    },
    ...options,
  });
}

/** A page in a window of its own, so that none is hidden. Its `errors` collects what it throws. */
export async function newPage(browser) {
  const page = await (await browser.createBrowserContext()).newPage();
  page.setDefaultTimeout(90_000);
  page.errors = [];
  page.on('pageerror', (error) => page.errors.push(error));
  if (throttled.has(browser)) {
    await page.evaluateOnNewDocument(() => {
      globalThis.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 100);
      globalThis.cancelAnimationFrame = (timer) => clearTimeout(timer);
    });
  }
  return page;
}

// Starts real browsers.

import puppeteer from 'puppeteer-core';
import { which } from './which.mjs';

function launch(t, options) {
  const launched = puppeteer.launch({ headless: true, timeout: 120_000, ...options });
  // At once, since the test may fail before the browser is up, which would then keep Node alive.
  t?.after(async () => (await launched).close());
  return launched;
}

/**
 * A Chromium that closes with the test `t`. It is driven over a pipe, so `executablePath` may be a
 * script that runs it in a network namespace.
 */
export function launchChromium(t, { args = [], ...options } = {}) {
  return launch(t, {
    executablePath: which('chromium'),
    pipe: true,
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      '--disable-gpu',
      // Host candidates as plain addresses, so that no mDNS query goes out.
      '--disable-features=WebRtcHideLocalIpsWithMdns',
      ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
      ...args,
    ],
    ...options,
  });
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
  return page;
}

// Plays the demo from other machines of a test's network.

import { launchChromium } from '../support/browser.mjs';
import { openDemo, replayId } from '../support/demo.mjs';
import { until } from '../support/wait.mjs';
import { trusting } from './authority.mjs';

/** A Chromium in each home, which trusts `root`. */
export function browsersIn(t, homes, root) {
  return Promise.all(homes.map((home) => launchChromium(t, { machine: home, env: trusting(root) })));
}

/** Plays a match with a page in each browser. Gives its replay's id, and each page's way to the relay. */
export async function playMatch(browsers, url, mode) {
  const link = `${url}/?room=${mode}&players=2&mode=${mode}&seconds=3&bot=1`;
  const pages = await Promise.all(browsers.map((browser) => openDemo(browser, link)));
  const id = await replayId(pages);
  // On a slow machine, a short match can be bridged to its end before the pages have linked up.
  const way = (page) => until('a link through the relay', () => page.evaluate(relayInUse));
  const ways = mode === 'mesh' ? await Promise.all(pages.map(way)) : [];
  await Promise.all(pages.map((page) => page.close()));
  return { id, ways };
}

/** Runs in a page. */
async function relayInUse() {
  const stats = (await globalThis.peers.at(-1)?.getStats()) ?? new Map();
  const pair = stats.get([...stats.values()].find(({ type }) => type === 'transport')?.selectedCandidatePairId);
  return stats.get(pair?.localCandidateId)?.url;
}

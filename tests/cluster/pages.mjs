// Real pages that play on several nodes.

import { arenaRules, enter, openPlayer, untilStatistics } from '../support/player.mjs';

let rooms = 0;

/** A page on each of `servers`, in a match that has started. `meshOptions` are by page. */
export async function play(t, browser, servers, { mode, ticks, meshOptions = [] }) {
  const pages = await Promise.all(servers.map((server) => openPlayer(browser, server)));
  t.after(() => Promise.allSettled(pages.map((page) => page.close())));
  const settings = {
    code: `match ${++rooms}`,
    size: pages.length,
    rules: arenaRules({ mode, ticks }),
    hasMesh: mode !== 'hosted',
  };
  await Promise.all(pages.map((page, index) => enter(page, { ...settings, meshOptions: meshOptions[index] })));
  await Promise.all(pages.map((page) => untilStatistics(page, () => true)));
  return { pages, id: await pages[0].evaluate(() => globalThis.match.header.body.match) };
}

/** How the match ends for each page, and the verdict that it gets. */
export function endings(pages) {
  return Promise.all(
    pages.map((page) =>
      page.evaluate(
        async () => `${(await globalThis.match.ended).outcome}, ${(await globalThis.match.report()).verdict}`,
      ),
    ),
  );
}

// Takes the README's picture: four bots in a real match, through the debug build.

import { join } from 'node:path';
import { launchChromium } from '../tests/support/browser.mjs';
import { openDemo, waitForText } from '../tests/support/demo.mjs';
import { root, startServer } from '../tests/support/server.mjs';

const [server, browser] = await Promise.all([startServer(), launchChromium(null, { defaultViewport: { width: 1000, height: 680 } })]);
try {
  const page = await openDemo(browser, `${server.url}/?room=X&players=4&seconds=60&bot=1`);
  for (let bot = 0; bot < 3; bot++) await page.locator('#add-bot').click();
  await waitForText(page, '#clock', /0:3\d/);
  await page.screenshot({ path: join(root, 'docs/arena.png') });
} finally {
  await Promise.all([browser.close(), server.stop()]);
}

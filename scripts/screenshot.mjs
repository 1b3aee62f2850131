// Takes the picture of the README: four bots in a real match, through the debug build.

import { join } from 'node:path';
import { launchChromium } from '../tests/support/browser.mjs';
import { openDemo, text, waitForText } from '../tests/support/demo.mjs';
import { root, startServer } from '../tests/support/server.mjs';
import { until } from '../tests/support/wait.mjs';

const [server, browser] = await Promise.all([
  startServer(),
  launchChromium(null, { desktop: true, defaultViewport: { width: 1000, height: 660 } }),
]);
try {
  const page = await openDemo(browser, `${server.url}/?quick=1&bot=1`);
  await page.locator('#network-toggle').click();
  await page.focus('#delay');
  for (let step = 0; step < 4; step++) await page.keyboard.press('ArrowRight');
  await page.$eval('#delay', (slider) => slider.blur());
  await waitForText(page, '#clock', /0:4\d/);
  // Just after a goal, so that its burst is in the picture.
  const scores = await text(page, '#scores');
  await until('a goal', async () => (await text(page, '#scores')) !== scores);
  await page.screenshot({ path: join(root, 'docs/images/arena.png') });
} finally {
  await Promise.all([browser.close(), server.stop()]);
}

// Opens a five-minute arena match of four in the viewer, and measures how long it takes to load,
// and then to seek: from the scrub bar's event until the browser has painted that tick.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { launchChromium, launchFirefox, newPage } from '../../tests/support/browser.mjs';
import { startServer, tempDir, tickseal } from '../../tests/support/server.mjs';
import { until } from '../../tests/support/wait.mjs';

const TICKS = 18_000;
const SEEKS = 300;
/** Prime, so that the seeks land at every distance from a saved state, forward and back. */
const STRIDE = 11_071;

/** Runs in the page. Gives each seek's milliseconds. */
async function seekTo(ticks) {
  const [scrub, stage] = [document.querySelector('#scrub'), document.querySelector('#stage')];
  const times = [];
  for (const tick of ticks) {
    const start = performance.now();
    Object.assign(scrub, { value: tick }).dispatchEvent(new Event('input'));
    do await new Promise(requestAnimationFrame);
    while (stage.dataset.tick !== `${tick}`);
    // A task that is queued while a frame is drawn runs after its paint.
    await new Promise((resolve) => setTimeout(resolve));
    times.push(performance.now() - start);
  }
  return times;
}

const out = join(tempDir(), 'match.jsonl');
tickseal(['simulate', '--players', '4', '--ticks', `${TICKS}`, '--out', out]);
const server = await startServer();
try {
  const { id } = await (await fetch(`${server.url}/v1/replays`, { method: 'POST', body: readFileSync(out) })).json();
  await until(
    'the verdict',
    async () => (await (await fetch(`${server.url}/v1/replays/${id}`)).json()).verdict === 'verified',
  );
  for (const [name, launch] of [
    ['Chromium', (t) => launchChromium(t, { desktop: true })],
    ['Firefox', launchFirefox],
  ]) {
    const browser = await launch(null);
    try {
      const page = await newPage(browser);
      await page.setViewport({ width: 1280, height: 800 });
      await page.goto(`${server.url}/replays/${id}?tick=0`);
      const timeOf = (selector) =>
        page.waitForSelector(selector).then(() => page.evaluate(() => Math.round(performance.now())));
      const [shown, loaded] = [await timeOf('#stage[data-tick="0"]'), await timeOf('#timeline[aria-busy=false]')];
      const times = await page.evaluate(
        seekTo,
        Array.from({ length: SEEKS }, (_, index) => ((index + 1) * STRIDE) % (TICKS + 1)),
      );
      const [median, high, worst] = [0.5, 0.99, 1].map((share) =>
        times.sort((a, b) => a - b)[Math.ceil(share * SEEKS) - 1].toFixed(0),
      );
      console.log(
        `${name}: first picture at ${shown} ms, loaded at ${loaded} ms; a seek takes ${median} ms, 99% ${high} ms, at worst ${worst} ms`,
      );
    } finally {
      await browser.close();
    }
  }
} finally {
  await server.stop();
}

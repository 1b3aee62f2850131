// Touch and gamepad, checked by the commands that reach the replay.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium, newPage } from '../support/browser.mjs';
import { audit, press, replayId, waitForText } from '../support/demo.mjs';
import { startServer } from '../support/server.mjs';

const PHONE = { isMobile: true, hasTouch: true };
const [A, START] = [0, 9];

async function centreOf(page, selector) {
  const { x, y, width, height } = await (await page.waitForSelector(selector, { visible: true })).boundingBox();
  return [x + width / 2, y + height / 2];
}

/** The commands that a seat sent in the match that the page finishes. */
async function commands(server, page, seat) {
  const { lines } = await audit(server, await replayId([page]));
  return new Set(lines.flatMap(({ seal }) => (seal ? [seal.inputs[seat]] : [])));
}

test('two thumbs steer and dash at once, and the match fits a phone either way up', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const page = await newPage(browser);
  await page.setViewport({ ...PHONE, width: 360, height: 640 });
  await page.goto(`${server.url}/?room=X&seconds=3`);
  await waitForText(page, '#lobby-status', /Waiting/);
  for (const button of ['#add-bot', '#ready']) await page.tap(button);

  const [x, y] = await centreOf(page, '#stick');
  const thumb = await page.touchscreen.touchStart(x, y);
  await thumb.move(x + 30, y - 30);
  await page.touchscreen.touchStart(...(await centreOf(page, '#dash span')));
  assert.ok((await commands(server, page, 0)).has('19'), 'up, right and dash were never held');

  await page.$eval('#rematch', (button) => button.click());
  await page.waitForSelector('#stick', { visible: true });
  for (const [width, height] of [
    [360, 640],
    [640, 360],
  ]) {
    await page.setViewport({ ...PHONE, width, height });
    const boxes = await page.evaluate(() =>
      ['#stage', '#clock', '#scores', '#match nav', '#stick', '#dash span'].map((name) => ({
        name,
        ...document.querySelector(name).getBoundingClientRect().toJSON(),
      })),
    );
    for (const box of boxes)
      assert.ok(
        box.width > 0 && box.left >= 0 && box.top >= 0 && box.right <= width && box.bottom <= height,
        `${box.name} is off the screen`,
      );
    assert.ok(boxes[0].width >= 300, `the field is ${boxes[0].width} pixels wide`);
  }
});

test('a gamepad readies, steers and dashes', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const page = await newPage(browser);
  await page.goto(`${server.url}/?room=X&seconds=2`);
  await press(page, '#add-bot');
  await page.evaluate(
    (held) => {
      const buttons = Array.from({ length: 17 }, (_, index) => ({ pressed: held.includes(index) }));
      navigator.getGamepads = () => [null, { axes: [-0.7, 0.6, 0, 0], buttons }];
      dispatchEvent(new Event('gamepadconnected'));
    },
    [A, START],
  );
  assert.ok((await commands(server, page, 0)).has('16'), 'down, left and dash were never held');
});

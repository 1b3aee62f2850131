// Drives the viewer's page.

import { operatorToken } from '../support/operator.mjs';

/** Gives the URL of the replay's page. */
export async function uploadTo(server, body) {
  const response = await fetch(`${server.url}/v1/replays`, {
    method: 'POST',
    body,
    headers: { Authorization: `Bearer ${operatorToken(server)}` },
  });
  return `${server.url}/replays/${(await response.json()).id}`;
}

export function drop(page, name, content) {
  const dispatch = (name, bytes) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(bytes), (byte) => byte.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
  };
  return page.evaluate(dispatch, name, Buffer.from(content).toString('base64'));
}

export async function scrubTo(page, tick) {
  await page.$eval('#scrub', (scrub, value) => Object.assign(scrub, { value }).dispatchEvent(new Event('input')), tick);
  await page.waitForFunction((value) => document.querySelector('#tick').value === value, {}, `${tick}`);
}

export const shows = (page, tick) => page.waitForSelector(`#stage[data-tick="${tick}"]`);

/** How many pixels of a canvas have exactly this colour. */
export function pixels(page, selector, color) {
  const count = (canvas, [red, green, blue]) => {
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return new Uint32Array(data.buffer).filter(
      (pixel) => pixel === ((255 << 24) | (blue << 16) | (green << 8) | red) >>> 0,
    ).length;
  };
  return page.$eval(selector, count, [...Buffer.from(color, 'hex')]);
}

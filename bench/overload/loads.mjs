// What one anonymous address does to the server. Each load goes on until `run.isOver`, and starts
// again whatever the server closes. `run.note` counts how the server answers.

import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { decode, encode, Wire } from '../../tests/hub/support/wire.mjs';

const range = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const acked = { version: -1, isWriteAck: true, correlationId: '1' };
/** deepstream's codec has no name for this action. */
const PATCH_MULTI = 35;
/** Answers that are this long are data, and not worth the generator's time to decode. */
const MAX_REFUSAL_BYTES = 500;

/** Runs `round` again and again, with a pause between. */
async function repeat(run, pauseMs, round) {
  for (let count = 0; !run.isOver; count++) {
    await round(count);
    await sleep(pauseMs);
  }
}

/** A hub connection whose refusals are noted. `settled` waits until the server has handled all that was sent. */
async function connect(run) {
  const wire = await Wire.logIn(run.server);
  run.after(() => wire.socket.terminate());
  let onPong;
  wire.onMessage = (bytes) => {
    if (bytes.length > MAX_REFUSAL_BYTES) return;
    const { kind, isError, data } = decode(bytes);
    if (kind === 'CONNECTION.PONG') onPong();
    if (isError) run.note(`${kind}: ${data}`);
  };
  wire.closed.then(({ code, reason }) => run.isOver || run.note(`Closed with ${code}: ${reason}`));
  wire.settled = () => {
    wire.send('CONNECTION.PING');
    return Promise.race([new Promise((resolve) => (onPong = resolve)), wire.closed, run.ended]);
  };
  return wire;
}

/** Repeats `round` on a connection, and on a new one once that is closed. */
async function repeatConnected(run, pauseMs, round) {
  let wire;
  await repeat(run, pauseMs, async (count) => {
    if (wire?.socket.readyState !== 1) wire = await connect(run);
    await round(wire, count);
  });
}

/** A record of 1 MB that is nested 63 deep, and then 64 of its deepest paths in one write. */
export function deepPatches(run) {
  const data = `${'{"a":'.repeat(62)}{"big":[${'0,'.repeat(490_000)}0]}${'}'.repeat(62)}`;
  const patches = JSON.stringify(range(64, (n) => ({ path: `${'a.'.repeat(62)}k${n}`, data: n })));
  return repeatConnected(run, 100, async (wire) => {
    wire.send('RECORD.CREATEANDUPDATE', { name: 'deep', data, ...acked });
    wire.send('RECORD.PATCH', { action: PATCH_MULTI, name: 'deep', data: patches, ...acked });
    await wire.settled();
    run.note('Sent: a deep record and its 64 patches');
  });
}

/** 1,500 patches at once to a flat record of 99 kB. */
export function patchBursts(run) {
  const data = JSON.stringify(Object.fromEntries(range(8300, (n) => [`key${n}`, 0])));
  const patch = encode('RECORD.PATCH', { name: 'flat', version: -1, path: 'a', data: '1' });
  return repeatConnected(run, 2000, async (wire) => {
    wire.send('RECORD.CREATEANDUPDATE', { name: 'flat', data, ...acked });
    for (let n = 0; n < 1500; n++) wire.socket.send(patch);
    await wire.settled();
    run.note('Sent: a burst of 1,500 patches');
  });
}

/**
 * 250 connections, which is about all that an address may have. Each asks for 10,000 subscriptions.
 * Then 80 stop reading and are sent 10 MB each, and all start a message of 1 MB that they never finish.
 */
export async function crowd(run) {
  const megabyte = JSON.stringify('x'.repeat(1_000_000));
  const unfinished = Buffer.alloc(1_000_000);
  const sender = await connect(run);
  await repeat(run, 1000, async () => {
    const wires = await Promise.all(range(250, () => connect(run)));
    const readers = wires.slice(0, 80);
    for (const [n, wire] of readers.entries())
      wire.send('EVENT.SUBSCRIBE', { names: [`stalled/${n}`], correlationId: '1' });
    await Promise.all(readers.map((wire) => wire.settled()));
    for (const [n, wire] of wires.entries())
      wire.send('EVENT.SUBSCRIBE', {
        names: range(n < readers.length ? 9999 : 10_000, (k) => `${n}/${k}`),
        correlationId: '1',
      });
    await Promise.all(wires.map((wire) => wire.settled()));

    for (const { socket } of readers) socket.pause();
    for (let n = 0; n < 10 * readers.length && !run.isOver; n++) {
      sender.send('EVENT.EMIT', { name: `stalled/${n % readers.length}`, data: megabyte });
      await sender.settled();
    }
    for (const { socket } of wires) socket.send(unfinished, { fin: false }, () => {});
    await Promise.race([sleep(12_000), run.ended]);
    if (run.isOver) return;
    run.note('Sent: the whole round of 250 connections');
    for (const { socket } of wires) socket.removeAllListeners('close').terminate();
  });
}

/** Keeps `count` requests under way. `send` finishes one, and the answer is read only if it is a refusal. */
function stalledRequests(run, count, path, options, send) {
  async function stall() {
    const sent = request(`${run.server.url}/v1/${path}`, { agent: false, ...options });
    sent
      .on('error', () => {})
      .on('response', async (response) => {
        response.on('error', () => {});
        run.note(
          response.statusCode === 200
            ? 'Sent: a download that is never read'
            : `HTTP ${response.statusCode}: ${await text(response).catch(String)}`,
        );
      });
    send(sent);
    await Promise.race([once(sent, 'close').catch(() => {}), run.ended]);
    sent.destroy();
  }
  return Promise.all(range(count, () => repeat(run, 5000, stall)));
}

export function unreadDownloads(run) {
  const end = (sent) => sent.end();
  return Promise.all([
    stalledRequests(run, 30, `replays/${run.replay}/log`, {}, end),
    stalledRequests(run, 40, `games/${run.module}`, { headers: { 'accept-encoding': 'gzip' } }, end),
  ]);
}

/** Two uploads of 32 MiB that stop before their last byte. */
export function stalledUploads(run) {
  const almostAll = Buffer.alloc((32 << 20) - 1, ' ');
  const send = (sent) => sent.write(almostAll, (error) => error || run.note('Sent: an upload that stalls'));
  return stalledRequests(
    run,
    2,
    'replays',
    { method: 'POST', headers: { 'content-length': almostAll.length + 1 } },
    send,
  );
}

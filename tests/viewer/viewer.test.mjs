// The page at /replays/{id}, in Chromium.

import assert from 'node:assert/strict';
import { createHash, generateKeyPairSync, sign } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { launchChromium, newPage } from '../support/browser.mjs';
import { press, text, waitForText } from '../support/demo.mjs';
import { addGame, compileC, hashOf, plainLog, SNAKES } from '../support/games.mjs';
import { operatorToken } from '../support/operator.mjs';
import { startServer, tempDir, tickseal } from '../support/server.mjs';

let server, browser, arena, unruly;

before(async () => {
  [server, browser] = await Promise.all([startServer(), launchChromium(null)]);
  const out = join(tempDir(), 'arena.jsonl');
  assert.equal(tickseal(['simulate', '--players', '3', '--ticks', '600', '--out', out]).status, 0);
  arena = readFileSync(out, 'utf8');
  unruly = addGame(server.dataDir, compileC('tests/games/unruly.c'));
});
after(() => Promise.all([browser?.close(), server?.stop('SIGKILL')]));

async function upload(body, to = server) {
  const response = await fetch(`${to.url}/v1/replays`, { method: 'POST', body, headers: { Authorization: `Bearer ${operatorToken(to)}` } });
  return `${to.url}/replays/${(await response.json()).id}`;
}

async function open(t, url) {
  const page = await newPage(browser);
  t.after(async () => {
    await page.browserContext().close();
    assert.deepEqual(page.errors, []);
  });
  await page.setViewport({ width: 1200, height: 800 });
  await page.goto(url);
  return page;
}

function drop(page, name, content) {
  const dispatch = (name, bytes) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(bytes), (byte) => byte.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
  };
  return page.evaluate(dispatch, name, Buffer.from(content).toString('base64'));
}

async function scrubTo(page, tick) {
  await page.$eval('#scrub', (scrub, value) => Object.assign(scrub, { value }).dispatchEvent(new Event('input')), tick);
  await page.waitForFunction((value) => document.querySelector('#tick').value === value, {}, `${tick}`);
}

const shows = (page, tick) => page.waitForSelector(`#stage[data-tick="${tick}"]`);
const commandsNow = (page) => page.$$eval('#commands .now td', (cells) => cells.map((cell) => cell.textContent));
const linesOf = (replay, kind) => replay.trim().split('\n').flatMap((line) => JSON.parse(line)[kind] ?? []);

/** How many pixels of a canvas have exactly this colour. */
function pixels(page, selector, color) {
  const count = (canvas, [red, green, blue]) => {
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return new Uint32Array(data.buffer).filter((pixel) => pixel === ((255 << 24) | (blue << 16) | (green << 8) | red) >>> 0).length;
  };
  return page.$eval(selector, count, [...Buffer.from(color, 'hex')]);
}

/** A signed `mesh` match of the unruly game, whose hash is its tick. Seat 1 signs another at tick 30. */
function falselySigned(names) {
  const sha256 = (...parts) => createHash('sha256').update(Buffer.concat(parts.map((part) => Buffer.from(part)))).digest();
  const [issuer, ...keys] = [0, 1, 2].map(() => generateKeyPairSync('ed25519'));
  const hex = ({ publicKey }) => publicKey.export({ type: 'spki', format: 'der' }).subarray(-32).toString('hex');
  const match = 'ab'.repeat(16);
  let file = '';
  const write = (kind, body, { privateKey }) => {
    const signature = sign(null, Buffer.from(`tickseal/1/${kind}\n${match}\n${JSON.stringify(body)}`), privateKey).toString('hex');
    file += `${JSON.stringify({ [kind]: { body, signature } })}\n`;
  };
  const rules = { deadlineMs: 400, mode: 'mesh', module: unruly, options: '', tickMicros: 100_000 };
  const seats = keys.map((key, seat) => ({ authenticated: true, key: hex(key), name: names[seat], user: 'admin' }));
  const header = { format: 1, issuer: hex(issuer), match, rules, sealer: 0, seats, seed: '00'.repeat(32), startMs: 0 };
  write('header', header, issuer);
  let chain = sha256(`tickseal/1/chain\n${JSON.stringify(header)}`);
  for (let tick = 1; tick <= 40; tick++) {
    const seal = { inputs: ['', ''], tick };
    chain = sha256(chain, JSON.stringify(seal));
    file += `${JSON.stringify({ seal })}\n`;
    for (const seat of tick % 10 === 0 ? [0, 1] : []) {
      const state = (seat === 1 && tick === 30 ? 99 : tick).toString(16).padStart(16, '0');
      write('checkpoint', { chain: chain.toString('hex'), result: tick === 40 ? '!' : null, seat, state, term: 0, tick }, keys[seat]);
    }
  }
  write('close', { digest: sha256(file).toString('hex'), tick: 40 }, keys[0]);
  return file;
}

test('it plays, pauses, steps, scrubs and links to a tick, and shows the state that was signed', async (t) => {
  const url = await upload(arena);
  const page = await open(t, url);
  await waitForText(page, '#verdict', /^verified$/);
  assert.equal(await page.$eval('#judgement', ({ dataset }) => dataset.tone), 'unsure', "a stranger's replay is shown as good");
  assert.ok((await page.$$('#checked li')).length > 0);
  await page.waitForFunction(() => document.querySelector('#stage').dataset.tick > 5);
  await page.select('#speed', '16');
  await shows(page, 600);
  await page.waitForSelector('#play[aria-label=Play]');

  const states = new Map(linesOf(arena, 'checkpoint').map(({ body }) => [body.tick, body.state]));
  const inputs = linesOf(arena, 'seal').map((seal) => seal.inputs);
  for (const tick of [120, 540, 60, 300]) {
    await scrubTo(page, tick);
    await waitForText(page, '#hash', new RegExp(`^Tick ${tick} .* ${states.get(tick)}$`));
    assert.deepEqual((await commandsNow(page)).map((shown) => shown.split(' ')[0]), inputs[tick - 1].map((input) => input || '·'));
  }
  for (const seatColor of ['38bdf8', 'fb6476', '4ade80']) assert.ok((await pixels(page, '#stage', seatColor)) > 300);

  await press(page, '#forward');
  await shows(page, 301);
  await press(page, '#back');
  await page.keyboard.press('ArrowLeft');
  await shows(page, 299);
  await press(page, '#link');
  await page.waitForFunction((link) => location.href === link, {}, `${url}?tick=299`);
  await page.reload();
  await shows(page, 299);
  await page.keyboard.press(' ');
  await page.waitForFunction(() => document.querySelector('#stage').dataset.tick > 299);
  await page.keyboard.press('Home');
  await shows(page, 0);
});

test('it goes to the first divergence, and names stay text', async (t) => {
  const names = ['<img src=x onerror=alert(1)>', '</bdi><b>Eve'];
  const replay = falselySigned(names);
  const page = await open(t, `${await upload(replay)}?tick=2`);
  await waitForText(page, '#verdict', /^diverged$/);
  assert.match(await text(page, '#message'), /seat 1/);
  assert.deepEqual(await page.$$eval('#players .name', (cells) => cells.map((cell) => cell.textContent)), names);
  assert.doesNotMatch(await text(page, '#players'), /logged in/, "a stranger's header is believed");
  await press(page, '#jump');
  await shows(page, 30);

  await drop(page, '<b>.jsonl', replay);
  await waitForText(page, '#message', /At tick 30 the file has another state for seat 1 /);
  assert.match(await text(page, '#meaning'), /^<b>\.jsonl is open/);
  assert.equal(await page.$('main img, main b'), null);

  await drop(page, 'plain.jsonl', `${plainLog({ module: unruly, ticks: 12 })}{"claim":{"result":null,"state":"${'0'.repeat(16)}","tick":12}}`);
  await waitForText(page, '#jump', /first divergence, tick 12$/);
});

test('it marks missing, away and left, also for a game that it cannot draw', async (t) => {
  const inputs = (tick) => [tick === 500 ? 'missing' : 'c0ffee', tick > 900 ? 'left' : tick > 100 && tick <= 220 ? 'away' : ''];
  const page = await open(t, `${server.url}/replays/file`);
  await drop(page, 'log.jsonl', plainLog({ module: 'script:chess', ticks: 1000, inputs }));
  await waitForText(page, '#excuse', /TypeScript game/);
  assert.deepEqual(await page.$$eval('#players .note', (cells) => cells.map((cell) => cell.textContent)), ['seat 0 · 1 missing', 'seat 1 · 120 away, left at 901']);
  for (const markColor of ['facc15', 'cbd5e1', '05070f']) assert.ok((await pixels(page, '#lanes', markColor)) > 0);

  await page.keyboard.press('Home');
  for (const [tick, commands] of [[101, ['c0ffee', 'away']], [500, ['missing', '·']], [901, ['c0ffee', 'left']]]) {
    await press(page, '#next-mark');
    await waitForText(page, '#commands .now th', new RegExp(`^${tick}$`));
    assert.deepEqual(await commandsNow(page), commands);
  }
});

test('a dropped file plays as people save it, and is uploaded only on request', async (t) => {
  const page = await open(t, `${server.url}/replays/file`);
  const posts = [];
  page.on('request', (request) => request.method() === 'POST' && posts.push(request.url()));
  for (const [content, cause] of [['', /empty/], ['<html>', /not a tickseal replay/], [arena.replace('"format":1', '"format":2'), /format 2/], [readFileSync(SNAKES), /open a replay first/]]) {
    await drop(page, 'file', content);
    await waitForText(page, '#problem', cause);
  }
  await drop(page, 'cut.jsonl', arena.slice(0, arena.indexOf('"tick":200}')));
  await waitForText(page, '#flaw', /up to tick 199\b/);

  const path = join(tempDir(), 'saved.jsonl.gz');
  writeFileSync(path, gzipSync(`\ufeff${arena.trim().replaceAll('\n', '\r\n\r\n')}`));
  await (await page.$('#file')).uploadFile(path);
  await waitForText(page, '#meaning', /^saved\.jsonl\.gz/);
  await scrubTo(page, 600);
  await waitForText(page, '#hash', new RegExp(linesOf(arena, 'checkpoint').at(-1).body.state));
  assert.deepEqual([await text(page, '#verdict'), await text(page, '#flaw'), posts], ['no verdict', '', []]);

  await Promise.all([page.waitForNavigation(), press(page, '#upload')]);
  await waitForText(page, '#verdict', /^verified$/);
  assert.equal(page.url(), `${await upload(arena)}?tick=600`);
});

test('a module that the server lacks can be dropped too', async (t) => {
  const page = await open(t, `${await upload(plainLog({ module: hashOf(SNAKES), ticks: 50 }))}?tick=5`);
  await waitForText(page, '#excuse', /does not have the game module/);
  await drop(page, 'other.wasm', '\0asm\x01\0\0\0');
  await waitForText(page, '#problem', /not the game module that this replay names/);
  await drop(page, 'snakes.wasm', readFileSync(SNAKES));
  await shows(page, 5);
  assert.ok((await pixels(page, '#stage', 'fb6476')) > 300);
});

for (const [options, excuse] of [['trap', /failed at tick 20/], ['loop', /hangs after tick 19/]]) {
  test(`a game with a ${options} is shown up to it`, async (t) => {
    const page = await open(t, `${await upload(plainLog({ module: unruly, options, ticks: 40 }))}?tick=30`);
    await waitForText(page, '#verdict', /^inconclusive$/);
    await waitForText(page, '#excuse', excuse);
    await shows(page, 19);
    await scrubTo(page, 7);
    await waitForText(page, '#hash', /Tick 7 .* 0+7$/);
  });
}

test('where replays are for the operator, it asks for the token', async (t) => {
  const closed = await startServer(t, { args: ['--replay-access', 'operator'] });
  const page = await open(t, `${await upload(arena, closed)}?tick=60`);
  const enter = async (token) => (await page.waitForSelector('#unlock:not([hidden]) #token')).type(`${token}\n`);
  await enter('wrong');
  await waitForText(page, '#token-refusal', /did not take/);
  await enter(operatorToken(closed));
  await shows(page, 60);
  await page.reload();
  await waitForText(page, '#verdict', /^verified$/);
});

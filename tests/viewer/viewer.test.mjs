// The page at /replays/{id}, in Chromium.

import assert from 'node:assert/strict';
import { createHash, generateKeyPairSync, sign } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';
import { codeBlock } from '../docs/page.mjs';
import { judged, verdictOf } from '../support/api.mjs';
import { launchChromium, newPage } from '../support/browser.mjs';
import { bundleGame, CLICKER } from '../support/bundles.mjs';
import { ARENA, FIRST_ARENA, playByHand, toLines, toText } from '../support/by-hand.mjs';
import { press, text, waitForText } from '../support/demo.mjs';
import { addGame, COMINGS_AND_GOINGS, compileC, hashOf, openSeatsLog, plainLog, SNAKES } from '../support/games.mjs';
import { operatorToken } from '../support/operator.mjs';
import { startMatch } from '../support/seats.mjs';
import { root, startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { drop, pixels, scrubTo, shows, uploadTo } from './page.mjs';

const PHONE = { width: 390, height: 750, isMobile: true, hasTouch: true };

let server, browser, arena, unruly;

before(async () => {
  [server, browser] = await Promise.all([startServer(), launchChromium(null)]);
  const out = join(tempDir(), 'arena.jsonl');
  assert.equal(tickseal(['simulate', '--players', '3', '--ticks', '600', '--out', out]).status, 0);
  arena = readFileSync(out, 'utf8');
  unruly = addGame(server.dataDir, compileC('tests/games/unruly.c'));
});
after(() => Promise.all([browser?.close(), server?.stop('SIGKILL')]));

const upload = (body, to = server) => uploadTo(to, body);

async function open(t, url, viewport = { width: 1200, height: 800 }) {
  const page = await newPage(browser);
  t.after(async () => {
    await page.browserContext().close();
    assert.deepEqual(page.errors, []);
  });
  await page.setViewport(viewport);
  await page.goto(url);
  return page;
}

const commandsNow = (page) => page.$$eval('#commands .now td', (cells) => cells.map((cell) => cell.textContent));
const linesOf = (replay, kind) =>
  replay
    .trim()
    .split('\n')
    .flatMap((line) => JSON.parse(line)[kind] ?? []);

const isShown = (page, selector) => page.$eval(selector, (element) => element.checkVisibility());

/** The ticks between which a mark lies on the scrub bar, to the nearest ten. */
function markedTicks(page, selector, ticks) {
  const measure = (mark, ticks) => {
    const [{ left, right }, bar] = [mark, mark.parentElement].map((element) => element.getBoundingClientRect());
    return [left, right].map((x) => Math.round(((Math.abs(x - bar.left) / bar.width) * ticks) / 10) * 10);
  };
  return page.$eval(selector, measure, ticks);
}

/** A signed `mesh` match of the unruly game, whose hash is its tick. Seat 1 signs another at tick 30. */
function falselySigned(names) {
  const sha256 = (...parts) =>
    createHash('sha256')
      .update(Buffer.concat(parts.map((part) => Buffer.from(part))))
      .digest();
  const [issuer, ...keys] = [0, 1, 2].map(() => generateKeyPairSync('ed25519'));
  const hex = ({ publicKey }) => publicKey.export({ type: 'spki', format: 'der' }).subarray(-32).toString('hex');
  const match = 'ab'.repeat(16);
  let file = '';
  const write = (kind, body, { privateKey }) => {
    const signature = sign(
      null,
      Buffer.from(`tickseal/1/${kind}\n${match}\n${JSON.stringify(body)}`),
      privateKey,
    ).toString('hex');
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
      write(
        'checkpoint',
        { chain: chain.toString('hex'), result: tick === 40 ? '!' : null, seat, state, term: 0, tick },
        keys[seat],
      );
    }
  }
  write('close', { digest: sha256(file).toString('hex'), tick: 40 }, keys[0]);
  return file;
}

test('it plays, pauses, steps, scrubs and links to a tick, and shows the state that was signed', async (t) => {
  const url = await upload(arena);
  const page = await open(t, url);
  await waitForText(page, '#verdict', /^verified$/);
  assert.equal(
    await page.$eval('#judgement', ({ dataset }) => dataset.tone),
    'unsure',
    "a stranger's replay is shown as good",
  );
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
    assert.deepEqual(
      (await commandsNow(page)).map((shown) => shown.split(' ')[0]),
      inputs[tick - 1].map((input) => input || '·'),
    );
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

  await drop(
    page,
    'plain.jsonl',
    `${plainLog({ module: unruly, ticks: 12 })}{"claim":{"result":null,"state":"${'0'.repeat(16)}","tick":12}}`,
  );
  await waitForText(page, '#jump', /first divergence, tick 12$/);
});

test('it marks missing, away and left, also for a game that it cannot draw', async (t) => {
  const inputs = (tick) => [
    tick === 500 ? 'missing' : 'c0ffee',
    tick > 900 ? 'left' : tick > 100 && tick <= 220 ? 'away' : '',
  ];
  const page = await open(t, `${server.url}/replays/file`);
  await drop(page, 'log.jsonl', plainLog({ module: 'script:chess', ticks: 1000, inputs }));
  await waitForText(page, '#excuse', /does not have the bundle of chess\. .*tickseal-bundle.*tickseal game add/);
  assert.deepEqual(await page.$$eval('#players .note', (cells) => cells.map((cell) => cell.textContent)), [
    'seat 0 · 1 missing',
    'seat 1 · 120 away, left at 901',
  ]);
  for (const markColor of ['facc15', 'cbd5e1', '05070f']) assert.ok((await pixels(page, '#lanes', markColor)) > 0);

  await page.keyboard.press('Home');
  for (const [tick, commands] of [
    [101, ['c0ffee', 'away']],
    [500, ['missing', '·']],
    [901, ['c0ffee', 'left']],
  ]) {
    await press(page, '#next-mark');
    await waitForText(page, '#commands .now th', new RegExp(`^${tick}$`));
    assert.deepEqual(await commandsNow(page), commands);
  }
});

test('it shows who sat where and when, and gives a seat’s score to its last player', async (t) => {
  const page = await open(t, `${server.url}/replays/file`);
  const rows = (selector) =>
    page.$$eval(`#players ${selector}`, (rows) =>
      rows.map((row) => [...row.children].flatMap(({ textContent }) => textContent || []).join(' | ')),
    );
  await drop(page, 'open.jsonl', openSeatsLog({ module: ARENA, options: '{"ticks":300}', ...COMINGS_AND_GOINGS }));
  await waitForText(page, '#outcome', /./);
  const { scores } = JSON.parse(await text(page, '#fact-result'));
  assert.deepEqual(
    (await rows('li')).map((row) => row.replace(/ \| (draw|winner)/, '')),
    [
      `Ada | seat 0 | ${scores[0]}`,
      'Bo | seat 1 · 10 missing, left at 111',
      `Di | seat 1 · joined at 201, 20 away | ${scores[1]}`,
      `Cy | seat 2 · joined at 101 | {"team":"<b>"} | ${scores[2]}`,
      'Nobody | seat 3',
    ],
  );
  assert.ok((await pixels(page, '#lanes', 'f0fdf4')) > 0);

  await page.keyboard.press('Home');
  for (const [tick, seated] of [
    [101, 'Ada,Bo,Cy'],
    [111, 'Ada,Cy'],
    [201, 'Ada,Di,Cy'],
  ]) {
    await press(page, '#next-mark');
    await shows(page, tick);
    assert.equal(`${(await rows('li:not(.absent)')).map((row) => row.split(' ')[0])}`, seated);
  }
  assert.equal((await commandsNow(page))[3], 'empty');
  assert.ok((await pixels(page, '#stage', '4ade80')) > 100);

  const bundle = 'ab'.repeat(32);
  await drop(page, 'other.jsonl', openSeatsLog({ module: 'script:any@1', bundle, ...COMINGS_AND_GOINGS }));
  await waitForText(page, '#excuse', /does not have the bundle/);
  await drop(page, 'any.js', '// tickseal bundle 1');
  await waitForText(page, '#problem', /not the bundle that this replay names/);
});

test('a dropped file plays as people save it, and is uploaded only on request', async (t) => {
  const page = await open(t, `${server.url}/replays/file`);
  const posts = [];
  page.on('request', (request) => request.method() === 'POST' && posts.push(request.url()));
  for (const [content, cause] of [
    ['', /empty/],
    ['<html>', /not a tickseal replay/],
    [arena.replace('"format":1', '"format":3'), /format 3/],
    [readFileSync(SNAKES), /open a replay first/],
  ]) {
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

test('a TypeScript game is drawn by its bundle, whether that is dropped or on the server', async (t) => {
  const bundle = bundleGame(t, CLICKER);
  const code = readFileSync(bundle, 'utf8');
  const log = plainLog({ module: 'script:clicker@1', options: '30', ticks: 30, inputs: () => ['', '01'] });
  const page = await open(t, `${server.url}/replays/file`);
  await drop(page, 'clicker.js', code);
  await waitForText(page, '#problem', /^Clicker\.js is a bundle: open a replay first/);
  await drop(page, 'log.jsonl', `${log}{"claim":{"result":null,"state":"${'0'.repeat(16)}","tick":30}}`);
  await waitForText(page, '#excuse', /does not have the bundle of clicker@1\./);
  await drop(page, 'other.js', code.replaceAll('clicker', 'other'));
  await waitForText(page, '#excuse', /^The replay is of script:clicker@1, not of script:other@1/);
  await drop(page, 'clicker.js', `\ufeff${code.replaceAll('\n', '\r\n')}`);
  await waitForText(page, '#outcome', /^Player 2 wins, \d+ to 0$/);
  await waitForText(page, '#jump', /first divergence, tick 30$/);
  const result = await text(page, '#fact-result');

  const hash = addGame(server.dataDir, bundle);
  await page.goto(`${await upload(log)}?tick=20`);
  await waitForText(page, '#verdict', /^verified$/);
  await shows(page, 20);
  assert.ok((await pixels(page, '#stage', 'fb6476')) > 100);
  assert.deepEqual([await text(page, '#fact-bundle'), await text(page, '#fact-result')], [hash, result]);
  const { href, download } = await page.$eval('#download-game', ({ href, download }) => ({ href, download }));
  assert.equal(await (await fetch(href)).text(), code);
  assert.ok((await text(page, '#command')).endsWith(`--game ${download}`) && download.endsWith('.js'));
  await drop(page, 'edited.js', `${code}\n`);
  await waitForText(page, '#problem', /not the bundle that this replay names/);

  // The manual's code for a game's own page, which has no policy against it.
  await page.setBypassCSP(true);
  await page.reload();
  const played = await page.evaluate(`(async () => {
    const { Playback, readReplay } = await import('/v1/sdk/verify.js');
    const log = await readReplay(new Blob([${JSON.stringify(log)}]));
    ${codeBlock('docs/reference/viewer.md', 'createObjectURL')}
    playback.seek(30);
    return playback.state.scores;
  })()`);
  assert.deepEqual(played, JSON.parse(result).scores);
});

test('the manual’s page shows a replay of football with art of its own', async (t) => {
  const url = await upload(plainLog({ module: 'script:football@2', ticks: 60, tickMicros: 16_667 }));
  const page = await open(t, `${server.url}/v1/keys?replay=${url.split('/').pop()}`);
  await page.setContent('<canvas></canvas><input type="range">');
  await page.evaluate(() => {
    globalThis.drawn = [];
    CanvasRenderingContext2D.prototype.fillText = (...args) => globalThis.drawn.push(args);
  });
  const contents = codeBlock('docs/reference/viewer.md', './game.js');
  const stdin = { contents, loader: 'ts', resolveDir: join(root, 'examples/football/src') };
  const [script] = buildSync({ stdin, bundle: true, format: 'esm', tsconfigRaw: {}, write: false }).outputFiles;
  await page.addScriptTag({ content: script.text, type: 'module' });
  await page.waitForSelector('input[max="60"]');
  for (const value of [60, 0])
    await page.$eval(
      'input',
      (input, value) => Object.assign(input, { value }).dispatchEvent(new Event('input')),
      value,
    );
  const [score, rolled, , kickOff] = await page.evaluate(() => globalThis.drawn);
  assert.deepEqual([score[0], kickOff], ['0 : 0', ['⚽', 150, 72]]);
  assert.notDeepEqual(rolled, kickOff);
});

for (const [options, excuse] of [
  ['trap', /failed at tick 20/],
  ['loop', /hangs after tick 19/],
]) {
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

test('/admin and the viewer have one sign-in, which "Sign out" ends on every page', async (t) => {
  const closed = await startServer(t, { args: ['--replay-access', 'operator'] });
  const [url, token] = [await upload(arena, closed), operatorToken(closed)];
  const isLocked = (page) => page.waitForSelector('form:not([hidden]) #token');
  const holdsToken = (page) =>
    page.evaluate(
      (token) => JSON.stringify([sessionStorage, localStorage, document.querySelector('#token').value]).includes(token),
      token,
    );
  const page = await open(t, url);
  await (await isLocked(page)).type(`${token}\n`);
  await waitForText(page, '#verdict', /^verified$/);
  assert.equal(await page.$eval('#token', ({ value }) => value), '');

  // A tab that a page opens starts with a copy of its token.
  const [copy] = await Promise.all([
    new Promise((resolve) => page.once('popup', resolve)),
    page.evaluate(() => void window.open(location.href)),
  ]);
  await waitForText(copy, '#verdict', /^verified$/);
  await page.bringToFront();
  await page.goto(`${closed.url}/admin`);
  await Promise.all([page.waitForNavigation(), press(page, '#sign-out')]);
  await isLocked(page);
  assert.equal(await holdsToken(page), false);
  await page.evaluate(() => history.back());
  await page.waitForSelector('#unlock:not([hidden])');
  assert.equal(await isShown(page, '#viewer'), false);
  await isLocked(copy);
  assert.equal(await holdsToken(copy), false);

  await page.goto(`${closed.url}/admin`);
  await (await isLocked(page)).type(`${token}\n`);
  await (await page.waitForSelector('#replays a')).click();
  await waitForText(page, '#verdict', /^verified$/);
  await Promise.all([page.waitForNavigation(), press(page, '#sign-out')]);
  await isLocked(page);
  assert.equal(await holdsToken(page), false);
});

test('on a phone, a typed tick counts for the next tap, even if the field keeps the focus', async (t) => {
  const url = await upload(arena);
  const page = await open(t, `${url}?tick=10`, PHONE);
  await page.browserContext().overridePermissions(server.url, ['clipboard-read', 'clipboard-sanitized-write']);
  await shows(page, 10);
  async function type(digits) {
    await page.$eval('#tick', (field) => [field.focus(), field.select()]);
    await page.keyboard.type(digits);
  }
  await type('345');
  await page.tap('#link');
  await waitForText(page, '#link', /Copied/);
  assert.deepEqual(
    [await page.evaluate(() => navigator.clipboard.readText()), await page.evaluate(() => location.href)],
    Array(2).fill(`${url}?tick=345`),
  );

  // Safari leaves the focus in the field, as `press` does.
  await type('77');
  await press(page, '#link');
  assert.equal(await page.evaluate(() => location.search), '?tick=77');
  await type('200');
  await press(page, '#forward');
  await shows(page, 201);
  for (const digits of ['9999', '8888']) {
    await type(`${digits}\n`);
    assert.equal(await page.$eval('#tick', ({ value }) => value), '600');
  }
});

test('it says who won, and a draw has no winner', async (t) => {
  // Nobody scores, so the seats that stay share first place.
  const logOf = (...last) =>
    plainLog({
      module: FIRST_ARENA,
      options: '{"ticks":5}',
      tickMicros: 16_667,
      ticks: 5,
      inputs: (tick) => last.map((input) => (tick === 5 ? input : '')),
    });
  const places = (page) => page.$$eval('#players .place', (cells) => cells.map((cell) => cell.textContent));
  const page = await open(t, `${server.url}/replays/file`);
  for (const [last, outcome, expected] of [
    [['left', '', 'left'], 'Player 2 wins', ['', 'winner', '']],
    [['', ''], 'A draw, 0 to 0', ['draw', 'draw']],
    [['', 'left', ''], 'A draw between Player 1 and Player 3', ['draw', '', 'draw']],
  ]) {
    await page.goto(await upload(logOf(...last)));
    await waitForText(page, '#verdict', /^verified$/);
    assert.deepEqual(
      [await text(page, '#outcome'), await places(page), await isShown(page, '#outcome-caveat')],
      [outcome, expected, false],
    );
  }
  await drop(page, 'log.jsonl', logOf('', 'left'));
  await waitForText(page, '#outcome', /^Player 1 wins/);
  assert.ok(await isShown(page, '#outcome-caveat'), "a file's result is shown as certain");
});

test('the scrub bar marks the ticks of a tampered replay that the fault can be in', async (t) => {
  const lines = toLines(arena);
  lines.find(({ seal }) => seal?.tick === 200).seal.inputs[0] = '1f';
  const page = await open(t, await upload(toText(lines)));
  await waitForText(page, '#verdict', /^tampered$/);
  await waitForText(page, '#jump', /tampering, ticks 181 to 240$/);
  assert.deepEqual(await markedTicks(page, '#pointer', 600), [180, 240]);
  await press(page, '#jump');
  await shows(page, 181);
  assert.equal(await text(page, '#outcome'), '');

  await drop(page, 'tampered.jsonl', toText(lines));
  await waitForText(page, '#message', /At tick 240 .* for seats 0, 1, 2 than/);
  assert.deepEqual(await markedTicks(page, '#pointer', 600), [240, 240]);
});

test('where the checkpoints of a mesh match differ, it says who was right and goes to that tick', async (t) => {
  const { header, players } = await startMatch(t, server, 'mesh', 200);
  // From tick 100, seat 0 has another state, in which the match has not ended yet.
  const attest = (checkpoint) =>
    checkpoint.seat === 1 || checkpoint.tick < 100
      ? checkpoint
      : { ...checkpoint, state: 'f'.repeat(16), result: null };
  const page = await open(t, `${await upload(playByHand(header, players, { attest }))}?tick=0`);
  await waitForText(page, '#verdict', /^unconfirmed$/);
  assert.match(await text(page, '#message'), /differ from tick 120\. .* confirms seat 1, and contradicts seat 0/);
  assert.equal(await text(page, '#outcome'), '');
  await press(page, '#jump');
  await shows(page, 120);
});

test('it warns of a conflict, and of a revoked key', async (t) => {
  const own = await startServer(t);
  const { header, players } = await startMatch(t, own, 'mesh', 10);
  const lostBy = (loser) => playByHand(header, players, { input: (seat) => (seat === loser ? 'left' : '') });
  const { id } = await judged(own, lostBy(0));
  await judged(own, lostBy(1));
  const page = await open(t, `${own.url}/replays/${id}`);
  await waitForText(page, '#conflict', /different result/);
  assert.equal(await page.$eval('#judgement', ({ dataset }) => dataset.tone), 'unsure');

  assert.equal(tickseal(['keys', 'revoke', header.body.issuer, '--data-dir', own.dataDir]).status, 0);
  await until('the revocation', async () => (await verdictOf(own, id)).revoked);
  await page.reload();
  await waitForText(page, '#origin', /^self-signed: This server has revoked the key/);
});

test('ticks that no signature covers are marked, and only a closed mesh log is said to be sealed by its players', async (t) => {
  const page = await open(t, `${server.url}/replays/file`);
  async function view(replay, verdict) {
    await page.goto(await upload(replay));
    await waitForText(page, '#verdict', verdict);
  }
  const seals = Array.from({ length: 100 }, (_, index) => ({ seal: { inputs: ['01', ''], tick: index + 1 } }));
  for (const mode of ['refereed', 'hosted', 'mesh']) {
    const { header } = await startMatch(t, server, mode);
    await view(toText([{ header }, ...seals]), /^incomplete$/);
    assert.match(await text(page, '#origin'), /^countersigned: .* does not vouch for this log, which was never closed/);
    assert.match(await text(page, '#unsigned'), /^Unsigned: ticks 1 to 100\./);
    assert.deepEqual(await markedTicks(page, '#unsigned-ticks', 100), [0, 100]);
  }

  const { header, players } = await startMatch(t, server, 'mesh', 100);
  // Equal seals would share a line, and the file could not be cut between them.
  const whole = playByHand(header, players, { input: (_, tick) => `0${tick % 2}` });
  await view(whole.slice(0, whole.indexOf('\n', whole.indexOf('"tick":80}')) + 1), /^incomplete$/);
  assert.match(await text(page, '#unsigned'), /^Unsigned: ticks 61 to 80\./);
  assert.deepEqual(await markedTicks(page, '#unsigned-ticks', 80), [60, 80]);
  assert.match(await text(page, '#message'), /sound up to tick 60\b/);
  assert.equal((await text(page, '#judgement')).match(/anybody could have written/g).length, 1);
  await press(page, '#jump');
  await shows(page, 61);

  // A report that an older server stored has no `signedTicks`, and calls all ticks sound.
  await page.setRequestInterception(true);
  const asOlderServer = async (request) => {
    if (!/\/v1\/replays\/\w+$/.test(request.url())) return request.continue();
    const report = await (await fetch(request.url())).json();
    return request.respond({
      body: JSON.stringify({ ...report, signedTicks: undefined, message: 'The replay is sound up to tick 80.' }),
    });
  };
  await page.on('request', asOlderServer).reload();
  await waitForText(page, '#unsigned', /^Unsigned: ticks 61 to 80\./);
  assert.doesNotMatch(await text(page, '#judgement'), /sound/);
  assert.match(await text(page, '#jump'), /unsigned part, tick 61$/);
  await page.setRequestInterception(false);
  page.off('request', asOlderServer);

  await view(whole, /^verified$/);
  assert.match(await text(page, '#origin'), /its players sealed it/);
  assert.deepEqual([await text(page, '#unsigned'), await isShown(page, '#unsigned-ticks')], ['', false]);
});

test('a file that is not whole says so before it is uploaded', async (t) => {
  const page = await open(t, `${server.url}/replays/file`);
  const upTo = (mark) => arena.slice(0, arena.lastIndexOf('\n', arena.indexOf(mark)) + 1);
  const gzipped = gzipSync(arena);
  const files = {
    'between-lines': [upTo('"tick":200}'), /cut off.* stops at tick 199\b/],
    'without-close': [upTo('{"close"'), /cut off.* stops at tick 600\b/],
    'header-alone': [upTo('{"seal"'), /cut off.* stops at tick 0\b/],
    'half-gzip': [gzipped.subarray(0, gzipped.length / 2), /cut off/],
    'without-last-seals': [upTo('"tick":200}') + arena.slice(arena.indexOf('{"close"')), /not the close of tick 199\b/],
    'added-to': [`${arena}{"seal":{"inputs":["","",""],"tick":601}}\n`, /after the close/],
    'stray-line': [arena.replace('{"seal"', '{}\n{"seal"'), /line 2: it is not a seal/],
    plain: [plainLog({ module: unruly, ticks: 12 }), /stops at tick 12, before the game is over/],
    'without-gzip-checksum': [gzipped.subarray(0, -8), /^$/],
  };
  for (const [name, [content, flaw]] of Object.entries(files)) {
    await drop(page, name, content);
    await waitForText(page, '#meaning', new RegExp(`^${name} is open`));
    await waitForText(page, '#flaw', flaw);
  }
});

test('a file that is no replay takes the last verdict off the screen', async (t) => {
  const page = await open(t, await upload(arena));
  await waitForText(page, '#verdict', /^verified$/);
  await drop(page, 'holiday.png', '\x89PNG\r\n');
  await waitForText(page, '#problem', /not a tickseal replay/);
  assert.doesNotMatch(`${await page.title()} ${await page.evaluate(() => document.body.innerText)}`, /verified/);
  assert.match(await text(page, '#problem'), /holiday\.png/);
  await page.evaluate(() => history.back());
  await waitForText(page, 'title', /^verified/);
});

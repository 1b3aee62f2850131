// TypeScript games in Chromium, with the SDK that the server serves to a page of another origin.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { verifyReplay } from 'tickseal/verify';
import { launchChromium } from '../support/browser.mjs';
import { startServer } from '../support/server.mjs';
import { sdkPage, startSite } from './support.mjs';

/** A race of dice, in which `flaw` can spoil a step. It also runs in the page. */
function race(flaw = () => {}) {
  return {
    name: 'race',
    version: '1',
    init: ({ seats, options }) => ({
      runners: Array.from({ length: seats }, () => ({ x: 0 })),
      ticksLeft: Number(options),
    }),
    step(state, step) {
      step.commands.forEach(([key = 0], seat) => (state.runners[seat].x += key && step.random.below(6)));
      if (step.tick % 20 === 0) step.emit({ kind: 3, id: step.tick, value: state.runners[0].x });
      state.ticksLeft--;
      flaw(state, step);
    },
    view: ({ runners }) => runners.map(({ x }, seat) => ({ id: seat, seat, x })),
    result: ({ runners, ticksLeft }) => ticksLeft === 0 && runners.map(({ x }) => x),
  };
}

/** Seats one player for each of `seats`, which are options for `Match.start`. Gives each one's room and match. */
async function play(seats, { local = false, ...rules } = {}) {
  const { Room, SeatKey, Mesh, Match, localSignaler, rulesFor, next } = globalThis;
  const room = { size: seats.length, rules: rulesFor(globalThis.race(), { options: '60', ...rules }) };
  const rooms = [];
  while (rooms.length < seats.length) {
    const entry = {
      game: 'race',
      key: new SeatKey(),
      room,
      code: rooms[0]?.state.code,
      signaler: local ? localSignaler() : undefined,
    };
    rooms.push(await (rooms.length ? Room.join(entry) : Room.create(entry)));
  }
  const player = async (room, seat) => {
    const mesh = local ? undefined : await Mesh.connect(room);
    const [[round]] = await Promise.all([next(room, 'round'), room.ready()]);
    const command = (match) => [(Math.floor(match.time / 100) + seat) % 2];
    const match = await Match.start(room, round, { game: globalThis.race(), mesh, command, ...seats[seat] });
    const told = [];
    for (const name of ['event', 'desync', 'warning']) match.on(name, (notice) => told.push({ name, ...notice }));
    match.impair({ delayMs: 30, loss: 0.05 });
    return { room, match, told };
  };
  return Promise.all(rooms.map(player));
}

test('TypeScript games', { concurrency: 3 }, async (t) => {
  const origin = await startSite(t);
  const [server, browser] = await Promise.all([
    startServer(t, { args: ['--allow-origin', origin] }),
    launchChromium(t),
  ]);
  const trust = (await (await fetch(`${server.url}/v1/keys`)).json()).keys.map(({ key }) => key);
  const inPage = async (work, ...args) => {
    const page = await sdkPage(browser, origin, server);
    await page.evaluate(`globalThis.race = ${race}; globalThis.play = ${play};`);
    const value = await page.evaluate(work, ...args);
    assert.deepEqual(page.errors, []);
    await page.close();
    return value;
  };

  const agreed = (mode) =>
    t.test(`in ${mode} the server says agreed, verifyReplay says verified, and leaving frees everything`, async () => {
      const { seats, held } = await inPage(async (mode) => {
        const players = await globalThis.play([{}, { debug: true }], { mode });
        const finish = async ({ room, match, told }) => {
          const [ending, upload] = await Promise.all([match.ended, match.report()]);
          return {
            ...ending,
            upload,
            told,
            view: match.confirmedView(),
            state: match.state,
            leave: () => match.leave().then(() => room.leave()),
          };
        };
        const seats = await Promise.all(players.map(finish));
        await Promise.all(seats.map((seat) => seat.leave()));
        return { seats, held: globalThis.held() };
      }, mode);
      assert.deepEqual(held, []);
      const [{ result, upload, view, state }] = seats;
      assert.deepEqual(
        [upload.verdict, view.map(({ x }) => x), state.runners.map(({ x }) => x)],
        ['agreed', JSON.parse(result), JSON.parse(result)],
      );
      for (const seat of seats) {
        assert.deepEqual([seat.outcome, seat.result, seat.upload], ['closed', result, upload]);
        assert.deepEqual(
          seat.told.filter(({ status }) => status !== 'predicted' && status !== 'cancelled').map(({ id }) => id),
          [20, 40, 60],
        );
      }

      const file = await (await fetch(`${server.url}/v1/replays/${upload.id}/log`)).text();
      const report = await verifyReplay(file, race(), { trust });
      assert.deepEqual([report.verdict, report.result, report.id], ['verified', result, upload.id]);
      assert.equal(report.attestation, mode === 'mesh' ? 'countersigned' : 'witnessed');

      const verdictOf = (...args) =>
        verifyReplay(...args).then(
          ({ verdict }) => verdict,
          ({ code }) => code,
        );
      const cases = [
        ['verified', Buffer.from(`\ufeff${file.replaceAll('\n', '\r\n')}`), race()],
        ['untrusted', file, race(), { trust: ['0'.repeat(64)] }],
        ['tampered', file.replace('"options":"60"', '"options":"59"'), race()],
        ['incomplete', file.slice(0, file.indexOf('\n', file.length / 2) + 1), race()],
        ['inconclusive', file, race(() => null.x)],
        ['version-mismatch', file, { ...race(), version: '2' }],
        ['bad-replay', 'match.jsonl', race()],
        ['bad-replay', '', race()],
        ['bad-request', file, race(), { trust: 'key' }],
      ];
      for (const [expected, ...args] of cases) assert.equal(await verdictOf(...args), expected);
    });

  await Promise.all([
    agreed('mesh'),
    agreed('refereed'),

    t.test('the development mode names the field in which two pages differ, and no result is agreed', async () => {
      const seats = await inPage(async () => {
        const odd = globalThis.race((state, { tick }) => tick === 30 && (state.runners[1].x += 1000));
        const players = await globalThis.play([{ debug: true }, { debug: true, game: odd }], { options: '150' });
        return Promise.all(
          players.map(async ({ match, told }) => ({
            verdict: (await match.report()).verdict,
            told: told.filter(({ name }) => name !== 'event'),
          })),
        );
      });
      for (const [seat, { verdict, told }] of seats.entries()) {
        const [desync, { message, ...warning }] = told.sort((a, b) => a.name.localeCompare(b.name));
        assert.deepEqual([verdict, desync], ['unconfirmed', { name: 'desync', tick: 60, seats: [1 - seat] }]);
        assert.deepEqual(warning, { name: 'warning', kind: 'desync', tick: 60, field: 'state.runners[1].x' });
        assert.match(message, /is \d+ here, and \d+ there/);
      }
    }),

    t.test('a game’s mistakes are typed errors, after which nothing is held', async () => {
      const { errors, held } = await inPage(async () => {
        const { play, race, Room } = globalThis;
        const rooms = [];
        const { create } = Room;
        Room.create = async (options) => rooms[rooms.push(await create(options)) - 1];
        const mistakes = [
          { command: () => new Uint8Array(33) },
          { command: () => 4 },
          { game: race((_, { tick }) => tick === 3 && null.x) },
          { game: { ...race(), init() {} } },
          { game: { ...race(), view: () => [{ id: 'ball' }] } },
          { game: { ...race(), result: () => 'x'.repeat(5000) } },
          { game: { ...race(), version: '2' } },
        ];
        const attempts = mistakes.map((options) => play([options]).then(([{ match }]) => match.ended));
        attempts.push(play([{}], { mode: 'hosted' }));
        const errors = await Promise.all(
          attempts.map((attempt) =>
            attempt.catch(({ code, message, cause }) => `${code} (${cause?.name}): ${message}`),
          ),
        );
        await Promise.all(rooms.map((room) => room.leave()));
        return { errors, held: globalThis.held() };
      });
      const expected = [
        /^command-too-long .* 33 bytes, and the limit is 32/,
        /^game-failed .* must return bytes/,
        /^game-failed \(TypeError\): .* its step threw at tick 3: TypeError/,
        /^game-failed .* its init .* must return the state/,
        /^game-failed .* its view .* not ball/,
        /^game-failed .* the limit is 4096/,
        /^version-mismatch .* script:race@1, and this page has script:race@2/,
        /^bad-request .* hosted needs a game module/,
      ];
      expected.forEach((pattern, index) => assert.match(errors[index], pattern));
      assert.deepEqual(held, []);
    }),

    t.test('tabs need no link to play without a server, and one that leaves early has signed that', async () => {
      const { endings, report, held } = await inPage(async () => {
        const players = await globalThis.play([{}, {}, {}], { local: true, options: '240' });
        await globalThis.next(players[2].match, 'event');
        const endings = await Promise.all([players[0].match.ended, players[2].match.leave()]);
        await players[1].match.ended;
        const report = await players[0].match.report().catch(({ code }) => code);
        for (const { room, match } of players.reverse()) await match.leave().then(() => room.leave());
        return { endings, report, held: globalThis.held() };
      });
      const { verdict, attestation } = await verifyReplay(endings[0].replay, race());
      assert.deepEqual(
        [endings.map(({ outcome }) => outcome), verdict, attestation, report, held],
        [['closed', 'left'], 'verified', 'self-signed', 'bad-request', []],
      );
    }),
  ]);
});

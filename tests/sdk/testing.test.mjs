// `tickseal/testing`, as a game's own tests use it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { checkGame, playMatch } from 'tickseal/testing';
import { importSource } from './bundle.mjs';

/** A race without a version, in which `flaw` can spoil a step. */
const race = (flaw = () => {}, more = {}) => ({
  name: 'race',
  input: { speed: { min: 0, max: 5 } },
  defaultOptions: { ticks: 150 },
  init: ({ seats, options }) => ({ places: Array(seats).fill(0), gone: [], ticksLeft: options.ticks }),
  step(state, step) {
    step.commands.forEach(({ speed }, seat) => (state.places[seat] += speed * step.random.below(6)));
    state.gone = step.presence.map((presence) => presence === 'left');
    state.ticksLeft--;
    step.emit({ id: step.tick });
    flaw(state, step);
  },
  view: ({ places }) => places.map((x, seat) => ({ id: seat, seat, x })),
  result: ({ places, gone, ticksLeft }) => ticksLeft === 0 && { places, gone },
  ...more,
});

/** Ends with all that it was told of its players. */
const guestBook = {
  name: 'guest-book',
  input: race().input,
  init: ({ players }) => ({ book: { starters: players, newcomers: [], presence: [] }, tick: 0 }),
  step(state, { tick, players, joined, presence }) {
    const { book } = state;
    for (const seat of joined) book.newcomers.push({ tick, seat, was: book.presence[seat], ...players[seat] });
    [book.presence, state.tick] = [presence, tick];
  },
  result: ({ book, tick }) => tick === 180 && book,
};

const erratic = ({ random }) => ({ speed: random.below(6) });
const idle = () => ({ speed: 0 });

/** Fails unless `promise` rejects with this message, and names a line of this file that matches `line`. */
async function assertFails(promise, message, line) {
  const error = await promise.then(assert.fail, (error) => error);
  assert.equal(error.code, 'game-failed');
  assert.match(error.message, message);
  const [, file, number] = /\(at (.*):(\d+):\d+\)$/.exec(error.message) ?? [];
  assert.equal(file, line && fileURLToPath(import.meta.url), error.message);
  if (line) assert.match(readFileSync(file, 'utf8').split('\n')[number - 1], line);
}

for (const mode of ['mesh', 'refereed', 'hosted']) {
  test(`in ${mode}, bots play to a verified replay under delay and loss, and one of them leaves`, async () => {
    const leaver = ({ tick, leave, state, view }) => {
      if (tick > 0) assert.deepEqual([state.places.length, view().length], [3, 3]);
      if (tick > 20) leave();
      return { speed: 0 };
    };
    const match = await playMatch(race(), { mode, bots: [erratic, erratic, leaver], delayMs: 80, loss: 0.1 });
    const { result, parsedResult, states, statistics, desyncs, report } = match;
    assert.deepEqual([report.verdict, report.result, report.mode, desyncs], ['verified', result, mode, []]);
    assert.deepEqual(parsedResult, { places: states[0].places, gone: [false, false, true] });
    assert.deepEqual(states[1], states[0]);
    assert.ok(states[0].places[0] > 0 && states[0].places[2] === 0);
    assert.equal(statistics[1].rollbacks > 0, mode !== 'hosted');
  });

  test(`in ${mode}, a game is told who starts, who takes an empty seat, and who takes a seat that was left`, async () => {
    const leaver = ({ tick, leave }) => (tick > 5 && leave(), {});
    const { parsedResult, states, statistics, desyncs, report } = await playMatch(guestBook, {
      mode,
      bots: [idle, null, leaver, null],
      players: [{ name: 'Åda', metadata: { team: 1 } }],
      joins: [
        { seat: 2, tick: 0, bot: idle, player: { name: 'Cy', user: 'cy' } },
        { seat: 1, tick: 90, bot: idle, player: { metadata: ['b'] } },
      ],
    });
    assert.deepEqual([report.verdict, desyncs], ['verified', []], report.message);
    const joinedAt = (name) => report.participation.find(({ player }) => player.name === name).joinedAt;
    assert.deepEqual(parsedResult, {
      starters: [
        { name: 'Åda', user: 'bot-1', metadata: { team: 1 } },
        null,
        { name: 'Bot 3', user: 'bot-3', metadata: null },
        null,
      ],
      newcomers: [
        { tick: joinedAt('Cy'), seat: 2, was: 'left', name: 'Cy', user: 'cy', metadata: null },
        { tick: joinedAt('Bot 6'), seat: 1, was: 'empty', name: 'Bot 6', user: 'bot-6', metadata: ['b'] },
      ],
      presence: ['present', 'present', 'present', 'empty'],
    });
    assert.deepEqual(states.slice(1), [states[0], states[0], undefined]);
    assert.equal(statistics[3], undefined);
  });

  test(`in ${mode}, a match ends when its only bot leaves, and fails when the game does`, async () => {
    const leaver = ({ tick, leave }) => (tick > 5 && leave(), {});
    assert.equal((await playMatch(race(), { mode, bots: [leaver], options: { ticks: -1 } })).result, null);
    const broken = race((_, { tick }) => tick === 7 && null.x);
    await assertFails(
      playMatch(broken, { mode, bots: [idle, idle] }),
      /its step threw at tick 7: TypeError/,
      /null\.x/,
    );
  });
}

test('a seed decides the whole replay', async () => {
  const play = (seed) => playMatch(race(), { bots: [erratic, erratic], seed, options: { ticks: 30 } });
  const [first, again, other] = [await play(5), await play(5), await play(6)];
  assert.equal(again.replay, first.replay);
  assert.notEqual(other.result, first.result);
});

test('a desync is listed with its field', async () => {
  let calls = 0;
  const { desyncs, report } = await playMatch(
    race((state) => (state.id = calls++)),
    { bots: [idle, idle] },
  );
  assert.deepEqual(desyncs, [{ tick: 60, seats: [0, 1], field: 'state.id' }]);
  assert.notEqual(report.verdict, 'verified');
});

test('mistakes in a test are named', async () => {
  const play = (options) => playMatch(race(), { bots: [idle], ...options });
  await assert.rejects(play({ options: { ticks: -1 }, maxSeconds: 2 }), {
    code: 'timeout',
    message: /after 2 seconds/,
  });
  await assert.rejects(play({ bots: [() => assert.fail('from a bot')] }), { message: 'from a bot' });
  await assert.rejects(play({ bots: [() => ({ sped: 1 })] }), /the field sped/);
  const mistakes = [
    { bots: [] },
    { bots: 2 },
    { bots: [null] },
    { bots: [idle, null], players: [{}, {}] },
    { players: [{ name: 7 }] },
    { players: [{ metadata: 'x'.repeat(512) }] },
    { joins: [{ seat: 1, tick: 1, bot: idle }] },
    { joins: [{ seat: 0, bot: idle }] },
    { joins: [null] },
    { loss: 5 },
    { seed: -1 },
    { delayMs: NaN },
    { mode: 'p2p' },
    { tickMicros: 1 },
  ];
  for (const options of mistakes) await assert.rejects(play(options), { code: 'bad-request' }, JSON.stringify(options));
  for (const options of [{ players: 17 }, { ticks: 0.5 }, { options: { tick: 1 } }])
    await assert.rejects(checkGame(race(), options), { code: 'bad-request' }, JSON.stringify(options));
});

test('sound games pass the checks, and one that never ends gets a warning', async () => {
  assert.deepEqual(await checkGame(race(), { ticks: 300 }), { matches: 2, ticks: 300, warnings: [] });
  const { football } = await importSource('examples/football/src/game.ts');
  assert.match((await checkGame(football, { ticks: 40 })).warnings.join(), /did not end in 40 ticks/);
});

test('the checks bring empty seats and newcomers, unless the seats are fixed', async () => {
  await checkGame(guestBook, { ticks: 60, players: 3 });
  const needsAll = race((_, { players }) => players.map(({ name }) => name));
  await assertFails(checkGame(needsAll, { ticks: 30 }), /^Tick 1: .*`fixedSeats`/, /const needsAll/);
  await checkGame(needsAll, { ticks: 30, fixedSeats: true });
  const renames = race((_, { players, joined }) => joined.forEach((seat) => (players[seat].name = '')));
  await assertFails(checkGame(renames, { ticks: 30 }), /^Tick 4: .*read only/, /const renames/);
});

test('the checks name the line of a call that throws or is impure', async () => {
  const check = (...args) => checkGame(race(...args), { ticks: 100 });
  const picky = (_, { commands }) => commands[1].speed === 5 && null.x;
  await assertFails(check(picky), /TypeError.* The last commands were \[.*,\{"speed":5\}\]/, /const picky/);
  await assertFails(
    check(() => Math.random()),
    /^Tick 1: The game's step calls Math.random\(\)/,
    /Math.random/,
  );
  await assertFails(
    check(() => Math.sin(1)),
    /calls Math.sin\(\)/,
    /Math.sin/,
  );
  await assertFails(
    check(() => setTimeout(idle)),
    /calls setTimeout\(\)/,
    /setTimeout/,
  );
  await assertFails(check(undefined, { init: () => ({ at: Date.now() }) }), /init calls Date.now\(\)/, /Date.now/);
  await assertFails(
    check(undefined, { view: () => [{ id: 0, x: Math.random() }] }),
    /view threw .* Math.random/,
    /view:/,
  );
  await check(undefined, { view: ({ places }) => [{ id: 0, x: Math.sin(places[0]) }] });
});

test('the checks name the field that a rollback, a second run or a view changes', async () => {
  const check = (...args) => checkGame(race(...args), { ticks: 100 });
  let calls = 0;
  await assertFails(
    check((state) => (state.id = calls++)),
    /^Tick 1 plays differently after a rollback: state.id was/,
  );
  const init = (setup) => ({ ...race().init(setup), id: calls++ });
  await assertFails(check(undefined, { init }), /^Tick 0: .* state.id is \d+ in one run, and \d+ in another/);
  const view = (state) => (state.places.reverse(), []);
  await assertFails(check(undefined, { view }), /state.places\[0\] is \d+ in one run/);
  const shallow = { save: (state) => ({ ...state }), load: (saved) => ({ ...saved }) };
  await assertFails(check(undefined, shallow), /after a rollback: state.places\[\d\] was/);
});

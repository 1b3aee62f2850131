// Actions, views for each seat and secret shuffles, in the SDK's engine and in `tickseal/testing`.

import assert from 'node:assert/strict';
import { createCipheriv } from 'node:crypto';
import { test } from 'node:test';
import { Random, rulesFor } from 'tickseal/match';
import { Circle, definePlanckGame, World } from 'tickseal/planck';
import { checkGame, playMatch } from 'tickseal/testing';
import { decodeView } from '../../sdk/dist/game/bodies.js';
import { ScriptEngine } from '../../sdk/dist/game/engine.js';
import { withRecords } from '../../sdk/dist/game/records.js';
import { start, step } from './engine.mjs';

const WATCHER = 255;
const KEY = Uint8Array.from({ length: 32 }, (_, index) => index);

/** Two seats take turns to play one of their three cards. */
const cards = (more = {}) => ({
  name: 'cards',
  version: '1',
  init({ random }) {
    const deck = random.shuffle([...Array(52).keys()]);
    return { hands: [deck.slice(0, 3), deck.slice(3, 6)], table: [] };
  },
  step({ hands, table }, { actions }) {
    for (const { seat, value } of actions) {
      const index = hands[seat].indexOf(value?.play);
      if (seat === table.length % 2 && index >= 0) table.push(...hands[seat].splice(index, 1));
    }
  },
  playerView: ({ hands, table }, seat) => ({ hand: hands[seat] ?? null, table }),
  result: ({ table }) => table.length === 6 && { table },
  ...more,
});

function player({ seat, playerView, pendingActions, act }) {
  if (!pendingActions && playerView?.hand.length && playerView.table.length % 2 === seat)
    act({ play: playerView.hand[0] });
}

const draws = (random, length) => Array.from({ length }, () => random.uint32());
const answer = (engine, length) => engine.read().subarray(0, length);

test("a secret match draws ChaCha20's key stream, as RFC 8439, OpenSSL and the Rust crate have it", () => {
  const zeros = Buffer.from(Uint32Array.from(draws(Random.unpredictable(new Uint8Array(32)), 32)).buffer);
  assert.equal(zeros.toString('hex', 0, 16), '76b8e0ada0f13d90405d6ae55386bd28');
  assert.equal(zeros.toString('hex', 64, 80), '9f07e7be5551387a98ba977c732d080d');
  const stream = createCipheriv('chacha20', KEY, Buffer.alloc(16)).update(Buffer.alloc(4000));
  assert.deepEqual(draws(Random.unpredictable(KEY), 1000), [...new Uint32Array(new Uint8Array(stream).buffer)]);
  assert.deepEqual(Random.unpredictable(KEY).shuffle([...Array(10).keys()]), [6, 1, 9, 7, 0, 2, 4, 5, 8, 3]);
});

test('a shuffle draws again where a draw would favour small numbers', () => {
  const bits = [0xffff_ffff, 1, 1];
  const random = Object.assign(new Random(KEY), { uint32: () => bits.shift() });
  assert.deepEqual([random.shuffle(['a', 'b', 'c']), bits], [['a', 'c', 'b'], []]);
});

test('a rollback brings back the secret generator, and actions as they were sent', () => {
  const engine = new ScriptEngine({
    init: () => ({ kept: [] }),
    step({ kept }, { actions, random }) {
      for (const { seat, value } of actions) kept.push(Object.assign(value, { seat, count: value.count + 1 }));
      kept.push(...draws(random, 7));
    },
  });
  engine.write(withRecords(KEY, { isSecret: true }));
  engine.init(1, 16_667);
  engine.save(0);
  for (const slot of [1, 2, 3]) {
    engine.write(withRecords(Uint8Array.of(0, 0), { actions: slot === 1 ? [{ seat: 0, value: '{"count":1}' }] : [] }));
    engine.step();
    engine.save(slot);
  }
  engine.load(0);
  engine.load(3);
  assert.deepEqual(engine.state.kept, [{ count: 2, seat: 0 }, ...draws(Random.unpredictable(KEY), 21)]);
});

test('each seat is drawn its own bodies and JSON, with the public events', () => {
  const bare = { init: () => ({}), step: (_, { emit }) => emit({ kind: 9 }), view: () => [{ id: 0 }, { id: 1 }] };
  assert.deepEqual([start(bare).player_view(0), start(bare).view_for(0)], [0, -1]);
  const viewFor = (_, seat) => (seat === null ? undefined : [{ id: seat }]);
  const engine = start({ ...bare, viewFor, playerView: (_, seat) => (seat === null ? undefined : ['é', seat]) });
  step(engine);
  const seen = (seat) => {
    const { bodies, events } = decodeView(answer(engine, engine.view_for(seat)));
    const json = new TextDecoder().decode(answer(engine, engine.player_view(seat)));
    return [bodies.map(({ id }) => id), events.map(({ kind }) => kind), json];
  };
  assert.deepEqual(seen(1), [[1], [9], '["é",1]']);
  assert.deepEqual(seen(WATCHER), [[], [9], 'null']);
});

test("a planck game's viewFor chooses among the world's bodies", () => {
  const init = () => {
    const world = new World();
    for (const seat of [0, 1]) world.createBody({ userData: { seat } }).createFixture(new Circle(1));
    return { world };
  };
  const viewFor = (_, seat, bodies) => bodies.filter((body) => body.seat === seat);
  const engine = start(definePlanckGame({ name: 'fog', version: '1', init, step() {}, viewFor }));
  const seats = (length) => decodeView(answer(engine, length)).bodies.map(({ seat }) => seat);
  assert.deepEqual([seats(engine.view()).length, seats(engine.view_for(1))], [2, [1]]);
});

test('rules name `secret` only if it is true', () => {
  assert.equal(rulesFor(cards(), { mode: 'hosted', secret: true }).secret, true);
  assert.deepEqual(rulesFor(cards(), { secret: false }), rulesFor(cards()));
});

for (const rules of [{ mode: 'mesh' }, { mode: 'refereed' }, { mode: 'hosted' }, { mode: 'hosted', secret: true }]) {
  test(`bots play cards from their own views, with ${JSON.stringify(rules)} and much loss`, async () => {
    const played = await playMatch(cards(), { ...rules, bots: [player, player], loss: 0.3, maxSeconds: 60 });
    const { report, parsedResult, playerViews, replay } = played;
    assert.equal(report.verdict, 'verified', report.message);
    assert.equal(report.secret?.revealed, rules.secret);
    assert.deepEqual(playerViews, Array(2).fill({ hand: [], table: parsedResult.table }));
    assert.equal(replay.match(/^\{"action"/gm).length, 6);
  });
}

test('playMatch rejects what a page would be refused, and a view that fails', async () => {
  const sending = (value) => playMatch(cards(), { bots: [({ act }) => act(value), player] });
  await assert.rejects(sending('x'.repeat(4095)), { code: 'action-too-large' });
  await assert.rejects(sending(1n), { code: 'bad-action' });
  await assert.rejects(sending(1), { code: 'too-many-actions' });
  const bots = [player, player];
  await assert.rejects(playMatch(cards(), { bots, secret: true }), { code: 'bad-request', message: /mode hosted/ });
  const huge = cards({ playerView: () => 'x'.repeat(65_535) });
  const failure = { code: 'game-failed', message: /player view has 65537 bytes/ };
  await assert.rejects(playMatch(huge, { bots: [() => {}, () => {}], mode: 'hosted', secret: true }), failure);
});

test('checkGame finds a game that trusts an action, and a view that fails for one seat or changes the state', async () => {
  const options = { ticks: 400, secret: true, actions: [{ play: 1 }] };
  assert.match((await checkGame(cards(), options)).warnings.join(), /^The match did not end/);
  const fails = (more, message) => assert.rejects(checkGame(cards(more), options), { code: 'game-failed', message });
  const trusting = (_, { actions }) => actions.forEach(({ value }) => value.play.toFixed());
  await fails({ step: trusting }, /its step threw .* Seat \d sent the action `/);
  await fails({ playerView: ({ hands }, seat) => hands[seat].length }, /`player_view\(a watcher\)` failed/);
  await fails({ viewFor: ({ table }, seat) => (seat === 1 && table.push(0), []) }, /state.table/);
  await fails({ playerView: () => Math.random() }, /Math.random\(\) differs between players/);
  const { warnings } = await checkGame(cards({ playerView: undefined }), options);
  assert.match(warnings[0], /everybody sees its whole view/);
});

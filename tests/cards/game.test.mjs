// The rules of examples/cards, in virtual time.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { marked } from 'marked';
import { Random } from 'tickseal/match';
import { checkGame, playMatch } from 'tickseal/testing';
import { root } from '../support/server.mjs';
import { bot, cards, DECK, rulesWith } from './bot.mjs';

const read = (path) => readFileSync(join(root, path), 'utf8');

/** A game of three with 100 ms ticks, in which seat 0 is to move. */
function table(fields, options) {
  const setup = {
    players: [{}, {}, null, {}],
    options: { ...cards.defaultOptions, ...options },
    dt: 0.1,
    random: new Random(new Uint8Array(32)),
  };
  const state = {
    ...cards.init(setup),
    hands: [['8 of clubs', '3 of hearts', '5 of spades', '9 of clubs'], ['2 of hearts'], null, ['ace of clubs']],
    top: '5 of hearts',
    suit: 'hearts',
    current: 0,
    ...fields,
  };
  const step = (given) => cards.step(state, { ...setup, tick: 1, actions: [], presence: [], ...given });
  return { state, step, act: (seat, value) => step({ actions: [{ seat, value }] }) };
}

test('the guide to secrets shows the example’s code', () => {
  const squeezed = (code) => code.replace(/\s+/g, ' ');
  const files = ['game', 'rules', 'main', 'table'].map((name) => read(`examples/cards/src/${name}.ts`));
  const blocks = marked.lexer(read('docs/guides/secrets.md')).filter(({ lang }) => lang === 'ts');
  assert.ok(blocks.length > 0);
  for (const block of blocks) assert.ok(squeezed(files.join('')).includes(squeezed(block.text)), block.text);
});

test('a card fits by suit or by rank, and an eight names the next suit', () => {
  for (const [move, suit] of [
    [{ play: '3 of hearts', suit: 'clubs' }, 'hearts'],
    [{ play: '5 of spades' }, 'spades'],
    [{ play: '8 of clubs', suit: 'diamonds' }, 'diamonds'],
  ]) {
    const { state, act } = table();
    act(0, { turn: 1, ...move });
    assert.deepEqual([state.top, state.suit, state.current, state.hands[0].length], [move.play, suit, 1, 3]);
  }
});

test('an action that is no legal move changes nothing', () => {
  const { state, act } = table();
  const before = structuredClone(state);
  for (const value of [null, 7, 'draw', [], {}, { draw: true }, { turn: 0, draw: true }, { turn: 1, draw: 'yes' }])
    act(0, value);
  for (const play of ['9 of clubs', '2 of hearts', '8 of clubs', ['3 of hearts'], 'length']) act(0, { turn: 1, play });
  act(0, { turn: 1, play: '8 of clubs', suit: 'constructor' });
  act(1, { turn: 1, play: '2 of hearts' });
  assert.deepEqual(state, before);
});

test('the state stands still for a ten-minute turn, and a move after it does not count later', () => {
  const { state, step, act } = table({}, { turnSeconds: 600 });
  const before = structuredClone(state);
  for (let tick = 1; tick < 6000; tick++) step({ tick });
  assert.deepEqual(state, before);
  for (const tick of [6000, 12_000, 18_000]) step({ tick });
  act(0, { turn: 1, play: '3 of hearts' });
  const { handSizes, current, turn, last } = cards.playerView(state, null);
  assert.deepEqual([handSizes, current, turn, last], [[5, 2, null, 2], 0, 4, { seat: 3, did: 'wait' }]);
});

test('the smallest hands win when the stock is empty, and a new deal follows until the goal', () => {
  const [short, long] = [1, 2].map((goal) => table({ stock: ['2 of clubs'] }, { goal }));
  for (const { act } of [short, long]) act(0, { turn: 1, draw: true });
  assert.deepEqual(cards.result(short.state), { scores: [0, 1, null, 1], winners: [1, 3] });
  const { hands, stock, top } = long.state;
  assert.equal(cards.result(long.state), null);
  assert.deepEqual([...hands.flat().filter(Boolean), ...stock, top].sort(), DECK.toSorted());
});

test('the turn passes from one who leaves, and the last to stay wins', () => {
  const { state, step } = table();
  step({ presence: ['left', 'present', 'empty', 'away'] });
  assert.deepEqual([state.current, cards.result(state)], [1, null]);
  step({ presence: ['left', 'left', 'empty', 'away'] });
  assert.deepEqual(cards.result(state).winners, [3]);
});

test('odd actions, absences and newcomers do not break the game', async () => {
  const actions = [1, 2].flatMap((turn) => [
    { turn, draw: true },
    { turn, play: '8 of clubs', suit: 'hearts' },
  ]);
  const options = { turnSeconds: -1 };
  const report = await checkGame(cards, { players: 4, secret: true, tickMicros: 100_000, options, actions });
  assert.deepEqual(report.warnings, []);
});

test('three play two deals or more under 30% loss, each seeing only its own hand', async () => {
  const { report, parsedResult, playerViews, states } = await playMatch(cards, {
    ...rulesWith({ goal: 2 }),
    bots: [bot(), null, bot(), bot()],
    loss: 0.3,
    maxSeconds: 900,
  });
  assert.deepEqual([report.verdict, Math.max(...parsedResult.scores)], ['verified', 2]);
  const { hands, stock } = states[0];
  for (const seat of [0, 2, 3]) {
    const hidden = [...stock, ...hands.filter((hand, other) => hand && other !== seat).flat()];
    const shown = JSON.stringify(playerViews[seat]);
    assert.deepEqual([playerViews[seat].hand, hidden.filter((card) => shown.includes(card))], [hands[seat], []]);
  }
});

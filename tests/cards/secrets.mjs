// All that a finished match of the card game had to keep from a page, worked out from its replay.

import assert from 'node:assert/strict';
import { Playback, readReplay } from 'tickseal/verify';
import { chainsOf, toLines } from '../support/by-hand.mjs';
import { DECK } from './bot.mjs';
import { find } from './search.mjs';

const fromHex = (name, hex) => ({ name, bytes: Buffer.from(hex, 'hex') });

/**
 * Gives `leaks(recorder, seat)`, which names what that seat, or with null a watcher, should not have been sent: the seed,
 * the server's share, any tick's state or chain hash, or a card before the seat held it or it lay open.
 */
export async function secretsOf(replay, game) {
  const [log, lines] = [await readReplay(new Blob([replay])), toLines(replay)];
  const { startMs, rules } = lines[0].header.body;
  // A tick is not sealed before it begins.
  const timeOf = (tick) => (tick === 0 ? 0 : startMs + ((tick - 1) * rules.tickMicros) / 1000);
  const playback = await Playback.start(log, game);
  const ticks = Array.from({ length: log.ticks + 1 }, (_, tick) => {
    playback.seek(tick);
    const { hands, top } = structuredClone(playback.state);
    return { hands, top, hash: playback.hash() };
  });
  const chains = chainsOf(replay);
  const { tick, chain, state } = lines.findLast(({ checkpoint }) => checkpoint).checkpoint.body;
  assert.deepEqual([chains[tick], ticks[tick].hash], [chain, state]);

  const cardsFor = (seat) =>
    DECK.map((card) => {
      const shownAt = ticks.findIndex(({ hands, top }) => top === card || hands[seat]?.includes(card));
      return { name: card, bytes: Buffer.from(card), until: shownAt < 0 ? Infinity : timeOf(shownAt) };
    });
  const { reveal } = lines[1];
  const fromAll = [
    fromHex('the seed', log.seed),
    ...(reveal ? [fromHex('the server’s share', reveal.share)] : []),
    ...[...new Set(ticks.map(({ hash }) => hash))].map((hash) => fromHex('a state hash', hash)),
    // That of tick 0 follows from the header alone.
    ...chains.slice(1).map((link) => fromHex('a chain hash', link)),
  ];
  function leaks({ records }, seat) {
    // The routes give out the replay once the match has ended.
    const searched = records.filter(({ isSocket, at }) => isSocket || at < timeOf(log.ticks));
    return [...new Set(find(searched, [...fromAll, ...cardsFor(seat)]))];
  }
  return { leaks, dealt: ticks[0].hands, actions: log.actions };
}

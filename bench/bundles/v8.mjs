// Plays a bundle in V8. Prints the seconds of the best of three runs, and then the match as a plain log.

import { playRandomMatch } from '../../tests/games/random-match.mjs';

const [options, bundle] = process.argv.slice(2);
const { tickseal } = await import(bundle);
const runs = Array.from({ length: 3 }, () => {
  const begun = performance.now();
  const lines = playRandomMatch(tickseal, { options, seats: 4, seed: 1 });
  return { lines, seconds: (performance.now() - begun) / 1000 };
});
console.log(Math.min(...runs.map(({ seconds }) => seconds)));
console.log(runs[0].lines.map((line) => JSON.stringify(line)).join('\n'));

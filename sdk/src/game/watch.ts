// Detects calls whose result differs between players.

const INEXACT =
  'sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp expm1 log log2 log10 log1p pow hypot cbrt';

type Report = (call: string, advice: string) => void;

let isMuted = false;

/** Whether a call that `watch` reported is one of `Math.sin` and the like. */
export const isInexact = (call: string): boolean => call.startsWith('Math.') && call !== 'Math.random()';

/** Runs `work` with these functions wrapped, and tells `report` of each call. */
export function watch<Value>(report: Report, work: () => Value): Value {
  const restorers: (() => void)[] = [];
  const wrap = (owner: object, key: string, call: string, advice: string): void => {
    const fields = owner as Record<string, new (...args: unknown[]) => object>;
    const original = fields[key]!;
    const note = (): unknown => isMuted || report(call, advice);
    fields[key] = new Proxy(original, {
      apply: (target, self, args) => (note(), Reflect.apply(target, self, args) as unknown),
      construct: (target, args: unknown[]) => (args.length || note(), new target(...args)),
    });
    restorers.push(() => (fields[key] = original));
  };
  const [useTicks, useRandom] = ['count ticks', 'use the `random` that the game is given'];
  wrap(Math, 'random', 'Math.random()', useRandom);
  wrap(Date, 'now', 'Date.now()', useTicks);
  wrap(globalThis, 'Date', 'new Date()', useTicks);
  wrap(performance, 'now', 'performance.now()', useTicks);
  for (const name of ['setTimeout', 'setInterval', 'queueMicrotask']) wrap(globalThis, name, `${name}()`, useTicks);
  wrap(crypto, 'getRandomValues', 'crypto.getRandomValues()', useRandom);
  wrap(String.prototype, 'localeCompare', 'localeCompare()', 'compare with `<`');
  wrap(Number.prototype, 'toLocaleString', 'toLocaleString()', 'use `toFixed` or `String`');
  for (const name of INEXACT.split(' ')) wrap(Math, name, `Math.${name}()`, "use `math` from 'tickseal/match'");
  try {
    return work();
  } finally {
    for (const restore of restorers) restore();
  }
}

/** For a library that reads the clock only to count its own time. It nests, for the game's callbacks. */
export function withWatch(isWatched: boolean, work: () => void): void {
  const wasMuted = isMuted;
  mute(!isWatched);
  try {
    work();
  } finally {
    mute(wasMuted);
  }
}

/** In the server's sandbox the clock reads 0 while the watch is muted, and otherwise ends the game. */
function mute(muted: boolean): void {
  isMuted = muted;
  (globalThis as { __ticksealWatch?: (isWatched: boolean) => void }).__ticksealWatch?.(!muted);
}

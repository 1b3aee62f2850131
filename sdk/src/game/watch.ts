// Detects calls whose result differs between players.

const INEXACT =
  'sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp expm1 log log2 log10 log1p pow hypot cbrt';

type Report = (call: string, advice: string) => void;

let isMuted = false;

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
  const useTicks = 'count ticks';
  wrap(Math, 'random', 'Math.random()', 'use the `random` that the game is given');
  wrap(Date, 'now', 'Date.now()', useTicks);
  wrap(globalThis, 'Date', 'new Date()', useTicks);
  wrap(performance, 'now', 'performance.now()', useTicks);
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
  isMuted = !isWatched;
  try {
    work();
  } finally {
    isMuted = wasMuted;
  }
}

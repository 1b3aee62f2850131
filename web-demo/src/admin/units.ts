// Numbers as people read them.

const SIZES = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];
const TIMES: [unit: string, seconds: number][] = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
];

export function bytes(count: number): string {
  const rounded = Number(count.toPrecision(3));
  const power = Math.min(Math.max(Math.floor(Math.log10(rounded) / 3), 0), SIZES.length - 1);
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${SIZES[power]}`;
}

export function number(count: number): string {
  return count.toLocaleString('en');
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** In the largest unit that fits. */
export function duration(ms: number): string {
  const [unit, seconds] = TIMES.find(([, seconds]) => ms >= seconds * 1000) ?? ['s', 1];
  return `${Math.floor(ms / 1000 / seconds)} ${unit}`;
}

export function dateAndTime(unixMs: number): string {
  return new Date(unixMs).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
}

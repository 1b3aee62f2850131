// The options of a game that has `defaultOptions`. In a room's rules they are JSON.

import { TicksealError } from '../error.js';

/** Engines differ in how deep they can recurse. */
const MAX_DEPTH = 32;

const kindOf = (value: unknown): string =>
  value === null
    ? 'null'
    : Array.isArray(value)
      ? 'a list'
      : typeof value === 'object'
        ? 'an object'
        : `a ${typeof value}`;

const wrong = (message: string): TicksealError => new TicksealError('bad-request', message);

/** Nothing for a game whose options are text, which may keep their default under the same name. */
export function defaultsOf({ defaultOptions }: { defaultOptions?: unknown }): object | undefined {
  return kindOf(defaultOptions) === 'an object' ? (defaultOptions as object) : undefined;
}

/** Equal options give equal text, since rooms compare their rules as text. `given` may itself be that text. */
export function writeOptions(defaults: object, given: unknown): string {
  const chosen = typeof given === 'string' ? parse(given) : given;
  if (kindOf(chosen) !== 'an object') throw wrong(`this game's options must be an object, not ${kindOf(chosen)}`);
  const options: Record<string, unknown> = { ...defaults };
  for (const [name, value] of Object.entries(chosen as object)) {
    if (value === undefined) continue;
    if (!Object.hasOwn(options, name))
      throw wrong(
        `the game has no option ${JSON.stringify(name)}: it has ${Object.keys(options).join(', ') || 'none'}`,
      );
    if (options[name] !== null && kindOf(value) !== kindOf(options[name]))
      throw wrong(`the option ${name} must be ${kindOf(options[name])}, as its default is, not ${kindOf(value)}`);
    options[name] = value;
  }
  return JSON.stringify(canonical(options, 'options', 1));
}

function parse(text: string): unknown {
  try {
    return text ? JSON.parse(text) : {};
  } catch {
    throw wrong(`this game's options must be an object in JSON, not ${JSON.stringify(text)}`);
  }
}

/** Sorts keys, and refuses what would reach the game as something else. */
function canonical(value: unknown, path: string, depth: number): unknown {
  if (value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) return value;
  if (depth > MAX_DEPTH) throw wrong(`the options are nested more than ${MAX_DEPTH} deep`);
  if (Array.isArray(value)) return value.map((item, index) => canonical(item, `${path}[${index}]`, depth + 1));
  if (Object.prototype.toString.call(value) !== '[object Object]')
    throw wrong(`${path} is not JSON: use finite numbers, text, booleans, null, lists and plain objects`);
  const fields = Object.entries(value as object).filter(([, field]) => field !== undefined);
  fields.sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(fields.map(([name, field]) => [name, canonical(field, `${path}.${name}`, depth + 1)]));
}

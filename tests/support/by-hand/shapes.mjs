// Which keys and values each line of a replay may have. A shape is a function that says whether a value fits.

import { sizeOf, startersOf } from './values.mjs';

const integer = (least, most) => (value) => Number.isInteger(value) && value >= least && value <= most;
const text = (most) => (value) => typeof value === 'string' && Buffer.byteLength(value) <= most;
const matching = (pattern) => (value) => typeof value === 'string' && pattern.test(value);
const hex = (bytes) => matching(new RegExp(`^[0-9a-f]{${2 * bytes}}$`));
const oneOf =
  (...values) =>
  (value) =>
    values.includes(value);
const orNull = (shape) => (value) => value === null || shape(value);
const optional = (shape) => (value) => value === undefined || shape(value);
const list = (shape) => (value) => Array.isArray(value) && value.every(shape);
const object = (shapes) => (value) =>
  value?.constructor === Object &&
  Object.keys(value).every((key) => Object.hasOwn(shapes, key)) &&
  Object.entries(shapes).every(([key, shape]) => shape(value[key]));
const signed = (body) => object({ body, signature: hex(64) });

const [u8, u16, u32] = [8, 16, 32].map((bits) => integer(0, 2 ** bits - 1));
const [string, boolean, hash] = [text(Infinity), oneOf(true, false), hex(32)];
const tick = integer(0, 2_000_000);
const setup = {
  module: matching(/^([0-9a-f]{64}|script:[ -~]{1,64})$/),
  options: text(4096),
  tickMicros: integer(4000, 1_000_000),
};
const rules = { ...setup, deadlineMs: integer(20, 4000), mode: oneOf('mesh', 'refereed', 'hosted') };
const player = { authenticated: boolean, key: hash, name: string, user: string };
const occupant = object({ ...player, id: u16, metadata: string, seat: u8 });
const header = { issuer: hash, match: hex(16), sealer: orNull(u8), startMs: integer(0, 2 ** 53 - 1) };
const claim = { result: orNull(string), state: hex(8), tick: u32 };
const checkpoint = { ...claim, chain: hash, seat: orNull(u8), term: u32 };
const term = { number: u32, sealer: u8 };
const shares = list(orNull(object({ share: hash, signature: hex(64) })));

const FORMAT_1 = {
  header: signed(
    object({ ...header, format: oneOf(1), rules: object(rules), seats: list(object(player)), seed: hash }),
  ),
  log: object({ ...setup, format: oneOf(1), seats: integer(1, 16), seed: hash }),
  seal: object({ inputs: list(matching(/^(missing|away|left|([0-9a-f]{2}){0,32})$/)), tick }),
  checkpoint: signed(object(checkpoint)),
  term: signed(object(term)),
  close: signed(object({ digest: hash, tick: u32 })),
  claim: object(claim),
};

const FORMAT_2 = {
  ...FORMAT_1,
  header: signed(
    object({
      ...header,
      bundle: orNull(hash),
      format: oneOf(2),
      joinInProgress: boolean,
      rules: object({ ...rules, leaveAfterMs: optional(integer(1000, 3_600_000)), secret: optional(oneOf(true)) }),
      seats: list(occupant),
      secret: optional(object({ commitment: hash, shares })),
      seed: orNull(hash),
      size: u8,
      watchDelayMs: orNull(integer(0, 600_000)),
    }),
  ),
  checkpoint: signed(object({ ...checkpoint, occupant: optional(u16) })),
  term: signed(object({ ...term, occupant: optional(u16) })),
  inputs: signed(object({ hash, occupant: u16, tick: u32 })),
  admission: signed(occupant),
  action: object({ number: u32, occupant: u16, seat: u8, value: string }),
  reveal: object({ share: hash }),
  repeat: object({ tick }),
};

/** Whether `line` is an object with one key, whose value is as `format` has it. */
export function isLine(line, format) {
  const shapes = format === 2 ? FORMAT_2 : FORMAT_1;
  const kinds = line?.constructor === Object ? Object.keys(line) : [];
  return kinds.length === 1 && Object.hasOwn(shapes, kinds[0]) && shapes[kinds[0]](line[kinds[0]]);
}

export function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** For a starter of format 2, and for an admission. */
export const hasValidTexts = ({ name, user, metadata }) => [name, user, metadata].every(text(512)) && isJson(metadata);

/** Whether the values of a header that has the right shape fit each other. */
export function isConsistent(header) {
  const { bundle, format, rules, sealer, secret, seed } = header;
  const [size, starters] = [sizeOf(header), startersOf(header)];
  const isInOrder = ({ id, seat }, index) => id === seat && seat < size && seat > (starters[index - 1]?.seat ?? -1);
  return (
    size <= 16 &&
    starters.length > 0 &&
    starters.every(isInOrder) &&
    (format === 1 || starters.every(hasValidTexts)) &&
    (rules.mode === 'mesh' ? starters.some(({ seat }) => seat === sealer) : sealer === null) &&
    (!bundle || rules.module.startsWith('script:')) &&
    (rules.secret
      ? rules.mode === 'hosted' && seed === null && secret?.shares.length === starters.length
      : seed !== null && !secret)
  );
}

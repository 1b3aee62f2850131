// A state by value, for hashing it and for finding where two differ.

/** A leaf, or named parts in a fixed order. */
export type Outline = number | string | [name: string, part: Outline][];

/** By prototype: the plain data that stands for an instance. */
export const outliners = /* @__PURE__ */ new Map<unknown, (value: never) => object>();

const CYCLE = 'a cycle';

/** The outline of a value. It does not depend on the order of keys, or on which equal objects are identical. */
export function outline(root: unknown): Outline {
  const known = new Map<object, Outline>();
  const visit = (value: unknown): Outline => {
    if (typeof value !== 'object' || value === null) return leafOf(value);
    if (!known.has(value)) {
      known.set(value, CYCLE);
      const parts: [string, Outline][] = [];
      forEachPart(value, (name, part) => parts.push([name, visit(part)]));
      known.set(value, parts);
    }
    return known.get(value)!;
  };
  return visit(root);
}

function leafOf(value: unknown): number | string {
  // Adding 0 makes -0 into 0, as JSON does.
  if (typeof value === 'number') return value + 0;
  if (typeof value === 'string') return JSON.stringify(value);
  return typeof value === 'function' ? 'a function' : String(value);
}

/** The server runs this in an interpreter, where iterators and pairs are slow. */
function forEachPart(value: object, visit: (name: string, part: unknown) => void): void {
  const plain = outliners.get(Object.getPrototypeOf(value))?.(value as never) ?? value;
  if (plain instanceof Date) return visit('.getTime()', plain.getTime());
  if (plain instanceof ArrayBuffer) return forEachPart(new Uint8Array(plain), visit);
  if (plain instanceof DataView)
    return forEachPart(new Uint8Array(plain.buffer, plain.byteOffset, plain.byteLength), visit);
  if (Array.isArray(plain) || plain instanceof Map || plain instanceof Set || ArrayBuffer.isView(plain)) {
    const items = Array.from(plain as Iterable<unknown>);
    for (let index = 0; index < items.length; index++) visit(`[${index}]`, items[index]);
    return;
  }
  const keys = Object.keys(plain).sort();
  for (let index = 0; index < keys.length; index++) {
    const part = (plain as Record<string, unknown>)[keys[index]!];
    if (part !== undefined) visit('.' + keys[index]!, part);
  }
}

/**
 * A hash of 64 bits of a value's outline, which it does not build. It detects accidental differences, and is not
 * cryptographic. Replays hold its outputs, so they must never change.
 */
export function hashOf(root: unknown): bigint {
  const { imul } = Math;
  const float = new DataView(new ArrayBuffer(8));
  const known = new Map<object, [number, number] | typeof CYCLE>();
  let high = 3;
  let low = 4;
  const addWord = (word: number): void => {
    const first = imul(high ^ word, 0x85eb_ca6b | 0);
    const second = imul(low + word, 0xc2b2_ae35 | 0) ^ first;
    high = first ^ (first >>> 15);
    low = (second << 13) | (second >>> 19);
  };
  const addText = (text: string): void => {
    for (let index = 0; index < text.length; index++) addWord(text.charCodeAt(index));
    addWord(-1);
  };
  const addValue = (value: unknown): void => {
    if (typeof value === 'object' && value !== null) return addObject(value);
    const leaf = leafOf(value);
    // Engines may give a NaN any bits.
    if (typeof leaf === 'string' || leaf !== leaf) return addText(`${leaf}`);
    float.setFloat64(0, leaf);
    addWord(float.getInt32(0));
    addWord(float.getInt32(4));
  };
  const addPart = (name: string, part: unknown): void => {
    addText(name);
    addValue(part);
  };
  const addObject = (value: object): void => {
    let words = known.get(value);
    if (!words) {
      known.set(value, CYCLE);
      const outerHigh = high;
      const outerLow = low;
      high = 1;
      low = 2;
      forEachPart(value, addPart);
      known.set(value, (words = [high, low]));
      high = outerHigh;
      low = outerLow;
    }
    if (words === CYCLE) return addText(CYCLE);
    addWord(words[0]);
    addWord(words[1]);
  };
  addValue(root);
  return (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
}

/** A leaf's path, such as `state.players[1].x`, and its value. */
export type Field = [path: string, value: string];

/** The first `most` leaves. */
export function fieldsOf(root: Outline, most: number): Field[] {
  const fields: Field[] = [];
  const visit = (path: string, part: Outline): void => {
    if (typeof part !== 'object' || part.length === 0)
      fields.push([path.slice(1), typeof part === 'object' ? 'empty' : `${part}`]);
    else for (const [name, child] of part) if (fields.length < most) visit(path + name, child);
  };
  visit('', root);
  return fields;
}

export function firstDifference(
  ours: Field[],
  theirs: Field[],
): { field: string; ours: string; theirs: string } | undefined {
  const [own, other] = [new Map(ours), new Map(theirs)];
  const field = [...own.keys(), ...other.keys()].find((path) => own.get(path) !== other.get(path));
  return field === undefined
    ? undefined
    : { field, ours: own.get(field) ?? 'absent', theirs: other.get(field) ?? 'absent' };
}

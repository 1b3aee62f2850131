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
      const { names, values } = partsOf(value);
      const parts = names.map((name, index): [string, Outline] => [name, visit(values[index])]);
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

interface Parts {
  names: string[];
  values: unknown[];
}

/** The server runs this in an interpreter, where iterators and pairs are slow. */
function partsOf(value: object): Parts {
  const plain = outliners.get(Object.getPrototypeOf(value))?.(value as never) ?? value;
  if (plain instanceof Date) return { names: ['.getTime()'], values: [plain.getTime()] };
  if (plain instanceof ArrayBuffer) return partsOf(new Uint8Array(plain));
  if (plain instanceof DataView) return partsOf(new Uint8Array(plain.buffer, plain.byteOffset, plain.byteLength));
  const names: string[] = [];
  if (Array.isArray(plain) || plain instanceof Map || plain instanceof Set || ArrayBuffer.isView(plain)) {
    const values = Array.from(plain as Iterable<unknown>);
    for (let index = 0; index < values.length; index++) names[index] = `[${index}]`;
    return { names, values };
  }
  const keys = Object.keys(plain).sort();
  const values: unknown[] = [];
  for (let index = 0; index < keys.length; index++) {
    const part = (plain as Record<string, unknown>)[keys[index]!];
    if (part === undefined) continue;
    names.push('.' + keys[index]!);
    values.push(part);
  }
  return { names, values };
}

/**
 * A hash of 64 bits of a value's outline, which it does not build. It detects accidental differences, and is not
 * cryptographic. Replays hold its outputs, so they must never change.
 */
export function hashOf(root: unknown): bigint {
  const { imul } = Math;
  const float = new DataView(new ArrayBuffer(8));
  const known = new Map<object, [number, number] | typeof CYCLE>();
  // A list rather than recursion, since objects may be linked deeper than the server's stack.
  const open: { value: object; parts: Parts; next: number; outerHigh: number; outerLow: number }[] = [];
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
  const addObject = (value: object): void => {
    const words = known.get(value);
    if (words === CYCLE) return addText(CYCLE);
    if (words) {
      addWord(words[0]);
      return addWord(words[1]);
    }
    known.set(value, CYCLE);
    open.push({ value, parts: partsOf(value), next: 0, outerHigh: high, outerLow: low });
    high = 1;
    low = 2;
  };
  addValue(root);
  while (open.length > 0) {
    const depth = open.length;
    const inner = open[depth - 1]!;
    const { names, values } = inner.parts;
    while (open.length === depth && inner.next < values.length) {
      addText(names[inner.next]!);
      addValue(values[inner.next++]);
    }
    if (open.length > depth) continue;
    open.pop();
    known.set(inner.value, [high, low]);
    high = inner.outerHigh;
    low = inner.outerLow;
    addObject(inner.value);
  }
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

// A state by value, for hashing it and for finding where two differ.

/** A leaf, or named parts in a fixed order. */
export type Outline = number | string | [name: string, part: Outline][];

/** By prototype: the plain data that stands for an instance. */
export const outliners = /* @__PURE__ */ new Map<unknown, (value: never) => object>();

/** The outline of a value. It does not depend on the order of keys, or on which equal objects are identical. */
export function outline(root: unknown): Outline {
  const known = new Map<object, Outline>();
  const visit = (value: unknown): Outline => {
    // Adding 0 makes -0 into 0, as JSON does.
    if (typeof value === 'number') return value + 0;
    if (typeof value === 'string') return JSON.stringify(value);
    if (typeof value === 'function') return 'a function';
    if (typeof value !== 'object' || value === null) return String(value);
    let parts = known.get(value);
    if (!parts) {
      known.set(value, 'a cycle');
      known.set(value, (parts = partsOf(value).map(([name, part]) => [name, visit(part)])));
    }
    return parts;
  };
  return visit(root);
}

function partsOf(value: object): [string, unknown][] {
  const plain = outliners.get(Object.getPrototypeOf(value))?.(value as never) ?? value;
  if (plain instanceof Date) return [['.getTime()', plain.getTime()]];
  if (plain instanceof ArrayBuffer) return partsOf(new Uint8Array(plain));
  if (plain instanceof DataView) return partsOf(new Uint8Array(plain.buffer, plain.byteOffset, plain.byteLength));
  if (Array.isArray(plain) || plain instanceof Map || plain instanceof Set || ArrayBuffer.isView(plain)) {
    return Array.from(plain as Iterable<unknown>, (item, index) => [`[${index}]`, item]);
  }
  const fields = Object.entries(plain).filter(([, part]) => part !== undefined);
  return fields.sort(([a], [b]) => (a < b ? -1 : 1)).map(([key, part]) => [`.${key}`, part]);
}

type Hash = [number, number];

/** A hash of 64 bits. It detects accidental differences, and is not cryptographic. */
export function hashOf(root: Outline): bigint {
  const float = new DataView(new ArrayBuffer(8));
  const known = new Map<Outline, Hash>();
  const addText = (hash: Hash, text: string): void => {
    for (let index = 0; index < text.length; index++) add(hash, text.charCodeAt(index));
    add(hash, -1);
  };
  const addPart = (hash: Hash, part: Outline): void => {
    if (typeof part === 'string') return addText(hash, part);
    if (typeof part === 'number') {
      // Engines may give a NaN any bits.
      if (Number.isNaN(part)) return addText(hash, 'NaN');
      float.setFloat64(0, part);
      add(hash, float.getInt32(0));
      return add(hash, float.getInt32(4));
    }
    let inner = known.get(part);
    if (!inner) {
      known.set(part, (inner = [1, 2]));
      for (const [name, child] of part) {
        addText(inner, name);
        addPart(inner, child);
      }
    }
    for (const word of inner) add(hash, word);
  };
  const hash: Hash = [3, 4];
  addPart(hash, root);
  return (BigInt(hash[0] >>> 0) << 32n) | BigInt(hash[1] >>> 0);
}

function add(hash: Hash, word: number): void {
  const first = Math.imul(hash[0] ^ word, 0x85eb_ca6b);
  const second = Math.imul(hash[1] + word, 0xc2b2_ae35) ^ first;
  hash[0] = first ^ (first >>> 15);
  hash[1] = (second << 13) | (second >>> 19);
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

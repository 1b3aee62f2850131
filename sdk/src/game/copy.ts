import { Random } from './random.js';

export type CopyOf = <Value>(original: Value) => Value;

/** How the instances of one class are copied. It takes two steps, since they may refer to each other. */
export interface Copier<Value> {
  create(original: Value, copyOf: CopyOf): Value;
  fill(copy: Value, original: Value, copyOf: CopyOf): void;
}

type Fields = Record<string, unknown>;

/** By prototype, for classes that a copy of each field would get wrong, or do slowly. */
export const copiers = /* @__PURE__ */ new Map<unknown, Copier<object>>();

/** Copies all that `root` leads to, with its classes, cycles and shared objects. Functions are not copied. */
export function deepCopy<Root>(root: Root): Root {
  const copies = new Map<object, object>();
  // A list rather than recursion, since a linked list may be longer than the stack is deep.
  const unfilled: [Copier<object>, object, object][] = [];
  const copyOf: CopyOf = (original) => {
    if (typeof original !== 'object' || original === null) return original;
    let copy = copies.get(original);
    if (!copy) {
      const copier = copierFor(original);
      copies.set(original, (copy = copier.create(original, copyOf)));
      unfilled.push([copier, copy, original]);
    }
    return copy as typeof original;
  };
  const copy = copyOf(root);
  for (let next = unfilled.pop(); next; next = unfilled.pop()) next[0].fill(next[1], next[2], copyOf);
  return copy;
}

/** Freezes what JSON can hold, and all that it leads to. */
export function deepFreeze<Value>(value: Value): Value {
  if (typeof value === 'object' && value !== null)
    for (const part of Object.values(Object.freeze(value))) deepFreeze(part);
  return value;
}

function copierFor(value: object): Copier<object> {
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Object.prototype) return PLAIN;
  if (Array.isArray(value)) return ARRAY;
  const registered = copiers.get(prototype);
  if (registered) return registered;
  if (value instanceof Map) return MAP;
  if (value instanceof Set) return SET;
  // The engine rolls its generator back itself.
  if (value instanceof Random) return SHARED;
  return ArrayBuffer.isView(value)
    ? VIEW
    : value instanceof ArrayBuffer || value instanceof Date || value instanceof RegExp
      ? BUILT_IN
      : INSTANCE;
}

function copyFields(copy: object, original: object, copyOf: CopyOf): void {
  for (const key of Object.keys(original)) {
    const value = (original as Fields)[key];
    if (typeof value === 'object' && value !== null) (copy as Fields)[key] = copyOf(value);
  }
}

const nothing = (): void => undefined;

const PLAIN: Copier<object> = { create: (original) => ({ ...original }), fill: copyFields };

const INSTANCE: Copier<object> = {
  // V8 makes a slow dictionary of an object that gets its fields one by one.
  create: (original) =>
    Object.setPrototypeOf({ ...original }, Object.getPrototypeOf(original) as object | null) as object,
  fill: copyFields,
};

const ARRAY: Copier<unknown[]> = {
  create: (original) => original.slice(),
  fill: (copy, original, copyOf) => original.forEach((item, index) => (copy[index] = copyOf(item))),
};

const MAP: Copier<Map<unknown, unknown>> = {
  create: () => new Map(),
  fill: (copy, original, copyOf) => original.forEach((value, key) => copy.set(copyOf(key), copyOf(value))),
};

const SET: Copier<Set<unknown>> = {
  create: () => new Set(),
  fill: (copy, original, copyOf) => original.forEach((item) => copy.add(copyOf(item))),
};

const VIEW: Copier<ArrayBufferView> = {
  create: (original) => {
    const bytes = original.buffer.slice(original.byteOffset, original.byteOffset + original.byteLength);
    return new (original.constructor as new (bytes: ArrayBufferLike) => ArrayBufferView)(bytes);
  },
  fill: nothing,
};

const BUILT_IN: Copier<ArrayBuffer | Date | RegExp> = {
  create: (original) => {
    if (original instanceof ArrayBuffer) return original.slice(0);
    return original instanceof Date ? new Date(original.getTime()) : new RegExp(original);
  },
  fill: nothing,
};

const SHARED: Copier<object> = { create: (original) => original, fill: nothing };

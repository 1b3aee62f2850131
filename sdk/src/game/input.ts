// Packs a game's declared input into a command's bytes, and unpacks it.

import { TicksealError } from '../error.js';
import { MAX_COMMAND_BYTES } from '../generated/sim.js';

/**
 * - `'boolean'`: 1 bit.
 * - `'axis'`: from -1 to 1 in steps of 1/127, in 8 bits.
 * - `'angle'`: radians above -π and up to π, in 16 bits.
 * - `{ min, max }`: a whole number, one of at most 65,536.
 */
export type InputField = 'boolean' | 'axis' | 'angle' | { readonly min: number; readonly max: number };

/** What a player can do, by name. */
export type InputFields = Readonly<Record<string, InputField>>;

/** One seat's command in a game with this `input`. */
export type CommandOf<Input> = [Input] extends [undefined]
  ? Uint8Array
  : { -readonly [Name in keyof NonNullable<Input>]: NonNullable<Input>[Name] extends 'boolean' ? boolean : number };

/** What a page gives as the command in a game with this `input`. */
export type PageCommand<Input> = [Input] extends [undefined] ? ArrayLike<number> : CommandOf<Input>;

const KINDS = "'boolean', 'axis', 'angle' or { min, max }";
const MAX_VALUES = 0x1_0000;
const AXIS_STEPS = 127;
const HALF_TURN = 0x8000;

/** The code 0 is always the neutral value, so that missing bytes can be read as zeros. */
interface Coding {
  bits: number;
  /** Takes any number but NaN. Bits past the field's are dropped. */
  encode(value: number): number;
  /** Takes any code of that many bits. */
  decode(code: number): boolean | number;
}

const clamp = (value: number, min: number, max: number): number => Math.min(Math.max(value, min), max);

const BOOLEAN: Coding = { bits: 1, encode: (value) => value, decode: (code) => code === 1 };

const AXIS: Coding = {
  bits: 8,
  // Rounded alike on both sides of 0.
  encode: (value) => Math.sign(value) * Math.round(Math.min(Math.abs(value), 1) * AXIS_STEPS),
  decode: (code) => (code === 0x80 ? -1 : ((code << 24) >> 24) / AXIS_STEPS),
};

const ANGLE: Coding = {
  bits: 16,
  encode: (value) => Math.round((value / Math.PI) * HALF_TURN),
  decode: (code) => ((code > HALF_TURN ? code - 2 * HALF_TURN : code) / HALF_TURN) * Math.PI,
};

function integer(min: number, max: number): Coding {
  const [count, neutral] = [max - min + 1, clamp(0, min, max)];
  return {
    bits: 32 - Math.clz32(count - 1),
    encode: (value) => (clamp(Math.round(value), min, max) - neutral + count) % count,
    decode: (code) => min + ((neutral - min + code) % count),
  };
}

function codingOf(name: string, field: InputField): Coding {
  if (name === '__proto__') throw new TicksealError('bad-request', 'a field of the input cannot be named __proto__');
  if (field === 'boolean') return BOOLEAN;
  if (field === 'axis') return AXIS;
  if (field === 'angle') return ANGLE;
  const { min, max } = field ?? {};
  if (Number.isSafeInteger(min) && Number.isSafeInteger(max) && min <= max && max - min < MAX_VALUES)
    return integer(min, max);
  const kinds = `${KINDS}, with whole numbers less than ${MAX_VALUES} apart`;
  throw new TicksealError('bad-request', `the input's field ${name} must be ${kinds}`);
}

/** The layout of a declared input. Fields are packed in the order of their names, from the lowest bit of the first byte. */
export class InputCodec {
  readonly bytes: number;
  readonly #fields: { name: string; coding: Coding; byte: number; shift: number; mask: number }[] = [];

  constructor(private readonly input: InputFields) {
    let bit = 0;
    for (const name of Object.keys(input).sort()) {
      const coding = codingOf(name, input[name]!);
      this.#fields.push({ name, coding, byte: bit >> 3, shift: bit & 7, mask: (1 << coding.bits) - 1 });
      bit += coding.bits;
    }
    this.bytes = Math.ceil(bit / 8);
    if (this.bytes > MAX_COMMAND_BYTES) {
      const message = `the game's input takes ${this.bytes} bytes, and the limit is ${MAX_COMMAND_BYTES}: declare fewer or smaller fields`;
      throw new TicksealError('command-too-long', message);
    }
  }

  /** A value out of range is clamped. One that is missing or no number is neutral. */
  encode(command: unknown): Uint8Array {
    const names = (): string => Object.keys(this.input).join(', ');
    if (typeof command !== 'object' || !command || Symbol.iterator in command || command instanceof Promise)
      throw new TypeError(`\`command\` must return an object with the fields of the game's input: ${names()}`);
    const unknown = Object.keys(command).find((name) => !Object.hasOwn(this.input, name));
    if (unknown !== undefined)
      throw new TypeError(`\`command\` returned the field ${unknown}, and the game's input has only ${names()}`);
    // With room for the three bytes that each field is written as.
    const bytes = new Uint8Array(this.bytes + 3);
    for (const { name, coding, byte, shift, mask } of this.#fields) {
      const given = (command as Record<string, unknown>)[name];
      const value = Number(coding === BOOLEAN ? Boolean(given) : given);
      const bits = Number.isNaN(value) ? 0 : (coding.encode(value) & mask) << shift;
      for (let index = 0; index < 3; index++) bytes[byte + index]! |= bits >> (8 * index);
    }
    return bytes.slice(0, this.bytes);
  }

  /** Takes any bytes. It runs for each seat and tick in the server's interpreter, so it copies none and uses no iterator. */
  decode(bytes: Uint8Array, start: number, end: number): Record<string, boolean | number> {
    const command: Record<string, boolean | number> = {};
    const fields = this.#fields;
    for (let index = 0; index < fields.length; index++) {
      const { name, coding, byte, shift, mask } = fields[index]!;
      const at = start + byte;
      const bits =
        (at < end ? bytes[at]! : 0) |
        (at + 1 < end ? bytes[at + 1]! << 8 : 0) |
        (at + 2 < end ? bytes[at + 2]! << 16 : 0);
      command[name] = coding.decode((bits >> shift) & mask);
    }
    return command;
  }
}

function looksLikeField(field: unknown): boolean {
  if (typeof field === 'object' && field) return 'min' in field || 'max' in field;
  return field === 'boolean' || field === 'axis' || field === 'angle';
}

/**
 * Nothing for a game that takes bytes, which may have an `input` for a use of its own, such as its keys' names.
 * It throws if the declaration is wrong.
 */
export function codecOf({ input }: { input?: InputFields }): InputCodec | undefined {
  const isDeclared = typeof input === 'object' && Object.values(input ?? {}).some(looksLikeField);
  return isDeclared ? new InputCodec(input) : undefined;
}

/** The length of the commands of a game that declares its input. */
export function commandBytes(game: { input?: InputFields }): number | undefined {
  return codecOf(game)?.bytes;
}

/** The bytes of what a page or a bot gave as its command. */
export function encodeCommand(command: unknown, codec?: InputCodec): Uint8Array {
  if (codec) return codec.encode(command);
  const bytes = command as ArrayLike<number> | null;
  if (typeof bytes !== 'object' || typeof bytes?.length !== 'number')
    throw new TypeError(
      `\`command\` must return bytes, in an array, unless it is for a \`game\` whose \`input\` has fields that are ${KINDS}`,
    );
  if (bytes.length > MAX_COMMAND_BYTES) {
    const message = `a command has ${bytes.length} bytes, and the limit is ${MAX_COMMAND_BYTES}: send the player's keys, not the game's state`;
    throw new TicksealError('command-too-long', message);
  }
  return Uint8Array.from(bytes);
}

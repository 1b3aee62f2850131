import { TicksealError } from '../error.js';
import {
  FORMAT,
  MAX_COMMAND_BYTES,
  MAX_FILE_BYTES,
  MAX_LINE_BYTES,
  MAX_LINES,
  MAX_SEATS,
  MAX_TICK_MICROS,
  MAX_TICKS,
  MIN_TICK_MICROS,
} from '../generated/sim.js';

/** What a replay says was played. Nothing in it has been checked. */
export interface ReplayLog {
  /** A game module's SHA-256, or `script:` and the name of a TypeScript game. */
  module: string;
  options: string;
  /** 32 bytes, in hexadecimal. */
  seed: string;
  tickMicros: number;
  /** Null in a plain command log. */
  mode: string | null;
  /** By seat. */
  names: string[];
  ticks: number;
  /** By seat. An input holds from its tick until the next one's. */
  inputs: { tick: number; input: string }[][];
  /** The state hashes that are claimed: by a seat, or with null by the server or a plain log's writer. */
  checkpoints: { tick: number; seat: number | null; state: string }[];
  /** The line of each tick's seal, from tick 1. It places a report's `lines` in the match. */
  sealLines: number[];
  /** Whether it ends with a close. A replay without one is cut off or unfinished, and a plain log never has one. */
  isClosed: boolean;
  /** Why the file was not read to its end, if it was not. */
  flaw: string | null;
}

const INPUT = new RegExp(`^(?:missing|away|left|(?:[0-9a-f]{2}){0,${MAX_COMMAND_BYTES}})$`);

type Fields = Record<string, unknown>;

/** The bytes of the file could not be read or unpacked any further. */
class CutOff extends Error {}

/**
 * Reads a replay or a plain command log, gzipped or not, to show it. It checks no signature, and
 * of a damaged file it gives the ticks before the damage.
 */
export async function readReplay(file: Blob): Promise<ReplayLog> {
  let log: ReplayLog | undefined;
  let number = 1;
  try {
    for await (const lines of linesOf(file)) {
      for (const line of lines) {
        if (number > MAX_LINES) throw new Error(`a replay has at most ${MAX_LINES} lines`);
        if (line.trim() && log) addLine(log, parse(line), number);
        else if (line.trim()) log = readHeader(parse(line));
        number++;
      }
    }
  } catch (cause) {
    const why = `line ${number}: ${(cause as Error).message}`;
    if (!log) throw new TicksealError('bad-request', `this is not a tickseal replay (${why})`, { cause });
    // A replay that has lost only gzip's checksum is whole.
    if (!(log.isClosed && cause instanceof CutOff)) log.flaw = why;
  }
  if (!log) throw new TicksealError('bad-request', 'the file is empty');
  return log;
}

/** A command in hexadecimal, `missing`, `away` or `left`. Tick 0 has the empty command. */
export function inputAt(log: ReplayLog, seat: number, tick: number): string {
  const runs = log.inputs[seat] ?? [];
  let [low, high] = [0, runs.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((runs[middle]?.tick ?? 0) <= tick) low = middle + 1;
    else high = middle;
  }
  return runs[low - 1]?.input ?? '';
}

async function* linesOf(file: Blob): AsyncGenerator<string[]> {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const bytes =
    first === 0x1f && second === 0x8b ? file.stream().pipeThrough(new DecompressionStream('gzip')) : file.stream();
  const [reader, decoder] = [bytes.getReader(), new TextDecoder()];
  const read = (): Promise<ReadableStreamReadResult<Uint8Array>> =>
    reader.read().catch(() => Promise.reject(new CutOff('the file is cut off or damaged')));
  let [rest, size] = ['', 0];
  try {
    for (let chunk = await read(); !chunk.done; chunk = await read()) {
      const allowed = chunk.value.subarray(0, MAX_FILE_BYTES - size);
      const lines = (rest + decoder.decode(allowed, { stream: true })).split('\n');
      rest = lines.pop() ?? '';
      yield lines;
      size += chunk.value.length;
      if (rest.length > MAX_LINE_BYTES) throw new Error(`a line has at most ${MAX_LINE_BYTES} bytes`);
      if (size > MAX_FILE_BYTES) throw new Error(`a replay has at most ${MAX_FILE_BYTES >> 20} MiB`);
    }
    rest += decoder.decode();
    if (rest) yield [rest];
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

function parse(line: string): Fields {
  try {
    return fields(JSON.parse(line));
  } catch {
    throw new Error('it is cut off, or is not JSON');
  }
}

function fields(value: unknown): Fields {
  return typeof value === 'object' && value !== null ? (value as Fields) : {};
}

function readHeader(line: Fields): ReplayLog {
  const { format, seed, seats, rules = line.log } = fields(line.log ?? fields(line.header).body);
  const { module, options, tickMicros, mode } = fields(rules);
  if (typeof format === 'number' && format > FORMAT)
    throw new Error(`it has format ${format}, and only ${FORMAT} is known here`);
  const count = Array.isArray(seats) ? seats.length : seats;
  const isSound =
    format === FORMAT &&
    typeof module === 'string' &&
    typeof options === 'string' &&
    typeof seed === 'string' &&
    /^[0-9a-f]{64}$/.test(seed);
  if (!isSound || !isWithin(count, 1, MAX_SEATS) || !isWithin(tickMicros, MIN_TICK_MICROS, MAX_TICK_MICROS))
    throw new Error('it is not a header');
  const names = Array.from({ length: count }, (_, seat) => {
    const { name } = fields(fields(seats)[seat]);
    return typeof name === 'string' ? name : '';
  });
  return {
    module,
    options,
    seed,
    tickMicros,
    mode: typeof mode === 'string' ? mode : null,
    names,
    ticks: 0,
    inputs: names.map(() => []),
    checkpoints: [],
    sealLines: [],
    isClosed: false,
    flaw: null,
  };
}

function addLine(log: ReplayLog, line: Fields, number: number): void {
  if (log.isClosed) throw new Error('it comes after the close');
  if (line.seal) {
    const { tick, inputs } = fields(line.seal);
    if (tick !== log.ticks + 1) throw new Error(`it is not the seal of tick ${log.ticks + 1}`);
    if (tick > MAX_TICKS) throw new Error(`a match has at most ${MAX_TICKS} ticks`);
    if (!Array.isArray(inputs) || inputs.length !== log.names.length || !inputs.every(isInput))
      throw new Error('it does not have one input for each seat');
    log.ticks = tick;
    log.sealLines.push(number);
    log.inputs.forEach((runs, seat) => {
      const input = inputs[seat] ?? '';
      if (runs.at(-1)?.input !== input) runs.push({ tick, input });
    });
  } else if (line.checkpoint ?? line.claim) {
    const { tick, seat = null, state } = fields(line.claim ?? fields(line.checkpoint).body);
    if (tick === log.ticks && typeof state === 'string' && (seat === null || isWithin(seat, 0, log.names.length - 1)))
      log.checkpoints.push({ tick, seat, state });
  } else if (line.close) {
    if (fields(fields(line.close).body).tick !== log.ticks) throw new Error(`it is not the close of tick ${log.ticks}`);
    log.isClosed = true;
  } else if (!line.term) {
    throw new Error('it is not a seal, a checkpoint, a term or a close');
  }
}

function isInput(value: unknown): value is string {
  return typeof value === 'string' && INPUT.test(value);
}

function isWithin(value: unknown, least: number, most: number): value is number {
  return typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most;
}

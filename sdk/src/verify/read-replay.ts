import { TicksealError } from '../error.js';
import { MAX_FILE_BYTES, MAX_LINE_BYTES, MAX_LINES } from '../generated/sim.js';
import { LogBuilder } from './log-builder.js';
import type { FullLog } from './replay-log.js';

/** The bytes of the file could not be read or unpacked any further. */
class CutOff extends Error {}

/**
 * Reads a replay or a plain command log, gzipped or not, to show it. It checks no signature, and
 * of a damaged file it gives the ticks before the damage.
 */
export async function readReplay(file: Blob): Promise<FullLog> {
  let builder: LogBuilder | undefined;
  let number = 1;
  try {
    for await (const lines of linesOf(file)) {
      for (const line of lines) {
        if (number > MAX_LINES) throw new Error(`a replay has at most ${MAX_LINES} lines`);
        if (line.trim() && builder) builder.add(line, number);
        else if (line.trim()) builder = new LogBuilder(line);
        number++;
      }
    }
  } catch (cause) {
    const why = `line ${number}: ${(cause as Error).message}`;
    if (!builder) throw new TicksealError('bad-request', `this is not a tickseal replay (${why})`, { cause });
    // A replay that has lost only gzip's checksum is whole.
    if (!(builder.log.isClosed && cause instanceof CutOff)) builder.log.flaw = why;
  }
  if (!builder) throw new TicksealError('bad-request', 'the file is empty');
  return builder.log;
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

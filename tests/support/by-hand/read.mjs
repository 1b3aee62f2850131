// From the bytes of a file to its lines.

import { constants, gunzipSync } from 'node:zlib';
import { isConsistent, isLine } from './shapes.mjs';
import { canonical } from './values.mjs';

const [MAX_LINE_BYTES, MAX_FILE_BYTES, MAX_LINES] = [128 << 10, 256 << 20, 4_000_000];
const STRINGS = /"(?:[^"\\]|\\.)*"/g;

/** The file gets no verdict. */
export class Unreadable extends Error {}

function demand(holds, what) {
  if (!holds) throw new Unreadable(what);
}

/** A cut may have gone through the last character, and `stream` lets that pass. */
const decode = (bytes, stream = false) =>
  new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(Buffer.from(bytes, 'latin1'), { stream });

/** Whether more bytes could make it a JSON value. */
function isPartial(bytes) {
  let text = '';
  try {
    JSON.parse((text = decode(bytes, true)));
    return false;
  } catch ({ message }) {
    return /end of JSON input/.test(message) || Number(/at position (\d+)/.exec(message)?.[1]) >= text.length;
  }
}

/** The value, or undefined. `JSON.parse` alone takes repeated keys, `1.0`, `-0` and lone surrogates. */
function parse(bytes) {
  try {
    const text = decode(bytes);
    const value = JSON.parse(text);
    const [bare, again] = [text, JSON.stringify(value)].map((json) => json.replace(STRINGS, '""'));
    const isExact = bare.split(':').length === again.split(':').length && !/[-.]|\d[eE]/.test(bare);
    return isExact && (text.match(STRINGS) ?? []).every((each) => JSON.parse(each).isWellFormed()) ? value : undefined;
  } catch {
    return undefined;
  }
}

function startsAsHeader(bytes) {
  const start = bytes.replace(/[ \t\f\r]/g, '');
  return ['{"header":{', '{"log":{'].some((opening) => opening.startsWith(start) || start.startsWith(opening));
}

/** The lines that are not blank, with one character for each byte. */
function split(file) {
  const all = file.toString('latin1').split(/(?<=\n)/);
  demand(file.length <= MAX_FILE_BYTES && all.length <= MAX_LINES, 'the file is too long');
  demand(
    all.every((line) => line.length <= MAX_LINE_BYTES),
    'a line is too long',
  );
  all[0] = all[0].replace(/^\xef\xbb\xbf/, '');
  return all.map((line) => line.replace(/(?<![ \t\f\r\n])[ \t\f\r\n]+$/, '')).filter(Boolean);
}

/** The lines, with repeats written out. There are none if the file is cut off within its first. */
export function read(file) {
  const isGzip = file[0] === 0x1f && file[1] === 0x8b;
  const texts = split(isGzip ? gunzipSync(file, { finishFlush: constants.Z_SYNC_FLUSH }) : file);
  demand(texts.length > 0, 'the file is empty');
  if (texts.length === 1 && startsAsHeader(texts[0]) && isPartial(texts[0])) return [];

  const first = parse(texts[0]);
  const format = first?.header?.body?.format;
  demand(isLine(first, format) && (first.log || (first.header && isConsistent(first.header.body))), 'no header');
  const lines = [first];
  let [lastSeal, isClosed, bytes] = [null, false, texts[0].length];
  const push = (line) => {
    lines.push(line);
    bytes += canonical(line).length + 1;
    demand(bytes <= MAX_FILE_BYTES && lines.length <= MAX_LINES, 'the file is too long');
    lastSeal = line.seal ?? lastSeal;
    isClosed ||= 'close' in line;
  };
  for (let index = 1; index < texts.length; index++) {
    if (index === texts.length - 1 && !isClosed && isPartial(texts[index])) break;
    const line = parse(texts[index]);
    demand(isLine(line, format), `a malformed line: ${texts[index].slice(0, 100)}`);
    if (!line.repeat) push(line);
    else {
      demand(lastSeal && lastSeal.tick < line.repeat.tick, 'a repeat of nothing');
      while (lastSeal.tick < line.repeat.tick) push({ seal: { ...lastSeal, tick: lastSeal.tick + 1 } });
    }
  }
  return lines;
}

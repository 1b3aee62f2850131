// A search for secrets in what recorder.mjs has recorded.

import { brotliDecompressSync, inflateRawSync, unzipSync } from 'node:zlib';

const DECOMPRESSORS = [unzipSync, inflateRawSync, brotliDecompressSync];
const MAX_UNPACKED_BYTES = 1 << 24;

/** The bytes, and whatever they or a gzip or zlib stream inside a short message unpack to. */
function withUnpacked(bytes) {
  const isMagic = (at) =>
    bytes.readUInt16BE(at) === 0x1f8b || (bytes[at] === 0x78 && bytes.readUInt16BE(at) % 31 === 0);
  const inner = bytes.length < 4096 ? [...bytes.keys()].slice(1, -1).filter(isMagic) : [];
  const attempts = [...DECOMPRESSORS.map((unpack) => [unpack, 0]), ...inner.map((at) => [unzipSync, at])];
  const unpacked = attempts.flatMap(([unpack, at]) => {
    try {
      return [unpack(bytes.subarray(at), { maxOutputLength: MAX_UNPACKED_BYTES })];
    } catch {
      // Most bytes are not compressed in this way.
      return [];
    }
  });
  return [bytes, ...unpacked];
}

/** What base64 makes of `bytes` at each of their three places in a group, less the characters that neighbours affect. */
function base64Forms(bytes, alphabet) {
  return [0, 1, 2].map((offset) => {
    const text = Buffer.concat([Buffer.alloc(offset), bytes]).toString(alphabet);
    return text.slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3));
  });
}

/** As postcard and Protocol Buffers write a number. */
function varint(number) {
  return number < 128n ? [Number(number)] : [Number(number % 128n) + 128, ...varint(number / 128n)];
}

function encodingsOf(secret) {
  // Half of a long secret is already a leak.
  if (secret.length === 32) return [secret.subarray(0, 16), secret.subarray(16)].flatMap(encodingsOf);
  const hex = secret.toString('hex');
  const number = BigInt(`0x${hex}`);
  const asNumber = secret.length === 8 ? [`${number}`, `${BigInt.asIntN(64, number)}`, varint(number)] : [];
  const asText = [hex, hex.toUpperCase(), secret.join(), secret.join(', ')];
  const inBase64 = ['base64', 'base64url'].flatMap((alphabet) => base64Forms(secret, alphabet));
  const forms = [secret, secret.toReversed(), ...asNumber, ...asText, ...inBase64];
  return forms.map((form) => Buffer.from(form));
}

/**
 * The names of the `secrets` that are in `records`, in any likely encoding. A secret is `{ name, bytes, until }`, and
 * records from the time `until` on may hold it.
 */
export function find(records, secrets) {
  const unpacked = records.flatMap(({ at, bytes }) => withUnpacked(bytes).map((part) => ({ at, part })));
  const whole = Buffer.concat(unpacked.map(({ part }) => part));
  const lengthBefore = (time) => unpacked.reduce((sum, { at, part }) => sum + (at < time ? part.length : 0), 0);
  const isFound = ({ bytes, until = Infinity }) => {
    const searched = whole.subarray(0, lengthBefore(until));
    return encodingsOf(bytes).some((form) => searched.includes(form));
  };
  return secrets.filter(isFound).map(({ name }) => name);
}

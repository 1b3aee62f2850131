// A proxy that records all that a server sends to one client, and a search through that for secrets.

import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { brotliDecompressSync, inflateRawSync, unzipSync } from 'node:zlib';
import { Receiver } from 'ws';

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

/**
 * Gives its `url`, and its `records` as `{ path, isSocket, at, bytes }` in their order. `mute()` drops all that the
 * client sends on the sockets that are open now.
 */
export async function startRecorder(t, server) {
  const target = { host: '127.0.0.1', port: server.httpPort };
  const [records, sockets] = [[], new Set()];
  const record = (path, isSocket, bytes) => records.push({ path, isSocket, at: Date.now(), bytes: Buffer.from(bytes) });

  const proxy = createServer((request, response) => {
    const { url: path, method, headers } = request;
    const forwarded = httpRequest({ ...target, path, method, headers }, async (answer) => {
      const body = await buffer(answer).catch(() => '');
      for (const part of [answer.rawHeaders.join('\n'), body]) record(path, false, part);
      response.writeHead(answer.statusCode, answer.headers).end(body);
    });
    request.pipe(forwarded).on('error', () => response.destroy());
  });

  proxy.on('upgrade', ({ url: path, headers }, client) => {
    // Without extensions, a frame's payload is the message itself.
    const kept = Object.entries(headers).filter(([name]) => name !== 'sec-websocket-extensions');
    const upstream = connect({ ...target, noDelay: true });
    upstream.write([`GET ${path} HTTP/1.1`, ...kept.map((header) => header.join(': ')), '', ''].join('\r\n'));
    const frames = new Receiver().on('message', (message) => record(path, true, message));
    let head = Buffer.alloc(0);
    upstream.on('data', (bytes) => {
      record(path, true, bytes);
      if (!head) return void frames.write(bytes);
      head = Buffer.concat([head, bytes]);
      const end = head.indexOf('\r\n\r\n');
      if (end < 0) return;
      frames.write(head.subarray(end + 4));
      head = undefined;
    });
    // A refused upgrade is followed by no frames, and its bytes are recorded all the same.
    frames.on('error', () => {});
    const pair = { client, upstream };
    sockets.add(pair);
    client.pipe(upstream).pipe(client);
    for (const [one, other] of [
      [client, upstream],
      [upstream, client],
    ])
      one.on('error', () => {}).on('close', () => (sockets.delete(pair), other.end()));
  });

  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    proxy.close().closeAllConnections();
    for (const { client, upstream } of sockets) for (const socket of [client, upstream]) socket.destroy();
  });
  function mute() {
    for (const { client, upstream } of sockets)
      client
        .unpipe(upstream)
        .on('end', () => upstream.end())
        .resume();
  }
  return { url: `http://127.0.0.1:${proxy.address().port}`, records, mute };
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

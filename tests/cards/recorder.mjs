// A proxy that records all that a server sends to one client.

import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { Receiver } from 'ws';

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

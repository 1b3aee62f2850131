// The relay's peers in tests: coturn's client, a UDP echo, and certificates.

import { execFile, execFileSync } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { tempDir } from '../support/server.mjs';

export const run = promisify(execFile);

/** A new self-signed certificate for `name`, and the flags that make the server use it. */
export function certificate(name = 'localhost') {
  const folder = tempDir();
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name} -addext subjectAltName=DNS:${name}`;
  execFileSync('openssl', [...request.split(' '), '-out', cert, '-keyout', key], { stdio: 'pipe' });
  return { cert, key, args: ['--tls-cert', cert, '--tls-key', key, '--turn-tls-port', '0'] };
}

/** The port that a server started with a certificate has picked for TLS. */
export function tlsPort(server) {
  return Number(server.output().match(/turns:\S+:(\d+)/)[1]);
}

/** The TURN entry of `/v1/ice`. */
export async function turnServer(server, options) {
  return (await (await fetch(`${server.url}/v1/ice`, options)).json()).iceServers[1];
}

/** A UDP socket that closes with the test `t`. */
export async function udpSocket(t, ip = '127.0.0.1') {
  const socket = createSocket(ip.includes(':') ? 'udp6' : 'udp4').bind(0, ip);
  t.after(() => socket.close());
  await once(socket, 'listening');
  return socket;
}

/** The port of a socket that sends back what it gets. */
export async function echo(t, ip) {
  const socket = await udpSocket(t, ip);
  socket.on('message', (message, from) => socket.send(message, from.port, from.address));
  return socket.address().port;
}

/** Runs `turnutils_uclient`, whose status says nothing of loss. Gives its counts and its output. */
export async function uclient(flags, port, ip = '127.0.0.1') {
  const args = ['-L', ip, '-c', '-n', '10', '-p', `${port}`, ...flags, ip];
  const { stdout } = await run('turnutils_uclient', args, { timeout: 90_000 }).catch((failure) => {
    if (typeof failure.code !== 'number') throw failure;
    return failure;
  });
  const [, sent, received] = [...stdout.matchAll(/tot_send_msgs=(\d+), tot_recv_msgs=(\d+)/g)].at(-1) ?? [0, 0, 0];
  return { sent: Number(sent), received: Number(received), stdout };
}

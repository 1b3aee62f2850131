// The checks that need only HTTP and a WebSocket.

import { Room, TicksealError } from 'tickseal/rooms';
import { failed, type Finding, ok, TIMEOUT_MS, warning } from './finding.js';

export type Login = { token: string } | { username: string; password: string };

/** The `Date` header has whole seconds, and takes a moment to arrive. */
const MAX_SKEW_MS = 60_000;

function get(path: string, headers: Record<string, string> = {}): Promise<Response | undefined> {
  return fetch(path, { headers, cache: 'no-store', signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => undefined);
}

export function checkCertificate(): Finding {
  if (location.protocol === 'https:') return ok('This browser accepts the site’s certificate.');
  if (isSecureContext) return ok('None is needed on this computer.');
  return warning(
    'The site is plain HTTP, so logins can be read on the way.',
    'Its operator should start it with --domain.',
  );
}

/** Also gives the server's time. */
export async function checkServer(): Promise<[Finding, number?]> {
  const start = performance.now();
  const response = await get('/health-check');
  if (response?.ok)
    return [
      ok(`It answers in ${Math.round(performance.now() - start)} ms.`),
      Date.parse(response.headers.get('date') ?? ''),
    ];
  const seen = response ? `It answers ${response.status}` : 'It does not answer';
  return [
    failed(`${seen}: the server is down, or this device is offline.`, 'Try another site, and then this page again.'),
  ];
}

export function checkClock(serverMs: number): Finding {
  const skew = Date.now() - serverMs;
  if (Number.isNaN(skew))
    return warning('The server does not tell its time.', 'Its proxy should pass on the Date header.');
  if (Math.abs(skew) <= MAX_SKEW_MS) return ok('This device and the server agree on the time.');
  const amount = `${Math.round(Math.abs(skew) / 60_000)} min ${skew > 0 ? 'ahead of' : 'behind'}`;
  return warning(
    `This device is ${amount} the server. Matches keep their own time, but a login may fail.`,
    'Let this device set its time automatically.',
  );
}

/** A warning means that it needs a login. */
export async function checkHub(login?: Login): Promise<Finding> {
  try {
    await Room.list({ game: 'connection-check', login });
    return ok('A WebSocket opens, and the login is accepted.');
  } catch (error) {
    if (error instanceof TicksealError && error.code === 'refused') {
      return warning(
        `A WebSocket opens, but ${login ? 'that login is refused' : 'the server wants a login'}.`,
        'Enter one below.',
      );
    }
    if (error instanceof TicksealError && error.code !== 'unreachable')
      return failed(`The server says: ${error.message}.`, 'Try again in a minute.');
    return failed(
      'Pages load, but no WebSocket opens: a proxy drops upgrades, in front of the server or on this network.',
      'Try another network. If it fails there too, the operator should run tickseal doctor.',
    );
  }
}

/** A warning means that it needs a login. */
export async function checkCredentials(login?: Login): Promise<[Finding, RTCIceServer[]?]> {
  const response = await get('/v1/ice', login && { Authorization: authorization(login) });
  if (response?.status === 401) return [warning('The relay is only for those who log in.', 'Enter a login below.')];
  if (response?.status === 429) return [failed('This address has asked too often.', 'Try again in a minute.')];
  const body = (await response?.json().catch(() => undefined)) as { iceServers?: RTCIceServer[] } | undefined;
  if (body?.iceServers) return [ok('The server gives them out.'), body.iceServers];
  return [failed('The server gives none: a proxy keeps /v1/ice back.', 'Its operator should run tickseal doctor.')];
}

function authorization(login: Login): string {
  if ('token' in login) return `Bearer ${login.token}`;
  return `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${login.username}:${login.password}`)))}`;
}

// A backend that logs players in, books their matches, and counts wins from signed verdicts. See README.md.

import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import { createRemoteJWKSet, errors, jwtVerify, SignJWT } from 'jose';

const {
  TICKSEAL_URL = 'http://127.0.0.1:8080',
  JWT_SECRET,
  OPERATOR_TOKEN,
  MODULE,
  GAME = 'arena',
  TICKS = '3600',
  OPTIONS = `{"ticks":${Number(TICKS)}}`,
  PORT = '3000',
} = process.env;
if (!JWT_SECRET || !OPERATOR_TOKEN || !MODULE) throw new Error('set JWT_SECRET, OPERATOR_TOKEN and MODULE');

const RULES = {
  mode: 'refereed',
  module: MODULE,
  options: OPTIONS,
  tickMicros: 16_667,
  deadlineMs: 400,
};
const MAX_BODY_BYTES = 64 * 1024;
const PAGE = new Map([
  ['/', { type: 'text/html', text: readFileSync('index.html') }],
  ['/page.js', { type: 'text/javascript', text: readFileSync('page.js') }],
]);
const secret = Buffer.from(JWT_SECRET);
const ticksealKeys = createRemoteJWKSet(new URL('v1/keys', TICKSEAL_URL));

interface Booking {
  code: string;
  match: string;
}

interface Verdict {
  match: string;
  verdict: string;
  settles: boolean;
  rankable: boolean;
  /** A no-show has neither of these. */
  result: string | null;
  players?: { user: string }[];
}

// A real backend keeps these in its database.
const accounts = new Map<string, { salt: Buffer; hash: Buffer; wins: number }>();
const unsettled = new Set<string>();
/** By the two players' names. */
const newest = new Map<string, Promise<Booking>>();

class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The first login under a name makes its account. The token also logs the player in to tickseal. */
async function logIn({ name, password }: Record<string, unknown>): Promise<object> {
  if (typeof name !== 'string' || !/^\w{1,32}$/.test(name) || typeof password !== 'string' || password.length < 8) {
    throw new Refusal(400, 'give a name of letters and digits, and a password of 8 characters or more');
  }
  const salt = accounts.get(name)?.salt ?? randomBytes(16);
  const hash = (await promisify(scrypt)(password, salt, 32)) as Buffer;
  const account = accounts.get(name) ?? { salt, hash, wins: 0 };
  if (!timingSafeEqual(hash, account.hash)) throw new Refusal(401, 'the password is wrong');
  accounts.set(name, account);
  return {
    token: await new SignJWT()
      .setProtectedHeader({ alg: 'HS256' })
      .setSubject(name)
      .setExpirationTime('1h')
      .sign(secret),
  };
}

/** Two players who name each other get the same room, which only they can enter. */
async function challenge({ opponent }: Record<string, unknown>, request: IncomingMessage): Promise<object> {
  const { payload } = await jwtVerify(request.headers.authorization?.replace(/^Bearer /, '') ?? '', secret);
  if (typeof opponent !== 'string' || !accounts.has(opponent) || opponent === payload.sub)
    throw new Refusal(400, 'name another player as opponent');
  const users = [payload.sub, opponent].sort();
  const earlier = newest.get(users.join()) ?? Promise.reject(new Error('none yet'));
  const booking = earlier.then(
    async (last) => ((await isOpen(last)) ? last : book(users)),
    () => book(users),
  );
  newest.set(users.join(), booking);
  return { code: (await booking).code };
}

function askTickseal(path: string, body?: object): Promise<Response> {
  return fetch(new URL(path, TICKSEAL_URL), {
    headers: { Authorization: `Bearer ${OPERATOR_TOKEN}`, 'Content-Type': 'application/json' },
    signal: AbortSignal.timeout(10_000),
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
  });
}

/** Only tickseal knows, since a booking may have started, run out or been cancelled. */
async function isOpen({ match }: Booking): Promise<boolean> {
  const response = await askTickseal(`v1/matches/${match}`);
  if (response.status === 404) return false;
  if (!response.ok) throw new Error(`tickseal cannot look the match up: ${await response.text()}`);
  return ((await response.json()) as { state: string }).state === 'booked';
}

async function book(users: unknown[]): Promise<Booking> {
  const response = await askTickseal('v1/rooms', { game: GAME, users, rules: RULES });
  if (!response.ok) throw new Error(`tickseal refused the booking: ${await response.text()}`);
  const booking = (await response.json()) as Booking;
  unsettled.add(booking.match);
  return booking;
}

/** Anybody can post here, so only the signature counts. A verdict may come twice, or be on a room that players opened. */
async function takeVerdict({ signed }: Record<string, unknown>): Promise<object> {
  const { payload } = await jwtVerify<Verdict>(String(signed), ticksealKeys, { typ: 'tickseal-verdict+jwt' });
  const isFinal = payload.settles || payload.verdict === 'no-show';
  const isCounted = isFinal && unsettled.delete(payload.match) && payload.rankable;
  const winners = isCounted && payload.result ? (JSON.parse(payload.result) as { winners: number[] }).winners : [];
  const isDraw = winners.length > 1;
  for (const [seat, { user }] of (payload.players ?? []).entries()) {
    const account = accounts.get(user);
    if (account && winners.includes(seat) && !isDraw) account.wins++;
  }
  return { counted: isCounted };
}

function leaderboard(): object {
  return [...accounts].map(([name, { wins }]) => ({ name, wins })).sort((a, b) => b.wins - a.wins);
}

async function bodyOf(request: IncomingMessage): Promise<Record<string, unknown>> {
  let text = '';
  for await (const chunk of request.setEncoding('utf8')) {
    if ((text += chunk as string).length > MAX_BODY_BYTES) throw new Refusal(413, 'the body is too long');
  }
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    throw new Refusal(400, 'the body is not JSON');
  }
}

async function answer(request: IncomingMessage): Promise<object> {
  const route = `${request.method} ${request.url}`;
  if (route === 'GET /settings') return { server: TICKSEAL_URL, game: { name: GAME, module: MODULE } };
  if (route === 'GET /leaderboard') return leaderboard();
  if (route === 'POST /login') return logIn(await bodyOf(request));
  if (route === 'POST /challenge') return challenge(await bodyOf(request), request);
  if (route === 'POST /verdicts') return takeVerdict(await bodyOf(request));
  throw new Refusal(404, 'there is no such route');
}

createServer((request, response) => {
  const file = PAGE.get(request.url ?? '');
  if (file) return void response.writeHead(200, { 'Content-Type': `${file.type}; charset=utf-8` }).end(file.text);
  const send = (status: number, body: object): unknown =>
    response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(body));
  answer(request).then(
    (body) => send(200, body),
    (error: unknown) => {
      if (error instanceof Refusal) return send(error.status, { error: error.message });
      if (error instanceof errors.JOSEError) return send(401, { error: 'the signature does not hold' });
      console.error(error);
      return send(502, { error: 'tickseal cannot be reached, or refused' });
    },
  );
}).listen(Number(PORT), '127.0.0.1', () => console.log(`The leaderboard is at http://127.0.0.1:${PORT}/`));

// Writes and checks replays from docs/reference/replay-format.md alone, with none of tickseal's code.

import assert from 'node:assert/strict';
import { createPrivateKey, createPublicKey, randomBytes, sign } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { moduleEngine, startGame } from './by-hand/game.mjs';
import { judge } from './by-hand/judge.mjs';
import { Unreadable } from './by-hand/read.mjs';
import { canonical, firstLink, message, seedOf, sha256, sizeOf, startersOf, toText } from './by-hand/values.mjs';
import { root } from './server.mjs';

export { toText };

export const ARENA = readFileSync(join(root, 'crates/arena/current-module.txt'), 'utf8').trim();
/** The arena of the first release, which has ABI 1. */
export const FIRST_ARENA = '8eeeb200127c8bde688354a56b95c1567c84e996c4386ba723a0c6bf5c69ea04';

export const toLines = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** What comes before the seed in an Ed25519 key of PKCS #8 (RFC 8410 §7). */
const PKCS8 = Buffer.from('302e020100300506032b657004220420', 'hex');

export const newKey = () => keyFrom(randomBytes(32));

export function keyFrom(seed) {
  const privateKey = createPrivateKey({ key: Buffer.concat([PKCS8, seed]), format: 'der', type: 'pkcs8' });
  const publicKey = createPublicKey(privateKey);
  return {
    key: publicKey.export({ type: 'spki', format: 'der' }).subarray(-32).toString('hex'),
    seed,
    sign: (bytes) => sign(null, Buffer.from(bytes), privateKey).toString('hex'),
  };
}

export const signed = (kind, match, body, signer) => ({ body, signature: signer.sign(message(kind, match, body)) });

/** A replay's lines, with each `repeat` written out. */
export function expand(lines) {
  let last;
  return lines.flatMap((line) => {
    last = line.seal ?? last;
    if (!line.repeat) return [line];
    const { inputs, tick } = last;
    last = { inputs, tick: line.repeat.tick };
    return Array.from({ length: last.tick - tick }, (_, index) => ({ seal: { inputs, tick: tick + index + 1 } }));
  });
}

/** The same lines, with a `repeat` for each run of equal seals. */
function shorten(lines) {
  const short = [];
  let lastInputs;
  for (const line of lines) {
    const isRepeated = line.seal && canonical(line.seal.inputs) === lastInputs;
    if (isRepeated && short.at(-1).repeat) short.pop();
    short.push(isRepeated ? { repeat: { tick: line.seal.tick } } : line);
    if (line.seal) lastInputs = canonical(line.seal.inputs);
  }
  return short;
}

/** The key `occupant` of a checkpoint or a term, which a starter's lacks. */
const naming = ({ id, seat }) => (id === seat ? {} : { occupant: id });

function startScript() {
  let tick = 0;
  return () => ({ state: `${++tick}`.padStart(16, '0'), result: tick === 70 ? '{"winner":0}' : null });
}

const arenaEngine = (module) => moduleEngine(readFileSync(join(root, `crates/arena/modules/${module}.wasm`)));

function start(header, seed = seedOf(header), engine = undefined) {
  const { module } = header.rules;
  if (!engine && module.startsWith('script:')) return startScript();
  return startGame(engine ?? arenaEngine(module), header, seed);
}

/**
 * Plays a `mesh` match to its end, and gives the replay. `players` has the starters' keys, by seat. `input(seat, tick)`
 * gives the commands, `attest` may change a checkpoint or withhold it, and at the tick `handOver` the next seat takes
 * over as sealer. Each of `joins` is `{ tick, admission, player }`. For a `refereed` header, `referee` is the issuer's
 * key. `engine` is that of a game other than the arena.
 */
export function playByHand(
  header,
  players,
  { input = () => '01', attest = (checkpoint) => checkpoint, handOver, joins = [], referee, engine } = {},
) {
  const { match, format } = header.body;
  const step = start(header.body, undefined, engine);
  const lines = [{ header }];
  // By seat: who is there and has not signed its departure.
  const seated = Array(sizeOf(header.body)).fill(null);
  for (const { id, seat } of startersOf(header.body)) seated[seat] = { id, seat, sign: players[seat].sign };
  let [chain, term, sealer, tick] = [firstLink(header.body), 0, referee ?? seated[header.body.sealer], 0];
  for (let result = null; result === null;) {
    if (++tick === handOver) {
      const successor = seated[(sealer.seat + 1) % seated.length];
      const next = { number: 1, sealer: successor.seat, ...naming(successor) };
      lines.push({ term: signed('term', match, next, sealer) });
      [chain, term, sealer] = [sha256(chain, canonical(next)), 1, successor];
    }
    const arrivals = joins.filter((each) => each.tick === tick);
    for (const { admission, player } of arrivals) {
      lines.push({ admission });
      chain = sha256(chain, canonical(admission.body));
      seated[admission.body.seat] = { ...admission.body, sign: player.sign };
    }
    const seal = { inputs: seated.map((occupant, seat) => (occupant ? input(seat, tick) : 'left')), tick };
    lines.push({ seal });
    chain = sha256(chain, canonical(seal));
    const seen = step(
      seal.inputs,
      arrivals.map(({ admission }) => admission.body),
    );
    result = seen.result;
    for (const occupant of seated.filter(Boolean)) {
      const { seat } = occupant;
      if (seal.inputs[seat] === 'left') seated[seat] = null;
      else if (tick % 30 && result === null) continue;
      const checkpoint = attest({ ...seen, ...naming(occupant), chain: chain.toString('hex'), seat, term, tick });
      if (checkpoint) lines.push({ checkpoint: signed('checkpoint', match, checkpoint, occupant) });
    }
    if (referee && result !== null) {
      const ending = { ...seen, chain: chain.toString('hex'), seat: null, term, tick };
      lines.push({ checkpoint: signed('checkpoint', match, ending, referee) });
    }
  }
  lines.push({ close: signed('close', match, { digest: sha256(toText(lines)).toString('hex'), tick }, sealer) });
  return toText(format === 1 ? lines : shorten(lines));
}

/**
 * A `mesh` match of format 2 with three seats, under a made-up server. Seats 0 and 2 start. Cy takes seat 1 at tick 10
 * and seals from tick 20. Ada leaves seat 0 at tick 35, and Di takes it at tick 45. It ends at tick 70.
 * Other options are those of `playByHand`.
 */
export function dropInByHand({ rules, bundle = null, ...options } = {}) {
  const issuer = newKey();
  const match = issuer.key.slice(0, 32);
  const [ada, bo, cy, di] = [
    [0, 0, 'Ada', '{"team":"red"}'],
    [2, 2, 'Bo', 'null'],
    [3, 1, 'Cy', '{"team":"blue"}'],
    [5, 0, 'Di', '"Å"'],
  ].map(([id, seat, name, metadata]) => {
    const player = newKey();
    const body = { authenticated: false, id, key: player.key, metadata, name, seat, user: name.toLowerCase() };
    return { player, admission: signed('admission', match, body, issuer) };
  });
  const header = {
    ...{ format: 2, issuer: issuer.key, match, sealer: 0, seed: issuer.key, startMs: 0 },
    ...{ size: 3, seats: [ada.admission.body, bo.admission.body], bundle, joinInProgress: true, watchDelayMs: 0 },
    rules: { deadlineMs: 400, mode: 'mesh', module: ARENA, options: '{"ticks":70}', tickMicros: 16_667, ...rules },
  };
  return playByHand(signed('header', match, header, issuer), [ada.player, null, bo.player], {
    input: (seat, tick) =>
      seat === 0 && tick === 35 ? 'left' : ['01', '', 'missing', 'away'][(seat + (tick >> 3)) % 4],
    handOver: 20,
    joins: [
      { tick: 10, ...cy },
      { tick: 45, ...di },
    ],
    ...options,
  });
}

/**
 * Asserts that a replay is `verified`. Gives its id and its result. `engine` is a bundle's,
 * for a script other than that of `playByHand`.
 */
export function checkByHand(text, engine) {
  const { id, verdict, result, why } = judge(Buffer.from(text), () => (header, seed) => start(header, seed, engine));
  assert.equal(verdict, 'verified', why);
  return { id, result };
}

/**
 * The id, the verdict and the result of a file, or `{ error }`. `modules` has the bytes of the modules that are at hand,
 * by their hashes.
 */
export function judgeByHand(file, modules) {
  const load = (module) =>
    modules[module] && ((header, seed) => startGame(moduleEngine(modules[module]), header, seed));
  try {
    return judge(file, load);
  } catch (error) {
    if (error instanceof Unreadable) return { error: error.message };
    throw error;
  }
}

/** A replay's chain at each tick, from 0, in hexadecimal. */
export function chainsOf(text) {
  const [{ header }, ...lines] = expand(toLines(text));
  let chain = firstLink(header.body);
  const chains = [chain];
  for (const { seal, action, term, admission } of lines) {
    const body = seal ?? action ?? (term ?? admission)?.body;
    if (body) chain = sha256(chain, canonical(body));
    if (seal) chains.push(chain);
  }
  return chains.map((link) => link.toString('hex'));
}

/** A replay's commands and last checkpoint as a plain log. */
export function plainLog(text) {
  const lines = expand(toLines(text));
  const {
    rules: { module, options, tickMicros },
    seats,
    seed,
  } = lines[0].header.body;
  const { result, state, tick } = lines.findLast((line) => line.checkpoint).checkpoint.body;
  const log = { format: 1, module, options, seats: seats.length, seed, tickMicros };
  return toText([{ log }, ...lines.filter((line) => line.seal), { claim: { result, state, tick } }]);
}

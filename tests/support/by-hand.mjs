// Writes and checks replays from docs/reference/replay-format.md alone, with none of tickseal's code.

import assert from 'node:assert/strict';
import { createHash, createPublicKey, generateKeyPairSync, sign, verify } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './server.mjs';

export const ARENA = readFileSync(join(root, 'crates/arena/current-module.txt'), 'utf8').trim();
/** The arena of the first release, which has ABI 1. */
export const FIRST_ARENA = '8eeeb200127c8bde688354a56b95c1567c84e996c4386ba723a0c6bf5c69ea04';

const sorted = (_, value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;
const canonical = (value) => JSON.stringify(value, sorted);
const sha256 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest();
const message = (kind, match, body) => Buffer.from(`tickseal/1/${kind}\n${match}\n${canonical(body)}`);
const firstLink = (header) => sha256(`tickseal/1/chain\n${canonical(header)}`);

export const toText = (lines) => lines.map((line) => `${canonical(line)}\n`).join('');
export const toLines = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

export function newKey() {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  return {
    key: publicKey.export({ type: 'spki', format: 'der' }).subarray(-32).toString('hex'),
    seed: privateKey.export({ type: 'pkcs8', format: 'der' }).subarray(-32),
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

/** The starters of a header, as format 2 has them. */
const startersOf = ({ seats }) => seats.map((player, seat) => ({ id: seat, seat, metadata: 'null', ...player }));
const sizeOf = ({ size, seats }) => size ?? seats.length;
/** The key `occupant` of a checkpoint or a term, which a starter's lacks. */
const naming = ({ id, seat }) => (id === seat ? {} : { occupant: id });

function withLength(...parts) {
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from(Uint32Array.of(bytes.length).buffer), bytes]);
}

/** What ABI 2 adds to a buffer for those who take a seat. */
function records(occupants) {
  const record = ({ seat, name, user, metadata }) => [
    Buffer.of(1, seat),
    withLength(withLength(name), withLength(user), metadata),
  ];
  return occupants.length === 0 ? [] : [Buffer.of(0xff), ...occupants.flatMap(record)];
}

/** The arena's module, started. `step` takes a seal's inputs and its newcomers, and gives the state and the result. */
function startArena(header) {
  const { module, options, tickMicros } = header.rules;
  const game = new WebAssembly.Instance(
    new WebAssembly.Module(readFileSync(join(root, `crates/arena/modules/${module}.wasm`))),
  ).exports;
  const buffer = (length) => [game.buffer(length)].map((at) => Buffer.from(game.memory.buffer, at, length))[0];
  const write = (...parts) => [Buffer.concat(parts)].map((bytes) => buffer(bytes.length).set(bytes));
  const starters = game.abi_version() === 1 ? [] : startersOf(header);
  write(Buffer.from(header.seed, 'hex'), Buffer.from(options), ...records(starters));
  assert.equal(game.init(sizeOf(header), tickMicros), 0);
  return (inputs, newcomers) => {
    const commands = inputs.map((input) =>
      Buffer.from(['missing', 'away', 'left'].includes(input) ? '' : input, 'hex'),
    );
    write(
      ...commands.flatMap((command, seat) => [
        Buffer.of({ away: 1, left: 2 }[inputs[seat]] ?? 0, command.length),
        command,
      ]),
      ...records(newcomers),
    );
    game.step();
    const state = BigInt.asUintN(64, game.hash()).toString(16).padStart(16, '0');
    return { state, result: buffer(game.result()).toString() || null };
  };
}

function startScript() {
  let tick = 0;
  return () => ({ state: `${++tick}`.padStart(16, '0'), result: tick === 70 ? '{"winner":0}' : null });
}

const start = (header) => (header.rules.module.startsWith('script:') ? startScript() : startArena(header));

/**
 * Plays a `mesh` match to its end, and gives the replay. `players` has the starters' keys, by seat. `input(seat, tick)`
 * gives the commands, `attest` may change a checkpoint or withhold it, and at the tick `handOver` the next seat takes
 * over as sealer. Each of `joins` is `{ tick, admission, player }`.
 */
export function playByHand(
  header,
  players,
  { input = () => '01', attest = (checkpoint) => checkpoint, handOver, joins = [] } = {},
) {
  const { match, format } = header.body;
  const step = start(header.body);
  const lines = [{ header }];
  // By seat: who is there and has not signed its departure.
  const seated = Array(sizeOf(header.body)).fill(null);
  for (const { id, seat } of startersOf(header.body)) seated[seat] = { id, seat, sign: players[seat].sign };
  let [chain, term, sealer, tick] = [firstLink(header.body), 0, seated[header.body.sealer], 0];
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

/** Asserts that every signature, link and state of a replay holds. Gives its id and its result. */
export function checkByHand(text) {
  const lines = expand(toLines(text));
  const header = lines[0].header.body;
  const step = start(header);
  const keys = new Map([[null, header.issuer], ...startersOf(header).map(({ id, key }) => [id, key])]);
  const free = new Set(Array(sizeOf(header)).keys());
  for (const { seat } of startersOf(header)) free.delete(seat);
  let [chain, sealer, newcomers, seen] = [firstLink(header), header.sealer, []];
  for (const [index, line] of lines.entries()) {
    const [[kind, { body = line.seal, signature }]] = Object.entries(line);
    const signers = { checkpoint: body.occupant ?? body.seat, term: body.number % 1000 ? sealer : null, close: sealer };
    if (kind !== 'seal') {
      const x = Buffer.from(keys.get(signers[kind] ?? null), 'hex').toString('base64url');
      const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
      assert.ok(
        verify(null, message(kind, header.match, body), key, Buffer.from(signature, 'hex')),
        `line ${index + 1}`,
      );
    }
    if (['seal', 'term', 'admission'].includes(kind)) chain = sha256(chain, canonical(body));
    if (kind === 'admission') {
      assert.ok(header.joinInProgress && !keys.has(body.id) && free.delete(body.seat), `line ${index + 1}`);
      keys.set(body.id, body.key);
      newcomers.push(body);
    }
    if (kind === 'seal') {
      for (const seat of free) assert.equal(body.inputs[seat], 'left');
      for (const [seat, input] of body.inputs.entries()) if (input === 'left') free.add(seat);
      [seen, newcomers] = [step(body.inputs, newcomers), []];
    }
    if (kind === 'term') sealer = body.occupant ?? body.sealer;
    if (kind === 'checkpoint')
      assert.deepEqual([body.chain, body.state, body.result], [chain.toString('hex'), seen.state, seen.result]);
    if (kind === 'close') assert.equal(body.digest, sha256(toText(lines.slice(0, index))).toString('hex'));
  }
  return { id: sha256(toText(lines)).toString('hex'), result: seen.result };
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

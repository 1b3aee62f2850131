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

/** What ABI 2 adds to a buffer: those who take a seat, the actions, and whether the match is secret. */
function records(occupants, actions, isSecret) {
  const parts = [
    ...occupants.flatMap(({ seat, name, user, metadata }) => [
      Buffer.of(1, seat),
      withLength(withLength(name), withLength(user), metadata),
    ]),
    ...actions.flatMap(({ seat, value }) => [Buffer.of(2, seat), withLength(value)]),
    ...(isSecret ? [Buffer.of(3, 0xff), withLength()] : []),
  ];
  return parts.length === 0 ? [] : [Buffer.of(0xff), ...parts];
}

/** One of the arena's modules, with the `write` and `read` of a bundle's engine. */
function arenaEngine(module) {
  const { exports } = new WebAssembly.Instance(
    new WebAssembly.Module(readFileSync(join(root, `crates/arena/modules/${module}.wasm`))),
  );
  const read = (length) => [exports.buffer(length)].map((at) => Buffer.from(exports.memory.buffer, at, length))[0];
  return { ...exports, read, write: (bytes) => read(bytes.length).set(bytes) };
}

/** Starts a game. `step` takes a seal's inputs, its newcomers and its actions, and gives the state and the result. */
function startGame(game, header, seed) {
  const { options, secret, tickMicros } = header.rules;
  const write = (...parts) => game.write(new Uint8Array(Buffer.concat(parts)));
  const added = (...what) => (game.abi_version() === 1 ? [] : records(...what));
  write(seed, Buffer.from(options), ...added(startersOf(header), [], secret));
  assert.equal(game.init(sizeOf(header), tickMicros), 0);
  return (inputs, newcomers, actions = []) => {
    const commands = inputs.map((input) =>
      Buffer.from(['missing', 'away', 'left'].includes(input) ? '' : input, 'hex'),
    );
    write(
      ...commands.flatMap((command, seat) => [
        Buffer.of({ away: 1, left: 2 }[inputs[seat]] ?? 0, command.length),
        command,
      ]),
      ...added(newcomers, actions),
    );
    game.step();
    const state = BigInt.asUintN(64, game.hash()).toString(16).padStart(16, '0');
    const length = game.result();
    return { state, result: length ? Buffer.from(game.read(length)).toString() : null };
  };
}

function startScript() {
  let tick = 0;
  return () => ({ state: `${++tick}`.padStart(16, '0'), result: tick === 70 ? '{"winner":0}' : null });
}

function start(header, seed = Buffer.from(header.seed, 'hex'), engine = undefined) {
  const { module } = header.rules;
  if (!engine && module.startsWith('script:')) return startScript();
  return startGame(engine ?? arenaEngine(module), header, seed);
}

function isSignedBy(key, bytes, signature) {
  const x = Buffer.from(key, 'hex').toString('base64url');
  const publicKey = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
  return verify(null, Buffer.from(bytes), publicKey, Buffer.from(signature, 'hex'));
}

/** Asserts that the commitment and the shares of a secret match hold, and gives its seed. */
function revealedSeed({ seats, secret: { commitment, shares } }, reveal) {
  const parts = [Buffer.from(reveal.share, 'hex')];
  assert.equal(sha256('tickseal/1/commitment\n', parts[0]).toString('hex'), commitment);
  assert.equal(shares.length, seats.length);
  for (const [index, given] of shares.entries()) {
    if (given === null) continue;
    assert.ok(isSignedBy(seats[index].key, `tickseal/1/share\n${commitment}\n${given.share}`, given.signature));
    parts.push(Buffer.from(given.share, 'hex'));
  }
  return sha256('tickseal/1/seed\n', ...parts);
}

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

/**
 * Asserts that every signature, link and state of a replay holds. Gives its id and its result. `engine` is a bundle's,
 * for a script other than that of `playByHand`.
 */
export function checkByHand(text, engine) {
  const lines = expand(toLines(text));
  const header = lines[0].header.body;
  const step = start(header, header.secret && revealedSeed(header, lines[1].reveal), engine);
  const holders = new Map(startersOf(header).map(({ id, seat }) => [seat, id]));
  const actionCounts = new Map();
  const keys = new Map([[null, header.issuer], ...startersOf(header).map(({ id, key }) => [id, key])]);
  const free = new Set(Array(sizeOf(header)).keys());
  for (const { seat } of startersOf(header)) free.delete(seat);
  let [chain, sealer, newcomers, actions, seen] = [firstLink(header), header.sealer, [], []];
  for (const [index, line] of lines.entries()) {
    if (header.secret && index === 1) continue;
    const [[kind, { body = line.seal ?? line.action, signature }]] = Object.entries(line);
    const signers = { checkpoint: body.occupant ?? body.seat, term: body.number % 1000 ? sealer : null, close: sealer };
    if (kind !== 'seal' && kind !== 'action') {
      const key = keys.get(signers[kind] ?? null);
      assert.ok(isSignedBy(key, message(kind, header.match, body), signature), `line ${index + 1}`);
    }
    if (['seal', 'term', 'admission', 'action'].includes(kind)) chain = sha256(chain, canonical(body));
    if (kind === 'admission') {
      assert.ok(header.joinInProgress && !keys.has(body.id) && free.delete(body.seat), `line ${index + 1}`);
      keys.set(body.id, body.key);
      holders.set(body.seat, body.id);
      newcomers.push(body);
    }
    if (kind === 'action') {
      const next = (actionCounts.get(body.occupant) ?? 0) + 1;
      assert.deepEqual([body.occupant, body.number], [holders.get(body.seat), next], `line ${index + 1}`);
      actionCounts.set(body.occupant, next);
      actions.push(body);
    }
    if (kind === 'seal') {
      for (const seat of free) assert.equal(body.inputs[seat], 'left');
      for (const [seat, input] of body.inputs.entries()) if (input === 'left') free.add(seat);
      for (const { seat } of actions) assert.notEqual(body.inputs[seat], 'left');
      [seen, newcomers, actions] = [step(body.inputs, newcomers, actions), [], []];
    }
    if (kind === 'term') sealer = body.occupant ?? body.sealer;
    if (kind === 'checkpoint')
      assert.deepEqual([body.chain, body.state, body.result], [chain.toString('hex'), seen.state, seen.result]);
    if (kind === 'close') assert.equal(body.digest, sha256(toText(lines.slice(0, index))).toString('hex'));
  }
  return { id: sha256(toText(lines)).toString('hex'), result: seen.result };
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

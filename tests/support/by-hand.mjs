// Writes and checks replays from docs/reference/replay-format.md alone, with none of tickseal's code.

import assert from 'node:assert/strict';
import { createHash, createPublicKey, generateKeyPairSync, sign, verify } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './server.mjs';

export const ARENA = readFileSync(join(root, 'crates/arena/current-module.txt'), 'utf8').trim();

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

/** The arena's module, started. `step` takes a seal's inputs, and gives the state and the result. */
function startArena({ module, options, tickMicros }, seats, seed) {
  const game = new WebAssembly.Instance(
    new WebAssembly.Module(readFileSync(join(root, `crates/arena/modules/${module}.wasm`))),
  ).exports;
  const buffer = (length) => [game.buffer(length)].map((at) => Buffer.from(game.memory.buffer, at, length))[0];
  const write = (...parts) => [Buffer.concat(parts)].map((bytes) => buffer(bytes.length).set(bytes));
  write(Buffer.from(seed, 'hex'), Buffer.from(options));
  assert.equal(game.init(seats, tickMicros), 0);
  return (inputs) => {
    const commands = inputs.map((input) =>
      Buffer.from(['missing', 'away', 'left'].includes(input) ? '' : input, 'hex'),
    );
    write(
      ...commands.flatMap((command, seat) => [
        Buffer.of({ away: 1, left: 2 }[inputs[seat]] ?? 0, command.length),
        command,
      ]),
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

const start = ({ rules, seats, seed }) =>
  rules.module.startsWith('script:') ? startScript() : startArena(rules, seats.length, seed);

/**
 * Plays a `mesh` match to its end, and gives the replay. `input(seat, tick)` gives the commands,
 * `attest` may change a checkpoint or withhold it, and at the tick `handOver` the next seat takes over as sealer.
 */
export function playByHand(
  header,
  players,
  { input = () => '01', attest = (checkpoint) => checkpoint, handOver } = {},
) {
  const { match } = header.body;
  const step = start(header.body);
  const lines = [{ header }];
  let [chain, term, tick] = [firstLink(header.body), { number: 0, sealer: header.body.sealer }, 0];
  for (let result = null; result === null;) {
    if (++tick === handOver) {
      const next = { number: 1, sealer: (term.sealer + 1) % players.length };
      lines.push({ term: signed('term', match, next, players[term.sealer]) });
      [chain, term] = [sha256(chain, canonical(next)), next];
    }
    const seal = { inputs: players.map((_, seat) => input(seat, tick)), tick };
    lines.push({ seal });
    chain = sha256(chain, canonical(seal));
    const seen = step(seal.inputs);
    result = seen.result;
    if (tick % 30 && result === null) continue;
    for (const [seat, player] of players.entries()) {
      const checkpoint = attest({ ...seen, chain: chain.toString('hex'), seat, term: term.number, tick });
      if (checkpoint) lines.push({ checkpoint: signed('checkpoint', match, checkpoint, player) });
    }
  }
  lines.push({
    close: signed('close', match, { digest: sha256(toText(lines)).toString('hex'), tick }, players[term.sealer]),
  });
  return toText(lines);
}

/** Asserts that every signature, link and state of a replay holds. Gives its id and its result. */
export function checkByHand(text) {
  const lines = toLines(text);
  const header = lines[0].header.body;
  const step = start(header);
  let [chain, sealer, seen] = [firstLink(header), header.sealer];
  for (const [index, line] of lines.entries()) {
    const [[kind, { body = line.seal, signature }]] = Object.entries(line);
    const seat = { header: null, checkpoint: body.seat, term: body.number % 1000 ? sealer : null, close: sealer }[kind];
    if (kind !== 'seal') {
      const x = Buffer.from(seat === null ? header.issuer : header.seats[seat].key, 'hex').toString('base64url');
      const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
      assert.ok(
        verify(null, message(kind, header.match, body), key, Buffer.from(signature, 'hex')),
        `line ${index + 1}`,
      );
    }
    if (kind === 'seal' || kind === 'term') chain = sha256(chain, canonical(body));
    if (kind === 'seal') seen = step(body.inputs);
    if (kind === 'term') sealer = body.sealer;
    if (kind === 'checkpoint')
      assert.deepEqual([body.chain, body.state, body.result], [chain.toString('hex'), seen.state, seen.result]);
    if (kind === 'close') assert.equal(body.digest, sha256(toText(lines.slice(0, index))).toString('hex'));
  }
  return { id: sha256(toText(lines)).toString('hex'), result: seen.result };
}

/** A replay's commands and last checkpoint as a plain log. */
export function plainLog(text) {
  const lines = toLines(text);
  const {
    rules: { module, options, tickMicros },
    seats,
    seed,
  } = lines[0].header.body;
  const { result, state, tick } = lines.findLast((line) => line.checkpoint).checkpoint.body;
  const log = { format: 1, module, options, seats: seats.length, seed, tickMicros };
  return toText([{ log }, ...lines.filter((line) => line.seal), { claim: { result, state, tick } }]);
}

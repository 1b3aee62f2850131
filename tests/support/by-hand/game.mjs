// Plays a game through its ABI, as docs/reference/game-modules.md describes it. It counts no fuel.

import assert from 'node:assert/strict';
import { sizeOf, startersOf } from './values.mjs';

const MAX_RESULT_BYTES = 4096;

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

/** An instance of a module, with the `write` and `read` of a bundle's engine. */
export function moduleEngine(bytes) {
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(bytes));
  const read = (length) => [exports.buffer(length)].map((at) => Buffer.from(exports.memory.buffer, at, length))[0];
  return { ...exports, read, write: (bytes) => read(bytes.length).set(bytes) };
}

/**
 * Starts a game. `step` takes a seal's inputs, its newcomers and its actions, and gives the state and the result.
 * `step.first` is the same at tick 0. Either throws if the game fails.
 */
export function startGame(game, header, seed) {
  const { options, secret, tickMicros } = header.rules;
  const write = (...parts) => game.write(new Uint8Array(Buffer.concat(parts)));
  const state = () => BigInt.asUintN(64, game.hash()).toString(16).padStart(16, '0');
  const isOld = game.abi_version() === 1;
  const added = (...what) => (isOld ? [] : records(...what));
  assert.ok(!isOld || (!secret && header.seats.length === sizeOf(header)));
  write(seed, Buffer.from(options), ...added(startersOf(header), [], secret));
  assert.equal(game.init(sizeOf(header), tickMicros), 0);
  const step = (inputs, newcomers, actions = []) => {
    assert.ok(!isOld || newcomers.length === 0);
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
    const length = game.result();
    assert.ok(length >= 0 && length <= MAX_RESULT_BYTES);
    const result = length ? new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(game.read(length)) : null;
    return { state: state(), result };
  };
  return Object.assign(step, { first: { state: state(), result: null } });
}

// Game modules other than the arena, and command logs of them.

import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, tempDir, tickseal } from './server.mjs';

export const SNAKES = join(root, 'examples/snakes/snakes.wasm');

export const hashOf = (file) => createHash('sha256').update(readFileSync(file)).digest('hex');

/** Compiles a C file of the repository by the very command in the docs, and gives the module's path. */
export function compileC(source) {
  const [command] = readFileSync(join(root, 'docs/reference/game-modules.md'), 'utf8').match(/^clang .*$/m);
  const cwd = tempDir();
  copyFileSync(join(root, source), join(cwd, 'tug.c'));
  execSync(command, { cwd, stdio: 'inherit' });
  return join(cwd, 'tug.wasm');
}

/** Gives the module's hash. */
export function addGame(dataDir, file, ...args) {
  const { status, stdout, stderr } = tickseal(['game', 'add', file, '--data-dir', dataDir, ...args]);
  assert.equal(status, 0, stderr);
  assert.equal(stdout, `${hashOf(file)}\n`);
  return stdout.trim();
}

/** A plain command log. `inputs` gives each tick's. */
export function plainLog({ module, options = '', ticks, inputs = () => ['', ''], tickMicros = 100_000 }) {
  const header = { log: { format: 1, module, options, seats: inputs(1).length, seed: '07'.repeat(32), tickMicros } };
  const seals = Array.from({ length: ticks }, (_, index) => ({ seal: { inputs: inputs(index + 1), tick: index + 1 } }));
  return [header, ...seals].map((line) => `${JSON.stringify(line)}\n`).join('');
}

/** The bytes of a module with a custom section added, which changes its hash and size but not its play. */
export function withPadding(file, padding) {
  const size = padding.length + 1;
  const leb128 = [0, 7, 14, 21].map((shift) => ((size >> shift) & 127) | (shift < 21 ? 128 : 0));
  return Buffer.concat([readFileSync(file), Buffer.from([0, ...leb128, 0]), padding]);
}

/**
 * The text of a bundle, written from docs/reference/bundles.md, of the script that `playByHand` plays: seat 0 wins at
 * tick 70. `step` is code to run at each `tick`.
 */
export function pongBundle(id = 'pong@1', { step = '', ticks = 70 } = {}) {
  const map = JSON.stringify({ version: 3, sources: ['pong.js'], mappings: `AAAA${';AACA'.repeat(20)}` });
  return `// tickseal bundle 1
function createEngine() {
  let [tick, answer] = [0, new Uint8Array()];
  const slots = [];
  const give = (text) => (answer = new TextEncoder().encode(text)).length;
  return {
    abi_version: () => 1,
    write() {},
    read: () => answer,
    init: () => (tick = 0),
    step() { tick++; ${step} },
    save(slot) { slots[slot] = tick; },
    load(slot) { tick = slots[slot]; },
    hash: () => BigInt('0x' + tick),
    result: () => give(tick < ${ticks} ? '' : '{"winner":0}'),
    view: () => give(''),
  };
}
export const tickseal = { format: 1, id: 'script:${id}', createEngine };
//# sourceMappingURL=data:application/json;base64,${btoa(map)}
`;
}

/**
 * A format 2 replay with no valid signature, for readers that check none. `starters` has a name or null for each seat.
 * Each of `lines` is `{ inputs, through }` for a run of seals, `{ seat, name, metadata }` for an admission, or a line.
 */
export function openSeatsLog({ module, options = '', bundle = null, starters, lines }) {
  const occupant = (id, { seat, name, metadata = null }) => ({
    id,
    seat,
    name,
    user: `user ${id}`,
    metadata: JSON.stringify(metadata),
  });
  const seats = starters.flatMap((name, seat) => (name === null ? [] : occupant(seat, { seat, name })));
  const rules = { mode: 'mesh', module, options, tickMicros: 100_000 };
  const header = { body: { format: 2, bundle, rules, seats, seed: '07'.repeat(32), size: starters.length } };
  let [ticks, id] = [0, starters.length];
  const written = lines.flatMap((line) => {
    if (line.name) return { admission: { body: occupant(id++, line) } };
    if (!line.inputs) return line;
    const seal = { inputs: line.inputs, tick: ticks + 1 };
    ticks = line.through;
    return ticks > seal.tick ? [{ seal }, { repeat: { tick: ticks } }] : { seal };
  });
  return [{ header }, ...written].map((line) => `${JSON.stringify(line)}\n`).join('');
}

/** Ada plays throughout. Bo leaves seat 1 to Di, Cy takes seat 2 late, and seat 3 stays empty. */
export const COMINGS_AND_GOINGS = {
  starters: ['Ada', 'Bo', null, null],
  lines: [
    { inputs: ['01', '01', 'left', 'left'], through: 100 },
    { seat: 2, name: 'Cy', metadata: { team: '<b>' } },
    { inputs: ['01', 'missing', '02', 'left'], through: 110 },
    { inputs: ['01', 'left', '02', 'left'], through: 200 },
    { seat: 1, name: 'Di' },
    { inputs: ['01', 'away', '02', 'left'], through: 220 },
    { inputs: ['01', '04', '02', 'left'], through: 300 },
  ],
};

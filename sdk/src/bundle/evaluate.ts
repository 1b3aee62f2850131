// Loads a game's code in a process of its own, so that a loop or a full heap ends only that.

import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Compiled, Position } from './compile.js';
import type { Outcome } from './evaluate-process.js';
import { BundleError } from './problem.js';

const LOAD_SECONDS = 3;
const HEAP_MEGABYTES = 128;
/** For a process that cannot even report its timeout. */
const KILL_MS = 30_000;
const MAX_THROWN_LENGTH = 500;

/** Gives the JSON that the code has left in the global `ticksealAnswer`. */
export async function evaluate(compiled: Compiled, gameFile: string): Promise<unknown> {
  const outcome = await runProcess(compiled.code);
  const refuse = (message: string, stack: Position[] = []): never => {
    const origins = stack.map((position) => compiled.originOf(position));
    const { file = gameFile, line } = origins.find(({ isLibrary }) => !isLibrary) ?? origins[0] ?? {};
    throw new BundleError([{ file, line, message }]);
  };
  const doLess = 'look for a loop without an end, outside init and step';
  if (!outcome) return refuse(`loading the game took more than ${HEAP_MEGABYTES} MB, or never ended: ${doLess}`);
  if ('answer' in outcome) return JSON.parse(outcome.answer);
  if ('impure' in outcome) return refuse(`loading the game calls ${outcome.impure}`, outcome.stack);
  if ('timedOut' in outcome) return refuse(`loading the game took over ${LOAD_SECONDS} s: ${doLess}`, outcome.stack);
  const fix = outcome.thrown.startsWith('ReferenceError') ? ": the server has only JavaScript's own globals" : '';
  return refuse(`loading the game threw ${outcome.thrown.slice(0, MAX_THROWN_LENGTH)}${fix}`, outcome.stack);
}

/** Gives nothing if the process died. */
function runProcess(code: string): Promise<Outcome | undefined> {
  const script = fileURLToPath(new URL('evaluate-process.js', import.meta.url));
  const args = [`--max-old-space-size=${HEAP_MEGABYTES}`, script, `${1000 * LOAD_SECONDS}`];
  // The caller's loaders and debugger are not for this process.
  const env = { ...process.env, NODE_OPTIONS: '' };
  return new Promise((resolve) => {
    const { stdin } = execFile(
      process.execPath,
      args,
      { env, timeout: KILL_MS, killSignal: 'SIGKILL' },
      (error, output) => resolve(error ? undefined : (JSON.parse(output) as Outcome)),
    );
    stdin!.on('error', () => undefined).end(code);
  });
}

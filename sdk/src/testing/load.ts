import { TicksealError } from '../error.js';
import initTesting from '../match/generated/testing.js';
import { readWasm } from '../node.js';

/** Loads the simulated network and the checks, once. */
export async function loadTesting(): Promise<void> {
  try {
    await initTesting(await readWasm('testing'));
  } catch (cause) {
    const message = 'tickseal/testing could not be loaded: keep testing_bg.wasm beside the SDK';
    throw new TicksealError('unreachable', message, { cause });
  }
}

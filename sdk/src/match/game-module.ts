import { TicksealError } from '../error.js';
import { moduleEngine } from '../game/module-engine.js';
import { request } from '../http.js';
import { readWasm } from '../node.js';
import initNetcode from './generated/netcode.js';

let netcode: Promise<unknown> | undefined;

export function loadNetcode(): Promise<unknown> {
  return (netcode ??= readWasm('netcode')
    .then(initNetcode)
    .catch((cause: unknown) => {
      netcode = undefined;
      throw new TicksealError(
        'unreachable',
        'the netcode could not be loaded: check the network, and that netcode_bg.wasm is served beside the script',
        { cause },
      );
    }));
}

/** A compiled game, from which any number of matches can be started. */
export class GameModule {
  readonly #module: WebAssembly.Module;

  /** Downloads a game from the server by its hash, and the netcode with it. Do it before `ready`. */
  static async load(server: URL, sha256: string): Promise<GameModule> {
    const download = request(new URL(`v1/games/${encodeURIComponent(sha256)}`, server));
    const compiled = download.then((response) =>
      WebAssembly.compileStreaming(response).catch((cause: unknown) => Promise.reject(gameError('compiled', cause))),
    );
    const [module] = await Promise.all([compiled, loadNetcode()]);
    return new GameModule(sha256, module);
  }

  private constructor(
    readonly sha256: string,
    module: WebAssembly.Module,
  ) {
    this.#module = module;
  }

  /** @internal A new instance's exports, with the two functions that the netcode passes bytes by. */
  instantiate(): Promise<object> {
    return moduleEngine(this.#module);
  }
}

/** `thrown` is what a TypeScript game threw, with its stack. */
export function gameError(verb: string, cause: unknown, thrown?: unknown): TicksealError {
  const why = cause instanceof Error ? cause.message : String(cause);
  return new TicksealError('game-failed', `the game could not be ${verb}: ${why}`, { cause: thrown ?? cause });
}

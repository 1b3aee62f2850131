// The Vite plugin. It bundles the game for the server, and gives the page's game that bundle's version.

import { existsSync, realpathSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import type { Plugin, ResolvedConfig, ViteDevServer } from 'vite';
import { type BundledGame, bundleGame, writeBundle } from '../bundle/bundle.js';
import { importGame } from '../bundle/entry.js';
import { BundleError } from '../bundle/problem.js';

export interface PluginOptions {
  /** The file that exports the game, from Vite's root. By default `src/game.ts`, or the like. */
  game?: string;
}

const DEFAULT_FILES = ['src/game', 'src/game/index', 'game'].flatMap((stem) => [`${stem}.ts`, `${stem}.js`]);
const SOURCE = /\.([cm]?[jt]sx?|json)$/;
const TSCONFIG = /\/[jt]sconfig[^/]*\.json$/;

/** Puts the game's bundle into the build, where `tickseal serve --web-root` finds it, and derives the game's version. */
export function tickseal(options: PluginOptions = {}): Plugin {
  let config: ResolvedConfig;
  let gameFile: string;
  let moduleGraph: ViteDevServer['moduleGraph'] | undefined;
  /** The development server, once it listens. */
  let server: ViteDevServer | undefined;
  /** Kept until one of its files changes. */
  let bundling: Promise<BundledGame> | undefined;
  /** Unknown while the game is being bundled, and if it was refused. */
  let files: Set<string> | undefined;
  let wasRefused = false;

  function currentBundle(): Promise<BundledGame> {
    if (bundling) return bundling;
    const started = (bundling = bundleGame(gameFile, { deriveVersion: true, aliases: config.resolve.alias }));
    files = undefined;
    // This runs before any page gets the version. A bundle that a later save has overtaken is dropped.
    started
      .then(
        (game) => bundling === started && onBundled(game),
        () => (wasRefused = true),
      )
      .catch((error: Error) => config.logger.warn(`tickseal: the game's bundle cannot be written: ${error.message}`));
    return started;
  }

  function onBundled(game: BundledGame): void {
    files = new Set(game.files.map(withSlashes));
    // Vite knows nothing of what a refused module imports, so it would leave its error on the screen.
    if (wasRefused) server?.ws.send({ type: 'full-reload' });
    wasRefused = false;
    if (!server) return;
    // Under a name of its own, so that a build in the same folder keeps the bundle of its pages.
    writeBundle(resolve(config.root, config.build.outDir, fileNameOf(game, 'dev.tickseal.js')), game.text);
  }

  const bundleOrFail = (): Promise<BundledGame> =>
    currentBundle().catch((error: Error) => Promise.reject(asViteError(error)));

  return {
    name: 'tickseal',
    // After TypeScript is compiled, Vite would put a refusal's line through the wrong source map.
    enforce: 'pre',

    configResolved(resolved) {
      config = resolved;
      gameFile = findGameFile(config.root, options.game);
    },

    configureServer(devServer) {
      moduleGraph = devServer.moduleGraph;
      // Vitest's server never listens, and needs no file.
      devServer.httpServer?.once('listening', () => {
        server = devServer;
        void currentBundle();
      });
    },

    watchChange(file) {
      if (!(files ? files.has(file) || TSCONFIG.test(file) : SOURCE.test(file))) return;
      bundling = undefined;
      // The version is in the game's module, also when the change is in a file that it imports.
      moduleGraph?.onFileChange(gameFile);
      if (server) void currentBundle();
    },

    async transform(code, id) {
      if (id !== gameFile) return null;
      const { exportName, derivedVersion, files } = await bundleOrFail();
      // Or else `vite build --watch` may keep this module, with its old version.
      if (config.command === 'build') for (const file of files) this.addWatchFile(file);
      // The module imports itself, so it does not matter how it exports the game. No line moves.
      return { code: `${code}\n${importGame(`./${basename(id)}`, exportName, derivedVersion)}\n`, map: null };
    },

    async generateBundle() {
      const game = await bundleOrFail();
      if (![...this.getModuleIds()].includes(gameFile))
        this.warn(`no page imports ${gameFile}, so none has the version of its bundle: import the game from there`);
      this.emitFile({ type: 'asset', fileName: fileNameOf(game, 'tickseal.js'), source: game.text });
    },
  };
}

export default tickseal;

/** As Vite writes a module's id. */
const withSlashes = (path: string): string => path.replaceAll('\\', '/');

const fileNameOf = ({ name }: BundledGame, ending: string): string => `${name.replace(/[^\w-]/g, '_')}.${ending}`;

function findGameFile(root: string, given?: string): string {
  const names = given === undefined ? DEFAULT_FILES : [given];
  const found = names.map((name) => resolve(root, name)).find((path) => existsSync(path));
  if (found) return withSlashes(realpathSync(found));
  throw new Error(
    `tickseal: ${root} has no ${names[0]}: name the file that exports the game, as in tickseal({ game: 'src/rules.ts' })`,
  );
}

/** With the place that Vite's overlay links to, and without a stack through the bundler. */
function asViteError(error: Error): Error {
  if (!(error instanceof BundleError)) return error;
  const { file, line } = error.problems[0]!;
  const loc = line && { file, line, column: 0 };
  return Object.assign(new Error(error.message), { id: file, loc, stack: '' });
}

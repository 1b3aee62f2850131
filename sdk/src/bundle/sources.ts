// Finds and reads the files of a bundle for esbuild, and refuses the imports that a game cannot have.

import { readFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { dirname, extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Loader, OnLoadResult, OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from 'esbuild';
import { packageOf, pathFrom, sourceName } from './source-names.js';
import { inexactEnumLines, INEXACT_POWER } from './syntax.js';

/** Replaces the start of an import's path, or what a pattern matches, as in Vite's `resolve.alias`. */
export interface Alias {
  find: string | RegExp;
  replacement: string;
}

export const ENTRY = 'node_modules/tickseal/entry.js';
export const KEEP_APART = "keep the game's rules in files of their own, apart from the page's code";

const NAMESPACE = 'source';
const EMPTY = 'node_modules/tickseal/empty.js';

const LOADERS: Record<string, Loader> = {
  '.ts': 'ts',
  '.mts': 'ts',
  '.cts': 'ts',
  '.tsx': 'tsx',
  '.js': 'js',
  '.mjs': 'js',
  '.cjs': 'js',
  '.jsx': 'jsx',
  '.json': 'json',
};

export const sdkFile = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** Always this copy of the SDK, since the engine and planck's adapter must share their modules. */
const SDK_ENTRIES = new Map([
  ['tickseal/match', sdkFile('match/index.js')],
  ['tickseal/planck', sdkFile('planck/index.js')],
]);

/** A source's name, from the way that esbuild prints it. */
export const withoutNamespace = (text: string): string => text.replaceAll(`${NAMESPACE}:`, '');

export class Sources {
  /** By source name, each file that has been imported. */
  readonly files = new Map<string, string>();

  constructor(
    readonly gameFile: string,
    private readonly aliases: readonly Alias[],
  ) {}

  /** `entry` is the code of the module `ENTRY`. */
  plugin(entry: string): Plugin {
    return {
      name: 'tickseal',
      setup: (build) => {
        // The plugin's own calls of `build.resolve` come here too.
        build.onResolve({ filter: /^/ }, (args) => (args.pluginData === this ? null : this.#resolve(build, args)));
        build.onLoad({ filter: /^/, namespace: NAMESPACE }, ({ path }) => {
          if (path === ENTRY) return { contents: entry, resolveDir: dirname(this.gameFile) };
          return path === EMPTY ? { contents: '' } : load(this.files.get(path)!);
        });
      },
    };
  }

  async #resolve(build: PluginBuild, args: OnResolveArgs): Promise<OnResolveResult | null> {
    const { path, kind, importer, resolveDir } = args;
    const refuse = (text: string): OnResolveResult => ({ errors: [{ text }] });
    if (path === ENTRY) return { path, namespace: NAMESPACE };
    // It is refused later, unless it is in code that the game does not use.
    if (kind === 'dynamic-import') return { path, external: true };
    if (/^(phaser($|\/)|tickseal\/)/.test(path) && !SDK_ENTRIES.has(path))
      return refuse(`'${path}' cannot run on the server: ${KEEP_APART}, or use \`import type\``);

    const importingFile = this.files.get(importer);
    if (importingFile && isLeftOutOfBrowsers(importingFile, path)) return { path: EMPTY, namespace: NAMESPACE };
    const target = SDK_ENTRIES.get(path) ?? this.#withAlias(path);
    const found = await build.resolve(target, { kind, resolveDir, pluginData: this });
    // Such as a mistake in a package.json or tsconfig.json.
    const elsewhere = found.errors.filter(({ location }) => location);
    if (elsewhere.length > 0) return { errors: elsewhere };
    if (found.errors.length > 0 && isBuiltin(path))
      return refuse(
        `'${path}' is part of Node, which a game has neither in a browser nor on the server: do without it`,
      );
    // esbuild says what is missing, and lets a `require` within `try` fail when it runs.
    if (found.errors.length > 0) return null;
    if (found.namespace !== 'file' || found.suffix || !LOADERS[extname(found.path)])
      return refuse(`'${path}' is not a file of TypeScript, JavaScript or JSON: make it one, or import it in the page`);

    if (isLeftOutOfBrowsers(found.path)) return { path: EMPTY, namespace: NAMESPACE };
    const name = sourceName(found.path, dirname(this.gameFile));
    this.files.set(name, found.path);
    return { path: name, namespace: NAMESPACE, sideEffects: found.sideEffects };
  }

  #withAlias(path: string): string {
    const alias = this.aliases.find(({ find }) =>
      typeof find === 'string' ? path === find || path.startsWith(`${find}/`) : find.test(path),
    );
    return alias ? path.replace(alias.find, alias.replacement) : path;
  }
}

/** Whether the `browser` field of the package of `file` disables an import, or else the file itself. */
function isLeftOutOfBrowsers(file: string, importPath?: string): boolean {
  const owner = packageOf(file);
  return (
    typeof owner?.browser === 'object' && owner.browser?.[importPath ?? `./${pathFrom(owner.folder, file)}`] === false
  );
}

async function load(file: string): Promise<OnLoadResult> {
  const bytes = await readFile(file);
  if (/^(fffe|feff)/.test(bytes.toString('hex', 0, 2)))
    return { errors: [{ text: 'it is saved as UTF-16: save it as UTF-8', location: { file } }] };
  // The decoder drops a byte order mark. A library's own source map would name the folders of whoever built it.
  let contents = new TextDecoder()
    .decode(bytes)
    .replace(/\r\n?/g, '\n')
    .replace(/^\/\/[#@] sourceMappingURL=.*\s*$(?![^])/m, '');
  // The rest of this entry is the netcode, which belongs to the page.
  if (file === SDK_ENTRIES.get('tickseal/match')) contents = contents.replace(/^(?!.* from '\.\.\/game\/).*\n/gm, '');

  const loader = LOADERS[extname(file)]!;
  const lines = loader.startsWith('ts') ? inexactEnumLines(contents) : [];
  const errors = lines.map((line) => ({ text: INEXACT_POWER, location: { file, line } }));
  return { contents, loader, errors, resolveDir: dirname(file) };
}

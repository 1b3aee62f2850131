// Runs esbuild, and leads from its output back to the sources.

import { existsSync } from 'node:fs';
import { SourceMap, type SourceMapPayload } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { build, type BuildFailure, type Message } from 'esbuild';
import { BundleError, type Problem } from './problem.js';
import { foldersAbove, isLibrary } from './source-names.js';
import { ENTRY, KEEP_APART, sdkFile, type Sources, withoutNamespace } from './sources.js';

/** A place in compiled code. The first line is 1, and the first column 0. */
export interface Position {
  line: number;
  column: number;
}

export interface Origin extends Omit<Problem, 'message'> {
  isLibrary: boolean;
}

/** One ES module. */
export interface Compiled {
  code: string;
  map: Pick<SourceMapPayload, 'sources' | 'names' | 'mappings'>;
  originOf(position: Position): Origin;
}

/** Vite's templates keep the settings of `src` in the first. */
const TSCONFIG_NAMES = ['tsconfig.app.json', 'tsconfig.json', 'jsconfig.json'];

/** Compiles `entry`, a module that imports the game. */
export async function compile(entry: string, sources: Sources): Promise<Compiled> {
  const { gameFile } = sources;
  const { outputFiles } = await build({
    entryPoints: [ENTRY],
    plugins: [sources.plugin(entry)],
    inject: [sdkFile('bundle/globals.js')],
    absWorkingDir: dirname(gameFile),
    tsconfig: [...foldersAbove(gameFile)]
      .flatMap((folder) => TSCONFIG_NAMES.map((name) => join(folder, name)))
      .find((path) => existsSync(path)),
    bundle: true,
    format: 'esm',
    target: 'es2022',
    // Libraries are chosen and set up as for a page's build.
    platform: 'browser',
    mainFields: ['browser', 'module', 'main'],
    conditions: ['module', 'production'],
    define: { 'process.env.NODE_ENV': '"production"' },
    legalComments: 'inline',
    sourcemap: 'external',
    sourcesContent: false,
    outfile: 'bundle.js',
    write: false,
    logLevel: 'silent',
  }).catch((failure: Partial<BuildFailure>) => {
    throw failure.errors
      ? new BundleError(failure.errors.map((error) => problemOf(error, sources)))
      : (failure as Error);
  });

  const output = (ending: string): string => outputFiles.find(({ path }) => path.endsWith(ending))!.text;
  const payload = JSON.parse(output('.map')) as SourceMapPayload;
  const names = payload.sources.map(withoutNamespace);
  let decoded: SourceMap | undefined;
  return {
    code: output('.js'),
    map: { sources: names, names: payload.names, mappings: payload.mappings },
    originOf({ line, column }) {
      const found = (decoded ??= new SourceMap({ ...payload, sources: names })).findEntry(line - 1, column);
      const file = 'originalSource' in found && sources.files.get(found.originalSource);
      if (!file) return { file: gameFile, isLibrary: true };
      return { file, line: found.originalLine + 1, isLibrary: isLibrary(found.originalSource) };
    },
  };
}

function problemOf({ text, location }: Message, { files, gameFile }: Sources): Problem {
  const message = withFix(withoutNamespace(text));
  const name = withoutNamespace(location?.file ?? ENTRY);
  if (name === ENTRY) return { file: gameFile, message };
  return { file: files.get(name) ?? resolve(dirname(gameFile), name), line: location?.line, message };
}

function withFix(text: string): string {
  const missing = /^No matching export in "node_modules\/tickseal\/dist\/match\/index.js" for import "(.*)"/.exec(text);
  if (missing) return `'tickseal/match' has no ${missing[1]} that can run on the server: ${KEEP_APART}`;
  return text.startsWith('Could not resolve') ? `${text}: correct the path, or install the package` : text;
}

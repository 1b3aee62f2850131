// Makes a bundle: one file with a game, its libraries and the SDK's engine, which the server runs.
// It compiles twice: all that the file exports, to find the game among it, and then that game alone.

import { createHash } from 'node:crypto';
import { mkdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { BUNDLE_FORMAT } from '../game/bundle.js';
import { compile, type Compiled } from './compile.js';
import { bundleEntry, type ExportedGame, surveyEntry } from './entry.js';
import { evaluate } from './evaluate.js';
import { BundleError } from './problem.js';
import { type Alias, Sources } from './sources.js';
import { syntaxProblems } from './syntax.js';

export interface BundleOptions {
  /** Gives the game a version that is a hash of the bundle, in place of any that it declares. */
  deriveVersion?: boolean;
  aliases?: readonly Alias[];
}

export interface BundledGame {
  text: string;
  /** `script:NAME@VERSION` */
  id: string;
  name: string;
  /** Under which the game's file exports it. */
  exportName: string;
  derivedVersion?: string;
  /** Every file that the game's file leads to. */
  files: string[];
}

/** What a server takes. */
const MAX_BUNDLE_BYTES = 16 * 1024 * 1024;
/** Stands for a derived version while the bundle is hashed. */
const BLANK_VERSION = '000000000000';

/** How a bundle begins. The server knows a bundle by the first line, and the second is for people. */
export const headerOf = (id: string): string => `// tickseal bundle ${BUNDLE_FORMAT}\n// ${id}\n`;

/** Bundles the one game that a file exports, or throws a `BundleError`. */
export async function bundleGame(path: string, options: BundleOptions = {}): Promise<BundledGame> {
  const { deriveVersion = false, aliases = [] } = options;
  if (!statSync(path, { throwIfNoEntry: false })?.isFile())
    throw new BundleError([
      { file: resolve(path), message: 'there is no such file: name the one that exports the game' },
    ]);
  const file = realpathSync(path);
  const sources = new Sources(file, aliases);
  const blank = deriveVersion ? BLANK_VERSION : undefined;

  const { exportName, name, id } = await findGame(sources, blank);
  const compiled = await compile(bundleEntry(file, exportName, blank), sources);
  checkSyntax(compiled, deriveVersion);
  const text = assemble(id, compiled);
  if (Buffer.byteLength(text) > MAX_BUNDLE_BYTES) {
    const message = `its bundle has ${Buffer.byteLength(text)} bytes, and a server takes ${MAX_BUNDLE_BYTES}: import less`;
    throw new BundleError([{ file, message }]);
  }
  const game = { text, id, name, exportName, files: [...sources.files.values()] };
  if (!deriveVersion) return game;

  const derivedVersion = createHash('sha256').update(text).digest('hex').slice(0, BLANK_VERSION.length);
  // The last, since both the id and the code end with what the bundler put there.
  const fill = (part: string): string => {
    const at = part.lastIndexOf(BLANK_VERSION);
    return part.slice(0, at) + derivedVersion + part.slice(at + BLANK_VERSION.length);
  };
  return {
    ...game,
    derivedVersion,
    id: fill(id),
    text: assemble(fill(id), { ...compiled, code: fill(compiled.code) }),
  };
}

/** Writes by renaming, so that a server which watches the folder never reads half a bundle. */
export function writeBundle(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  const temporary = join(dirname(path), `.${basename(path)}.${process.pid}.tmp`);
  try {
    writeFileSync(temporary, text);
    renameSync(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
  }
}

async function findGame(sources: Sources, version?: string): Promise<ExportedGame & { id: string }> {
  const file = sources.gameFile;
  const survey = await compile(surveyEntry(file, version), sources);
  const games = (await evaluate(survey, file).catch((error: unknown) => {
    // Refused syntax may be why it did not load, and has the better message.
    checkSyntax(survey, version !== undefined);
    throw error;
  })) as ExportedGame[];

  const refuse = (message: string): never => {
    throw new BundleError([{ file, message }]);
  };
  const [game] = games;
  if (!game) return refuse('it exports no game: export what defineGame returns, which has the functions init and step');
  if (games.length > 1) {
    const names = games.map(({ exportName }) => exportName).join(', ');
    return refuse(`it exports ${games.length} games (${names}), and a bundle holds one: give each a file of its own`);
  }
  return { ...game, id: game.id ?? refuse(game.error!) };
}

function checkSyntax(compiled: Compiled, isVersionDerived: boolean): void {
  const problems = syntaxProblems(compiled, isVersionDerived);
  if (problems.length > 0) throw new BundleError(problems);
}

function assemble(id: string, { code, map }: Compiled): string {
  const header = headerOf(id);
  // In a source map, a semicolon ends a line.
  const mappings = header.replace(/.*\n/g, ';') + map.mappings;
  const json = JSON.stringify({ version: 3, ...map, mappings });
  return `${header}${code}//# sourceMappingURL=data:application/json;base64,${Buffer.from(json).toString('base64')}\n`;
}

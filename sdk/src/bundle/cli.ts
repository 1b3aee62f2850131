// The command `tickseal-bundle`.

import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { bundleGame, headerOf, writeBundle } from './bundle.js';
import { BundleError } from './problem.js';

const USAGE = 'Usage: tickseal-bundle GAME.ts --out FILE.js';

const HELP = `Bundles the one game that a file exports, for a tickseal server to run, and prints the game's id.

${USAGE}

Options:
  -o, --out FILE.js  Where to write the bundle. Give it to \`tickseal game add\`, or put it in the web root.
  -h, --help         Print this help.

A server binds a game's name and version to one bundle for good. So raise the version after any change to the
game's files, its libraries or the tickseal package. The plugin tickseal/vite does that for you.

Exit status: 0 if the bundle was written, 1 if not, and 2 for a mistake in the command line.`;

const [EXIT_FAILED, EXIT_USAGE] = [1, 2];

function fail(message: string, status: number): never {
  console.error(status === EXIT_USAGE ? `${message}\n${USAGE}` : message);
  process.exit(status);
}

function readArguments(): { game: string; out: string } {
  const options = { out: { type: 'string', short: 'o' }, help: { type: 'boolean', short: 'h' } } as const;
  let parsed;
  try {
    parsed = parseArgs({ options, allowPositionals: true });
  } catch (error) {
    fail((error as Error).message, EXIT_USAGE);
  }
  const { out, help } = parsed.values;
  const [game, ...others] = parsed.positionals;
  if (help) {
    console.log(HELP);
    process.exit(0);
  }
  if (!game || others.length > 0) fail('Name one file, which exports the game.', EXIT_USAGE);
  if (!out) fail('Say where to write the bundle, with --out.', EXIT_USAGE);
  return { game, out };
}

const { game, out } = readArguments();
const { id, text, files } = await bundleGame(game).catch((error: unknown) => {
  if (error instanceof BundleError) fail(error.message, EXIT_FAILED);
  throw error;
});
try {
  const exists = existsSync(out);
  if (exists && files.includes(realpathSync(out)))
    fail(`${out} is one of the game's own files: give --out another name.`, EXIT_USAGE);
  const earlier = exists ? readFileSync(out, 'utf8') : '';
  writeBundle(out, text);
  if (earlier !== text && earlier.startsWith(headerOf(id)))
    console.error(`${out} has changed, but is still ${id}. If a server has the earlier bundle, raise the version.`);
} catch (error) {
  fail(`${out} cannot be written (${(error as Error).message}): give --out another path.`, EXIT_FAILED);
}
console.log(id);

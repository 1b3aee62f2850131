// esbuild writes files' paths into its output, and names variables after them. So it is given names that are the same
// in every folder, and however a package manager has laid out the libraries.

import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';

export interface Package {
  folder: string;
  name: string;
  version?: string;
  browser?: string | Record<string, string | false>;
}

const LIBRARY_PREFIX = 'node_modules/';

export const isLibrary = (name: string): boolean => name.startsWith(LIBRARY_PREFIX);

/** `file` from `folder`, with the same slashes on every system. */
export const pathFrom = (folder: string, file: string): string => relative(folder, file).replaceAll(sep, '/');

/** The game's own files are named from its folder, and a library's as `node_modules/NAME@VERSION/PATH`. */
export function sourceName(file: string, gameFolder: string): string {
  const owner = packageOf(file);
  if (!owner || (gameFolder + sep).startsWith(owner.folder + sep)) return pathFrom(gameFolder, file);
  // A project may have two versions of a library. The SDK is there once, and a release that leaves its engine alone
  // should leave bundles alone too.
  const version = owner.name !== 'tickseal' && owner.version ? `@${owner.version}` : '';
  return `${LIBRARY_PREFIX}${owner.name}${version}/${pathFrom(owner.folder, file)}`;
}

/** The nearest package above `file` that has a name. */
export function packageOf(file: string): Package | undefined {
  for (const folder of foldersAbove(file)) {
    const path = join(folder, 'package.json');
    if (!existsSync(path)) continue;
    try {
      const fields = JSON.parse(new TextDecoder().decode(readFileSync(path))) as Omit<Package, 'folder'>;
      if (fields.name) return { ...fields, folder };
    } catch {
      // esbuild reports a broken package.json, with its line.
    }
  }
  return undefined;
}

/** Nearest first. */
export function* foldersAbove(file: string): Generator<string> {
  for (let path = file; path !== dirname(path); path = dirname(path)) yield dirname(path);
}

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build, buildSync } from 'esbuild';
import { root, tempDir } from '../support/server.mjs';

/** A minified ES module with these exports. */
export function bundle(contents) {
  const options = {
    stdin: { contents, resolveDir: root },
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    write: false,
  };
  return buildSync(options).outputFiles[0].text;
}

export const dataUrl = (text) => `data:text/javascript;base64,${Buffer.from(text).toString('base64')}`;

/** The exports of a TypeScript file, whose imports of `tickseal` lead to the built SDK. */
export async function importSource(path) {
  const toBuiltSdk = ({ path }) => ({ path: import.meta.resolve(path), external: true });
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [path],
    bundle: true,
    format: 'esm',
    write: false,
    plugins: [{ name: 'built-sdk', setup: (build) => build.onResolve({ filter: /^tickseal\// }, toBuiltSdk) }],
  });
  const file = join(tempDir(), 'source.mjs');
  writeFileSync(file, outputFiles[0].text);
  return import(pathToFileURL(file));
}

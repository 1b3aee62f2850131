import { buildSync } from 'esbuild';
import { root } from '../support/server.mjs';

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

// Takes code and commands from the manual's pages, so that tests run what a reader would.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { marked } from 'marked';
import { root } from '../support/server.mjs';

/** The page's one code block that contains `text`. */
export function codeBlock(page, text) {
  const tokens = marked.lexer(readFileSync(join(root, page), 'utf8'));
  const blocks = tokens.filter((token) => token.type === 'code' && token.text.includes(text));
  assert.equal(blocks.length, 1, `code blocks of ${page} with ${text}`);
  return blocks[0].text;
}

/** The flags of a `tickseal serve` command. */
export const serveFlags = (command) => command.split(' ').slice(2);

/** Lines of `NAME=VALUE`, as an object. */
export const variables = (lines) => Object.fromEntries(lines.split('\n').map((line) => line.split('=')));

/** A module's URL, whose imports lead to this repository's packages. */
export function moduleUrl(code) {
  const resolved = code.replace(/from '(.+)'/g, (_, name) => `from '${import.meta.resolve(name)}'`);
  return `data:text/javascript,${encodeURIComponent(resolved)}`;
}

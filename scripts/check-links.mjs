// Checks the links below the working directory, without the network: each relative link and anchor in
// Markdown, and each path of a manual's page that any file names, as comments and error messages do.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Slugger from 'github-slugger';
import { marked } from 'marked';

/** Folders of what is installed, built, or kept unchanged from an old release. */
const SKIPPED = new Set(['.git', 'node_modules', 'target', 'dist', 'generated', 'fixtures', 'tickseal-data']);
const NAMED_PAGE = /(?<!:\/\/\S*)\bdocs\/[\w/-]+\.(?:md|png)(?:#[\w-]+)?/g;

function* filesIn(folder) {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isFile()) yield path;
    else if (entry.isDirectory() && !SKIPPED.has(entry.name)) yield* filesIn(path);
  }
}

const plainText = (token) => (token.tokens ? token.tokens.map(plainText).join('') : token.text);

/** A Markdown text's relative links, and the anchors that GitHub gives its headings. */
function parse(text) {
  const [links, anchors, slugger] = [[], new Set(), new Slugger()];
  marked.walkTokens(marked.lexer(text), (token) => {
    if (token.type === 'heading') anchors.add(slugger.slug(plainText(token)));
    if (['link', 'image'].includes(token.type) && !URL.canParse(token.href)) links.push(decodeURI(token.href));
  });
  return { links, anchors };
}

const texts = new Map([...filesIn('.')].map((file) => [file, readFileSync(file, 'utf8')]));
const pages = new Map([...texts].filter(([file]) => file.endsWith('.md')).map(([file, text]) => [file, parse(text)]));

function check(file, link, folder) {
  const [path, anchor] = link.split('#');
  const target = path ? join(folder, path) : file;
  const isAnchorMissing = anchor && pages.get(target)?.anchors.has(anchor) === false;
  if (existsSync(target) && !isAnchorMissing) return;
  console.error(`${file}: ${link}: there is no such ${isAnchorMissing ? 'heading' : 'file'}`);
  process.exitCode = 1;
}

for (const [file, text] of texts) {
  const links = pages.get(file)?.links ?? [];
  for (const link of links) check(file, link, dirname(file));
  for (const [path] of text.matchAll(NAMED_PAGE)) if (!links.includes(path)) check(file, path, '.');
}

// Fails if top-level modules of a crate import each other in a circle. Tests and comments do not count.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** A file's code without its comments and its inline tests. */
const code = (path) =>
  readFileSync(path, 'utf8')
    .replace(/^#\[cfg\(test\)\]\n(#.*\n)*mod \w+ \{[^]*/m, '')
    .replace(/\/\/.*/g, '');

/** The first name of each path that follows `prefix`: `a` and `c` for `crate::{a::b, c}`. */
function namesAfter(prefix, text) {
  const paths = [...text.matchAll(new RegExp(`(?<![\\w:])${prefix}(\\w+|\\{[^;]*)`, 'g'))].map(([, path]) => path);
  return paths.flatMap((path) =>
    path
      .replace(/::\{[^{}]*\}/g, '')
      .split(',')
      .flatMap((item) => item.match(/\w+/) ?? []),
  );
}

/** Maps each top-level module to those that it imports, directly or through the root's re-exports. */
function imports(source) {
  const files = readdirSync(source, { recursive: true, encoding: 'utf8' }).filter(
    (file) => file.endsWith('.rs') && !/(^|\/)tests(\/|\.rs)/.test(file),
  );
  const moduleOf = (file) => file.split(/[/.]/)[0];
  const graph = new Map(files.map((file) => [moduleOf(file), new Set()]));
  const owners = new Map([...graph.keys()].map((name) => [name, name]));
  const root = files.filter((file) => /^(lib|main)\.rs$/.test(file)).map((file) => code(join(source, file)));
  for (const [, owner, items] of root.join('').matchAll(/\buse (?:self::|crate::)?(\w+)::([^;]*)/g)) {
    for (const item of items.match(/\w+/g) ?? []) if (graph.has(owner) && !graph.has(item)) owners.set(item, owner);
  }
  for (const file of files) {
    const depth = file.replace('/mod.rs', '').split('/').length;
    const names = namesAfter(`(?:crate::|(?:super::){${depth}})`, code(join(source, file)));
    for (const name of names)
      if (owners.has(name) && owners.get(name) !== moduleOf(file)) graph.get(moduleOf(file)).add(owners.get(name));
  }
  return graph;
}

/** The shortest circle from `start` back to it, if there is one. */
function circleFrom(start, graph) {
  const paths = new Map([[start, [start]]]);
  for (const [module, path] of paths) {
    if (graph.get(module).has(start)) return [...path, start];
    for (const next of graph.get(module)) if (!paths.has(next)) paths.set(next, [...path, next]);
  }
}

const crates = join(import.meta.dirname, '../crates');
for (const crate of readdirSync(crates)) {
  const graph = imports(join(crates, crate, 'src'));
  const reported = new Set();
  for (const module of graph.keys()) {
    const circle = !reported.has(module) && circleFrom(module, graph);
    if (!circle) continue;
    for (const member of circle) reported.add(member);
    console.error(`crates/${crate}: modules import each other in a circle: ${circle.join(' -> ')}`);
    process.exitCode = 1;
  }
}

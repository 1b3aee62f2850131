// scripts/check-links.mjs, on a small manual.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root, tempDir } from '../support/server.mjs';

// A variable, so that the check of this repository does not look for these pages.
const docs = 'docs';

function check(page, source) {
  const cwd = tempDir();
  mkdirSync(join(cwd, docs));
  writeFileSync(join(cwd, docs, 'a.md'), "# A\n\n## The operator's `GET /v1/ready`\n\n## A\n\n```sh\n# comment\n```\n");
  writeFileSync(join(cwd, docs, 'b.md'), page);
  writeFileSync(join(cwd, 'main.rs'), source);
  const { status, stderr } = spawnSync(process.execPath, [join(root, 'scripts/check-links.mjs')], {
    cwd,
    encoding: 'utf8',
  });
  return [status, ...stderr.split('\n').filter(Boolean)];
}

test('links pass if they lead somewhere, lead to another site, or are only code', () => {
  const page =
    '# B\n\n[1](a.md#the-operators-get-v1ready) [2](a.md#a-1) [3](#b) [4](../main.rs) [5](https://site.example/x) `[6](gone.md)`';
  assert.deepEqual(check(page, `// See ${docs}/a.md#a, and https://site.example/${docs}/gone.md.`), [0]);
});

test('a missing file or heading is named, in a table, an image and a comment', () => {
  assert.deepEqual(
    check('| Page |\n|---|\n| [1](a.md#comment) |\n\n![2](gone.png) [3](#gone)', `// See ${docs}/gone.md.`),
    [
      1,
      `${docs}/b.md: a.md#comment: there is no such heading`,
      `${docs}/b.md: gone.png: there is no such file`,
      `${docs}/b.md: #gone: there is no such heading`,
      `main.rs: ${docs}/gone.md: there is no such file`,
    ],
  );
});

// Writes tests/fixtures/conformance anew, but for its game: node scripts/conformance/make.mjs

import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { judgeByHand } from '../../tests/support/by-hand.mjs';
import { root } from '../../tests/support/server.mjs';
import { cases } from './cases.mjs';

const folder = join(root, 'tests/fixtures/conformance');
rmSync(join(folder, 'replays'), { recursive: true, force: true });
const entries = cases.map(({ file, bytes, verdict, result }) => {
  const path = join(folder, 'replays', file);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, bytes);
  const expected = verdict === 'error' ? { error: true } : { id: judgeByHand(bytes, {}).id, verdict, result };
  return `  ${JSON.stringify(file)}: ${JSON.stringify(expected)}`;
});
writeFileSync(join(folder, 'expected.json'), `{\n${entries.join(',\n')}\n}\n`);

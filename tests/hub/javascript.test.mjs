// What the hub does in JavaScript's stead, checked on seeded random input against JavaScript itself.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';
import { startServer, tempDir } from '../support/server.mjs';
import { api, readItem, writeItem } from './support/clients.mjs';
import { seeded } from './support/random.mjs';

const ROUNDS = Number(process.env.ROUNDS ?? 1);

const VALUES = [
  null,
  true,
  false,
  0,
  -1,
  2.5,
  1e21,
  1e-7,
  '',
  '0',
  ' 12 ',
  '0x1f',
  '1e2',
  'inf',
  'abc',
  'ABC',
  'é😀',
  [],
  [2],
  ['a', null, [1]],
  {},
  { a: 1, length: 2 },
];
const OPERATORS = ['&&', '||', '===', '!==', '==', '!=', '<', '<=', '>', '>=', '+', '-', '*', '/', '%'];
const REGEXES = ['/^[a-c]+$/', '/^[a-c]+$/i', '/\\d/g', '/(a)|(b)/', '/^\\s*\\S+\\s$/', "'b.'"];

function expression(random, depth) {
  const { below, pick } = random;
  const inner = () => expression(random, depth - 1);
  const field = () => `data.${pick(['x', 'y', 'z', 'absent'])}`;
  if (depth === 0)
    return below(2)
      ? field()
      : pick([
          ...VALUES.filter((value) => value?.constructor !== Object).map((value) => JSON.stringify(value)),
          'undefined',
          'NaN',
          '.5',
          "'\\x61'",
        ]);
  return pick([
    () => `${inner()} ${pick(OPERATORS)} ${inner()}`,
    () => `(${inner()} ${pick(OPERATORS)} ${inner()})`,
    () => `((${inner()}) ${pick(['??', 'in'])} (${inner()}))`,
    () => `(${inner()} ? ${inner()} : ${inner()})`,
    () => `${pick(['!', '- ', '+ ', 'typeof '])}${inner()}`,
    () => `(${inner()})${pick(['.length', '?.length', '?.a.b', '[0]', '.a'])}`,
    () => `${field()}.${pick(['startsWith', 'endsWith', 'includes', 'indexOf'])}(${inner()})`,
    () => `${field()}${pick(['.', '?.'])}${pick(['trim', 'toUpperCase', 'toLowerCase'])}()`,
    () => `${field()}.match(${pick(REGEXES)})`,
  ])();
}

/** A rule that holds only if `source` has the type and the text that it has in JavaScript. */
function pinned(source, data) {
  const describe = `typeof (${source}) + (${source})`;
  try {
    return {
      rule: `${describe} === ${JSON.stringify(new Function('data', `return ${describe}`)(data))}`,
      throws: false,
    };
  } catch (error) {
    assert.ok(error instanceof TypeError, `${source}: ${error}`);
    return { rule: `${describe} || true`, throws: true };
  }
}

test('a rule has the value that JavaScript gives it', async (t) => {
  for (let round = 0; round < ROUNDS; round++) {
    const random = seeded(`rules ${round}`);
    const cases = Array.from({ length: 1000 }, () => {
      const data = JSON.parse(
        JSON.stringify({ x: random.pick(VALUES), y: random.pick(VALUES), z: random.pick(VALUES.slice(8, 17)) }),
      );
      return { data, ...pinned(expression(random, 1 + random.below(3)), data) };
    });
    const rpc = Object.fromEntries([['*', {}], ...cases.map(({ rule }, place) => [`e${place}`, { request: rule }])]);
    const path = join(tempDir(), 'permissions.json');
    writeFileSync(path, JSON.stringify({ rpc, record: { '*': {} }, event: { '*': {} }, presence: { '*': {} } }));
    const server = await startServer(t, { args: ['--permissions-file', path] });
    const results = await api(
      server,
      ...cases.map(({ data }, place) => ({ topic: 'rpc', action: 'make', rpcName: `e${place}`, data })),
    );
    const [NO_RPC_PROVIDER, MESSAGE_PERMISSION_ERROR] = [100, 106];
    assert.deepEqual(
      cases.filter(
        ({ throws }, place) => results[place].errorEvent !== (throws ? MESSAGE_PERMISSION_ERROR : NO_RPC_PROVIDER),
      ),
      [],
    );
    await server.stop();
  }
});

test('a patch has the result that the client gives it', async (t) => {
  const { setValue } = createRequire(import.meta.url)('@deepstream/client/dist/src/record/json-path.js');
  const server = await startServer(t, { args: ['--no-rate-limits'] });
  for (let round = 0; round < ROUNDS * 4; round++) {
    const { below, pick } = seeded(`paths ${round}`);
    let record = round % 2 ? [] : {};
    const [items, expected] = [[writeItem('r', record)], []];
    for (let step = 0; step < 400; step++) {
      const parts = Array.from(
        { length: 1 + below(3) },
        () => pick(['a', 'b', '0', '2', '01', ' a ', 'é"', '[0]']) + pick(['', '', '[1]', '[0][2]', '[]']),
      );
      const [path, value] = [parts.join(pick(['.', '..'])), pick(VALUES)];
      record = JSON.parse(JSON.stringify(setValue(record, path, value)));
      items.push(writeItem('r', value, { path }), readItem('r'));
      expected.push([path, record]);
    }
    const reads = (await api(server, ...items)).filter((result) => result.data);
    expected.forEach(([path, record], step) => assert.deepEqual(reads[step].data, record, `step ${step}: ${path}`));
  }
});

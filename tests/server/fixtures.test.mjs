// What earlier versions wrote, in tests/fixtures, still opens whole. A fixture never changes.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { call, callAsOperator, verdictOf } from '../support/api.mjs';
import { expand, toLines, toText } from '../support/by-hand.mjs';
import { root, startServer, tempDir, tickseal } from '../support/server.mjs';

const FIXTURES = join(root, 'tests/fixtures');
const gist = ({ id, verdict, attestation, ticks, result }) => ({ id, verdict, attestation, ticks, result });

function fixtures(prefix) {
  const names = readdirSync(FIXTURES).filter((name) => name.startsWith(prefix));
  assert.ok(names.length > 0);
  return names.map((name) => [name, JSON.parse(readFileSync(join(FIXTURES, name, 'expected.json')))]);
}

const sha256 = (content) => createHash('sha256').update(content).digest('hex');
const download = async (server, path) => Buffer.from(await (await fetch(`${server.url}/v1/${path}`)).bytes());

for (const [name, expected] of fixtures('format-')) {
  test(`the replays of ${name} keep their ids and verdicts`, () => {
    const { stdout } = tickseal(['verify', '--json', ...Object.keys(expected)], { cwd: join(FIXTURES, name) });
    assert.deepEqual(toLines(stdout).map(gist), Object.values(expected));
  });
}

for (const [name, { replays, matches, record, games, keys }] of fixtures('schema-')) {
  test(`the data folder of ${name} keeps its replays, results, records, games and keys`, async (t) => {
    const dataDir = tempDir();
    execFileSync('tar', ['-xzf', join(FIXTURES, name, 'data.tar.gz'), '--no-same-owner', '-C', dataDir]);
    const server = await startServer(t, { dataDir });
    for (const replay of replays) {
      assert.deepEqual(gist(await verdictOf(server, replay.id)), replay);
      const log = `${await download(server, `replays/${replay.id}/log`)}`;
      assert.equal(sha256(log.includes('{"repeat"') ? toText(expand(toLines(log))) : log), replay.id);
    }
    assert.equal((await callAsOperator(server, 'replays?verdict=verified')).replays.length, replays.length);
    for (const [id, result] of Object.entries(matches))
      assert.equal((await call(server, `matches/${id}`)).result, result);
    for (const game of games) assert.equal(sha256(await download(server, `games/${game}`)), game);
    assert.deepEqual(
      (await call(server, 'keys')).keys.map(({ key }) => key),
      keys,
    );

    const body = JSON.stringify({ body: [{ topic: 'record', action: 'read', recordName: record.name }] });
    const answer = await fetch(`${server.url}/api`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
    assert.deepEqual((await answer.json()).body[0].data, record.data);
  });
}

// `tickseal game`, the `/v1/games` routes, and the server with modules that were added.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { addGame, compileC, hashOf, plainLog, SNAKES } from '../support/games.mjs';
import { operatorToken } from '../support/operator.mjs';
import { ARENA } from '../support/by-hand.mjs';
import { openRoom, startMatch } from '../support/seats.mjs';
import { root, startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const TUG = compileC('examples/c/tug.c');
const UNRULY = compileC('tests/games/unruly.c');

function fileOf(content) {
  const path = join(tempDir(), 'file');
  writeFileSync(path, content);
  return path;
}

async function call(server, path, { token = operatorToken(server), body } = {}) {
  const response = await fetch(`${server.url}/v1/${path}`, {
    method: body ? 'POST' : 'GET',
    body,
    headers: { Authorization: `Bearer ${token}` },
  });
  return { status: response.status, ...(await response.json()) };
}

/** The report on a match that the server sealed. */
async function verdictOn(server, room) {
  const settled = ({ live, replays }) => !live && replays[0]?.verdict !== 'pending' && replays[0];
  return until('the verdict', async () => settled(await call(server, `matches/${room.id}`)));
}

describe('game modules', { concurrency: 2, timeout: 180_000 }, () => {
  test('a module in C passes the check, and its log verifies', () => {
    const checked = tickseal(['game', 'check', TUG]);
    assert.equal(checked.status, 0, checked.stdout);
    assert.match(checked.stdout, /passed, 2000 ticks in \d+ matches/);
    assert.doesNotMatch(checked.stdout, /Warning/);

    const log = fileOf(plainLog({ module: hashOf(TUG), ticks: 5, inputs: (tick) => ['01', tick < 5 ? '' : 'left'] }));
    const { verdict, result } = JSON.parse(tickseal(['verify', '--json', '--game', TUG, log]).stdout);
    assert.deepEqual([verdict, result], ['verified', '{"winners":[0]}']);
  });

  test('the arena passes the check without being told its options', () => {
    const { status, stdout } = tickseal([
      'game',
      'check',
      '--json',
      '--ticks',
      '300',
      '--players',
      '4',
      join(root, `crates/arena/modules/${ARENA}.wasm`),
    ]);
    const { fault, warnings, plan } = JSON.parse(stdout);
    assert.deepEqual([status, fault, warnings, plan.options], [0, null, [], '{"ticks":300}']);
  });

  test('a failed check names the tick and exits with 1, and one that cannot run with 2', () => {
    const failed = tickseal(['game', 'check', UNRULY, '--options', 'trap']);
    assert.equal(failed.status, 1);
    assert.match(failed.stdout, /failed \(trap\) at tick 20 of match 1/);
    const cases = [
      [['check', TUG, '--players', '3'], /does not start.*tug of war is for two players/],
      [['check', TUG, '--ticks', '0'], /from 1 to 100000/],
      [['check', 'absent.wasm'], /cannot read absent\.wasm/],
      [['check', fileOf('(module)')], /not WebAssembly in binary form/],
      [['add', fileOf(readFileSync(TUG).subarray(0, 500))], /no game module: it does not compile/],
      [['add', fileOf(Buffer.concat([readFileSync(TUG), Buffer.alloc(16 << 20)]))], /over 16 MiB/],
      [['add', fileOf(Buffer.from('\0asm\x01\0\0\0'))], /does not export its memory/],
      [['add', TUG, '--name', 'a\x1b[2Jb'], /no control character/],
      [['list', '--data-dir', 'mistyped'], /no data folder mistyped/],
    ];
    for (const [args, cause] of cases) {
      const { status, stdout, stderr } = tickseal(['game', ...args]);
      assert.deepEqual([status, stdout], [2, ''], `${args}`);
      assert.match(stderr, cause);
    }
  });

  test('modules are added with the server stopped or running, and stay', async (t) => {
    const dataDir = join(tempDir(), 'data');
    const snakes = addGame(dataDir, SNAKES);
    const server = await startServer(t, { dataDir });
    const rules = { module: hashOf(TUG), options: '', tickMicros: 4000 };
    await assert.rejects(openRoom(t, server, 'hosted', 0, rules), {
      code: 'bad-request',
      message: /does not have the game module/,
    });

    addGame(dataDir, TUG, '--name', 'Tug of war');
    const room = await startMatch(t, server, 'hosted', 0, rules);
    addGame(dataDir, TUG, '--name', 'again');
    const { verdict, attestation, result, id } = await verdictOn(server, room);
    assert.deepEqual([verdict, attestation, result], ['verified', 'witnessed', '{"winners":[]}']);

    const listed = tickseal(['game', 'list', '--json'], { env: { TICKSEAL_DATA_DIR: dataDir } })
      .stdout.trim()
      .split('\n')
      .map(JSON.parse);
    assert.deepEqual(
      listed.slice(-3).map(({ name, module }) => [name, module]),
      [
        ['arena', ARENA],
        ['snakes', snakes],
        ['Tug of war', rules.module],
      ],
    );
    assert.deepEqual((await call(server, 'games')).games, listed);
    assert.match(
      tickseal(['game', 'list', '--data-dir', dataDir]).stdout,
      new RegExp(`^${snakes} +20\\d\\d-.* KiB +snakes$`, 'm'),
    );

    // A new version under the same name leaves the old one's matches as they were.
    await server.stop();
    addGame(dataDir, UNRULY, '--name', 'Tug of war');
    const restarted = await startServer(t, { dataDir });
    const booking = { game: 'tug', users: ['ann', 'bob'], rules: { mode: 'refereed', deadlineMs: 400, ...rules } };
    assert.match((await call(restarted, 'rooms', { body: JSON.stringify(booking) })).match, /^[0-9a-f]{32}$/);
    const download = async (path) =>
      fileOf(Buffer.from(await (await fetch(`${restarted.url}/v1/${path}`)).arrayBuffer()));
    const [module, log] = [await download(`games/${rules.module}`), await download(`replays/${id}/log`)];
    assert.equal(tickseal(['verify', '--game', module, log]).status, 0);
  });

  test('the operator alone adds, lists and checks over HTTP', async (t) => {
    const server = await startServer(t);
    const [body, module] = [readFileSync(TUG), hashOf(TUG)];
    for (const [path, options] of [['games'], ['games?name=tug', { body }], ['games/check', { body }]]) {
      assert.equal((await call(server, path, { ...options, token: 'wrong' })).status, 401);
    }
    assert.equal((await call(server, `games/${module}`)).status, 404);

    const added = await call(server, 'games?name=tug', { body });
    assert.deepEqual(added, { status: 201, module, name: 'tug', size: body.length, addedMs: added.addedMs });
    assert.deepEqual(await call(server, 'games?name=other', { body }), { ...added, status: 200 });
    const served = await fetch(`${server.url}/v1/games/${module}`);
    assert.deepEqual(
      [served.headers.get('content-type'), Buffer.from(await served.arrayBuffer())],
      ['application/wasm', body],
    );

    const offline = JSON.parse(
      tickseal(['game', 'check', UNRULY, '--json', '--options', 'eat', '--tick-micros', '50000']).stdout,
    );
    assert.deepEqual([offline.fault.kind, offline.fault.tick], ['trap', 20]);
    assert.deepEqual(await call(server, 'games/check?options=eat&tickMicros=50000', { body: readFileSync(UNRULY) }), {
      status: 200,
      ...offline,
    });

    const refusals = [
      ['games', body, 400, /name/],
      ['games?name=x', 'text', 400, /no game module/],
      ['games?name=x', Buffer.alloc((16 << 20) + 1), 413, /16 MiB/],
      ['games/check?players=99', body, 400, /from 1 to 16/],
      ['games/check?tick=1', body, 400, /unknown field/],
    ];
    for (const [path, body, status, cause] of refusals) {
      const answer = await call(server, path, { body });
      assert.equal(answer.status, status, path);
      assert.match(answer.error, cause);
    }
  });

  test('a module that loops, traps or eats memory is inconclusive, hosted or uploaded, and other matches go on', async (t) => {
    const server = await startServer(t, { args: ['--no-rate-limits'] });
    const module = addGame(server.dataDir, UNRULY);
    const causes = { loop: /instructions/, trap: /unreachable/, eat: /256 MiB/ };
    const bystander = await startMatch(t, server, 'hosted', 120);
    const hosted = {};
    for (const options of Object.keys(causes))
      hosted[options] = await startMatch(t, server, 'hosted', 0, { module, options });

    for (const [options, cause] of Object.entries(causes)) {
      const { id } = await call(server, 'replays', { body: plainLog({ module, options, ticks: 40 }) });
      const uploaded = await until('the verdict', async () =>
        [await call(server, `replays/${id}`)].find(({ verdict }) => verdict !== 'pending'),
      );
      for (const report of [uploaded, await verdictOn(server, hosted[options])]) {
        assert.deepEqual(
          [report.verdict, report.tick, report.seats, report.result],
          ['inconclusive', 20, undefined, null],
          report.message,
        );
        assert.match(report.message, cause);
        assert.equal(report.commands.length, 2, 'the commands of the tick that failed');
      }
    }
    assert.equal((await verdictOn(server, bystander)).verdict, 'verified');
    assert.equal(
      (await verdictOn(server, await startMatch(t, server, 'hosted', 0, { module, options: '' }))).verdict,
      'verified',
    );
  });
});

// How a server gets bundles, and what it then makes of its replays.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { appendFileSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { decodeJwt } from 'jose';
import { logged } from '../deploy/outside.mjs';
import { playInNode } from '../match/node-player.mjs';
import { startBackend } from '../postgres/nodes.mjs';
import { importSource } from '../sdk/bundle.mjs';
import { call, callAsOperator, judged, upload, verdictOf } from '../support/api.mjs';
import { CLICKER, bundleGame } from '../support/bundles.mjs';
import { playByHand } from '../support/by-hand.mjs';
import { startCluster } from '../support/cluster.mjs';
import { addGame, hashOf, plainLog, pongBundle } from '../support/games.mjs';
import { openRoom, startMatch } from '../support/seats.mjs';
import { dataDirWithCache, root, sqlite, startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const TRUE_RESULT = '{"winner":0}';
const FALSE_RESULT = '{"winner":1}';
const lie = (checkpoint) => ({ ...checkpoint, result: checkpoint.result && FALSE_RESULT });

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const add = (server, body) => callAsOperator(server, 'games', { method: 'POST', body });
const scriptsOf = async (server) =>
  (await callAsOperator(server, 'games')).games.filter(({ bundle }) => bundle).map(({ module }) => module);
const replayedWithBundle = (server, { id }) =>
  until('a report that names the bundle', async () =>
    [await call(server, `replays/${id}`)].find(({ bundle }) => bundle),
  );

function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

/** A replay of a `mesh` match that the server has issued. */
async function pongReplay(t, server, attest, id = 'pong@1') {
  const { header, players } = await startMatch(t, server, 'mesh', 70, { module: `script:${id}` });
  return playByHand(header, players, { attest });
}

describe('bundles on a server', { concurrency: 4, timeout: 240_000 }, () => {
  test('an id is bound to one bundle, which anybody can fetch and no page can run', async (t) => {
    const server = await startServer(t);
    const [id, text] = ['script:a/b c@1', pongBundle('a/b c@1')];
    assert.equal((await call(server, `games/${encodeURIComponent(id)}`)).status, 404);
    const added = await add(server, text);
    const listing = { module: id, bundle: sha256(text), name: 'a/b c', size: text.length, addedMs: added.addedMs };
    assert.deepEqual(added, { status: 201, ...listing });
    for (const same of [text, `\ufeff${text.replaceAll('\n', '\r\n')}`])
      assert.deepEqual(await add(server, same), { status: 200, ...listing });
    const refusals = [
      [
        pongBundle('a/b c@1', { ticks: 71 }),
        409,
        /script:a\/b c@1 is already another bundle.*raise the game's version/,
      ],
      [pongBundle().slice(0, -30), 400, /stops before the end of its source map/],
      ['// tickseal bundle 1\nexport const other = 1;\n', 400, /this bundle cannot be played/],
    ];
    for (const [body, status, cause] of refusals) {
      const answer = await add(server, body);
      assert.equal(answer.status, status);
      assert.match(answer.error, cause);
    }

    for (const key of [encodeURIComponent(id), listing.bundle]) {
      const served = await fetch(`${server.url}/v1/games/${key}`);
      assert.equal(await served.text(), text);
      assert.deepEqual(
        ['content-type', 'x-content-type-options', 'content-security-policy'].map((name) => served.headers.get(name)),
        ['text/plain; charset=utf-8', 'nosniff', "sandbox; default-src 'none'"],
      );
    }
    await assert.rejects(openRoom(t, server, 'hosted', 0, { module: listing.bundle }), { code: 'bad-request' });

    const game = (...args) => tickseal(['game', ...args, '--data-dir', server.dataDir]);
    const again = game('add', write(join(tempDir(), 'game.js'), text));
    assert.deepEqual([again.status, again.stdout], [0, `${listing.bundle}\n`]);
    assert.match(again.stderr, /has this bundle already, as script:a\/b c@1/);
    assert.deepEqual(JSON.parse(game('list', '--json').stdout.trim().split('\n').pop()), listing);
    assert.match(game('list').stdout, /^script:a\/b c@1 +20\d\d-.* B +a\/b c$/m);
  });

  test('a heavy bundle holds up no other game’s verdict', async (t) => {
    const server = await startServer(t);
    await add(server, pongBundle());
    await add(server, pongBundle('heavy@1', { step: 'for (let i = 0; i < 1e6; i++);', ticks: 1e6 }));
    const pending = async () => (await callAsOperator(server, 'replays?verdict=pending&game=script:heavy@1')).replays;
    for (const ticks of [20_000, 20_001])
      upload(server, plainLog({ module: 'script:heavy@1', ticks }), callAsOperator).catch(() => {});
    await until('the heavy replays', async () => (await pending()).length === 2);
    assert.equal((await judged(server, await pongReplay(t, server))).verdict, 'verified');
    assert.equal((await pending()).length, 2);
  });

  test('the web root’s bundles are added at the start, and as soon as they are whole', async (t) => {
    const folder = tempDir();
    const current = join(folder, 'current');
    write(join(folder, 'one/assets/pong.js'), pongBundle());
    write(join(folder, 'one/.hidden/pong.js'), pongBundle('hidden@1'));
    write(join(folder, 'one/bad.js'), pongBundle('bad@1').replace('createEngine }', 'missing }'));
    symlinkSync('one', current);
    const server = await startServer(t, { args: ['--web-root', current] });
    assert.deepEqual(await scriptsOf(server), ['script:pong@1']);

    // A deployment by a link, and a room that opens at once.
    write(join(folder, 'two/pong.js'), pongBundle('pong@2'));
    write(join(folder, 'two/changed.js'), pongBundle('pong@1', { ticks: 71 }));
    symlinkSync('two', join(folder, 'next'));
    renameSync(join(folder, 'next'), current);
    await openRoom(t, server, 'hosted', 0, { module: 'script:pong@2' });

    // What has been written of this one would run.
    const whole = pongBundle('pong@3');
    const slow = write(join(folder, 'two/slow.js'), whole.slice(0, -30));
    await logged(server, /slow\.js.*stops before the end of its source map/);
    appendFileSync(slow, whole.slice(-30));
    await logged(server, /added .*slow\.js.* as script:pong@3/);
    assert.equal((await call(server, 'games/script:unknown@1')).status, 404);
    assert.equal(await (await fetch(`${server.url}/v1/games/script:pong@3`)).text(), whole);

    // A deployment by renaming, with a moment in which there is no folder.
    renameSync(join(folder, 'two'), join(folder, 'old'));
    await logged(server, /cannot look for bundles/);
    renameSync(dirname(write(join(folder, 'new/pong.js'), pongBundle('pong@4'))), join(folder, 'two'));
    assert.equal((await judged(server, await pongReplay(t, server, lie, 'pong@4'))).verdict, 'diverged');

    assert.deepEqual(
      await scriptsOf(server),
      [1, 2, 3, 4].map((version) => `script:pong@${version}`),
    );
    const errors = server.output().match(/cannot add the bundle.*/g);
    assert.equal(errors.length, 3, server.output());
    assert.match(errors[0], /bad\.js.*cannot be played.*missing/);
    assert.match(errors[1], /changed\.js.*raise the game's version/);
  });

  test('a replay that the release found agreed is verified once its bundle is added', async (t) => {
    const [fixtures, dataDir] = [join(root, 'tests/fixtures'), dataDirWithCache()];
    execFileSync('tar', [
      '-xzf',
      join(fixtures, 'schema-12/data.tar.gz'),
      '--no-same-owner',
      '--exclude=module-cache',
      '-C',
      dataDir,
    ]);
    const replay = join(fixtures, 'format-1/script.jsonl.gz');
    const [report, log] = [JSON.parse(tickseal(['verify', '--json', replay]).stdout), readFileSync(replay)];
    sqlite(
      dataDir,
      `INSERT INTO replays (id, match_id, uploaded_at, size, report, verdict, game)
       VALUES ('${report.id}', '${report.match}', 0, ${log.length}, '${JSON.stringify(report)}', 'agreed', '${report.module}');
       INSERT INTO replay_logs VALUES ('${report.id}', x'${log.toString('hex')}')`,
    );
    addGame(dataDir, write(join(tempDir(), 'pong.js'), pongBundle()));
    const server = await startServer(t, { dataDir });
    const { verdict, result, bundle } = await replayedWithBundle(server, report);
    assert.deepEqual([verdict, result, bundle], ['verified', TRUE_RESULT, sha256(pongBundle())]);
  });

  test('a false result does not count while its bundle cannot be looked up, or cannot be run', async (t) => {
    const server = await startServer(t);
    const replay = await pongReplay(t, server, lie);
    const file = Buffer.from(pongBundle()).toString('hex');
    sqlite(
      server.dataDir,
      `ALTER TABLE bundles RENAME TO broken;
       INSERT INTO broken VALUES ('script:pong@1', '${sha256(pongBundle())}', 'pong', 'quickjs-99', 0, x'${file}')`,
    );
    const { id, verdict } = await upload(server, replay);
    assert.equal(verdict, 'pending');
    await logged(server, /cannot verify replays.*no such table/);
    sqlite(server.dataDir, 'ALTER TABLE broken RENAME TO bundles');
    const report = await verdictOf(server, id);
    assert.deepEqual([report.verdict, report.settles], ['inconclusive', false]);
    assert.match(report.message, /quickjs-99/);
  });

  async function verifiesAgain(t, backend, [one, other = one]) {
    const withoutEnding = (checkpoint) => !(checkpoint.seat === 1 && checkpoint.result) && checkpoint;
    const before = [];
    for (const attest of [undefined, lie, withoutEnding])
      before.push(await judged(one, await pongReplay(t, one, attest)));
    // The loser signs a false ending. Only the game can tell whose is true.
    before.push(await judged(one, await pongReplay(t, one, (own) => (own.seat === 1 ? lie(own) : own))));
    const gist = ({ verdict, settles, result }) => [verdict, settles, result];
    assert.deepEqual(before.map(gist), [
      ['agreed', true, TRUE_RESULT],
      ['agreed', true, FALSE_RESULT],
      ['unconfirmed', false, null],
      ['unconfirmed', false, null],
    ]);
    await until('the first verdicts', () => backend.heard.length === 4);

    const rivals = [pongBundle(), pongBundle('pong@1', { step: '/* another */' })];
    const answers = await Promise.all([add(one, rivals[0]), add(other, rivals[1])]);
    assert.deepEqual(answers.map(({ status }) => status).sort(), [201, 409]);
    const after = await Promise.all(before.map((report) => replayedWithBundle(other, report)));
    assert.deepEqual(after.map(gist), [
      ['verified', true, TRUE_RESULT],
      ['diverged', false, TRUE_RESULT],
      ['unconfirmed', false, null],
      ['diverged', true, TRUE_RESULT],
    ]);
    const results = before.map(async ({ match }) => (await call(other, `matches/${match}`)).result);
    assert.deepEqual(await Promise.all(results), [TRUE_RESULT, FALSE_RESULT, null, TRUE_RESULT]);

    const last = await judged(other, await pongReplay(t, one, lie));
    assert.deepEqual([...gist(last), last.bundle], ['diverged', true, TRUE_RESULT, after[0].bundle]);
    await until('the later verdicts', () => backend.heard.length >= 7);
    const heard = ({ id }) => backend.heard.filter((verdict) => verdict.id === id).map(({ settles }) => settles);
    assert.deepEqual([...before, last].map(heard), [[true], [true, false], [false], [false, true], [true]]);
  }

  test('replays are verified again with their bundle, and no match is settled twice', async (t) => {
    const backend = await startBackend(t);
    await verifiesAgain(t, backend, [await startServer(t, { args: backend.args })]);
  });

  test('the same holds for two nodes on PostgreSQL', async (t) => {
    const backend = await startBackend(t);
    await verifiesAgain(t, backend, (await startCluster(t, { args: backend.args })).nodes);
  });
});

// On its own, since the commands of the tests above would stall its players.
test('a false solo score is diverged, and a bundle that fails ends only its own match', async (t) => {
  const server = await startServer(t);
  const file = bundleGame(t, CLICKER);
  await add(server, readFileSync(file));
  await add(server, pongBundle('broken@1', { step: "if (tick === 20) throw new Error('a bug');" }));
  const { clicker } = await importSource('tests/games/sources/clicker.ts');
  const cheat = { ...clicker, result: (state) => clicker.result(state) && { scores: [9999], winners: [0] } };
  const play = async (game, mode) => {
    const [match] = (await playInNode(t, [server], mode, 60, { game })).matches;
    const { result } = await match.ended;
    return { result, match, report: await call(server, `replays/${(await match.report()).id}`) };
  };
  const [broken, honest, ...cheated] = await Promise.all([
    startMatch(t, server, 'hosted', 0, { module: 'script:broken@1' }),
    play(clicker, 'hosted'),
    play(cheat, 'mesh'),
    play(cheat, 'refereed'),
  ]);

  assert.deepEqual([honest.report.verdict, honest.report.result], ['verified', honest.result]);
  for (const { match, report } of cheated) {
    assert.deepEqual([report.verdict, report.seats, report.settles], ['diverged', [0], true], report.message);
    assert.deepEqual(JSON.parse(report.result), clicker.result(match.confirmedState));
    assert.equal(decodeJwt(report.signed).bundle, hashOf(file));
  }
  const failed = await until('the verdict', async () =>
    (await call(server, `matches/${broken.id}`)).replays.find(({ verdict }) => verdict !== 'pending'),
  );
  assert.deepEqual([failed.verdict, failed.tick, failed.result], ['inconclusive', 20, null]);
  assert.match(failed.message, /a bug/);
});

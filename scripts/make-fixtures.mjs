// Keeps what this version stores, for tests/server/fixtures.test.mjs to open in every later one.
//
//   scripts/isolated node scripts/make-fixtures.mjs data NAME      a data folder
//   scripts/isolated node scripts/make-fixtures.mjs replays NAME   a replay of each kind

import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { call, judged } from '../tests/support/api.mjs';
import { ARENA, dropInByHand, playByHand, toLines } from '../tests/support/by-hand.mjs';
import { SNAKES, addGame, pongBundle } from '../tests/support/games.mjs';
import { startMatch } from '../tests/support/seats.mjs';
import { root, startServer, tempDir, tickseal } from '../tests/support/server.mjs';
import { until } from '../tests/support/wait.mjs';

const [kind, name] = process.argv.slice(2);
const folder = join(root, 'tests/fixtures', name);
mkdirSync(folder, { recursive: true });
// The flag keeps a fixture from being written over.
const keep = (file, content) => writeFileSync(join(folder, file), content, { flag: 'wx' });
const gist = ({ id, verdict, attestation, ticks, result }) => ({ id, verdict, attestation, ticks, result });
const endings = [];
const t = { after: (end) => endings.push(end) };
const server = await startServer(t);

async function mesh() {
  const { header, players } = await startMatch(t, server, 'mesh', 70);
  return playByHand(header, players);
}

async function keepReplays() {
  const simulated = (mode) =>
    tickseal(['simulate', '--open-seats', '--players', '3', '--mode', mode, '--ticks', '400']).stdout;
  const arena = ['--game', join(root, `crates/arena/modules/${ARENA}.wasm`), '--options', '{"ticks":200}'];
  const withActions = (...flags) => tickseal(['simulate', ...arena, '--action', '{"play":7}', ...flags]).stdout;
  const replays = {
    'by-hand': dropInByHand({ rules: { leaveAfterMs: 5000 } }),
    mesh: simulated('mesh'),
    refereed: simulated('refereed'),
    hosted: simulated('hosted'),
    actions: withActions('--mode', 'mesh'),
    secret: withActions('--secret'),
    script: dropInByHand({ rules: { module: 'script:pong@1' }, bundle: '07'.repeat(32) }),
  };
  for (const [label, text] of Object.entries(replays)) keep(`${label}.jsonl.gz`, gzipSync(text));
  return Object.fromEntries(
    toLines(tickseal(['verify', '--json', '.'], { cwd: folder }).stdout).map((report) => [report.file, gist(report)]),
  );
}

async function keepData() {
  const hosted = await startMatch(t, server, 'hosted', 70);
  const witnessed = await until('the verdict', async () =>
    (await call(server, `matches/${hosted.id}`)).replays.find(({ result }) => result),
  );
  const reports = [
    witnessed,
    await judged(server, await mesh()),
    await judged(server, tickseal(['simulate', '--ticks', '70']).stdout),
  ];
  const record = { name: 'scores/ada', data: { best: 7, name: 'Åda' } };
  const body = JSON.stringify({
    body: [{ topic: 'record', action: 'write', recordName: record.name, data: record.data }],
  });
  await fetch(`${server.url}/api`, { method: 'POST', headers: { 'content-type': 'application/json' }, body });
  const bundle = join(tempDir(), 'pong.js');
  writeFileSync(bundle, pongBundle());
  const games = [SNAKES, bundle].map((file) => addGame(server.dataDir, file));
  const keys = tickseal(['keys', 'rotate', '--data-dir', server.dataDir]).stdout.match(/^\w{64}/gm);
  await server.stop();
  keep(
    'data.tar.gz',
    execFileSync('tar', [
      '-cz',
      '--owner=0',
      '--group=0',
      '--numeric-owner',
      '--exclude=module-cache',
      '-C',
      server.dataDir,
      '.',
    ]),
  );
  const matches = Object.fromEntries(reports.slice(0, 2).map(({ match, result }) => [match, result]));
  return { replays: reports.map(gist), matches, record, games, keys };
}

try {
  keep('expected.json', `${JSON.stringify(await { data: keepData, replays: keepReplays }[kind](), null, 2)}\n`);
} finally {
  for (const end of endings) await end();
}

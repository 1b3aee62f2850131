// Servers with ladders of the game in tally.c, and what anybody can read of them.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deviceLogin } from 'tickseal/device';
import { play } from 'tickseal/play';
import { SeatKey } from 'tickseal/rooms';
import { call, callAsOperator } from '../support/api.mjs';
import { addGame, compileC, hashOf } from '../support/games.mjs';
import { binary, dataDirWithCache, startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

export const TALLY = compileC('tests/ladders/tally.c');
const module = hashOf(TALLY);

export function laddersFile(text) {
  const path = join(tempDir(), 'ladders.toml');
  writeFileSync(path, text);
  return path;
}

/** The flags for `ladders`, which has each ladder's further keys by its name. */
export function ladderFlags(ladders, ticks) {
  const game = `game = "tally"\nmodule = "${module}"\noptions = "${ticks}"\ndevices = true`;
  const tables = Object.entries(ladders).map(([name, keys]) => `[ladders.${name}]\n${game}\n${keys}\n`);
  return ['--device-logins', '--no-rate-limits', '--ladders', laddersFile(tables.join(''))];
}

/** `crash` kills the server, and starts another in its place. */
export async function startLadders(t, ladders, ticks) {
  const [dataDir, args] = [dataDirWithCache(), ladderFlags(ladders, ticks)];
  addGame(dataDir, TALLY);
  const server = await startServer(t, { dataDir, args });
  server.crash = async () => {
    await server.stop('SIGKILL');
    Object.assign(server, await startServer(t, { dataDir, args }));
  };
  return server;
}

/** A new device that queues with the SDK, and scores `points` in each tick. */
export function playRanked(t, server, ladder, points, options = {}) {
  const login = deviceLogin({ storage: null });
  const entry = { server: server.url, ladder, login, key: new SeatKey() };
  const session = play({ ...entry, game: { name: 'tally', module }, command: () => [points], ...options });
  const player = { user: login.user, session };
  session.on('match', ({ header }) => (player.header = header));
  t.after(() => session.leave());
  return player;
}

async function allPages(server, path, key) {
  const items = [];
  for (let query = ''; ;) {
    const page = await call(server, path + query);
    assert.equal(page.status, 200, page.error);
    items.push(...page[key]);
    if (page.next === null) return items;
    query = `?after=${page.next}`;
  }
}

export const standings = (server, ladder) => allPages(server, `ladders/${ladder}`, 'standings');
export const history = (server, ladder) => allPages(server, `ladders/${ladder}/history`, 'entries');
export const summary = async (server, ladder) =>
  (await call(server, 'ladders')).ladders.find(({ name }) => name === ladder);

/** Waits for that many entries after the definition. */
export const untilEntries = (server, ladder, count) =>
  until(`${count} entries of ${ladder}`, async () => (await summary(server, ladder)).entries > count, 240_000);

export const strike = (server, ladder, body) =>
  callAsOperator(server, `ladders/${ladder}/strikes`, { method: 'POST', body: JSON.stringify(body) });

/** Runs `tickseal ladder audit`. Gives its `status`, and all that it printed as `text`. */
export const audit = (server, ladder, ...flags) =>
  new Promise((resolve) =>
    execFile(binary, ['ladder', 'audit', server.url, ladder, ...flags], (error, stdout, stderr) =>
      resolve({ status: error ? error.code : 0, text: stdout + stderr }),
    ),
  );

export async function assertAudit(server, ladder, status, pattern, ...flags) {
  const outcome = await audit(server, ladder, ...flags);
  assert.match(outcome.text, pattern);
  assert.equal(outcome.status, status, outcome.text);
}

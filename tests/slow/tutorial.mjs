// Plays the project that follow-tutorial.mjs has made.

import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { checkReplay, playAcrossBrowsers, playLocally } from '../sdk/football.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const project = process.env.TUTORIAL_PROJECT;

test('the build, Chromium against Firefox for a minute, ends on one hash', async (t) => {
  const server = await startServer(t, { args: ['--web-root', join(project, 'dist')] });
  const played = await playAcrossBrowsers(t, {
    site: server.url,
    server,
    seconds: 60,
    hiddenFrom: 15,
    hiddenSeconds: 10,
  });
  await checkReplay(played, server);
});

test('two tabs play from Vite’s development server, with no tickseal running', async (t) => {
  const args = ['node_modules/vite/bin/vite.js', '--host', '127.0.0.1'];
  const vite = spawn(process.execPath, args, {
    cwd: project,
    env: { ...process.env, NO_COLOR: '1' },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  t.after(() => vite.kill('SIGKILL'));
  let output = '';
  vite.stdout.on('data', (text) => (output += text));
  const [site] = await until('Vite to start', () => output.match(/http:\/\/127\.0\.0\.1:\d+(?=\/)/));
  await playLocally(t, site);
});

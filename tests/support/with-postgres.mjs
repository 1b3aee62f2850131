// Runs a command beside a PostgreSQL of its own, whose URL it finds in TEST_DATABASE_URL.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { startPostgres } from './postgres.mjs';

const [program, ...args] = process.argv.slice(2);
const postgres = await startPostgres();
const [status] = await once(
  spawn(program, args, { stdio: 'inherit', env: { ...process.env, TEST_DATABASE_URL: postgres.url } }),
  'close',
);
await postgres.stop();
process.exitCode = status ?? 1;

// Runs Debian's PostgreSQL on loopback.

import { execFile, execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from './ports.mjs';
import { root, tempDir } from './server.mjs';
import { until } from './wait.mjs';

export const PASSWORD = 'open-sesame';

const run = promisify(execFile);
const versions = '/usr/lib/postgresql';
const bin = join(versions, readdirSync(versions).sort((a, b) => b - a)[0], 'bin');

/** PostgreSQL and PgBouncer refuse to be root. In a user namespace they are not, also where root has no other user to become. */
function command(program, args) {
  const [file, ...rest] = [
    ...(process.getuid() === 0 ? ['unshare', '--map-user=1', '--map-group=1'] : []),
    resolve(bin, program),
    ...args,
  ];
  return [file, rest];
}

/** A data folder to copy. All tests share it, since `initdb` takes about a second. */
async function emptyDataDir(auth) {
  const [cache, installedAt] = [join(root, 'target/tmp/postgres'), statSync(join(bin, 'initdb')).ctimeMs];
  const locale = ['--encoding=UTF8', '--locale=C', '--locale-provider=icu', '--icu-locale=en'];
  const flags = ['-U', 'tickseal', `--auth=${auth}`, '--no-sync', ...locale];
  const shared = join(cache, createHash('sha256').update([installedAt, PASSWORD, flags].join()).digest('hex'));
  if (existsSync(shared)) return shared;

  mkdirSync(cache, { recursive: true });
  const [own, passwordFile] = [mkdtempSync(join(cache, 'new-')), join(tempDir(), 'password')];
  writeFileSync(passwordFile, PASSWORD);
  await run(...command('initdb', ['-D', own, `--pwfile=${passwordFile}`, ...flags]));
  try {
    renameSync(own, shared);
  } catch (error) {
    // Another test may have been quicker.
    if (!existsSync(shared)) throw error;
    rmSync(own, { recursive: true });
  }
  return shared;
}

/**
 * Starts a server with one empty database, at `url`. It ends with the test `t`; without one, call
 * `stop`. `settings` are those of postgresql.conf. `auth` is not SCRAM unless it is asked for, since
 * that takes a debug build a good part of a second for each connection.
 *
 * Its collation is English, as that of most real databases is. It does not wait for the disk, which
 * only a crash of the machine could show; a benchmark sets `fsync: 'on'`.
 */
export async function startPostgres(t, { auth = 'password', ...settings } = {}) {
  const data = join(tempDir(), 'data');
  await run('cp', ['-R', await emptyDataDir(auth), data]);
  const port = await freePort();
  const all = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    fsync: 'off',
    max_connections: 200,
    ...settings,
  };
  const flags = Object.entries(all).flatMap(([name, value]) => ['-c', `${name}=${value}`]);

  const urlOf = (database) => `postgres://tickseal:${PASSWORD}@127.0.0.1:${port}/${database}`;
  let child, closed;
  let databases = 0;

  async function start() {
    let log = '';
    child = spawn(...command('postgres', ['-D', data, ...flags]), { stdio: ['ignore', 'ignore', 'pipe'] });
    closed = once(child, 'close');
    child.stderr.setEncoding('utf8').on('data', (text) => (log += text));
    await until('PostgreSQL to start', () => {
      if (child.exitCode !== null) throw new Error(`PostgreSQL exited: ${log}`);
      return log.includes('ready to accept connections');
    });
  }

  let frozen = [];

  /** Leaves every connection open and unanswered, as a broken network does. */
  function freeze() {
    // The server first and, to thaw, last: while it stands, it starts and reaps no process.
    child.kill('SIGSTOP');
    const others = execFileSync('ps', ['-o', 'pid=', '--ppid', `${child.pid}`], { encoding: 'utf8' });
    frozen = [...others.match(/\d+/g).map(Number), child.pid];
    for (const pid of frozen) process.kill(pid, 'SIGSTOP');
  }

  function thaw() {
    for (const pid of frozen.splice(0)) process.kill(pid, 'SIGCONT');
  }

  /** With `crash`, it writes nothing more, and has to recover at its next start. */
  async function stop({ crash = false } = {}) {
    thaw();
    child.kill(crash ? 'SIGQUIT' : 'SIGINT');
    await closed;
  }

  /** Runs SQL, and gives its rows as lines of text with | between the columns. */
  function sql(text, url = urlOf('postgres')) {
    return execFileSync(join(bin, 'psql'), ['-XAtq', '-v', 'ON_ERROR_STOP=1', '-c', text, url], {
      encoding: 'utf8',
    }).trim();
  }

  const abandon = () => void stop({ crash: true });
  process.prependListener('exit', abandon);
  t?.after(() => stop({ crash: true }).then(() => process.off('exit', abandon)));
  await start();
  return {
    url: urlOf('postgres'),
    port,
    bin,
    pid: () => child.pid,
    sql,
    /** Gives the URL of a further empty database. */
    createDatabase(options = '') {
      const name = `test_${++databases}`;
      sql(`CREATE DATABASE ${name} ${options}`);
      return urlOf(name);
    },
    start,
    stop,
    restart: (how) => stop(how).then(start),
    freeze,
    thaw,
  };
}

/** Runs PgBouncer before `postgres` until the test `t` ends. Gives a function that turns a direct URL into its own. */
export async function startPgBouncer(t, postgres, settings) {
  const [folder, port] = [tempDir(), await freePort()];
  const [config, users] = [join(folder, 'pgbouncer.ini'), join(folder, 'users')];
  writeFileSync(users, `"tickseal" "${PASSWORD}"\n`);
  const all = {
    listen_addr: '127.0.0.1',
    listen_port: port,
    unix_socket_dir: '',
    auth_type: 'md5',
    auth_file: users,
    ...settings,
  };
  const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}\n`);
  writeFileSync(config, `[databases]\n* = host=127.0.0.1 port=${postgres.port}\n[pgbouncer]\n${lines.join('')}`);
  const child = spawn(...command('/usr/sbin/pgbouncer', [config]), { stdio: ['ignore', 'ignore', 'pipe'] });
  t.after(() => child.kill('SIGKILL'));
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text) => (log += text));
  await until('PgBouncer to start', () => {
    if (child.exitCode !== null) throw new Error(`PgBouncer exited: ${log}`);
    return log.includes('process up');
  });
  return (url) => url.replace(`:${postgres.port}/`, `:${port}/`);
}

// Certificate authorities: one that signs files, and pebble, which speaks ACME.

import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { runOn } from './outside.mjs';

const NEW_KEY = '-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes';

/** A root, and a way to have it sign. Days count from now. */
export function privateAuthority() {
  const cwd = tempDir();
  const openssl = (command) => execFileSync('openssl', command.split(' '), { cwd, stdio: 'pipe' });
  openssl(`req -x509 ${NEW_KEY} -days 2 -subj /CN=root -out root.pem -keyout root.key`);
  writeFileSync(join(cwd, 'index'), '');
  const settings =
    'database=index\nnew_certs_dir=.\nrand_serial=yes\ndefault_md=sha256\npolicy=any\ncopy_extensions=copy\nunique_subject=no';
  writeFileSync(join(cwd, 'ca.cnf'), `[ca]\ndefault_ca=own\n[own]\n${settings}\n[any]\ncommonName=supplied\n`);

  function issue(name, { from = -1, to = 89 } = {}) {
    const [cert, key] = ['cert.pem', 'key.pem'].map((file) => join(tempDir(), file));
    const day = (days) => new Date(Date.now() + days * 86_400_000).toISOString().replace(/[-:T]|\.\d+/g, '');
    openssl(
      `req ${NEW_KEY} -subj /CN=server -addext subjectAltName=${isIP(name) ? 'IP' : 'DNS'}:${name} -out request -keyout ${key}`,
    );
    openssl(
      `ca -batch -notext -config ca.cnf -cert root.pem -keyfile root.key -startdate ${day(from)} -enddate ${day(to)} -in request -out ${cert}`,
    );
    return { cert, key, args: ['--tls-cert', cert, '--tls-key', key] };
  }
  return { root: join(cwd, 'root.pem'), issue };
}

/**
 * Runs pebble at `ip` on `machine` until the test `t` ends. It checks names on port 443.
 *
 * `env` lets a server trust its directory, and `root` signs what it issues. `tls` has the files of
 * its own HTTPS. With `checksNames: false`, every challenge succeeds.
 */
export async function startPebble(t, machine, ip, { lifetimeSeconds = 90 * 86_400, checksNames = true } = {}) {
  const own = privateAuthority();
  const { cert, key } = own.issue(ip);
  const [config, root] = ['pebble.json', 'root.pem'].map((file) => join(tempDir(), file));
  const addresses = {
    listenAddress: `${ip}:14000`,
    managementListenAddress: `${ip}:15000`,
    httpPort: 80,
    tlsPort: 443,
  };
  writeFileSync(
    config,
    JSON.stringify({
      pebble: { ...addresses, certificate: cert, privateKey: key, certificateValidityPeriod: lifetimeSeconds },
    }),
  );
  const [program, ...args] = [...machine.prefix, 'pebble', '-config', config];
  const env = {
    PATH: process.env.PATH,
    PEBBLE_VA_NOSLEEP: '1',
    PEBBLE_WFE_NONCEREJECT: '0',
    PEBBLE_AUTHZREUSE: '0',
    PEBBLE_VA_ALWAYS_VALID: checksNames ? '0' : '1',
  };
  const child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  t.after(() => child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  await until('pebble to start', () => {
    if (child.exitCode !== null) throw new Error(`pebble exited: ${output}`);
    return /ACME directory available/.test(output);
  });
  machine.sh(
    `curl -sSf --noproxy '*' --retry 20 --retry-connrefused --retry-delay 1 --cacert ${own.root} -o ${root} https://${ip}:15000/roots/0`,
  );
  return {
    root,
    tls: { cert, key },
    env: { TICKSEAL_ACME_DIRECTORY: `https://${ip}:14000/dir`, SSL_CERT_FILE: own.root },
    issued: () => output.match(/Issued certificate serial/g)?.length ?? 0,
  };
}

/** Runs certbot on `machine` against `pebble`, with `folder` in the place of /etc/letsencrypt. */
export async function certbot(machine, pebble, folder, ...args) {
  const folders = ['--config-dir', folder, '--work-dir', tempDir(), '--logs-dir', tempDir()];
  const unattended = [
    '--non-interactive',
    '--agree-tos',
    '--register-unsafely-without-email',
    '--no-random-sleep-on-renew',
  ];
  const command = ['certbot', ...args, ...folders, ...unattended, '--server', pebble.env.TICKSEAL_ACME_DIRECTORY];
  const { status, stdout, stderr } = await runOn(machine, command, { REQUESTS_CA_BUNDLE: pebble.env.SSL_CERT_FILE });
  if (status !== 0) throw new Error(`certbot failed: ${stdout}${stderr}`);
}

/** The environment of a Chromium that trusts `root` as it would a public authority. */
export function trusting(root) {
  const HOME = tempDir();
  const database = join(HOME, '.pki/nssdb');
  mkdirSync(database, { recursive: true });
  execFileSync('certutil', ['-d', `sql:${database}`, '-N', '--empty-password']);
  execFileSync('certutil', ['-d', `sql:${database}`, '-A', '-t', 'C,,', '-n', 'test', '-i', root]);
  return { PATH: process.env.PATH, HOME };
}

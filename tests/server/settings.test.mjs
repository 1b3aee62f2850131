// Flags, variables and the file, and what `tickseal config` makes of them.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { post } from '../hub/support/clients.mjs';
import { SECRET, token } from '../hub/support/tokens.mjs';
import { root, startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

function fileWith(content, name = 'tickseal.toml') {
  const path = join(tempDir(), name);
  writeFileSync(path, content);
  return path;
}

function config(args, env = {}) {
  const { status, stdout, stderr } = tickseal(['config', ...args], { env });
  assert.equal(status, 0, stderr);
  return stdout;
}

function refusal(args, env = {}) {
  const { status, stdout, stderr } = tickseal(['config', ...args], { env });
  assert.deepEqual([status, stdout], [2, '']);
  assert.match(stderr, /^tickseal: .+\n$/);
  return stderr.trimEnd();
}

test('config shows each setting with its source, as a file that gives the same settings', () => {
  const file = fileWith('max-rooms = 1\nturn-port = 1\nrelay-ports = "5000-5010"\nallow-guests = true\n');
  const env = {
    TICKSEAL_MAX_ROOMS: '2',
    TICKSEAL_TURN_PORT: 'outranked',
    TICKSEAL_ALLOW_GUESTS: 'no',
    TICKSEAL_TRUSTED_PROXY: '10.0.0.1,10.0.0.2',
  };
  const shown = config(['--config', file, '--turn-port', '3', '--data-dir', 'C:\\my "data"', '--no-rate-limits'], env);
  const lines = [
    'turn-port = 3  # from the command line',
    'no-rate-limits = true  # from the command line',
    'max-rooms = 2  # from TICKSEAL_MAX_ROOMS',
    'allow-guests = false  # from TICKSEAL_ALLOW_GUESTS',
    'trusted-proxy = ["10.0.0.1", "10.0.0.2"]  # from TICKSEAL_TRUSTED_PROXY',
    `relay-ports = "5000-5010"  # from ${file}: line 3`,
    '# monthly-traffic = "500GB"',
  ];
  for (const line of lines) assert.ok(shown.split('\n').includes(line), `${line} in ${shown}`);
  const values = (text) => text.replaceAll(/ {2}# from .*/g, '');
  assert.equal(values(config(['--config', fileWith(shown)])), values(shown));
  // Every default is a valid value too.
  config(['--config', fileWith(config([]).replaceAll(/^# (\S+ = )/gm, '$1'))]);
});

test('no secret is shown, in the settings or in a complaint', () => {
  const secret = 'hunter2-hunter2-hunter2-hunter2-hunter2';
  const args = [
    '--turn-user',
    `ada:${secret}`,
    '--config',
    fileWith(`jwt-secret = "${secret}"`),
    '--operator-token-file',
    fileWith(secret),
  ];
  const shown = config(args, { TICKSEAL_TURN_SECRET: secret });
  assert.match(shown, /^# turn-secret = \(hidden\) {2}# from TICKSEAL_TURN_SECRET$/m);
  assert.match(shown, /^operator-token-file = /m);
  const urls = [
    `http://ada:${secret}@auth.example/`,
    `http://auth.example/?key=${secret}`,
    `http://auth.example/${secret}`,
    `http://ada:${secret}/?@auth.example`,
  ];
  const outputs = [
    shown,
    ...urls.map((url) => config(['--login-webhook', url])),
    refusal(['--config', fileWith(`jwt-secret = ${secret}`)]),
    refusal(['--operator-token', 'hunter2']),
    refusal([], { TICKSEAL_OPERATOR_TOKEN: 'hunter2' }),
    refusal(['--operator-token-file', fileWith('hunter2')]),
  ];
  for (const output of outputs) assert.doesNotMatch(output, /hunter2/);
});

test('a secret is read from a file as an editor saves it, and outranks one from a weaker source', async (t) => {
  const env = { TICKSEAL_TURN_SECRET_FILE: fileWith('\ufefffirst, of two\r\nsecond\r\n\r\n', 'secret') };
  const server = await startServer(t, { env, args: ['--config', fileWith('turn-secret = "outranked"')] });
  const { username, credential } = (await (await fetch(`${server.url}/v1/ice`)).json()).iceServers.find(
    (entry) => entry.username,
  );
  assert.equal(credential, createHmac('sha1', 'first, of two').update(username).digest('base64'));

  assert.doesNotMatch(config(['--jwt-secret', 'x'], { TICKSEAL_JWT_SECRET_FILE: 'absent' }), /absent/);
  assert.match(
    refusal([], { ...env, TICKSEAL_TURN_SECRET: 'x' }),
    /TICKSEAL_TURN_SECRET and TICKSEAL_TURN_SECRET_FILE are both given/,
  );
  assert.match(refusal([], { TICKSEAL_JWT_SECRET_FILE: 'absent' }), /TICKSEAL_JWT_SECRET_FILE: absent: No such file/);
  assert.match(refusal(['--jwt-secret-file', fileWith('\n')]), /--jwt-secret-file: .* is empty/);
  assert.match(refusal(['--jwt-secret-file', fileWith('a\nb')]), /several lines/);
  assert.match(refusal(['--jwt-secret-file', fileWith(Buffer.from('secret', 'utf16le'))]), /not UTF-8/);
});

test('a final line break is dropped from a variable, a flag and a string in the file', async (t) => {
  const operatorToken = 'a-token-of-sixteen-characters';
  const settings = {
    'turn-secret': 'first, of two\r\n\r\nsecond\n',
    'turn-user': 'ada:word\n',
    'operator-token': `${operatorToken}\n`,
    'jwt-secret': `${SECRET}\n`,
    'max-rooms': '5\r\n',
    'allow-origin': 'https://a.example\nhttps://b.example,\n',
  };
  const env = Object.fromEntries(
    Object.entries(settings).map(([name, value]) => [`TICKSEAL_${name.toUpperCase().replaceAll('-', '_')}`, value]),
  );
  const file = fileWith(
    Object.entries(settings)
      .map(([name, value]) => `${name} = ${JSON.stringify(value)}`)
      .join('\n'),
  );
  const flags = Object.entries({
    ...settings,
    'turn-secret': 'first, of two\n',
    'allow-origin': 'https://b.example\n',
  }).flatMap(([name, value]) => [`--${name}`, value]);
  for (const options of [
    { env: { ...env, TICKSEAL_NO_RATE_LIMITS: 'true\n' } },
    { env: { TICKSEAL_CONFIG: `${file}\n` } },
    { args: flags },
  ]) {
    const server = await startServer(t, options);
    const response = await fetch(`${server.url}/v1/ice`, { headers: { origin: 'https://b.example' } });
    assert.equal(response.headers.get('access-control-allow-origin'), 'https://b.example');
    const { username, credential } = (await response.json()).iceServers.find((entry) => entry.username);
    assert.equal(credential, createHmac('sha1', 'first, of two').update(username).digest('base64'));
    assert.ok((await fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${operatorToken}` } })).ok);
    // A backend that reads the same variable may keep the line break.
    for (const key of [SECRET, `${SECRET}\n`])
      assert.equal((await post(server, '/api/auth', { token: token({}, 'HS256', key) })).status, 200);
    assert.equal(tickseal(['health'], { env: { TICKSEAL_HTTP_PORT: `${server.httpPort}\n` } }).status, 0);
  }
  for (const name of ['TICKSEAL_TURN_SECRET', 'TICKSEAL_JWT_SECRET'])
    await assert.rejects(startServer(t, { env: { [name]: '\n' } }), /exited.*(empty|at least 32)/s);
});

test('${NAME} in the file is filled in, and no secret is ever a placeholder', () => {
  const file = fileWith('# ${UNSET}\nmax-rooms = "${ROOMS}"\njwt-secret = "${JWT}"');
  assert.match(config(['--config', file], { ROOMS: '7\n', JWT: SECRET }), /^max-rooms = 7 /m);
  assert.match(
    refusal(['--config', file], { ROOMS: '7' }),
    /line 3: jwt-secret: the environment variable JWT is not set$/,
  );
  config(['--config', file, '--jwt-secret', SECRET], { ROOMS: '7' });
  assert.match(
    refusal([], { TICKSEAL_TURN_SECRET: '${TURN_SECRET}' }),
    /TICKSEAL_TURN_SECRET: .*nothing has filled in/,
  );
  assert.match(refusal(['--turn-user', 'ada:${PASSWORD}']), /--turn-user: .*nothing has filled in/);
});

test('a secret that has ${...} by chance, or is long enough only with its line break, is taken as written', async (t) => {
  const [turn, jwt] = ['k7${Qz}w9', `${'x'.repeat(31)}\n`];
  const server = await startServer(t, {
    args: ['--config', fileWith(`turn-secret = "${turn}"`)],
    env: { TICKSEAL_JWT_SECRET: jwt },
  });
  const { username, credential } = (await (await fetch(`${server.url}/v1/ice`)).json()).iceServers.find(
    (entry) => entry.username,
  );
  assert.equal(credential, createHmac('sha1', turn).update(username).digest('base64'));
  assert.equal((await post(server, '/api/auth', { token: token({}, 'HS256', jwt) })).status, 200);
  await until('the warning', () => /line 1: turn-secret: no variable fills/.test(server.output()));
  assert.doesNotMatch(server.output(), /\{Qz\}/);
});

test('a mistake in the file names its line, and what was meant', () => {
  const cases = [
    ['\nhttp_port = 1', /tickseal\.toml: line 2: there is no setting "http_port": did you mean http-port\?$/],
    ['publicIp = "10.0.0.1"', /did you mean public-ip\?$/],
    ['TICKSEAL_MAX_ROOMS = 1', /did you mean max-rooms\?$/],
    ['allow-origins = []', /did you mean allow-origin\?$/],
    ['zzz = 1', /"zzz": `tickseal serve --help` lists them$/],
    ['[turn]\nport = 1', /line 1: there are no sections.*did you mean turn-port\?$/],
    ['\n\nturn-port = 70000', /line 3: turn-port: invalid value '70000': expected a port/],
    ['drain-timeout = 30', /did you mean '30s'\?$/],
    ['no-rate-limits = "yes"', /no-rate-limits: expected true or false/],
    ['max-rooms = [1]', /max-rooms: expected a string or a number/],
    ['\nlisten = 127.0.0.1', /line 2: .*go in quotes$/],
    ['max-rooms: 5', /line 1: .*this is TOML/],
    [Buffer.from('\ufeffmax-rooms = 5', 'utf16le'), /not UTF-8/],
  ];
  for (const [text, message] of cases) assert.match(refusal(['--config', fileWith(text)]), message);
  assert.match(refusal(['--config', 'absent.toml']), /absent\.toml: No such file/);
});

test('a bad value gets the same advice in a flag and in a variable', () => {
  const cases = [
    ['max-rooms', 'many', /expected a whole number$/],
    ['max-rooms', '10,000', /did you mean '10000'\?$/],
    ['max-rooms', '"5"', /did you mean '5'\?$/],
    ['max-rooms', '5\r5', /'5\\r5'.*expected a whole number$/],
    ['max-rooms', '1,5', /expected a whole number$/],
    ['domain', '203.0.113.7', /an address goes in --public-ip$/],
    ['domain', 'my game', /a port or a \*$/],
    ['domain', 'https://game.example:443/', /did you mean 'game.example'\?$/],
    ['rpc-timeout', '10000', /with its unit.*did you mean '10000ms'\?$/],
    ['rpc-timeout', '10', /did you mean '10s'\?$/],
    ['rpc-timeout', '500', /with its unit[^?]*$/],
    ['replay-retention', '90', /with its unit[^?]*$/],
    ['trusted-proxy', '10.0.0.0/33', /such as 10.0.0.0\/8$/],
    ['public-ip', 'localhost', /such as 203.0.113.7$/],
    ['acme-directory', 'ca.example/directory', /did you mean 'https:\/\/ca.example\/directory'\?$/],
    ['allow-origin', 'localhost:5173', /did you mean 'http:\/\/localhost:5173'\?$/],
    ['allow-origin', 'null', /without a path$/],
    ['listen', '0.0.0.0:8080', /did you mean '0.0.0.0'\?$/],
    ['listen', 'localhost', /did you mean '127.0.0.1'\?$/],
    ['turn-port', '0.0.0.0:3478', /did you mean '3478'\?$/],
    ['public-ip', 'game.example', /a name goes in --domain$/],
    ['relay-ports', '5000:5010', /did you mean '5000-5010'\?$/],
    ['allow-origin', 'game.example', /did you mean 'https:\/\/game.example'\?$/],
    ['log-format', 'jsno', /one of text, json; did you mean 'json'\?$/],
  ];
  for (const [name, value, advice] of cases) {
    const variable = `TICKSEAL_${name.toUpperCase().replaceAll('-', '_')}`;
    for (const [message, place] of [
      [refusal([`--${name}`, value]), `--${name}`],
      [refusal([], { [variable]: value }), variable],
    ]) {
      assert.match(message, advice);
      assert.ok(message.includes(place), message);
    }
  }
  assert.match(refusal([], { TICKSEAL_NO_RATE_LIMITS: 'maybe' }), /TICKSEAL_NO_RATE_LIMITS: .*expected true or false/);
});

test('an unknown variable is warned of, and the server starts', async (t) => {
  const server = await startServer(t, { env: { TICKSEAL_MAX_ROOM: '5' } });
  await until('the warning', () =>
    /"TICKSEAL_MAX_ROOM" is no setting.*did you mean TICKSEAL_MAX_ROOMS\?/.test(server.output()),
  );
  assert.match(tickseal(['config'], { env: { tickseal_listen: '::' } }).stderr, /did you mean TICKSEAL_LISTEN\?/);
});

test('the reference of settings is current', () => {
  const fix = 'run: cargo run -- config --reference > docs/reference/settings.md';
  assert.ok(readFileSync(join(root, 'docs/reference/settings.md'), 'utf8') === config(['--reference']), fix);
});

test('bash completes commands and flags', () => {
  const script = fileWith(tickseal(['completions', 'bash']).stdout, 'tickseal.bash');
  const complete = (...words) => {
    const line = `. ${script}; COMP_WORDS=(tickseal "$@"); COMP_CWORD=$#; _tickseal tickseal "\${@: -1}" ""; echo "\${COMPREPLY[*]}"`;
    return execFileSync('bash', ['-c', line, 'bash', ...words], { encoding: 'utf8' }).trim();
  };
  assert.equal(complete('ba'), 'backup');
  assert.equal(complete('serve', '--turn-secret-'), '--turn-secret-file');
});

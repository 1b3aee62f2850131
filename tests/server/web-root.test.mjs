// Hosting one's own game with `--web-root`.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, renameSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { brotliCompressSync, gunzipSync, gzipSync } from 'node:zlib';
import { startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

function folderWith(files) {
  const folder = tempDir();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Unlike fetch, it sends the path and the headers as they are, and decodes nothing. */
async function get(server, path, headers = {}, method = 'GET') {
  const [response] = await once(
    request({ host: '127.0.0.1', port: server.httpPort, path, headers, method }).end(),
    'response',
  );
  const bytes = await buffer(response);
  return { status: response.statusCode, headers: response.headers, bytes, text: `${bytes}` };
}

const host = (t, folder, ...args) => startServer(t, { args: ['--web-root', folder, ...args] });

test('files come with their types, folders with their index, and the server keeps its own pages', async (t) => {
  const types = {
    'index.html': 'text/html',
    'game.wasm': 'application/wasm',
    'main.js': 'text/javascript',
    'style.css': 'text/css',
    'größe 1.png': 'image/png',
  };
  const names = [...Object.keys(types), 'module.mjs', 'levels/index.html', 'v1/keys'];
  const server = await host(t, folderWith(Object.fromEntries(names.map((name) => [name, name]))));
  for (const [name, type] of Object.entries(types)) {
    const { text, headers } = await get(server, encodeURI(`/${name}?v=1`));
    assert.deepEqual([text, headers['content-type'], headers['cross-origin-opener-policy']], [name, type, undefined]);
  }
  assert.match((await get(server, '/module.mjs')).headers['content-type'], /^(text|application)\/javascript$/);
  assert.equal((await get(server, '/')).text, 'index.html');
  assert.equal((await get(server, '/levels?room=A')).headers.location, '/levels/?room=A');
  assert.equal((await get(server, '/levels/')).text, 'levels/index.html');
  assert.equal((await get(server, '/game.wasm', {}, 'HEAD')).headers['content-length'], '9');
  assert.equal((await get(server, '/game.wasm', {}, 'PUT')).status, 405);
  assert.equal((await get(server, '/match.css')).status, 404);

  assert.ok(JSON.parse((await get(server, '/v1/keys')).text).keys);
  for (const page of ['/replays/0', '/check', '/admin']) {
    const assets = [...(await get(server, page)).text.matchAll(/<(?:script|link|img)[^>]* (?:src|href)="([^"]+)"/g)];
    assert.ok(assets.length > 1, page);
    for (const [, path] of assets)
      assert.deepEqual([path.slice(0, 4), (await get(server, path)).status], ['/v1/', 200], path);
  }
});

test('nothing outside the folder is served, nor a dotfile, nor what the server keeps private', async (t) => {
  const secret = 'not for players';
  const parent = folderWith({
    outside: secret,
    'site/index.html': 'index',
    'site/plain.js': 'plain',
    'site/levels/index.html': 'levels',
    'site/.env': secret,
    'site/.git/config': secret,
    'site/levels/.draft': secret,
    'site/data/note': secret,
    'site/tickseal.toml': `# ${secret}`,
    'site/token': `${secret}, or anybody`.replaceAll(' ', '-'),
  });
  const site = join(parent, 'site');
  const links = {
    out: '../outside',
    up: '..',
    env: '.env',
    'plain.js.gz': '../outside',
    loop: 'loop',
    store: 'data',
    'alias.js': 'plain.js',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(site, name));
  execFileSync('mkfifo', [join(site, 'pipe')]);
  const args = [
    '--web-root',
    site,
    '--config',
    join(site, 'tickseal.toml'),
    '--operator-token-file',
    join(site, 'token'),
  ];
  const server = await startServer(t, { args, dataDir: join(site, 'data') });

  const paths = [
    ...[
      '/../outside',
      '/%2e%2e/outside',
      '/levels/..%2f..%2foutside',
      `/${parent}/outside`,
      '/out',
      '/up/outside',
      '//levels',
    ],
    ...['/.env', '/%2eenv', '/.git/config', '/.git', '/levels/.draft', '/env'],
    ...['/data/note', '/data/tickseal.db', '/store/turn-secret', '/tickseal.toml', '/token'],
    ...['/loop', '/pipe', '/%00', '/%ff', `/${'long'.repeat(999)}`, '/plain.js/more'],
  ];
  for (const path of paths) assert.equal((await get(server, path)).status, 404, path);
  assert.equal((await get(server, '/plain.js', { 'accept-encoding': 'gzip' })).text, 'plain');
  assert.equal((await get(server, '/alias.js')).text, 'plain');
});

test('a private file stays private in the next deployment', async (t) => {
  const parent = folderWith({ '1/tickseal.toml': '', '2/tickseal.toml': '', '2/index.html': 'second' });
  symlinkSync('1', join(parent, 'current'));
  const server = await host(t, join(parent, 'current'), '--config', join(parent, 'current/tickseal.toml'));
  symlinkSync('2', join(parent, 'next'));
  renameSync(join(parent, 'next'), join(parent, 'current'));
  assert.deepEqual([(await get(server, '/')).text, (await get(server, '/tickseal.toml')).status], ['second', 404]);
});

test('a compressed copy is sent to those who take it, unless its original is newer', async (t) => {
  const text = 'export const game = 1;';
  const folder = folderWith({ 'game.js': text, 'game.js.gz': gzipSync(text), 'game.js.br': brotliCompressSync(text) });
  const server = await host(t, folder);
  for (const [accepted, sent] of [
    ['gzip, br', 'br'],
    ['gzip', 'gzip'],
    ['gzip;q=0', undefined],
    ['identity', undefined],
  ]) {
    const { headers, bytes } = await get(server, '/game.js', { 'accept-encoding': accepted });
    assert.deepEqual(
      [headers['content-encoding'], headers['content-type'], headers.vary],
      [sent, 'text/javascript', 'accept-encoding'],
    );
    assert.deepEqual(bytes, readFileSync(join(folder, { br: 'game.js.br', gzip: 'game.js.gz' }[sent] ?? 'game.js')));
  }
  assert.equal((await get(server, '/game.js', { 'accept-encoding': 'gzip', range: 'bytes=0-5' })).text, 'export');

  utimesSync(join(folder, 'game.js.gz'), 1000, 1000);
  assert.equal((await get(server, '/game.js', { 'accept-encoding': 'gzip' })).text, text);
  assert.equal(`${gunzipSync((await get(server, '/game.js.gz')).bytes)}`, text);
});

test('a build file that is asked for by its compressed name is decompressed by the client', async (t) => {
  const types = {
    'framework.js': 'text/javascript',
    wasm: 'application/wasm',
    data: 'application/octet-stream',
    'symbols.json': 'application/json',
  };
  const builds = Object.entries(types).flatMap(([name, type]) => [
    [`Build/Game.${name}.br`, 'br', type],
    [`Build/Game.${name}.gz`, 'gzip', type],
  ]);
  builds.push(
    ['Game.jsgz', 'gzip', 'text/javascript'],
    ['game.pck.gz', 'gzip', 'application/octet-stream'],
    ['level.json.br', 'br', 'application/json'],
  );
  const untouched = [
    'source.tar.gz',
    'source.tar.br',
    'level.json.gz',
    'Build/Game.data.unityweb',
    '_framework/dotnet.wasm.br',
    'picture.svgbr',
  ];
  const files = Object.fromEntries(
    [...builds, ...untouched.map((name) => [name])].map(([name, encoding]) => [
      name,
      (encoding === 'br' ? brotliCompressSync : gzipSync)(name),
    ]),
  );
  const server = await host(
    t,
    folderWith({ ...files, 'Build/Game.wasm.br.gz': gzipSync(files['Build/Game.wasm.br']) }),
  );
  for (const [name, encoding, type] of builds) {
    const response = await fetch(`${server.url}/${name}?v=1`);
    assert.deepEqual(
      [response.headers.get('content-encoding'), response.headers.get('content-type'), await response.text()],
      [encoding, type, name],
    );
  }
  for (const name of untouched) {
    const { headers, bytes } = await get(server, `/${name}`, { 'accept-encoding': 'gzip, br' });
    assert.deepEqual([headers['content-encoding'], bytes], [undefined, files[name]], name);
  }
  const { status, headers } = await get(server, '/Build/Absent.wasm.br');
  assert.deepEqual([status, headers['content-encoding']], [404, undefined]);
});

test('a new version gets through, though it has the length and the date of the old', async (t) => {
  const parent = tempDir();
  function deploy(text) {
    const release = folderWith({ 'index.html': text });
    utimesSync(join(release, 'index.html'), 1, 1);
    symlinkSync(release, join(parent, 'next'));
    renameSync(join(parent, 'next'), join(parent, 'current'));
  }
  deploy('version 1');
  const server = await host(t, join(parent, 'current'));
  const { etag, 'cache-control': caching } = (await get(server, '/')).headers;
  assert.equal(caching, 'no-cache');
  assert.equal((await get(server, '/', { 'if-none-match': etag })).status, 304);
  const part = await get(server, '/', { range: 'bytes=8-', 'if-range': etag });
  assert.deepEqual([part.status, part.headers['content-range'], part.text], [206, 'bytes 8-8/9', '1']);
  assert.equal((await get(server, '/', { range: 'bytes=99-' })).status, 416);

  deploy('version 2');
  for (const headers of [{ 'if-none-match': etag }, { range: 'bytes=8-', 'if-range': etag }]) {
    const { status, text } = await get(server, '/', headers);
    assert.deepEqual([status, text], [200, 'version 2']);
  }
});

test('cross-origin isolation is a switch, and a wrong folder is named', async (t) => {
  const server = await host(t, folderWith({ 'worker.js': '' }), '--cross-origin-isolation');
  for (const path of ['/worker.js', '/v1/assets/icon.svg']) {
    const { headers } = await get(server, path);
    assert.deepEqual(
      [headers['cross-origin-opener-policy'], headers['cross-origin-embedder-policy']],
      ['same-origin', 'require-corp'],
    );
  }
  await until('the warning', () => server.output().includes('has no index.html'));

  const data = folderWith({ file: '' });
  for (const [folder, message] of [
    ['absent', /--web-root absent: No such file/],
    [join(data, 'file'), /Not a directory/],
    [data, /within the data folder/],
  ]) {
    assert.match(
      tickseal(['serve', '--http-port', '0', '--turn-port', '0', '--data-dir', data, '--web-root', folder]).stderr,
      message,
    );
  }
});

test('embedded files are compressed only for those who take it', async (t) => {
  const server = await startServer(t);
  const plain = await get(server, '/v1/assets/style.css', { 'accept-encoding': 'br, gzip;q=0' });
  const packed = await get(server, '/style.css', { 'accept-encoding': 'br, GZIP; q=0.5' });
  assert.deepEqual(gunzipSync(packed.bytes), plain.bytes);
  assert.equal(Number(packed.headers['content-length']), packed.bytes.length);
  assert.equal((await get(server, '/style.css', { 'if-none-match': `"other", ${plain.headers.etag}` })).status, 304);
});

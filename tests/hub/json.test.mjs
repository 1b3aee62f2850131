// JSON that JavaScript writes or reads, and that a strict parser refuses.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { api, clients, logIn, newClient, post, readItem, writeItem } from './support/clients.mjs';
import { startDeepstream } from './support/deepstream.mjs';
import { enter } from './support/matchbox.mjs';
import { Wire } from './support/wire.mjs';

/** Ends in half a surrogate pair. */
const CUT = 'gg 🎉'.slice(0, 4);
const nested = (depth) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
const ODD = {
  [CUT]: CUT,
  reversed: '\udf89\ud83c',
  escaped: '\\ud83c',
  nul: 'a\0b',
  numbers: [Number.MAX_VALUE, Number.MIN_VALUE, 2 ** 64],
};
const DEEP = { ...ODD, deep: nested(300) };
const options = { timeout: 120_000 };

/** What the login's callback is given, or `'reconnecting'` if the server hangs up instead. */
function attempt(t, server, credentials, kind) {
  const client = newClient(t, server, {}, kind);
  return new Promise((resolve) => {
    client.on('connectionStateChanged', (state) => state === 'RECONNECTING' && resolve('reconnecting'));
    client.login(credentials, (...outcome) => resolve(outcome));
  });
}

/** A login service that answers with the login data's `answer`, and keeps what it was sent. */
async function startWebhook(t) {
  const logins = [];
  const server = createServer(async (request, response) => {
    const { authData } = JSON.parse(await text(request));
    logins.push(authData);
    response.writeHead(200, { 'content-type': 'application/json' }).end(authData.answer);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/`, logins };
}

const servers = {
  tickseal: (t, webhook) => startServer(t, { args: webhook ? ['--login-webhook', webhook] : [] }),
  deepstream: (t, endpointUrl) => {
    const options = {
      endpointUrl,
      permittedStatusCodes: [200],
      requestTimeout: 30_000,
      promoteToHeader: [],
      retryStatusCodes: [],
      retryAttempts: 0,
      retryInterval: 0,
    };
    return startDeepstream(t, endpointUrl ? { auth: [{ type: 'http', options }] } : {});
  },
};

for (const [name, start] of Object.entries(servers)) {
  test(`against ${name}`, options, async (t) => {
    const server = await start(t);

    await t.test('a login takes any object', async (t) => {
      for (const client of clients) {
        for (const credentials of [{ username: CUT }, { username: 'a\0b' }, DEEP, []])
          assert.deepEqual(await attempt(t, server, credentials, client), [true, null]);
      }
      const wire = await Wire.open(server.hubUrl);
      await wire.ask('CONNECTION.CHALLENGE', {}, 'CONNECTION.ACCEPT');
      await wire.ask(
        'AUTH.REQUEST',
        { data: '{"username":"first","n":1e999,"username":"last"}' },
        'AUTH.AUTH_SUCCESSFUL',
      );
      const [all, some] = await api(
        server,
        { topic: 'presence', action: 'query' },
        { topic: 'presence', action: 'query', names: ['a\0b', 'first', 'last'] },
      );
      assert.ok(all.users.some((user) => user.startsWith('gg ')));
      assert.deepEqual(some.users, { 'a\0b': true, first: false, last: true });
    });

    await t.test('records, events and RPCs carry their data unchanged', async (t) => {
      const [ann, bob] = [await logIn(t, server), await logIn(t, server)];
      await ann.record.setDataWithAck('odd', ODD);
      await ann.record.setDataWithAck('odd', 'more', CUT);
      assert.deepEqual(await bob.record.snapshot('odd'), { ...ODD, more: CUT });

      const heard = [];
      // These leave in one message, which the first name must not spoil.
      for (const name of [CUT, 'odd']) bob.event.subscribe(name, (data) => heard.push(data));
      bob.rpc.provide('echo', (data, response) => response.send(data));
      assert.deepEqual(await until('the provider', () => ann.rpc.make('echo', DEEP).catch(() => false)), DEEP);
      await bob.record.getRecord('barrier').whenReady();
      ann.event.emit('odd', DEEP);
      await ann.rpc.make('echo', {});
      assert.deepEqual(heard, [DEEP]);
    });

    await t.test('a name or a path may end in half an emoji', async () => {
      const wire = await Wire.logIn(server);
      await wire.subscribe(CUT);
      await wire.ask(
        'RECORD.CREATEANDPATCH',
        { name: CUT, path: CUT, version: -1, data: '7', isWriteAck: true, correlationId: '1' },
        'RECORD.WRITE_ACKNOWLEDGEMENT',
      );
      const { data } = await wire.ask('RECORD.READ', { name: CUT }, 'RECORD.READ_RESPONSE');
      assert.deepEqual(Object.values(JSON.parse(data)), [7]);
    });

    await t.test('the HTTP API reads its body as JavaScript does', async () => {
      const request = async (body) => (await post(server, '/api', body)).body;
      const list = { topic: 'list', listName: `list ${CUT}` };
      const written = await request({
        authData: { username: CUT, ...DEEP },
        body: [
          writeItem(`r ${CUT}`, ODD),
          writeItem('path', 1, { path: CUT }),
          { ...list, action: 'write', data: [CUT] },
        ],
        [CUT]: 1,
      });
      assert.equal(written.result, 'SUCCESS');
      assert.deepEqual(
        (await api(server, readItem(`r ${CUT}`), { ...list, action: 'read' })).map(({ data }) => data),
        [ODD, [CUT]],
      );

      const item =
        '{"topic":"record","action":"read","action":"write","recordName":"twice","version":1.0,"data":{"a":1,"a":2}}';
      assert.equal((await request(`\ufeff{"body":[],"token":"\\ud83c","n":1e999,"body":[${item}]}`)).result, 'SUCCESS');
      assert.deepEqual(await api(server, readItem('twice')), [{ success: true, version: 1, data: { a: 2 } }]);
      assert.deepEqual(await post(server, '/api/auth', DEEP), { status: 200, body: {} });
    });
  });

  test(`a webhook and a client of ${name} get each other's data unchanged`, options, async (t) => {
    const hook = await startWebhook(t);
    const server = await start(t, hook.url);
    const credentials = { answer: JSON.stringify({ id: CUT, clientData: DEEP, serverData: DEEP, token: CUT }) };
    assert.deepEqual(await attempt(t, server, credentials), [true, DEEP]);
    assert.deepEqual(hook.logins, [credentials]);
    assert.deepEqual((await post(server, '/api/auth', credentials)).body, { token: CUT, clientData: DEEP });
    assert.equal((await attempt(t, server, { answer: JSON.stringify({ isValid: false, ...DEEP }) }))[0], false);
  });
}

test('the parts that only tickseal has', options, async (t) => {
  const permissions = join(tempDir(), 'permissions.json');
  const event = { '*': { subscribe: true, publish: 'data.name === user.id && data.name.length === 4' } };
  writeFileSync(
    permissions,
    JSON.stringify({ event, rpc: { '*': { request: true } }, record: { '*': {} }, presence: { '*': {} } }),
  );
  const server = await startServer(t, { args: ['--permissions-file', permissions, '--max-message-size', '256KiB'] });

  await t.test('a rule reads any data', async () => {
    const emit = (name) => ({ topic: 'event', action: 'emit', eventName: 'e', data: { ...DEEP, name } });
    const { body } = await post(server, '/api', { authData: { username: CUT }, body: [emit(CUT), emit('gg !')] });
    assert.deepEqual(
      body.body.map(({ success }) => success),
      [true, false],
    );
  });

  await t.test('a room takes any text, and passes metadata on unchanged', async (t) => {
    const [ann, bob] = [await logIn(t, server, { username: CUT }), await logIn(t, server)];
    const call = (client, verb, argument) => client.rpc.make(`tickseal/rooms/${verb}`, argument);
    const entry = { protocol: 1, game: CUT, version: CUT, code: CUT };
    await call(ann, 'join', {
      ...entry,
      room: { size: 3, public: true, metadata: DEEP },
      player: { name: CUT, metadata: ODD, secret: CUT.repeat(8) },
    });
    assert.equal((await call(bob, 'list', { game: CUT, version: CUT })).length, 1);
    await call(ann, 'setPlayer', { name: `${CUT}!` });
    const { room } = await call(bob, 'join', entry);
    assert.deepEqual([room.metadata, room.players[0].metadata, room.players[0].name], [DEEP, ODD, 'gg \ufffd!']);
  });

  await t.test('a matchbox signal arrives unchanged', async () => {
    const { id, send, next } = await enter(server, 'odd');
    send({ Signal: { receiver: id, data: DEEP } });
    assert.deepEqual(await next(), { Signal: { sender: id, data: DEEP } });
  });

  await t.test('a login that cannot be used is refused with the reason, and not tried again', async (t) => {
    for (const [credentials, reason] of [
      [{ username: 'x'.repeat(513) }, /512 bytes/],
      [{ photo: 'x'.repeat(70_000) }, /64 KiB/],
      [new Date(), /not usable/],
    ]) {
      for (const client of clients) assert.equal((await attempt(t, server, credentials, client))[0], false);
      assert.match((await attempt(t, server, credentials))[1].reason.error, reason);
    }
    const client = newClient(t, server);
    client.login(new Date(), () => {});
    await until('the client to give up', () => client.getConnectionState() === 'TOO_MANY_AUTH_ATTEMPTS');
  });

  await t.test('a client that keeps sending too large a message reconnects once a second at most', async (t) => {
    const started = performance.now();
    const client = newClient(t, server);
    client.login({ photo: 'x'.repeat(300_000) }, () => {});
    let connections = 0;
    await new Promise((resolve) =>
      client.on('connectionStateChanged', (state) => state === 'AUTHENTICATING' && ++connections === 3 && resolve()),
    );
    // A lower bound, which a slow machine cannot break.
    assert.ok(performance.now() - started >= 2000);
  });
});

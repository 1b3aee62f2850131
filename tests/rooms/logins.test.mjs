// The SDK's `login`: a function, and a device. crates/hub has the server's side.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { SignJWT } from 'jose';
import { deviceLogin } from 'tickseal/device';
import { Mesh } from 'tickseal/mesh';
import { Room, SeatKey } from 'tickseal/rooms';
import { SECRET } from '../hub/support/tokens.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

function newStorage() {
  const items = new Map();
  return { items, getItem: (name) => items.get(name) ?? null, setItem: (name, value) => items.set(name, value) };
}

async function enter(t, server, login) {
  const room = await Room.create({ server: server.url, game: 'chat', room: { size: 2 }, login, key: new SeatKey() });
  t.after(() => room.leave());
  return room;
}

describe('logins', { concurrency: true }, () => {
  test('a device keeps its id, and can give it to another', () => {
    const [phone, laptop] = [newStorage(), newStorage()];
    const { user, exportKey, isKept } = deviceLogin({ storage: phone });
    assert.match(user, /^device:[0-9a-f]{64}$/);
    assert.deepEqual([deviceLogin({ storage: phone }).user, isKept], [user, true]);
    const before = deviceLogin({ storage: laptop }).user;
    assert.notEqual(before, user);

    const key = `tickseal-secret-${'07'.repeat(32)}ea4a`;
    for (const mistake of ['', user, 7, key.slice(0, -1), key.replace('07', '08')])
      assert.throws(() => deviceLogin({ storage: laptop, key: mistake }), { code: 'bad-request' });
    assert.equal(deviceLogin({ storage: laptop }).user, before);
    assert.equal(deviceLogin({ storage: null, key }).exportKey(), key);
    deviceLogin({ storage: laptop, key: ` ${exportKey()}\n` });
    assert.equal(deviceLogin({ storage: laptop }).user, user);
  });

  test('a device whose storage fails or is damaged still gets an id', () => {
    const denied = () => assert.fail('no storage');
    assert.equal(deviceLogin({ storage: { getItem: denied, setItem: denied } }).isKept, false);
    const storage = newStorage();
    storage.setItem('tickseal/device-key', 'junk');
    assert.equal(deviceLogin({ storage }).user, deviceLogin({ storage }).user);
  });

  test('a device is not authenticated, and an address may bring only so many new ones', async (t) => {
    const server = await startServer(t, { args: ['--device-logins', '--max-new-devices', '1'] });
    const login = deviceLogin({ storage: null });
    for (const visit of ['new', 'known']) {
      const [{ user, authenticated }] = (await enter(t, server, login)).state.players;
      assert.deepEqual([user, authenticated], [login.user, false], visit);
    }
    await assert.rejects(enter(t, server, deviceLogin({ storage: null })), { code: 'rate-limited' });
    await assert.rejects(enter(t, server, { username: login.user }), { code: 'refused' });
  });

  test('a server takes no device unless told to, and a function is asked at each connection', async (t) => {
    const server = await startServer(t);
    const refusal = { code: 'refused', message: /--device-logins/ };
    await assert.rejects(enter(t, server, deviceLogin({ storage: null })), refusal);
    const cause = new Error('offline');
    await assert.rejects(
      enter(t, server, () => Promise.reject(cause)),
      { code: 'unavailable', cause },
    );

    let calls = 0;
    const room = await enter(t, server, async () => (++calls === 2 ? Promise.reject(cause) : { username: 'ada' }));
    assert.deepEqual([room.state.players[0].user, calls], ['ada', 1]);
    await server.stop('SIGKILL');
    await until('another try after the function has failed', () => calls > 2);
    assert.equal(room.isClosed, false);
  });

  test('a function gives the token for the relay', async (t) => {
    const server = await startServer(t, { args: ['--jwt-secret', SECRET, '--ice-needs-login'] });
    const token = () =>
      new SignJWT({ sub: 'ada' })
        .setProtectedHeader({ alg: 'HS256' })
        .setExpirationTime('1m')
        .sign(Buffer.from(SECRET));
    const room = await enter(t, server, async () => ({ token: await token() }));
    const cause = new Error('offline');
    await assert.rejects(Mesh.connect(room, { token: () => Promise.reject(cause) }), { code: 'unavailable', cause });
    await assert.rejects(Mesh.connect(room, { token: () => 'wrong' }), { code: 'refused' });
    // With its credentials fetched, it gets as far as WebRTC, which Node lacks.
    await assert.rejects(Mesh.connect(room, { token }), { code: 'ice-failed' });
  });
});

test('a function that never answers fails as one that throws does', async (t) => {
  const server = await startServer(t);
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const login = () => new Promise(() => t.mock.timers.tick(15_000));
  await assert.rejects(Room.list({ server: server.url, game: 'chat', login }), { code: 'unavailable' });
  t.mock.timers.reset();
});

// What a backend sees, as docs/guides/results.md describes it.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { SignJWT, createLocalJWKSet, createRemoteJWKSet, decodeJwt, decodeProtectedHeader, jwtVerify } from 'jose';
import { call, callAsOperator, judged, upload, verdictOf } from '../support/api.mjs';
import { ARENA, newKey, playByHand, signed, toLines, toText } from '../support/by-hand.mjs';
import { logIn, startMatch, takeSeat } from '../support/seats.mjs';
import { startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { startBackend } from '../support/webhook.mjs';

const SECRET = 'a secret of thirty-two characters';
const LOGIN = ['--jwt-secret', SECRET, '--allow-guests'];

const token = (user) =>
  new SignJWT().setProtectedHeader({ alg: 'HS256' }).setSubject(user).setExpirationTime('1h').sign(Buffer.from(SECRET));
const user = async (t, server, id) => logIn(t, server, { token: await token(id) });
const rules = (mode, module = ARENA) => ({ mode, module, options: '{"ticks":70}', tickMicros: 16_667, deadlineMs: 20 });
const book = (server, booking) =>
  callAsOperator(server, 'rooms', {
    method: 'POST',
    body: JSON.stringify({ game: 'arena', users: ['ada', 'bo'], rules: rules('mesh'), ...booking }),
  });
const meshMatch = (t, server) => startMatch(t, server, 'mesh', 70);

/** Seats the users of a new booking, and starts its match. */
async function startBooked(t, server, booking) {
  const booked = await book(server, booking);
  const players = await Promise.all((booking.users ?? ['ada', 'bo']).map((id) => user(t, server, id)));
  for (const player of players) await player.enter('join', { code: booked.code });
  for (const player of players) await player.call('ready', { ready: true });
  const { header } = await until('the round', () => players[0].state?.round);
  return { ...booked, players, header };
}

describe('results', { concurrency: 3, timeout: 180_000 }, () => {
  test('a booked match ends in a signed result with its users, which is not rankable if nobody played', async (t) => {
    const backend = await startBackend(t);
    const server = await startServer(t, { args: [...LOGIN, ...backend.args] });
    const { match } = await startBooked(t, server, { users: ['bo', 'ada'], rules: rules('hosted') });
    const body = await until('the webhook', () => backend.heard[0]);
    assert.match(backend.userAgent, /^tickseal\/\d/);
    const keys = createRemoteJWKSet(new URL(`${server.url}/v1/keys`));
    const { payload } = await jwtVerify(body.signed, keys, { typ: 'tickseal-verdict+jwt' });
    assert.deepEqual(
      [payload.match, payload.verdict, payload.attestation, payload.rankable, payload.settles],
      [match, 'verified', 'witnessed', false, true],
    );
    assert.deepEqual(payload.unrankable, ['nobody-played']);
    assert.ok(payload.iat >= Math.floor(payload.uploadedMs / 1000) - 1 && payload.iat <= Date.now() / 1000 + 1);
    assert.deepEqual([payload.module, payload.mode, payload.options], [ARENA, 'hosted', '{"ticks":70}']);
    assert.deepEqual(
      payload.players.map(({ user, authenticated }) => [user, authenticated]),
      [
        ['bo', true],
        ['ada', true],
      ],
    );
    assert.deepEqual(await call(server, `matches/${match}`), {
      status: 200,
      match,
      state: 'ended',
      live: false,
      result: payload.result,
      replays: [{ ...payload, ...body }],
    });

    const [head, , signature] = body.signed.split('.');
    const forged = Buffer.from(JSON.stringify({ ...payload, result: 'mine' })).toString('base64url');
    await assert.rejects(jwtVerify(`${head}.${forged}.${signature}`, keys), {
      code: 'ERR_JWS_SIGNATURE_VERIFICATION_FAILED',
    });

    const file = join(tempDir(), 'match.jsonl');
    writeFileSync(file, await (await fetch(`${server.url}/v1/replays/${payload.id}/log`)).text());
    const offline = (...args) => JSON.parse(tickseal(['verify', '--json', file, ...args]).stdout);
    for (const [name, value] of Object.entries(offline('--trust', payload.issuer)))
      if (name !== 'file') assert.deepEqual(payload[name], value);
    assert.ok(offline().unrankable.includes('not-witnessed'));

    tickseal(['keys', 'revoke', payload.issuer, '--data-dir', server.dataDir]);
    const { signed } = await until('the revocation', async () =>
      [await verdictOf(server, payload.id)].find(({ revoked }) => revoked),
    );
    const { attestation, unrankable, iat } = decodeJwt(signed);
    assert.deepEqual([attestation, unrankable], ['self-signed', ['nobody-played', 'not-witnessed']]);
    assert.ok(iat >= payload.iat);
  });

  test('a booked room takes its users alone, for one match, and cannot be changed', async (t) => {
    const server = await startServer(t, { args: LOGIN });
    const { code, match } = await book(server, {});
    const [ada, bo, boAgain, eve] = await Promise.all(['ada', 'bo', 'bo', 'eve'].map((id) => user(t, server, id)));
    const guest = await logIn(t, server);
    for (const stranger of [eve, guest])
      await assert.rejects(stranger.enter('join', { code }), { code: 'not-invited' });
    assert.equal((await bo.enter('join', { code, room: { size: 1 } })).seat, 1);
    await bo.call('leave');
    await bo.enter('join', { code });
    assert.equal((await boAgain.enter('join', { code })).seat, 1);
    await assert.rejects(ada.enter('join', { code }, boAgain), { code: 'bad-proof' });
    await ada.enter('join', { code });
    await assert.rejects(boAgain.call('kick', { seat: 0 }), { code: 'not-host' });
    await assert.rejects(boAgain.call('setRoom', { public: true }), { code: 'not-host' });

    for (const player of [ada, boAgain]) await player.call('ready', { ready: true });
    const { body } = (await until('the round', () => ada.state?.round)).header;
    assert.deepEqual(
      [body.match, body.rules, body.seats.map(({ key }) => key)],
      [match, rules('mesh'), [ada.key, boAgain.key]],
    );
    await assert.rejects(bo.enter('join', { code }), { code: 'booking-over' });
    assert.equal((await bo.enter('join', { code }, boAgain)).seat, 1);
    await assert.rejects(ada.call('ready', { ready: true }), { code: 'booking-over' });

    const brief = await book(server, { users: ['ada'], expiresInSeconds: 1 });
    await until(
      'the expiry',
      () => eve.enter('join', { code: brief.code }).catch((error) => error.code === 'no-such-room'),
      30_000,
    );
  });

  test('a wrong booking is refused in words', async (t) => {
    const server = await startServer(t);
    assert.equal((await call(server, 'rooms', { method: 'POST', body: '{}' })).status, 401);
    const cases = [
      [{ users: ['ada', 'ada'] }, /each of them once/],
      [{ users: [] }, /each of them once/],
      [{ users: Array.from({ length: 17 }, (_, index) => `${index}`) }, /number of seats/],
      [{ rules: rules('mesh', '0'.repeat(64)) }, /does not have the game module/],
      [{ rules: rules('hosted', 'script:pong') }, /no bundle of script:pong: .* `tickseal game add`/],
      [{ expiresInSeconds: 0 }, /from 1 to 86400/],
      [{ size: 2 }, /unknown field `size`/],
    ];
    for (const [booking, cause] of cases) {
      const { status, error } = await book(server, booking);
      assert.deepEqual([status, cause.test(error)], [400, true], error);
    }
  });

  test('neither junk, nor a made-up server, nor a later account displaces the result', async (t) => {
    const backend = await startBackend(t);
    const server = await startServer(t, { args: backend.args });
    const { header, players, id } = await meshMatch(t, server);
    const sound = playByHand(header, players, { handOver: 40 });

    const [madeUp, ...puppets] = [newKey(), newKey(), newKey()];
    const body = {
      ...header.body,
      issuer: madeUp.key,
      seats: header.body.seats.map((seat, index) => ({ ...seat, key: puppets[index].key })),
    };
    const stranger = await judged(server, playByHand(signed('header', id, body, madeUp), puppets));
    assert.deepEqual(
      [stranger.verdict, stranger.attestation, stranger.match, stranger.settles],
      ['verified', 'self-signed', id, false],
    );
    assert.equal((await call(server, `matches/${id}`)).status, 404);

    const junk = [sound.replace('"01"', '"02"'), toText(toLines(sound).slice(0, -1)), playByHand(header, puppets)];
    const unsigned = playByHand(header, players, {
      attest: (checkpoint) => (checkpoint.seat === 0 || !checkpoint.result) && checkpoint,
    });
    const verdicts = [];
    for (const text of [...junk, unsigned]) verdicts.push((await judged(server, text)).verdict);
    assert.deepEqual(verdicts, ['tampered', 'incomplete', 'tampered', 'unconfirmed']);
    assert.equal((await call(server, `matches/${id}`)).result, null);

    const first = await judged(server, sound);
    const later = await judged(server, playByHand(header, players, { input: () => '02' }));
    assert.deepEqual(
      [first, later].map(({ verdict, attestation, rankable, settles }) => [verdict, attestation, rankable, settles]),
      [
        ['verified', 'countersigned', false, true],
        ['verified', 'countersigned', false, false],
      ],
    );
    const { result, replays } = await call(server, `matches/${id}`);
    assert.deepEqual([result, replays[0].id, replays.length], [first.result, first.id, 6]);
    await until('the webhook', () => backend.heard.length >= 3);
    const heard = backend.heard.map(({ signed }) => decodeJwt(signed));
    assert.deepEqual(heard.map(({ verdict, settles }) => `${verdict} ${settles}`).sort(), [
      'unconfirmed false',
      'verified false',
      'verified true',
    ]);

    // Nor is it news when the operator passes a forgery on, or a deleted replay comes back.
    await judged(server, sound.replace('"01"', '"03"'), callAsOperator);
    await callAsOperator(server, `replays/${first.id}`, { method: 'DELETE' });
    const last = await judged(server, playByHand(header, players, { input: () => '04' }));
    assert.deepEqual([last.settles, (await judged(server, sound)).settles], [false, true]);
    const next = await judged(server, playByHand(header, players, { input: () => '08' }));
    await until('the webhook', () => backend.heard.length >= 5);
    assert.deepEqual(
      backend.heard
        .slice(3)
        .map(({ signed }) => decodeJwt(signed).id)
        .sort(),
      [last.id, next.id].sort(),
    );
  });

  test('a mesh match settles once it can have been played, and an opposite replay is a conflict', async (t) => {
    const backend = await startBackend(t);
    const server = await startServer(t, { args: backend.args });
    const { header, players, id } = await meshMatch(t, server);
    const lostBy = (loser) =>
      playByHand(header, players, { input: (seat, tick) => (seat === loser && tick === 60 ? 'left' : '') });
    const first = await judged(server, lostBy(1));
    assert.ok(Date.now() >= header.body.startMs + first.ticks * 16, 'it settled before its last tick');
    assert.deepEqual([first.verdict, first.settles, first.conflict], ['verified', true, undefined]);

    const second = await judged(server, lostBy(0));
    assert.notEqual(second.result, first.result);
    assert.deepEqual([second.verdict, second.settles, second.conflict], ['verified', false, true]);
    const { conflict, result, replays } = await call(server, `matches/${id}`);
    assert.deepEqual([conflict, result, decodeJwt(replays[0].signed).conflict], [true, first.result, true]);
    const heard = () => backend.heard.map(({ signed }) => decodeJwt(signed)).find((each) => each.id === second.id);
    assert.equal((await until('the webhook', heard)).conflict, true);

    const slow = await startMatch(t, server, 'mesh', 300, { tickMicros: 1_000_000 });
    const early = await upload(server, playByHand(slow.header, slow.players));
    assert.deepEqual([early.verdict, (await call(server, `matches/${slow.id}`)).result], ['pending', null]);
  });

  test('a loser who signs a false hash is named, and the result stands', async (t) => {
    const server = await startServer(t);
    const { header, players, id } = await meshMatch(t, server);
    const report = await judged(
      server,
      playByHand(header, players, {
        attest: (checkpoint) =>
          checkpoint.seat === 1 && checkpoint.tick >= 60 ? { ...checkpoint, state: '0'.repeat(16) } : checkpoint,
      }),
    );
    assert.deepEqual([report.verdict, report.tick, report.seats, report.settles], ['diverged', 60, [1], true]);
    assert.deepEqual(JSON.parse((await call(server, `matches/${id}`)).result).scores.length, 2);
  });

  test('a script is agreed when all sign one result, and unconfirmed when they differ', async (t) => {
    const server = await startServer(t, { args: LOGIN });
    const { header, players } = await startBooked(t, server, { rules: rules('mesh', 'script:pong@2') });
    const disputed = await judged(
      server,
      playByHand(header, players, {
        attest: (checkpoint) => ({ ...checkpoint, result: checkpoint.result && `{"winner":${checkpoint.seat}}` }),
      }),
    );
    assert.deepEqual(
      [disputed.verdict, disputed.seats, disputed.tick, disputed.result],
      ['unconfirmed', [0, 1], 60, null],
    );
    const agreed = await judged(server, playByHand(header, players));
    assert.deepEqual(
      [agreed.verdict, agreed.result, agreed.settles, agreed.rankable],
      ['agreed', '{"winner":0}', true, false],
    );

    const found = async (query) => (await callAsOperator(server, `replays?${query}`)).replays.map(({ id }) => id);
    assert.deepEqual(await found('player=ada&game=script:pong@2'), [agreed.id, disputed.id]);
    assert.deepEqual(
      [await found('player=ada&verdict=agreed'), await found("player=ada'--"), await found(`game=${ARENA}`)],
      [[agreed.id], [], []],
    );
  });

  test("with the strangers' share full, a whole replay of the server's own match is still taken", async (t) => {
    const server = await startServer(t, { args: ['--max-replay-storage', '1', '--no-rate-limits'] });
    const { header, players } = await meshMatch(t, server);
    const sound = playByHand(header, players);
    // Whoever has the header can make these. With no checkpoints they are the smallest replays here, so nothing else
    // fits in the space that they leave.
    const bare = playByHand(header, players, { attest: () => null });
    const junk = (number) => bare.replace('"01"', `"${number + 1000}"`);
    // A sealer can close as many of these as it likes.
    const fork = (number) =>
      playByHand(header, players, {
        input: () => `${number + 1000}`,
        attest: (checkpoint) => checkpoint.seat === 0 && checkpoint,
      });
    const statuses = (make, count) =>
      Promise.all(Array.from({ length: count }, async (_, number) => (await upload(server, make(number))).status));
    const taken = (await statuses(junk, 60)).filter((status) => status !== 507);
    assert.ok(taken.length > 40 && taken.length < 60 && taken.every((status) => status === 200), `${taken}`);
    // A fork is smaller than those, and must not fit into what they leave.
    await upload(server, toText([{ header }]));
    assert.deepEqual((await statuses(fork, 18)).sort(), [...Array(16).fill(200), 507, 507]);
    assert.equal((await judged(server, sound)).settles, true);

    const slow = await startMatch(t, server, 'mesh', 300, { tickMicros: 1_000_000 });
    assert.equal(
      (await upload(server, playByHand(slow.header, slow.players))).status,
      507,
      'five minutes of play have not passed',
    );
  });

  test('the webhook is tried again until it accepts, also after kill -9', async (t) => {
    const backend = await startBackend(t);
    backend.status = 500;
    const server = await startServer(t, { args: backend.args });
    const { header, players } = await meshMatch(t, server);
    const { id } = await upload(server, playByHand(header, players));
    await until('a second attempt', () => backend.attempts >= 2);
    assert.match(server.output(), /the webhook did not take replay \w+: it answered 500/);
    await server.stop('SIGKILL');
    backend.status = 204;
    // Retention waits for the delivery.
    const again = await startServer(t, {
      dataDir: server.dataDir,
      args: [...backend.args, '--replay-retention', '1ms'],
    });
    assert.equal(decodeJwt((await until('the delivery', () => backend.heard[0])).signed).id, id);
    await until('the deletion', async () => (await call(again, `replays/${id}`)).status === 404);
    assert.equal(backend.heard.length, 1);
  });

  test('a retired key stays listed and trusted, and a revoked one does not', async (t) => {
    const server = await startServer(t);
    const [first, second] = [await meshMatch(t, server), await meshMatch(t, server)];
    const old = first.header.body.issuer;
    const before = await judged(server, playByHand(first.header, first.players));
    const keys = (...args) => tickseal(['keys', ...args, '--data-dir', server.dataDir]);
    const published = (count) =>
      until('the change', async () => [await call(server, 'keys')].find(({ keys }) => keys.length === count));

    const [, fresh] = keys('rotate').stdout.match(new RegExp(`^(\\w{64})  in use since \\S+Z\\n${old}  retired `));
    const both = await published(2);
    assert.deepEqual(
      both.keys.map(({ key, retiredMs }) => [key, retiredMs === null]),
      [
        [fresh, true],
        [old, false],
      ],
    );
    await jwtVerify(before.signed, createLocalJWKSet(both));
    assert.equal(decodeProtectedHeader((await verdictOf(server, before.id)).signed).kid, fresh);
    assert.equal((await meshMatch(t, server)).header.body.issuer, fresh);
    const { socket } = await takeSeat(t, server, second, 0);
    socket.ping();
    await once(socket, 'pong');
    assert.equal((await judged(server, playByHand(second.header, second.players))).attestation, 'countersigned');

    assert.match(keys('revoke', '1'.repeat(64)).stderr, /is not a key of this server/);
    keys('revoke', old);
    const one = await published(1);
    assert.equal(one.revoked[0].key, old);
    const { payload: marked } = await jwtVerify((await verdictOf(server, before.id)).signed, createLocalJWKSet(one));
    assert.deepEqual(
      [before.revoked, marked.revoked, marked.attestation, marked.rankable, marked.result],
      [undefined, true, 'self-signed', false, before.result],
    );
    assert.equal(marked.iat, Math.floor(one.revoked[0].revokedMs / 1000));
    await assert.rejects(jwtVerify(before.signed, createLocalJWKSet(one)), { code: 'ERR_JWKS_NO_MATCHING_KEY' });
    assert.equal(
      (await judged(server, playByHand(second.header, second.players, { input: () => '' }))).attestation,
      'self-signed',
    );
    assert.match(tickseal(['keys', 'list', '--data-dir', tempDir()]).stderr, /no server has run on/);
  });
});

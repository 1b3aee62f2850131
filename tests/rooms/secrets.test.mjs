// The seed of a secret match: what a page holds the server to, and what the server tells while the match runs.

import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import { after, before, describe, test } from 'node:test';
import { Match, rulesFor } from 'tickseal/match';
import { localSignaler, Room, SeatKey } from 'tickseal/rooms';
import { followMatch, Playback, readReplay } from 'tickseal/verify';
import { call, verdictOf } from '../support/api.mjs';
import { asOperator } from '../support/operator.mjs';
import { addHighNumber, highNumber, startSecretMatch, visit } from '../support/secret-match.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const RULES = rulesFor(highNumber, { mode: 'hosted', secret: true });
const [COMMITMENT, OTHER] = ['c', 'd'].map((digit) => digit.repeat(64));

const replayText = async (server, id) => (await fetch(`${server.url}/v1/replays/${id}/log`)).text();

describe('on a tickseal', { concurrency: true }, () => {
  let server;
  before(async () => addHighNumber(null, (server = await startServer(null, { args: ['--log-level', 'debug'] }))));
  after(() => server?.stop('SIGKILL'));

  test('a match shows its seed and its hands only once it has ended', async (t) => {
    const [ada, bo] = await startSecretMatch(t, server, 'table');
    const { match: id, secret, seed } = ada.match.header.body;
    const hands = [ada, bo].map(({ match }) => match.playerView.hand);
    assert.deepEqual([seed, secret.shares.map(Boolean)], [null, [true, true]]);

    await assert.rejects(followMatch(server.url, id, { onLog: assert.fail }), { code: 'refused', message: /secret/ });
    const views = [];
    const followed = followMatch(server.url, id, { onLog: assert.fail, onView: (view) => views.push(view) });
    const { tick } = await ada.match.act('mine');
    await until('the action', () => views.at(-1)?.playerView.said[0]);
    assert.deepEqual(views.at(-1).names, ['Ada', '<b>Bo']);

    const routes = [`/v1/matches/${id}`, '/v1/replays', `/v1/replays/${id}/log`, '/v1/admin', '/metrics'];
    const answers = await Promise.all(routes.map(async (path) => (await asOperator(server, path)).text()));
    const told = [...answers, server.output(), JSON.stringify([ada.room.state, views])].join('\n');
    assert.deepEqual(JSON.parse(answers[0]), { match: id, state: 'live', live: true, result: null, replays: [] });

    await bo.match.act({ also: 'mine' });
    await followed;
    const { id: replay, verdict } = await until('the verdict', () => ada.upload);
    const text = await replayText(server, replay);
    const log = await readReplay(new Blob([text]));
    const [header, reveal] = text.split('\n', 2).map((line) => JSON.parse(line));
    for (const hidden of [reveal.reveal.share, log.seed, ...hands]) assert.ok(!told.includes(hidden), `${hidden}`);
    assert.deepEqual([verdict, log.secret], ['verified', { commitment: secret.commitment, shares: [0, 1] }]);
    assert.deepEqual(log.actions[0], { tick, seat: 0, value: '"mine"' });

    const playback = await Playback.start(log, highNumber);
    const cards = (seat) => playback.view(seat).bodies.map(({ value }) => value);
    playback.seek(Infinity);
    assert.equal(playback.hash(), log.checkpoints.at(-1).state);
    playback.seek(tick);
    assert.deepEqual([cards(), cards(1), cards(null)], [hands, [0, hands[1]], [0, 0]]);
    assert.deepEqual(playback.playerView(1), { hand: hands[1], said: ['mine', null] });
    playback.seek(tick - 1);
    assert.deepEqual(playback.playerView(null), { hand: null, said: [null, null] });

    for (const second of [{ reveal: { share: OTHER } }, { seal: { tick: 1, inputs: ['', ''] } }]) {
      const broken = await readReplay(new Blob([`${JSON.stringify(header)}\n${JSON.stringify(second)}\n`]));
      assert.match(broken.flaw, /^line 2: .* share/);
      await assert.rejects(Playback.start(broken, highNumber), { code: 'bad-replay' });
    }

    await until('the other page to end too', () => bo.upload);
    for (const session of [ada, bo]) session.again();
    await until('the rematch', () => ada.match.header.body.match !== id && ada.match.playerView);
    const rematch = ada.match.header.body.secret;
    assert.notEqual(rematch.commitment, secret.commitment);
    assert.notEqual(rematch.shares[0].share, secret.shares[0].share);
  });

  test('a crash leaves a replay with the seed, and with all that was acknowledged', async (t) => {
    const server = await startServer(t);
    addHighNumber(t, server);
    const [ada] = await startSecretMatch(t, server, 'table');
    const [id, { hand }] = [ada.match.header.body.match, ada.match.playerView];
    await ada.match.act('kept');
    await server.stop('SIGKILL');

    const restarted = await startServer(t, { dataDir: server.dataDir, httpPort: server.httpPort });
    const { replays } = await call(restarted, `matches/${id}`);
    const { verdict, secret } = await verdictOf(restarted, replays[0].id);
    assert.deepEqual([verdict, secret.revealed], ['incomplete', true]);
    const playback = await Playback.start(
      await readReplay(new Blob([await replayText(restarted, replays[0].id)])),
      highNumber,
    );
    playback.seek(Infinity);
    assert.deepEqual(playback.playerView(0), { hand, said: ['kept', null] });
  });

  test('a page that wants secrets stays out of a room that keeps none', async (t) => {
    const room = { size: 2, rules: rulesFor(highNumber, { mode: 'hosted' }) };
    const entry = { server: server.url, game: highNumber.name, version: highNumber.version, code: 'trap' };
    const host = await Room.create({ ...entry, room, key: new SeatKey() });
    t.after(() => host.leave());
    const careful = visit(t, server, 'trap');
    assert.match((await until('the refusal', () => careful.error)).message, /keeps no secrets/);
  });
});

test('another signaler refuses a secret room', async () => {
  const options = { signaler: localSignaler(), game: 'cards', room: { size: 2, rules: RULES } };
  await assert.rejects(Room.create(options), { code: 'bad-request', message: /`secret` needs a tickseal server/ });
});

/** A page in seat 1 of a room whose server the test plays. The host is seat 0, unless `fields` say otherwise. */
async function joinScripted(t, key, fields) {
  const players = [{ seat: 1, key: key.publicKey, connected: true }];
  let state = { code: 'X', host: 0, players, round: null, commitment: COMMITMENT, ...fields };
  const server = { shares: [], beforeAnswer() {} };
  const connection = Object.assign(new EventEmitter(), {
    async request(verb, argument) {
      if (verb === 'ready') {
        server.shares.push(argument.share);
        server.beforeAnswer();
      }
      return { time: Date.now(), challenge: OTHER, join: { seat: 1, room: state } }[verb] ?? null;
    },
    close() {},
  });
  server.set = (change) => connection.emit('event', 'state', (state = { ...state, ...change }));
  server.start = (share, commitment = COMMITMENT) => {
    const body = { rules: RULES, seats: players, secret: commitment && { commitment, shares: [share] } };
    server.set({ round: { number: 1, startMs: Date.now(), header: { body } }, commitment: OTHER });
  };
  const room = await Room.join({ signaler: { connect: async () => connection }, game: 'cards', code: 'X', key });
  t.after(() => room.leave());
  return { room, server };
}

const start = (room) => Match.start(room, room.state.round, { command: () => [] });

describe('against a server that wants to choose the deal', () => {
  test('a page has one share for a commitment, also after a reload, and none for a second', async (t) => {
    const key = new SeatKey();
    const pages = [await joinScripted(t, key), await joinScripted(t, key), await joinScripted(t, new SeatKey())];
    for (const { room } of [pages[0], ...pages]) await room.ready();
    const [first, again, reloaded, stranger] = pages.flatMap(({ server }) => server.shares);
    assert.deepEqual([again, reloaded], [first, first]);
    assert.notEqual(stranger.share, first.share);

    pages[0].server.set({ commitment: OTHER });
    await assert.rejects(pages[0].room.ready(), { code: 'forged', message: /changed its commitment/ });
    assert.equal(pages[0].server.shares.length, 2);

    pages[1].server.set({ lastRound: 1 });
    await pages[1].room.ready();
    assert.notEqual(pages[1].server.shares[1].share, first.share, 'an old commitment brings an old deal back');
  });

  test('it refuses a header with another commitment, with a public seed, or without its share', async (t) => {
    for (const [startWith, message] of [
      [(share) => [share, OTHER], /another commitment/],
      [(share) => [share, null], /another commitment/],
      [(share) => [{ ...share, share: OTHER }], /left this player's share out/],
      [() => [null], /left this player's share out/],
    ]) {
      const { room, server } = await joinScripted(t, new SeatKey());
      await room.ready();
      server.start(...startWith(server.shares[0]));
      await assert.rejects(start(room), { code: 'forged', message });
    }
  });

  test('it refuses a public seed in a room that was secret when it came, even if it has sent no share', async (t) => {
    const { room, server } = await joinScripted(t, new SeatKey(), { rules: RULES });
    server.set({ rules: { ...RULES, secret: undefined }, commitment: undefined });
    await room.ready();
    server.start(null, null);
    await assert.rejects(start(room), { code: 'forged', message: /no longer keeps secrets/ });
  });

  test('a share may have crossed the start on its way, unless it is the host’s', async (t) => {
    // The scripted header is not a whole one, so a page that accepts its shares fails at the next step.
    for (const [host, code] of [
      [0, 'game-failed'],
      [1, 'forged'],
    ]) {
      const { room, server } = await joinScripted(t, new SeatKey(), { host });
      server.beforeAnswer = () => server.start(null);
      await room.ready();
      await assert.rejects(start(room), { code });
    }
  });
});

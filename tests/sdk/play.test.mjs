// `play` in Node, with a real server and real matches. The cases mostly wait, so they run side by side.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { play } from 'tickseal/play';
import { SeatKey } from 'tickseal/rooms';
import { bundleGame } from '../support/bundles.mjs';
import { addGame } from '../support/games.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { importSource } from './bundle.mjs';

const SOURCE = 'tests/games/sources/roll-call.ts';
const { rollCall } = await importSource(SOURCE);

let roomCount = 0;

/** Gives a function that brings a visitor to one new room. Its session has `errors`, and `end()` ends its match. */
function door(t, server, { room, rules, ...shared } = {}) {
  const code = `room ${++roomCount}`;
  return (name, options) => {
    let ended;
    const session = play({
      server: server.url,
      game: rollCall,
      code,
      name,
      key: new SeatKey(),
      room: { countdownMs: 0, ...room },
      rules: { tickMicros: 50_000, ...rules },
      command: (match) => ({ end: match === ended }),
      ...shared,
      ...options,
    });
    t.after(() => session.leave());
    const errors = [];
    session.on('error', ({ code }) => errors.push(code));
    return Object.assign(session, { errors, end: () => (ended = session.match) });
  };
}

/** Waits until `holds`, and looks only when the session says that it has changed. */
async function untilChanged(session, holds) {
  let hasHeld = holds(session);
  const stop = session.on('change', () => (hasHeld ||= holds(session)));
  await until(`${holds}`, () => hasHeld)
    .catch(({ message }) => assert.fail(`${message}: ${JSON.stringify(session.status)}`))
    .finally(stop);
  return session;
}

const reaches = (phase, ...sessions) =>
  Promise.all(sessions.map((session) => untilChanged(session, ({ status }) => status.phase === phase)));
const says = (text, session) => untilChanged(session, ({ status }) => status.text === text);
const seated = (session) => untilChanged(session, ({ room }) => room?.isWatching === false);
const readiness = ({ room }) => room.state.players.map(({ ready }) => ready);

function slowLoading() {
  let finishLoading;
  const loading = new Promise((resolve) => (finishLoading = resolve));
  return { loading, finishLoading };
}

/** A way to the server that can be cut, and restored. */
async function startCable(t, server) {
  const sockets = new Set();
  let isCut = false;
  const listener = createServer((near) => {
    if (isCut) return near.destroy();
    const far = connect(server.httpPort, '127.0.0.1');
    // A pipe passes no reset on, and `ws` would wait half a minute for its close.
    sockets.add(near.on('error', () => far.destroy())).add(far.on('error', () => near.destroy()));
    near.pipe(far).pipe(near);
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  t.after(() => listener.close().unref());
  return {
    url: `http://127.0.0.1:${listener.address().port}`,
    cut() {
      isCut = true;
      for (const socket of sockets) socket.destroy();
    },
    restore: () => (isCut = false),
  };
}

async function dropInAndWatch(t, server, mode) {
  const enter = door(t, server, { room: { size: 3, minSize: 2, joinInProgress: true }, rules: { mode } });
  const ada = await seated(enter('Ada', { metadata: { team: 'red' } }));
  const bo = enter('Bo');
  await reaches('playing', ada, bo);
  assert.deepEqual([ada.match.players[2], ada.match.presence()[2]], [null, 'empty']);
  const joins = [];
  ada.match.on('join', ({ seat }) => joins.push(seat));

  const cy = await seated(enter('Cy', { autoReady: 'never' }));
  assert.deepEqual(cy.status, { phase: 'lobby', text: 'A match is on: join it when you are ready' });
  cy.ready();
  await until('Cy to be seated', () => joins.length === 1);

  const [di, fan] = [enter('Di'), enter('Fan', { watch: true })];
  await reaches('playing', cy, di, fan);
  assert.deepEqual([di.isWatching, di.match.seat], [true, -1]);
  await bo.leave();
  await untilChanged(di, ({ match, status }) => match?.seat === 1 && status.phase === 'playing');
  await until('Di to be seated', () => joins.length === 2);
  di.end();

  const all = [ada, cy, di, fan];
  for (const session of all) await untilChanged(session, ({ upload }) => upload !== undefined);
  for (const { ending, upload, match, status, errors } of all) {
    assert.deepEqual(ending.parsedResult.roll, ['Ada in 0', 'Bo in 1', 'Cy in 2', 'Di in 1']);
    assert.deepEqual(upload, { ...ada.upload, verdict: 'verified' });
    assert.deepEqual(
      match.players.map(({ name, metadata }) => [name, metadata]),
      [
        ['Ada', { team: 'red' }],
        ['Di', null],
        ['Cy', null],
      ],
    );
    assert.deepEqual([status, errors], [{ phase: 'ended', text: 'The match is over' }, []]);
  }
  assert.deepEqual([joins, fan.isWatching], [[2, 1], true]);
  await untilChanged(ada, ({ room }) => room.state.results?.[0]?.replay === ada.upload.id);
}

const CASES = {
  async 'a rematch starts only when all have asked, however often they said ready before'(t, server) {
    const enter = door(t, server, { autoReady: 'never' });
    const [ada, bo] = [await seated(enter('Ada')), await seated(enter('Bo'))];
    ada.ready();
    await untilChanged(bo, (bo) => readiness(bo)[0]);
    // The first of these starts the round, and the others land after that.
    await Promise.all([bo.room.ready(), bo.room.ready(), bo.room.ready()]);
    await reaches('playing', ada, bo);
    bo.ready();
    bo.again();
    ada.end();
    await reaches('ended', ada, bo);

    ada.again();
    await untilChanged(ada, (ada) => readiness(ada)[0] || ada.room.state.round.number > 1);
    assert.deepEqual([ada.room.state.round.number, readiness(ada)], [1, [true, false]]);
    assert.deepEqual([ada.status, bo.status.phase], [{ phase: 'lobby', text: 'Waiting until all are ready' }, 'ended']);
    bo.again();
    await reaches('playing', ada, bo);
    assert.deepEqual([bo.room.state.round.number, bo.ending, bo.upload], [2, undefined, undefined]);
  },

  async 'a player whose connection drops in the lobby is ready again by itself'(t, server) {
    const [enter, cable] = [door(t, server), await startCable(t, server)];
    const ada = await untilChanged(enter('Ada', { server: cable.url }), (ada) => ada.room && readiness(ada)[0]);
    assert.equal(ada.status.text, 'Waiting for players: 1 of 2');
    cable.cut();
    await reaches('connecting', ada);
    const bo = await says('Waiting for Ada to come back', enter('Bo'));
    cable.restore();
    await reaches('playing', ada, bo);
    assert.deepEqual(ada.errors, []);
  },

  async 'a dropped player is told so, and can join the same match again'(t, server) {
    const settings = { room: { joinInProgress: true }, rules: { mode: 'refereed', leaveAfterMs: 6000 } };
    const [enter, cable] = [door(t, server, settings), await startCable(t, server)];
    const [ada, bo] = [await seated(enter('Ada')), enter('Bo', { server: cable.url })];
    await reaches('playing', ada, bo);
    cable.cut();
    await until('Bo to have left', () => ada.match.presence()[1] === 'left');
    cable.restore();
    await reaches('ended', bo);
    assert.equal(bo.ending.outcome, 'dropped');
    assert.match(bo.status.text, /the others play on without you/);

    bo.again();
    await reaches('playing', bo);
    bo.end();
    await reaches('ended', ada);
    assert.deepEqual(ada.ending.parsedResult.roll, ['Ada in 0', 'Bo in 1', 'Bo in 1']);
  },

  async 'a player who is out of a match stops waiting for its verdict on leaving, and gets it once on coming back'(
    t,
    server,
  ) {
    const enter = door(t, server, { room: { size: 3, joinInProgress: true }, rules: { mode: 'refereed' } });
    const [, bo, cy] = await reaches('playing', enter('Ada'), enter('Bo'), enter('Cy'));
    const reports = [bo, cy].map(({ match }) => t.mock.method(match, 'report').mock);
    await Promise.all([bo.match.leave(), cy.match.leave()]);
    await reaches('ended', bo, cy);
    await cy.leave();
    await assert.rejects(reports[1].calls[0].result, { code: 'closed' });

    const verdicts = [];
    bo.on('verdict', ({ verdict }) => verdicts.push(verdict));
    bo.again();
    await reaches('playing', bo);
    bo.end();
    await Promise.all([untilChanged(bo, ({ upload }) => upload !== undefined), reports[0].calls[0].result]);
    await setImmediate();
    assert.deepEqual(verdicts, ['verified']);
  },

  async 'a reloaded page whose connection drops as it loads still goes back into its match'(t, server) {
    const enter = door(t, server, { room: { joinInProgress: true }, rules: { mode: 'refereed' } });
    const [cable, key] = [await startCable(t, server), () => new SeatKey(new Uint8Array(32).fill(8))];
    await reaches('playing', enter('Ada'), enter('Bo', { key: key() }));
    const { loading, finishLoading } = slowLoading();
    const bo = await seated(enter('Bo', { key: key(), server: cable.url, loading }));
    cable.cut();
    await untilChanged(bo, ({ room }) => !room.isOnline);
    finishLoading();
    await reaches('connecting', bo);
    cable.restore();
    await reaches('playing', bo);
    assert.deepEqual(bo.errors, []);
  },

  async 'a player who is offline is waited for last, and hears that the match began without it'(t, server) {
    const enter = door(t, server, { room: { size: 3, minSize: 2 }, autoReady: 'never' });
    const cable = await startCable(t, server);
    const [ada, bo] = [await seated(enter('Ada')), await seated(enter('Bo'))];
    const cy = await seated(enter('Cy', { server: cable.url }));
    cable.cut();
    await untilChanged(ada, ({ room }) => room.state.players[2]?.connected === false);
    await says('Waiting until you are ready', ada);
    ada.ready();
    await says('Waiting until all are ready', ada);
    bo.ready();
    await says('Waiting for Cy to come back', ada);
    await ada.start();
    cable.restore();
    await says('A match has begun without you: waiting for the next', cy);
  },

  async 'a player whose seat goes to a newcomer is dropped, and is not told of another tab'(t, server) {
    const enter = door(t, server, { room: { joinInProgress: true } });
    const [ada, bo] = await reaches('playing', await seated(enter('Ada')), enter('Bo'));
    await ada.room.kick(1);
    enter('Cy');
    await reaches('ended', bo);
    assert.deepEqual(
      [bo.ending.outcome, bo.status.text],
      ['dropped', 'The host has given your seat to another player'],
    );
  },

  async 'a newcomer’s second tab plays on unasked, and the first is told that it was replaced'(t, server) {
    const enter = door(t, server, { room: { minSize: 1, joinInProgress: true }, rules: { mode: 'refereed' } });
    const [ada] = await reaches('playing', enter('Ada'));
    const key = () => new SeatKey(new Uint8Array(32).fill(7));
    const [first] = await reaches('playing', enter('Bo', { key: key() }));
    const second = enter('Bo', { key: key(), autoReady: 'never' });
    await Promise.all([reaches('ended', first), reaches('playing', second)]);
    assert.equal(first.status.text, 'Another tab has taken your seat');
    second.end();
    await reaches('ended', ada);
    assert.deepEqual(ada.ending.parsedResult.roll, ['Ada in 0', 'Bo in 1']);
    first.again();
    assert.deepEqual([first.status.phase, first.error.code], ['failed', 'replaced']);
  },

  async 'the host starts with those who are there, and a watcher sits down for the next round'(t, server) {
    const enter = door(t, server, { room: { size: 3, minSize: 2, countdownMs: 5000 }, autoReady: 'never' });
    const ada = await seated(enter('Ada'));
    await ada.start();
    assert.deepEqual([ada.canStart, ada.errors, ada.status.phase], [false, ['bad-request'], 'lobby']);
    const bo = await seated(enter('Bo'));
    await bo.takeSeat(2);
    await untilChanged(ada, ({ canStart }) => canStart);
    assert.equal(bo.canStart, false);
    await ada.start({ options: { title: 'Final' } });
    await reaches('countdown', ada, bo);

    const [cy] = await reaches('playing', enter('Cy'));
    assert.deepEqual([cy.isWatching, cy.canTakeSeat], [true, false]);
    bo.end();
    await reaches('ended', ada, bo);
    assert.deepEqual(ada.ending.parsedResult, { title: 'Final', roll: ['Ada in 0', 'Bo in 2'], winners: [2] });
    await seated(cy);
    assert.deepEqual([cy.room.seat, cy.match, cy.status.phase], [1, undefined, 'lobby']);
  },

  async 'a watcher follows the room from one match to the next, as late as the room says'(t, server) {
    const enter = door(t, server, { room: { size: 1, watchDelayMs: 1000 }, rules: { mode: 'refereed' } });
    const ada = await seated(enter('Ada', { autoReady: 'never' }));
    const fan = enter('Fan', { watch: true, command: undefined });
    await says('Waiting for a match to watch', fan);
    await fan.takeSeat();
    assert.deepEqual([fan.errors, fan.isWatching], [['bad-request'], true], 'it has no `command`');
    for (const round of [1, 2]) {
      ada.ready();
      await reaches('playing', ada, fan);
      assert.equal(fan.match.header.body.match, ada.match.header.body.match);
      assert.ok(fan.match.statistics().tick * 50 <= ada.match.time - 900, `round ${round}`);
      ada.end();
      await reaches('ended', ada, fan);
      assert.equal(fan.ending.result, ada.ending.result);
    }
  },

  async 'nobody is ready before its page has loaded'(t, server) {
    const { loading, finishLoading } = slowLoading();
    const enter = door(t, server);
    const [ada, bo] = [await seated(enter('Ada', { loading })), await seated(enter('Bo'))];
    await untilChanged(ada, (ada) => readiness(ada)[1]);
    assert.deepEqual([readiness(ada), ada.status.text], [[false, true], 'Loading the game…']);
    finishLoading();
    await reaches('playing', ada, bo);
  },

  async 'each failure is a phase with a sentence, and frees the seat'(t, server) {
    const fails = async (session, code, sentence) => {
      await reaches('failed', session);
      assert.deepEqual([session.error.code, session.errors], [code, [code]]);
      assert.match(session.status.text, sentence);
      await session.leave();
      assert.notEqual(session.room?.isClosed, false);
    };
    const closed = door(t, server, { room: { size: 1, allowWatchers: false }, autoReady: 'never' });
    await seated(closed('Ada'));
    const alone = (options) => door(t, server, { room: { size: 1 } })('Ada', options);
    const chat = door(t, server, { room: { size: 3 } });
    await seated(chat('Ada', { game: { name: rollCall.name, version: rollCall.version } }));
    await Promise.all([
      fails(closed('Bo'), 'room-full', /try another room/),
      fails(closed('Bo', { watch: false }), 'room-full', /try another room/),
      fails(closed('Bo', { game: { ...rollCall, version: '2' } }), 'version-mismatch', /version/),
      fails(chat('Bo'), 'bad-request', /has no rules/),
      fails(alone({ server: `${server.url}/elsewhere` }), 'unreachable', /./),
      fails(alone({ watch: true }), 'no-such-room', /check the code/),
      fails(alone({ watch: true, code: undefined }), 'bad-request', /needs the `code`/),
      fails(alone({ command: undefined }), 'bad-request', /needs a `command`/),
      fails(alone({ rules: { options: { tilte: '' } } }), 'bad-request', /tilte/),
      fails(alone({ loading: Promise.reject(new Error('no sprites')) }), 'game-failed', /^no sprites$/),
      fails(alone({ command: () => assert.fail('no keys') }), 'game-failed', /no keys/),
    ]);
  },

  async 'a player who leaves while it is still connecting keeps no seat'(t, server) {
    const enter = door(t, server, { autoReady: 'never' });
    const ada = await seated(enter('Ada'));
    await enter('Bo').leave();
    const cy = await seated(enter('Cy', { watch: false }));
    assert.deepEqual([cy.room.seat, ada.errors], [1, []]);
  },

  async 'a watcher is told of a match that cannot be watched'(t) {
    const enter = door(t, await startServer(t, { args: ['--max-watchers', '0'] }), { room: { size: 1 } });
    await reaches('playing', enter('Ada'));
    await says('This match cannot be watched', enter('Fan', { watch: true }));
  },

  async 'of two tabs that enter with one key at once, one fails'(t, server) {
    const enter = door(t, server);
    const tabs = [0, 1].map(() => enter('Ada', { key: new SeatKey(new Uint8Array(32).fill(9)) }));
    await until('their phases', () => `${tabs.map(({ status }) => status.phase).sort()}` === 'failed,lobby');
  },

  async 'a server that is too busy is asked again, and the lobby says why it waits'(t) {
    const server = await startServer(t, { args: ['--max-live-matches', '1'] });
    const settings = { room: { size: 1 }, rules: { mode: 'refereed' } };
    const [ada] = await reaches('playing', door(t, server, settings)('Ada'));
    const bo = await untilChanged(door(t, server, settings)('Bo'), ({ errors }) => errors.length > 0);
    assert.deepEqual([bo.errors, bo.status.phase], [['too-many-matches'], 'lobby']);
    assert.match(bo.status.text, /matches/);
    await ada.leave();
    await reaches('playing', bo);
  },
};

test('play', { concurrency: true }, async (t) => {
  const server = await startServer(t);
  addGame(server.dataDir, bundleGame(t, SOURCE));
  await Promise.all([
    ...['mesh', 'refereed', 'hosted'].map((mode) =>
      t.test(`in ${mode}, two start, one drops in, and a watcher takes a leaver’s seat`, (t) =>
        dropInAndWatch(t, server, mode),
      ),
    ),
    ...Object.entries(CASES).map(([name, run]) => t.test(name, (t) => run(t, server))),
  ]);
});

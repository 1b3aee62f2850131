export default {
  'events reach each subscriber once and in order, until it unsubscribes': {
    async run({ id, connect, settle }) {
      const [ann, bob] = [await connect(), await connect()];
      const seen = [[], []];
      [ann, bob].forEach((client, place) =>
        client.event.subscribe(id, (data) => seen[place].push(data === undefined ? 'nothing' : data)),
      );
      await settle(ann, bob);
      for (const data of [{ a: [1] }, 'é', 0, false, null, undefined]) ann.event.emit(id, data);
      await settle(ann, bob);
      bob.event.unsubscribe(id);
      await settle(bob);
      ann.event.emit(id, 'late');
      await settle(ann, bob);
      return [...seen, bob.errors];
    },
    result: [[{ a: [1] }, 'é', 0, false, null, 'nothing', 'late'], [{ a: [1] }, 'é', 0, false, null, 'nothing'], []],
  },

  'an event that one listener rejects goes to the next, and on when that one leaves': {
    async run({ id, connect, settle, until }) {
      const [picky, first, second, ann] = [await connect(), await connect(), await connect(), await connect()];
      const log = [];
      const listen = (client, label, answer) => {
        client.event.listen(id, (_, response) => {
          if (!log.includes(label)) log.push(label);
          response[answer]();
        });
      };
      ann.event.subscribe(id, () => {});
      listen(picky, 'picky', 'reject');
      await until(() => log.length === 1);
      await settle(picky);
      listen(first, 'first', 'accept');
      await until(() => log.length === 2);
      await settle(first);
      listen(second, 'second', 'accept');
      await settle(second);
      log.push('leaving');
      first.close();
      await until(() => log.length === 4);
      return log;
    },
    result: ['picky', 'first', 'leaving', 'second'],
  },

  'a malformed pattern is refused': {
    async run({ connect, settle }) {
      const ann = await connect();
      ann.event.listen('(', () => {});
      await settle(ann);
      return ann.errors;
    },
    result: ['INVALID_LISTEN_REGEX'],
  },

  'a pattern may not look ahead': {
    async run({ id, connect, settle }) {
      const ann = await connect();
      ann.event.listen(`^${id}(?!x)`, () => {});
      await settle(ann);
      return ann.errors;
    },
    result: ['INVALID_LISTEN_REGEX'],
    onDeepstream: [],
  },

  'an RPC gives its result or its error, while it is provided': {
    async run({ id, connect, settle, outcome }) {
      const [provider, { rpc }] = [await connect(), await connect()];
      const before = await outcome(rpc.make(id, {}));
      provider.rpc.provide(id, ({ a, b }, response) => (b ? response.send(a / b) : response.error({ why: 'zero' })));
      await settle(provider);
      const during = [
        await rpc.make(id, { a: 6, b: 3 }),
        await outcome(rpc.make(id, { a: 1, b: 0 })),
        await provider.rpc.make(id, { a: 0, b: 1 }),
      ];
      provider.rpc.unprovide(id);
      await settle(provider);
      return [before, during, await outcome(rpc.make(id, {}))];
    },
    result: ['NO_RPC_PROVIDER', [2, { why: 'zero' }, 0], 'NO_RPC_PROVIDER'],
  },

  'a rejected RPC goes to another provider, until none is left': {
    async run({ id, connect, settle, outcome }) {
      const [even, odd, { rpc }] = [await connect(), await connect(), await connect()];
      [even, odd].forEach((provider, remainder) => {
        provider.rpc.provide(id, ({ n }, response) =>
          n % 2 === remainder ? response.send(remainder) : response.reject(),
        );
      });
      await settle(even, odd);
      const answers = await Promise.all([0, 1, 2, 3, 4, 5].map((n) => rpc.make(id, { n })));
      return [answers, await outcome(rpc.make(id, { n: 0.5 }))];
    },
    result: [[0, 1, 0, 1, 0, 1], 'NO_RPC_PROVIDER'],
  },

  'an RPC times out if it is not accepted, or not answered': {
    async run({ id, connect, settle, outcome }) {
      const [provider, { rpc }] = [await connect(), await connect()];
      provider.rpc.provide(id, ({ accept }, response) => (response.autoAccept = accept));
      await settle(provider);
      return Promise.all([false, true].map((accept) => outcome(rpc.make(id, { accept }))));
    },
    result: ['ACCEPT_TIMEOUT', 'RESPONSE_TIMEOUT'],
  },

  'a user is present from their first connection to their last': {
    async run({ id, connect, settle, until }) {
      const [ann, bob] = [`${id}-ann`, `${id}-bob`];
      const watcher = await connect(ann);
      const [all, one] = [[], []];
      watcher.presence.subscribe((user, online) => user === bob && all.push(online));
      watcher.presence.subscribe(bob, (_, online) => one.push(online));
      await settle(watcher);
      const connections = [await connect(bob), await connect(bob)];
      const others = (await watcher.presence.getAll()).filter((user) => [ann, bob].includes(user));
      connections[0].close();
      await settle(watcher);
      const asked = await watcher.presence.getAll([bob, `${id}-nobody`]);
      connections[1].close();
      await until(() => all.length === 2 && one.length === 2);
      return { all, one, others: others.map((user) => user === bob), asked: [asked[bob], asked[`${id}-nobody`]] };
    },
    result: { all: [true, false], one: [true, false], others: [true], asked: [true, false] },
  },

  'users are listed in the order of their first logins': {
    async run({ id, connect }) {
      for (const letter of 'qzamcxbz') await connect(`${id}-${letter}`);
      const users = await (await connect()).presence.getAll();
      return users
        .filter((user) => user.startsWith(`${id}-`))
        .map((user) => user.at(-1))
        .join('');
    },
    result: 'qzamcxb',
  },

  'subscriptions and providers come back with the connection': {
    async run({ id, connect, settle, until }) {
      const [ann, bob] = [await connect(), await connect()];
      const seen = [];
      ann.event.subscribe(id, (data) => seen.push(data));
      ann.rpc.provide(id, (_, response) => response.send('back'));
      await settle(ann);
      ann.pause();
      await until(() => ann.getConnectionState() === 'OFFLINE');
      bob.event.emit(id, 'missed');
      await settle(bob);
      await ann.resume();
      await settle(ann);
      bob.event.emit(id, 'heard');
      return [await bob.rpc.make(id, {}), seen];
    },
    result: ['back', ['heard']],
  },
};

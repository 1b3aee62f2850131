/** Takes a client offline while `work` runs. */
async function offline(client, until, work) {
  client.pause();
  await until(() => client.getConnectionState() === 'OFFLINE');
  await work();
  await client.resume();
}

export default {
  'a record is shared, whole and by path': {
    async run({ id, connect, open, until }) {
      const [ann, bob] = [await connect(), await connect()];
      const [mine, theirs] = [await open(ann, id), await open(bob, id)];
      const seen = [];
      theirs.subscribe((value) => seen.push(value));
      mine.set({ a: 1, text: 'é\u{1F3B2}"' });
      mine.set('b.c[1]', null);
      mine.erase('text');
      await mine.setWithAck('a', false);
      await until(() => seen.length === 4);
      return { seen, stored: await (await connect()).record.snapshot(id), errors: [ann.errors, bob.errors] };
    },
    result: {
      seen: [
        { a: 1, text: 'é\u{1F3B2}"' },
        { a: 1, text: 'é\u{1F3B2}"', b: { c: [null, null] } },
        { a: 1, b: { c: [null, null] } },
        { a: false, b: { c: [null, null] } },
      ],
      stored: { a: false, b: { c: [null, null] } },
      errors: [[], []],
    },
  },

  'paths are read as the client reads them': {
    async run({ id, connect }) {
      const { record } = await connect();
      const cases = [
        [{}, 'a.0'],
        [{}, 'a[2]'],
        [{ a: 3 }, 'a.b'],
        [{}, ' a .. b '],
        [[1], '1'],
        [[1], '[1]'],
        [{}, 'a[0][1].b'],
      ];
      const results = [];
      for (const [before, path] of cases) {
        await record.setDataWithAck(id, before);
        await record.setDataWithAck(id, path, 7);
        results.push(await record.snapshot(id));
      }
      return results;
    },
    result: [
      { a: { 0: 7 } },
      { a: [null, null, 7] },
      { a: { b: 7 } },
      { a: { b: 7 } },
      [1, 7],
      [1],
      { a: [[null, { b: 7 }]] },
    ],
  },

  'has, head and snapshot create nothing': {
    async run({ id, connect, open, outcome }) {
      const { record } = await connect();
      const absent = [await record.has(id), await outcome(record.snapshot(id)), await record.head(id)];
      await open(await connect(), id);
      const created = [await record.has(id), await record.snapshot(id), await record.head(id)];
      await record.setDataWithAck(id, 'a', 1);
      return { absent, created, written: await record.head(id) };
    },
    result: { absent: [false, 'RECORD_NOT_FOUND', -1], created: [true, {}, 0], written: 1 },
  },

  'a list tells of its entries': {
    async run({ id, connect, until }) {
      const [mine, theirs] = [(await connect()).record.getList(id), (await connect()).record.getList(id)];
      await Promise.all([mine.whenReady(), theirs.whenReady()]);
      const seen = [];
      theirs.subscribe((entries) => seen.push(entries));
      mine.setEntries(['a', 'b']);
      mine.addEntry('c', 1);
      mine.removeEntry('a');
      await until(() => seen.length === 3);
      return seen;
    },
    result: [
      ['a', 'b'],
      ['a', 'c', 'b'],
      ['c', 'b'],
    ],
  },

  'a deleted record is gone for everyone, and can be made again': {
    async run({ id, connect, open, until }) {
      const [ann, bob] = [await connect(), await connect()];
      const [mine, theirs] = [await open(ann, id), await open(bob, id)];
      await mine.setWithAck({ a: 1 });
      let told = false;
      theirs.on('delete', () => (told = true));
      await mine.delete();
      await until(() => told);
      return [await bob.record.has(id), (await open(bob, id)).get()];
    },
    result: [false, {}],
  },

  'a discarded record can be opened again': {
    async run({ id, connect, open, until }) {
      const [ann, bob] = [await connect(), await connect(undefined, { recordDiscardTimeout: 1 })];
      await ann.record.setDataWithAck(id, { a: 1 });
      (await open(bob, id)).discard();
      await until(() => !bob.record.names().includes(id));
      await ann.record.setDataWithAck(id, { a: 2 });
      return (await open(bob, id)).get();
    },
    result: { a: 2 },
  },

  'of two writes at once, one wins and the other is merged': {
    async run({ id, connect, open, until }) {
      const copies = [await open(await connect(), id), await open(await connect(), id)];
      for (const copy of copies) {
        copy.setMergeStrategy((local, _, remote, __, done) => done(null, { ...remote, ...local }));
      }
      copies[0].set({ a: 1 });
      copies[1].set({ b: 2 });
      await until(() => copies.every((copy) => copy.get('a') && copy.get('b')));
      return (await connect()).record.snapshot(id);
    },
    result: { a: 1, b: 2 },
  },

  'of two patches at once, the loser takes the winner’s': {
    async run({ id, connect, open, until }) {
      const copies = [await open(await connect(), id), await open(await connect(), id)];
      copies.forEach((copy, place) => copy.set('winner', place + 1));
      await until(() => copies[0].get('winner') === copies[1].get('winner'));
      return (await (await connect()).record.snapshot(id)).winner === copies[0].get('winner');
    },
    result: true,
  },

  'after a reconnection a client has what it missed, and the server what it wrote': {
    async run({ id, connect, open, until }) {
      const [ann, bob] = [await connect(), await connect()];
      const [missed, written] = [await open(ann, `${id}/missed`), await open(ann, `${id}/written`)];
      await offline(ann, until, async () => {
        await bob.record.setDataWithAck(missed.name, { by: 'bob' });
        written.set({ by: 'ann' });
      });
      await until(async () => missed.get('by') && (await bob.record.snapshot(written.name)).by);
      await bob.record.setDataWithAck(missed.name, 'again', true);
      await until(() => missed.get('again'));
      return [missed.get(), await bob.record.snapshot(written.name)];
    },
    result: [{ by: 'bob', again: true }, { by: 'ann' }],
  },

  'a notify leaves a record as it is stored': {
    async run({ id, connect }) {
      const { record } = await connect();
      await record.setDataWithAck(id, { a: 1 });
      await record.notify([id]);
      return record.has(id);
    },
    result: true,
    onDeepstream: false,
  },

  'a record is provided while it has subscribers': {
    async run({ id, connect, open, settle, until }) {
      const [provider, ann] = [await connect(), await connect(undefined, { recordDiscardTimeout: 1 })];
      const log = [];
      provider.record.listen(`^${id}/\\d+$`, (name, response) => {
        log.push(`start ${name.slice(id.length)}`);
        response.accept();
        response.onStop(() => log.push(`stop ${name.slice(id.length)}`));
        provider.record.setData(name, { price: 5 });
      });
      await settle(provider);
      const [, first, second] = [await open(ann, `${id}/x`), await open(ann, `${id}/1`), await open(ann, `${id}/2`)];
      await until(() => first.hasProvider && second.hasProvider && second.get('price'));
      first.discard();
      await until(() => log.length === 3);
      provider.record.unlisten(`^${id}/\\d+$`);
      await until(() => !second.hasProvider);
      return [log, second.get()];
    },
    result: [['start /1', 'start /2', 'stop /1'], { price: 5 }],
  },
};

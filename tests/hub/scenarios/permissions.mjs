export default {
  'rules see the user, the path and the data': {
    async run({ id, connect, outcome }) {
      const [owner, other] = [await connect(id), await connect()];
      const write = (client, motto) => outcome(client.record.setDataWithAck(`profile/${id}`, { motto }));
      return [
        await write(owner, 'hi'),
        await write(owner, 7),
        await write(other, 'ho'),
        await other.record.snapshot(`profile/${id}`),
      ];
    },
    result: ['ok', 'MESSAGE_DENIED', 'MESSAGE_DENIED', { motto: 'hi' }],
  },

  'a patch is judged by the old record and the new': {
    async run({ id, connect, open, outcome }) {
      const auction = await open(await connect(), `auction/${id}`);
      return [await outcome(auction.setWithAck('bid', 5)), await outcome(auction.setWithAck('bid', 4))];
    },
    result: ['ok', 'MESSAGE_DENIED'],
  },

  'an erase is a write': {
    async run({ id, connect, open, settle }) {
      const [owner, other] = [await connect(id), await connect()];
      await owner.record.setDataWithAck(`profile/${id}`, { motto: 'hi' });
      const profile = await open(other, `profile/${id}`);
      profile.on('error', () => {});
      profile.erase('motto');
      await settle(other);
      return owner.record.snapshot(`profile/${id}`);
    },
    result: { motto: 'hi' },
    onDeepstream: {},
  },

  'reading, creating and asking who is there can be denied': {
    async run({ id, connect, outcome }) {
      const { record, presence } = await connect('shy');
      const opening = (name) => new Promise((resolve) => record.getRecord(name).on('error', resolve));
      return [
        await outcome(record.snapshot(`secret/${id}`)),
        await opening(`secret/${id}`),
        await opening(`fixed/${id}`),
        await outcome(record.setDataWithAck(`fixed/${id}/2`, {})),
        await outcome(presence.getAll()),
      ];
    },
    result: Array(5).fill('MESSAGE_DENIED'),
  },

  'events are filtered on the way in and on the way out': {
    async run({ id, connect, settle }) {
      const [staff, guest, writer] = [await connect('staff-1'), await connect(), await connect()];
      const seen = [];
      staff.event.subscribe(`staff/${id}`, () => seen.push('staff'));
      staff.event.subscribe(`news/${id}`, ({ headline }) => seen.push(headline.slice(0, 4)));
      guest.event.subscribe(`staff/${id}`, () => seen.push('guest'));
      await settle(staff, guest);
      writer.event.emit(`staff/${id}`, 1);
      for (const headline of ['Spam', `News of ${id.toUpperCase()}`]) writer.event.emit(`news/${id}`, { headline });
      await settle(writer, staff, guest);
      return [seen, guest.errors.length, writer.errors.length];
    },
    result: [['staff', 'News'], 1, 1],
  },

  'a rule can consult another record': {
    async run({ id, connect, settle, outcome }) {
      const [shop, { rpc }] = [await connect(), await connect()];
      shop.rpc.provide(`buy/${id}`, (_, response) => response.send(true));
      await settle(shop);
      const buy = (count) => outcome(rpc.make(`buy/${id}`, { count }));
      const unstocked = await buy(1);
      await shop.record.setDataWithAck(`stock/${id}`, { left: 2 });
      return [unstocked, await buy(2), await buy(3)];
    },
    result: ['MESSAGE_PERMISSION_ERROR', 'ok', 'MESSAGE_DENIED'],
  },

  'a rule allows only if it is truthy': {
    async run({ id, connect, outcome }) {
      const { rpc } = await connect();
      return Promise.all(['123', 'abc'].map((code) => outcome(rpc.make(`post/${id}`, { code }))));
    },
    result: ['NO_RPC_PROVIDER', 'MESSAGE_DENIED'],
    onDeepstream: ['NO_RPC_PROVIDER', 'NO_RPC_PROVIDER'],
  },

  'names under tickseal/ are not for clients': {
    async run({ id, connect, outcome }) {
      return outcome((await connect()).record.setDataWithAck(`tickseal/${id}`, {}));
    },
    result: 'MESSAGE_DENIED',
    onDeepstream: 'ok',
  },
};

// A steady load of acknowledged writes, and the check that none of them is lost.

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../support/wait.mjs';
import { api, readItem } from './clients.mjs';
import { Wire, decode } from './wire.mjs';

const RECORDS = ['load/0', 'load/1', 'load/2'];

/** Each node gets two writers, who all add keys to the same records, and a subscriber to those. */
export async function startWriters(t, nodes) {
  const acknowledged = RECORDS.map(() => []);
  const tallies = new Map(nodes.map((node) => [node, { done: 0, refusals: [] }]));
  let [keys, running] = [0, true];
  t.after(() => (running = false));

  const copies = new Map();
  for (const node of nodes) {
    const [wire, held] = [await Wire.logIn(node), {}];
    for (const name of RECORDS) held[name] = { version: (await wire.openRecord(name)).version, data: {} };
    wire.onMessage = (bytes) => {
      const { kind, name, version, path, data } = decode(bytes);
      const copy = held[name];
      assert.ok(
        kind === 'RECORD.PATCH' ? version === copy.version + 1 : version > copy.version,
        `${kind} ${version} after ${copy.version}`,
      );
      held[name] = {
        version,
        data: kind === 'RECORD.PATCH' ? Object.assign(copy.data, { [path]: JSON.parse(data) }) : JSON.parse(data),
      };
    };
    copies.set(node, held);
  }

  const writers = [...nodes, ...nodes].map(async (node) => {
    const [wire, tally] = [await Wire.logIn(node), tallies.get(node)];
    while (running) {
      const [place, path] = [keys % RECORDS.length, `k${keys++}`];
      wire.send('RECORD.PATCH', {
        name: RECORDS[place],
        version: -1,
        path,
        data: '1',
        isWriteAck: true,
        correlationId: path,
      });
      const answer = await wire.nextBytes().then(decode, () => null);
      if (!answer) return;
      if (answer.kind === 'RECORD.WRITE_ACKNOWLEDGEMENT') (acknowledged[place].push(path), tally.done++);
      else tally.refusals.push(`${answer.kind} ${answer.data}`);
      await sleep(5);
    }
  });

  return {
    refusals: (node) => tallies.get(node).refusals,

    /** Waits until each of these nodes has acknowledged further writes. */
    async flowing(...among) {
      const goals = among.map((node) => tallies.get(node).done + 20);
      await until('writes to be acknowledged', () => among.every((node, n) => tallies.get(node).done >= goals[n]));
    },

    /** Ends the load, and checks the records and the subscribers of these nodes. */
    async check(...among) {
      running = false;
      await Promise.all(writers);
      // A read on one node brings only that node's copies up to date, so it is waited for first.
      const versions = () => among.map((node) => RECORDS.map((name) => copies.get(node)[name].version).join());
      await until('the subscribers to agree', () => new Set(versions()).size === 1);
      const stored = await api(among[0], ...RECORDS.map(readItem));
      stored.forEach(({ data }, place) =>
        assert.deepEqual(
          acknowledged[place].filter((key) => !data[key]),
          [],
        ),
      );
      await until('the last version', () =>
        versions().every((text) => text === stored.map(({ version }) => version).join()),
      );
      for (const node of among)
        assert.deepEqual(
          RECORDS.map((name) => copies.get(node)[name].data),
          stored.map(({ data }) => data),
        );
    },
  };
}

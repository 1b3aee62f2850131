// Programs that use a deepstream client, each with the result that it must have. They run in Node
// and in a browser, against either server, with `fixtures/permissions.yml`. Where deepstream's
// server gives another result, `onDeepstream` has it, and docs/guides/from-deepstream.md says why.

import messaging from './messaging.mjs';
import permissions from './permissions.mjs';
import records from './records.mjs';

export const scenarios = { ...records, ...messaging, ...permissions };

const PATIENCE_MS = 60_000;

/** Runs one scenario. `id` keeps its names apart from those of every other run. Its clients take the `urls` in turn. */
export async function play(title, Client, urls, id) {
  const opened = [];
  let barriers = 0;
  const kit = {
    id,

    async connect(username = `user-${id}`, options = {}) {
      const client = new Client(urls[opened.length % urls.length], { reconnectIntervalIncrement: 50, ...options });
      opened.push(client);
      client.errors = [];
      client.on('error', (_, event) => client.errors.push(event));
      await client.login({ username });
      return client;
    },

    /** Returns once the server has handled what these clients have asked for, and they its answers. */
    async settle(...clients) {
      // Subscriptions leave in batches. The second record is sure to be in a later one.
      for (const client of clients.flatMap((client) => [client, client])) {
        await client.record.getRecord(`barrier/${id}/${barriers++}`).whenReady();
      }
    },

    async until(probe) {
      const deadline = Date.now() + PATIENCE_MS;
      while (!(await probe())) {
        if (Date.now() > deadline) throw new Error(`timed out waiting for ${probe}`);
        await new Promise((resolve) => setTimeout(resolve, 20));
      }
    },

    open: (client, name) => client.record.getRecord(name).whenReady(),

    /** What a promise is rejected with, or `'ok'`. */
    outcome: (promise) =>
      promise.then(
        () => 'ok',
        (error) => error,
      ),
  };
  try {
    return JSON.parse(JSON.stringify(await scenarios[title].run(kit)));
  } finally {
    for (const client of opened) client.close();
  }
}

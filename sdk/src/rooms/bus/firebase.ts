import { TicksealError } from '../../error.js';
import { type Signaler, TIMEOUT_MS } from '../signaler.js';
import { busSignaler } from './signaler.js';
import { randomHex, type Subscriber, type Subscription } from './topic.js';

/** What is used of `firebase/database`. */
export interface FirebaseSdk<Database, Reference> {
  ref(database: Database, path: string): Reference;
  set(reference: NoInfer<Reference>, value: unknown): Promise<void>;
  onValue(
    reference: NoInfer<Reference>,
    listener: (snapshot: { val(): unknown }) => void,
    onRefusal: (error: Error) => void,
  ): () => void;
  onDisconnect(reference: NoInfer<Reference>): { remove(): Promise<void>; cancel(): Promise<void> };
}

/** A listener may skip a value that is soon replaced, so a message stays for this long. */
const KEPT_MS = 5000;

/** Rooms in a Firebase Realtime Database, under `path`. `sdk` is `firebase/database`, or those four functions of it. */
export function firebaseSignaler<Database, Reference>(
  sdk: FirebaseSdk<Database, Reference>,
  database: Database,
  path = 'tickseal',
): Signaler {
  return busSignaler((topic, subscriber) => {
    const at = (...names: string[]): Reference => sdk.ref(database, [path, topic, ...names].join('/'));
    return new Promise((resolve, reject) => {
      const fail = (error: TicksealError): void => {
        subscription.close();
        reject(error);
        subscriber.lost();
      };
      const refused = (cause: unknown): void =>
        fail(
          new TicksealError('refused', `the database's rules must allow reading and writing ${path}/$topic`, { cause }),
        );
      const outbox = openOutbox(sdk, at, refused);
      const read = reader(subscriber);
      const timer = setTimeout(
        () => fail(new TicksealError('unreachable', 'the database does not answer: check its URL and the network')),
        TIMEOUT_MS,
      );
      const subscription: Subscription = {
        publish: (text) => outbox.publish(text),
        close() {
          clearTimeout(timer);
          stop();
          outbox.close();
        },
      };
      const listen = (snapshot: { val(): unknown }): void => {
        clearTimeout(timer);
        read(snapshot.val());
        resolve(subscription);
      };
      const stop = sdk.onValue(at(), listen, refused);
    });
  });
}

/** Each sender has a folder of numbered messages, which the database empties should the sender vanish. */
function openOutbox<Reference>(
  sdk: FirebaseSdk<never, Reference>,
  at: (...names: string[]) => Reference,
  refused: (cause: unknown) => void,
): Subscription {
  const folder = `s${randomHex(8)}`;
  const cleanUp = sdk.onDisconnect(at(folder));
  const timers = new Set<ReturnType<typeof setTimeout>>();
  let sent = 0;
  let written: Promise<void> | undefined;
  return {
    publish(text) {
      if (sent === 0) cleanUp.remove().catch(refused);
      const message = at(folder, `m${`${++sent}`.padStart(9, '0')}`);
      written = sdk.set(message, text).catch(refused);
      const timer = setTimeout(() => timers.delete(timer) && void sdk.set(message, null).catch(refused), KEPT_MS);
      timers.add(timer);
    },
    close() {
      for (const timer of timers) clearTimeout(timer);
      // After the last message has been written, and so sent on.
      const emptied = written?.then(() => sdk.set(at(folder), null));
      emptied?.then(() => cleanUp.cancel()).catch(() => undefined);
      written = undefined;
    },
  };
}

/** Gives a function that takes the topic's whole value, and passes on what is new since its first call. */
function reader(subscriber: Subscriber): (value: unknown) => void {
  /** By folder, the key of the last message that was seen. */
  const seen = new Map<string, string>();
  let isFirst = true;
  return (value) => {
    const news: string[] = [];
    for (const [folder, messages] of Object.entries((value ?? {}) as Record<string, Record<string, unknown>>)) {
      for (const key of Object.keys(messages).sort()) {
        if (key <= (seen.get(folder) ?? '')) continue;
        seen.set(folder, key);
        if (!isFirst) news.push(String(messages[key]));
      }
    }
    isFirst = false;
    for (const text of news) subscriber.receive(text);
  };
}

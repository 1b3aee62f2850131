import { TicksealError } from './error.js';

/** A function that never answers would otherwise keep a room from reconnecting, and from closing. */
const TIMEOUT_MS = 15_000;

/** The value of the option `name`, or what it gives now if it is a function. */
export async function freshCredential<Value>(
  name: string,
  option: Value | (() => Value | Promise<Value>),
): Promise<Value> {
  if (typeof option !== 'function') return option;
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    return await new Promise<Value>((resolve, reject) => {
      timer = setTimeout(() => reject(new Error('it took too long')), TIMEOUT_MS);
      Promise.resolve((option as () => Value | Promise<Value>)()).then(resolve, reject);
    });
  } catch (cause) {
    // Most often it could not fetch a token, so whoever reconnects or renews tries again.
    throw new TicksealError('unavailable', `the \`${name}\` function failed`, { cause });
  } finally {
    clearTimeout(timer);
  }
}

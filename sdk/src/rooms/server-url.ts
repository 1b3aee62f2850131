import { TicksealError } from '../error.js';
import type { ServerOptions } from './types.js';

/** With a slash at the end, so that a server behind a path prefix works. */
export function serverUrl({ server = defaultServer() }: ServerOptions): URL {
  const text = `${server}`.replace(/\/?$/, '/');
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new TicksealError('unreachable', `the server's URL must be like https://play.example, not ${server}`);
  }
  return new URL(text);
}

function defaultServer(): string {
  return /^(.*)\/v1\/sdk\/[^/]*$/.exec(import.meta.url)?.[1] ?? globalThis.location?.origin;
}

import { TicksealError } from './error.js';

const TIMEOUT_MS = 60_000;

/** Fetches from a tickseal server. An answer that is no success is thrown, with the server's words. */
export async function request(url: URL, init?: RequestInit): Promise<Response> {
  let response: Response;
  try {
    response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS), ...init });
  } catch (cause) {
    const message = `${url.origin} cannot be reached, or its --allow-origin does not list this page`;
    throw new TicksealError('unreachable', message, { cause });
  }
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const body = (await response.json().catch(() => ({}))) as { error?: string };
  const code =
    response.status === 429
      ? 'rate-limited'
      : [408, 500, 502, 503, 504].includes(response.status)
        ? 'unreachable'
        : 'refused';
  throw new TicksealError(code, body.error ?? `${url.href} answered ${response.status}`);
}

/** A site that answers every path with its page is the usual cause of a failure. */
export async function jsonOf<Value>(response: Response): Promise<Value> {
  try {
    return (await response.json()) as Value;
  } catch (cause) {
    throw new TicksealError(
      'unreachable',
      `${response.url} did not answer as a tickseal does: check the server's URL`,
      { cause },
    );
  }
}

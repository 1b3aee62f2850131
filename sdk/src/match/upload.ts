import { TicksealError } from '../error.js';
import { jsonOf, request } from '../http.js';

const RETRY_MS = 3000;
/** The timeout for a short request. A host that is down may drop packets rather than refuse them. */
const TIMEOUT_MS = 4500;
const POLL_MS = 500;
const GIVE_UP_MS = 600_000;

export interface Upload {
  id: string;
  /** Treat one that you do not know as not verified. */
  verdict: string;
  /** The replay's page on the server. */
  url: string;
}

type Report = Omit<Upload, 'url'>;

interface MatchRecord {
  live: boolean;
  result: string | null;
  replays: Report[];
}

/**
 * Sends a replay to the server and waits for the verdict, trying again for ten minutes while the
 * server is unreachable. The same replay twice is one replay.
 */
export async function uploadReplay(server: URL, replay: string): Promise<Upload> {
  const body = await new Response(new Blob([replay]).stream().pipeThrough(new CompressionStream('gzip'))).blob();
  const { id } = await retry(async () => {
    // The upload itself may take a minute, so it cannot tell soon whether the server is there.
    await fetchJson(new URL('v1/keys', server));
    return fetchJson<Report>(new URL('v1/replays', server), { method: 'POST', body });
  });
  return awaitVerdict(server, () => fetchJson<Report>(new URL(`v1/replays/${id}`, server)));
}

/** Waits for the replay that the server or another player stores. */
export function awaitReplay(server: URL, match: string, signal?: AbortSignal): Promise<Upload> {
  return awaitVerdict(server, async () => {
    if (signal?.aborted) throw new TicksealError('closed', 'nobody waits for the verdict any more');
    const record = await fetchMatch(server, match);
    return record?.live ? undefined : record?.replays[0];
  });
}

/** How a match has ended, once the server has judged what it has stored of it. */
export async function fetchResult(server: URL, match: string): Promise<string | null | undefined> {
  const record = await fetchMatch(server, match);
  if (record?.replays[0]?.verdict !== 'pending') return record?.result;
  await awaitReplay(server, match);
  return (await fetchMatch(server, match))?.result;
}

/** Nothing, if the server has not heard of the match. */
function fetchMatch(server: URL, match: string): Promise<MatchRecord | undefined> {
  return fetchJson<MatchRecord>(new URL(`v1/matches/${match}`, server)).catch((error: TicksealError) =>
    error.code === 'refused' ? undefined : Promise.reject(error),
  );
}

async function awaitVerdict(server: URL, fetchReport: () => Promise<Report | undefined>): Promise<Upload> {
  const { id, verdict } = await retry(() =>
    fetchReport().then((report) => (report?.verdict === 'pending' ? undefined : report)),
  );
  return { id, verdict, url: new URL(`replays/${id}`, server).href };
}

/** Repeats `attempt` until it gives something, or is refused or called off. */
async function retry<Value>(attempt: () => Promise<Value | undefined>): Promise<Value> {
  const deadline = performance.now() + GIVE_UP_MS;
  for (let delayMs = POLL_MS; performance.now() < deadline; delayMs = Math.min(delayMs * 1.5, RETRY_MS)) {
    const dueAt = performance.now() + delayMs;
    const value = await attempt().catch((error: TicksealError) =>
      error.code === 'refused' || error.code === 'closed' ? Promise.reject(error) : undefined,
    );
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, dueAt - performance.now()));
  }
  throw new TicksealError('unreachable', 'the server has given no verdict on the match for ten minutes');
}

async function fetchJson<Value>(
  url: URL,
  init: RequestInit = { signal: AbortSignal.timeout(TIMEOUT_MS) },
): Promise<Value> {
  return jsonOf(await request(url, init));
}

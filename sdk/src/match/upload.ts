import type { TicksealError } from '../error.js';
import { request } from '../http.js';

const RETRY_MS = 3000;
/** Ten minutes' worth. */
const MAX_ATTEMPTS = 200;

export interface Upload {
  id: string;
  /** Treat one that you do not know as not verified. It is `pending` while the server is busy. */
  verdict: string;
  /** The replay's page on the server. */
  url: string;
}

/**
 * Sends a replay to the server, trying again for ten minutes while that is away. Every player
 * should: the same replay twice is one replay.
 */
export async function uploadReplay(server: URL, replay: string): Promise<Upload> {
  for (let attempt = 1; ; attempt++) {
    try {
      const response = await request(new URL('v1/replays', server), { method: 'POST', body: replay });
      const { id, verdict } = (await response.json()) as Upload;
      return { id, verdict, url: new URL(`replays/${id}`, server).href };
    } catch (error) {
      if ((error as TicksealError).code === 'refused' || attempt === MAX_ATTEMPTS) throw error;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

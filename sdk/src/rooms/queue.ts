import { untilDoneOrAborted } from '../abort.js';
import { type ErrorCode, TicksealError } from '../error.js';
import type { SeatKey } from './seat-key.js';
import { type Connection, type EntryRequest, retryDelay, type Signaler, TEMPORARY } from './signaler.js';
import type { RankedOptions } from './types.js';

/** The room was cancelled, or its time ran out, before this player got there. */
const ROOM_GONE: ErrorCode[] = ['no-such-room', 'booking-over'];

/**
 * Waits in a ladder's queue, and calls `join` with the code of the room. Whatever is interrupted starts over, since the
 * server gives a player the same room for as long as that waits.
 */
export async function waitForRoom<Room>(
  signaler: Signaler,
  { ladder, game, version, name, metadata, signal, onQueue, signaler: other }: RankedOptions,
  { publicKey: key }: SeatKey,
  join: (code: string) => Promise<Room>,
): Promise<Room> {
  if (other) throw new TicksealError('bad-request', 'a ladder needs a tickseal server, and no `signaler`');
  // Closing the connection is what leaves the queue.
  let connection: Connection | undefined;
  const leave = (): void => connection?.close();
  signal?.addEventListener('abort', leave);
  try {
    while (!signal?.aborted) {
      try {
        // The hub needs to be told nothing of the room.
        connection = await signaler.connect({} as EntryRequest);
        if (signal?.aborted) break;
        onQueue?.();
        let code: string | null;
        do code = await connection.request('queue', { ladder, game, version, name, metadata, key });
        while (!code);
        leave();
        return await join(code);
      } catch (error) {
        if (signal?.aborted) break;
        // A server that was never reached is more likely a wrong URL than a bad network.
        if (!connection || ![...TEMPORARY, ...ROOM_GONE].includes((error as TicksealError).code)) throw error;
        leave();
        onQueue?.(error as TicksealError);
        await untilDoneOrAborted(new Promise((resolve) => setTimeout(resolve, retryDelay())), signal);
      }
    }
    throw new TicksealError('closed', 'this player has left the queue');
  } finally {
    leave();
    signal?.removeEventListener('abort', leave);
  }
}

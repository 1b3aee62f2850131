import type { Round, SignedHeader } from '../rooms/index.js';
import { MatchSocket, type SocketOwner } from './socket.js';

/** A crowd that the server has no room for must not keep knocking. */
const MAX_RETRY_MS = 4000;

interface Owner extends SocketOwner {
  /** Called at every connection, each of which sends the feed from its start. */
  open?(header: SignedHeader): void;
}

export function canBeWatched({ header }: Round): boolean {
  return typeof header?.body.watchDelayMs === 'number';
}

/** Receives a match's feed. The server closes it with `CLOSE_FEED_COMPLETE` once all of that is sent. */
export class WatchSocket {
  readonly #socket: MatchSocket;

  constructor(server: URL, match: string, owner: Owner) {
    const greet = (text: string): undefined => void owner.open?.((JSON.parse(text) as { header: SignedHeader }).header);
    this.#socket = new MatchSocket(
      { server, path: `v1/matches/${encodeURIComponent(match)}/watch`, greet, maxRetryMs: MAX_RETRY_MS },
      {
        // An empty message only shows that the connection is alive.
        receive: (bytes) => void (bytes.length > 0 && owner.receive(bytes)),
        refused: (code, reason) => owner.refused(code, reason),
      },
    );
  }

  close(): void {
    this.#socket.close();
  }
}

// A page's shares of the seeds of secret matches, and what it holds the server to in return.
//
// A share keeps the server from choosing the seed only if the server can neither change its own share afterwards, nor
// leave this one out once it has seen it.

import { sha512 } from '@noble/hashes/sha2.js';
import { bytesToHex, concatBytes, utf8ToBytes } from '@noble/hashes/utils.js';
import { TicksealError } from '../error.js';
import { type Share, SHARE_DOMAIN } from '../generated/sim.js';
import type { SeatKey } from './seat-key.js';
import { nextRound } from './state.js';
import type { RoomState, Round } from './types.js';

const DERIVATION_DOMAIN = 'tickseal/1/derive-share';
const SHARE_BYTES = 32;

interface Sent {
  commitment: string;
  /** Whether the round cannot have started without it. A share on its way can cross the host's `start`. */
  isOwed: boolean;
}

export class Shares {
  readonly #key: SeatKey;
  /** By round: the current one and the next. */
  readonly #sent = new Map<number, Sent>();
  #wasSecretAtEntry = false;

  constructor(key: SeatKey) {
    this.#key = key;
  }

  /** A page checks a room's rules only when it enters, but a reconnection may lead to a new room with the same code. */
  entered({ rules }: RoomState): void {
    this.#wasSecretAtEntry = rules?.secret === true;
  }

  /** The share to send for the next round, if that is secret. */
  offer(state: RoomState, isHost: boolean): Share | undefined {
    const [{ commitment }, round] = [state, nextRound(state)];
    if (commitment === undefined) return undefined;
    const sent = this.#sent.get(round) ?? { commitment, isOwed: false };
    if (sent.commitment !== commitment) throw broken('changed its commitment after it saw the share of this player');
    // No round starts without a request of its host's.
    sent.isOwed ||= isHost;
    this.#sent.set(round, sent);
    for (const earlier of this.#sent.keys()) if (earlier < round - 1) this.#sent.delete(earlier);
    const share = this.#derive(commitment, state.code, round);
    return { share, signature: this.#key.sign(`${SHARE_DOMAIN}\n${commitment}\n${share}`) };
  }

  /** The room has answered a request for `round`, and now has `state`. */
  accepted(round: number, state: RoomState): void {
    if (round === nextRound(state)) this.#setOwed(round, true);
  }

  /** The seat may be freed and taken anew before the page is back, and a new player has given no share. */
  disconnected(state: RoomState): void {
    this.#setOwed(nextRound(state), false);
  }

  /** The error for a header that breaks what the room has promised this player. */
  breachIn({ number, header }: Round, code: string): TicksealError | undefined {
    const [sent, secret] = [this.#sent.get(number), header?.body.secret];
    if (sent && secret?.commitment !== sent.commitment) return broken('started the match under another commitment');
    if (this.#wasSecretAtEntry && !secret)
      return new TicksealError('forged', 'the room no longer keeps secrets, so others could see every hand: leave it');
    const starter = header?.body.seats.findIndex(({ key }) => key === this.#key.publicKey) ?? -1;
    if (!secret || starter < 0) return undefined;
    const share = secret.shares[starter]?.share;
    const isKept = share === undefined ? !sent?.isOwed : share === this.#derive(secret.commitment, code, number);
    return isKept ? undefined : broken("left this player's share out of the seed");
  }

  /**
   * Always the same for one round, so that asking again, or after a reload, gives the server no choice. It differs in
   * another round, so that an old commitment cannot bring back a deal that the server knows.
   */
  #derive(commitment: string, code: string, round: number): string {
    const purpose = utf8ToBytes(JSON.stringify([DERIVATION_DOMAIN, commitment, code, round]));
    return bytesToHex(sha512(concatBytes(purpose, this.#key.seed)).subarray(0, SHARE_BYTES));
  }

  #setOwed(round: number, isOwed: boolean): void {
    const sent = this.#sent.get(round);
    if (sent) sent.isOwed = isOwed;
  }
}

function broken(what: string): TicksealError {
  return new TicksealError('forged', `the server has ${what}, so it may have chosen the deal: do not play here`);
}

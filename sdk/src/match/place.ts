// A player's place in a round: as a starter, back after a reload, or as a newcomer.

import { TicksealError } from '../error.js';
import type { SignedAdmission } from '../generated/sim.js';
import type { Room, Round, SignedHeader } from '../rooms/index.js';
import { progressIn, recordProgress } from './progress.js';
import type { Ending } from './types.js';

export interface Place {
  seat: number;
  /** A starter has none. */
  admission?: SignedAdmission;
  /** Whether the match may have begun without this page. It must then not repeat or contradict what the seat has sent. */
  isResumed: boolean;
}

/** The start of the last round in which a room's player has taken a place. */
const lastTaken = new WeakMap<Room, number>();

/** The starters' keys, by seat. */
export function startersOf({ body }: SignedHeader): Map<number, string> {
  return new Map(body.seats.map((starter, index) => ['seat' in starter ? starter.seat : index, starter.key]));
}

/** Whether this player is in the room's round, may join it, or has no part in it. */
export function partIn(room: Room, round: Round): 'player' | 'newcomer' | undefined {
  const { header } = round;
  if (!header || room.isWatching) return undefined;
  const { isFinished, leftAs } = progressIn(room.key, round);
  if (isFinished) return undefined;
  const isAdmitted = room.state.players.some(({ seat, occupant }) => seat === room.seat && occupant !== undefined);
  if ((isStarter(room, header) || isAdmitted) && leftAs === undefined) return 'player';
  return header.body.joinInProgress && !round.isOver ? 'newcomer' : undefined;
}

export function interruptedRound(room: Room): Round | null {
  const [round, current] = [room.roundAtEntry, room.state.round];
  if (!round || round.startMs !== current?.startMs || lastTaken.get(room) === round.startMs) return null;
  return partIn(room, current) ? round : null;
}

export async function takePlace(room: Room, round: Round, header: SignedHeader): Promise<Place> {
  const { seat } = room;
  const breach = room.shares.breachIn(round, room.state.code);
  if (breach) {
    // Or a reloaded page, which has forgotten the commitment, would play the round.
    finishRound(room, round);
    throw breach;
  }
  const isResumed =
    !isStarter(room, header) || [lastTaken.get(room), room.roundAtEntry?.startMs].includes(round.startMs);
  let admission: SignedAdmission | undefined;
  // Only the room knows whether a starter who comes back has lost the seat meanwhile.
  if (header.body.joinInProgress && isResumed) {
    admission = (await room.admission(round, progressIn(room.key, round).leftAs)) ?? undefined;
    recordProgress(room.key, round, {});
  } else if (!isStarter(room, header)) {
    throw new TicksealError('in-progress', 'the round has begun without this player: wait for the next one');
  }
  lastTaken.set(room, round.startMs);
  return { seat, admission, isResumed };
}

export function givePlaceUp(room: Room, round: Round, place: Place, outcome: Ending['outcome'] | 'failed'): void {
  // A page whose seat was taken over may come back after a reload, so its match is not finished.
  if (outcome === 'replaced') return;
  if (outcome !== 'left' && outcome !== 'dropped') return finishRound(room, round);
  // A starter's id is its seat.
  recordProgress(room.key, round, { leftAs: place.admission?.body.id ?? place.seat });
  room.finish(round);
}

/** This player takes no further part in the round, also after a reload. */
export function finishRound(room: Room, round: Round): void {
  recordProgress(room.key, round, { isFinished: true });
  room.finish(round);
}

export function isStarter(room: Room, header: SignedHeader): boolean {
  return startersOf(header).get(room.seat) === room.key.publicKey;
}

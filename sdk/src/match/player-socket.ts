import type { Room, SignedHeader } from '../rooms/index.js';
import type { Place } from './place.js';
import { MatchSocket, type SocketOwner } from './socket.js';

/** The version of a match's hellos and packets. */
export function protocolOf(header: SignedHeader): number {
  return header.body.format ?? 1;
}

/** The socket over which a player proves its seat, and then plays. */
export function openPlayerSocket(room: Room, header: SignedHeader, place: Place, owner: SocketOwner): MatchSocket {
  // A hello without a version has version 1. The first servers refuse the field, so that version leaves it out.
  const version = protocolOf(header) > 1 ? protocolOf(header) : undefined;
  const { seat, admission } = place;
  const greet = (challenge: string): string =>
    JSON.stringify({ version, header, seat, proof: room.key.prove(challenge), admission });
  return new MatchSocket({ server: room.server, path: `v1/matches/${header.body.match}/live`, greet }, owner);
}

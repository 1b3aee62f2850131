// What the commitment to a secret match's seed shows, in one sentence.

import type { FullLog } from '../../../sdk/src/verify/replay-log.js';
import { isIssuedHere, type Report } from './report.js';

/** The verdicts that say nothing of the header's signatures, or that the file is false. */
const UNCHECKED = ['pending', 'tampered'];

/** Empty unless the match was secret. */
export function describeCommitment({ secret, seed, occupants }: FullLog, report: Report | null): string {
  if (!secret) return '';
  if (!seed)
    return 'This file does not reveal the share that its server committed to, so it shows nothing about the deal.';
  if (!report || UNCHECKED.includes(report.verdict))
    return 'The seed fits the commitment in this file, which shows nothing about the deal until the file has a sound verdict.';
  const server = isIssuedHere(report) ? 'The server' : 'Whoever issued this match';
  const starters = occupants.filter(({ joinedAt }) => joinedAt === 0).map(({ seat }) => seat);
  const sharedBy = secret.shares;
  if (sharedBy.length === 0)
    return `${server} made the seed of this secret match alone, since no player added a share, so it could have chosen the deal.`;
  const lacking = starters.filter((seat) => !sharedBy.includes(seat));
  const players = lacking.length === 0 ? 'every player' : `${seats(sharedBy)} (but not ${seats(lacking)})`;
  return `${server} committed to its share of the seed before ${players} added one, so nobody could choose the deal alone.`;
}

function seats(list: number[]): string {
  return `${list.length === 1 ? 'seat' : 'seats'} ${list.join(', ')}`;
}

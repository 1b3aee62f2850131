// The server's public routes for ladders, which the arena and /admin both read.

import type { Rules } from 'tickseal/rooms';

export interface Ladder {
  name: string;
  game: string;
  version: string;
  rules: Rules;
  /** A ladder for one player ranks each day's best scores. */
  size: number;
  devices: boolean;
  players: number;
  entries: number;
}

export interface LadderStanding {
  user: string;
  name: string;
  rating: number;
  matches: number;
  rank: number;
}

/** What a match did to one player. A side is null where the player is not on the ladder. */
export interface RatingChange {
  user: string;
  before: { rating: number } | null;
  after: { rating: number } | null;
}

const TIMEOUT_MS = 10_000;

export function ladderPath(name: string): string {
  return `/v1/ladders/${encodeURIComponent(name)}`;
}

export async function fetchLadders(): Promise<Ladder[]> {
  return (await get<{ ladders: Ladder[] }>('/v1/ladders'))?.ladders ?? [];
}

/** The best players. Equal ratings share a rank, as they do in `fetchRank`. */
export async function fetchStandings(ladder: string, limit: number): Promise<LadderStanding[]> {
  const page = await get<{ standings: Omit<LadderStanding, 'rank'>[] }>(`${ladderPath(ladder)}?limit=${limit}`);
  return (page?.standings ?? []).map((standing, _, all) => ({
    ...standing,
    rank: all.findIndex(({ rating }) => rating === standing.rating) + 1,
  }));
}

/** Nothing for a user who is not on the ladder. */
export function fetchRank(ladder: string, user: string): Promise<LadderStanding | undefined> {
  return get(`${ladderPath(ladder)}/players/${encodeURIComponent(user)}`);
}

/** Nothing until the ladder has counted the match. `note` says why it moved nothing. */
export async function fetchEntry(ladder: string, match: string): Promise<Entry | undefined> {
  return (await get<{ entries: Entry[] }>(`${ladderPath(ladder)}/history?match=${match}`))?.entries[0];
}

export interface Entry {
  note?: string;
  changes: RatingChange[];
}

/** Players need give no name, and their ids are long. */
export function nameInStandings({ name, user }: LadderStanding): string {
  return name || `Player ${user.slice(-4)}`;
}

export function formatRating({ size }: Ladder, rating: number): string {
  return `${size === 1 ? rating : Math.round(rating)}`;
}

async function get<Answer>(path: string): Promise<Answer | undefined> {
  const response = await fetch(path, { cache: 'no-store', signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new Error('the server does not answer');
  });
  if (response.status === 404) return undefined;
  if (!response.ok) throw new Error(`the ladder cannot be read: the server answered with status ${response.status}`);
  return (await response.json()) as Answer;
}

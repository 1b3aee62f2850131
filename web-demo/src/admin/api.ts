// The operator's routes.

import { authorization } from '../page/operator.js';

const TIMEOUT_MS = 10_000;

/** What `/v1/admin` answers. */
export interface Overview {
  version: string;
  nowMs: number;
  uptimeMs: number;
  draining: boolean;
  storageFailing: boolean;
  process: { residentBytes: number; openFiles: number; maxFiles: number } | null;
  relay: { allocations: number; allocationsMade: number; bytesSent: number; listed: Allocation[] };
  /** Absent while the database cannot be read. */
  month: Month | null;
  hub: { connections: number; records: number };
  rooms: { waiting: number; started: number; players: number; listed: Room[] };
  /** By ladder, the players on this node who wait for a match. */
  queued: Record<string, number>;
  live: { sealing: number; mesh: number; connections: number; started: number };
  replays: { bytes: number; maxBytes: number; webhooks: number; verdicts: Record<string, number> } | null;
  cluster: Cluster | null;
}

export interface Cluster {
  /** Whether this node reaches Redis. */
  isUp: boolean;
  nodes: Node[];
}

type Counts = Partial<Record<'connections' | 'players' | 'matches' | 'allocations' | 'bytesSent', number>>;

/** One that has just started has only its id. */
export interface Node {
  id: string;
  isThis: boolean;
  role: string | null;
  relay: { host: string | null; port: number; region: string | null; hasSecret: boolean } | null;
  figures: (Counts & Pick<Overview, 'version' | 'uptimeMs' | 'process'> & { trouble?: string | null }) | null;
}

export interface Month {
  month: string;
  bytes: number;
  budget: number | null;
  days: [day: string, bytes: number][];
}

interface Allocation {
  user: string;
  client: string;
  stream: boolean;
  port: number;
}

interface Room {
  code: string;
  game: string;
  mode: string | null;
  size: number;
  started: boolean;
  players: string[];
}

export class WrongToken extends Error {}

export async function request(path: string, method = 'GET', body?: object): Promise<Response> {
  const options: RequestInit = {
    method,
    headers: { ...authorization(), ...(body && { 'Content-Type': 'application/json' }) },
    body: body ? JSON.stringify(body) : null,
    cache: 'no-store',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  };
  const response = await fetch(path, options).catch(() => {
    throw new Error('the server does not answer');
  });
  if (response.status === 401) throw new WrongToken("that is not the operator's token");
  if (response.ok) return response;
  const refusal = (await response.json().catch(() => ({}))) as { error?: string };
  throw new Error(refusal.error ?? `the server answered with status ${response.status}`);
}

export async function get<Answer>(path: string): Promise<Answer> {
  return (await (await request(path)).json()) as Answer;
}

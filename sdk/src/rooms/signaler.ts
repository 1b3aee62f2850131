import { Emitter } from '../emitter.js';
import { type ErrorCode, TicksealError } from '../error.js';
import type { SeatKey } from './seat-key.js';
import type { RoomListing, RoomSettings, RoomState } from './types.js';

/** How players find each other: a way to reach the rooms API. */
export interface Signaler {
  /** Connects to the server or the page that has the room. */
  connect(request: EntryRequest): Promise<Connection>;
  /** Only a tickseal's hub is asked for `live` rooms. */
  list(game: string, version?: string, live?: true): Promise<RoomListing[]>;
}

/** The room that a player is about to enter. */
export interface EntryRequest {
  verb: 'create' | 'join' | 'quickMatch';
  game: string;
  version?: string;
  code?: string;
  room?: RoomSettings;
  key: SeatKey;
  /** The room as this player last saw it, if it comes back after a lost connection. */
  remembered?: RoomState;
  /** The room's clock, as well as this player knows it. */
  now(): number;
}

interface ConnectionEvents {
  event: [name: string, data: unknown];
  /** If `isUrgent`, the room is gone unless its players come back at once. */
  lost: [isUrgent: boolean];
}

interface Waiter {
  resolve(value: unknown): void;
  reject(error: TicksealError): void;
  /** Takes the room's error as it came. */
  refuse(data: unknown): void;
}

/** A connection that is silent for this long counts as lost. */
export const TIMEOUT_MS = 15_000;
/** The failures that pass by themselves. */
export const TEMPORARY: ErrorCode[] = ['unreachable', 'unavailable', 'rate-limited', 'server-stopping'];
const RETRY_MS = 1500;
const ENTRY_VERBS = ['create', 'join', 'quickMatch', 'queue'];

/** Requests to the rooms API, and its events. It does not reconnect. */
export abstract class Connection extends Emitter<ConnectionEvents> {
  readonly #waiters = new Map<string, Waiter>();
  #requests = 0;
  #failure?: TicksealError;

  async request<Result = null>(verb: string, argument: unknown = null): Promise<Result> {
    if (this.#failure) throw this.#failure;
    const [id, json] = [`${++this.#requests}`, toJson(argument)];
    const timer = setTimeout(
      () => this.fail(new TicksealError('unreachable', 'the room does not answer: check the network')),
      TIMEOUT_MS,
    );
    try {
      return await new Promise((resolve, reject) => {
        const refuse = (data: unknown): void => reject(refusal(data, ENTRY_VERBS.includes(verb)));
        this.#waiters.set(id, { resolve, reject, refuse });
        this.transmit(id, verb, json);
      });
    } finally {
      clearTimeout(timer);
      this.#waiters.delete(id);
    }
  }

  close(): void {
    this.fail(new TicksealError('closed', 'the connection has been closed'));
  }

  protected abstract transmit(id: string, verb: string, json: string): void;

  /** Frees what the connection holds. It is called once. */
  protected abstract dispose(): void;

  protected waiter(id: string): Waiter | undefined {
    return this.#waiters.get(id);
  }

  protected fail(error: TicksealError, isUrgent = false): void {
    if (this.#failure) return;
    this.#failure = error;
    this.dispose();
    for (const waiter of this.#waiters.values()) waiter.reject(error);
    if (error.code !== 'closed') this.emit('lost', isUrgent);
  }
}

/** How long to wait after a lost connection. It varies, so that not all come back at once. */
export function retryDelay(): number {
  return RETRY_MS * (1 + Math.random());
}

/** An error of the rooms API. The advice is for a player who wants to get in, and would mislead one who is in. */
export function refusal(data: unknown, isEntering: boolean): TicksealError {
  const { code, message, roomVersion } = data as TicksealError;
  const error = new TicksealError(code, message + (isEntering ? (ADVICE[code] ?? '') : ''));
  return roomVersion === undefined ? error : Object.assign(error, { roomVersion });
}

/** Whether the first release's server has refused a request for a field that it does not know. */
export function isUnknownField(error: unknown, name: string): boolean {
  return (error as Error).message.startsWith(`unknown field \`${name}\``);
}

const ADVICE: Partial<Record<ErrorCode, string>> = {
  'room-full': ': try another room',
  'in-progress': ': try another room',
  'no-such-room': ': check the code',
  'version-mismatch': '. Reload the page if it is out of date',
};

export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch (cause) {
    throw new TicksealError('bad-request', 'only JSON can be sent: no cycle, and no BigInt', { cause });
  }
}

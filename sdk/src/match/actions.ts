// A player's actions: their promises, and what of them outlives a reload.

import { TicksealError } from '../error.js';
import type { ActionOutcome, ActionRefusal } from '../generated/netcode.js';
import type { Session } from './generated/netcode.js';
import { readItem, removeItem, writeItem } from './tab-storage.js';

interface Counted {
  tick: number;
}

interface Waiting {
  promise: Promise<Counted>;
  resolve: (counted: Counted) => void;
  reject: (error: TicksealError) => void;
}

/** Throws `bad-action` for what has no JSON. */
export function encodeAction(value: unknown): string {
  let text: string | undefined;
  try {
    text = JSON.stringify(value);
  } catch (cause) {
    throw new TicksealError('bad-action', `an action must be JSON: ${String(cause)}`, { cause });
  }
  if (text === undefined) throw new TicksealError('bad-action', `an action must be JSON, and not ${typeof value}`);
  return text;
}

export class Actions {
  readonly #session: Session;
  readonly #itemName: string;
  /** Tells what this stay in this match has saved from what an earlier one has. */
  readonly #prefix: string;
  readonly #waiting = new Map<number, Waiting>();
  #isOver = false;

  /** Gives `session` the actions that the page before a reload has saved. */
  constructor(session: Session, owner: { publicKey: string; match: string; occupant: number }) {
    this.#session = session;
    this.#itemName = `tickseal/actions/${owner.publicKey}`;
    this.#prefix = `${owner.match} ${owner.occupant} `;
    const saved = readItem(this.#itemName);
    if (saved?.startsWith(this.#prefix)) session.restoreActions(saved.slice(this.#prefix.length));
  }

  /** Throws if the match takes no actions at all, and else rejects. */
  act(value: unknown, now: number): Promise<Counted> {
    let text: string;
    try {
      text = encodeAction(value);
    } catch (error) {
      return Promise.reject(error as TicksealError);
    }
    const answer = JSON.parse(this.#session.act(text, now)) as number | ActionRefusal;
    if (typeof answer === 'object' && answer.code === 'bad-request')
      throw new TicksealError(answer.code, answer.message);
    const waiting = newWaiting();
    if (this.#isOver) refuse(waiting, MATCH_OVER);
    else if (typeof answer === 'number') this.#waiting.set(answer, waiting);
    else refuse(waiting, answer);
    return waiting.promise;
  }

  settle(id: number, outcome: ActionOutcome): void {
    const waiting = this.#waiting.get(id);
    if (!waiting) return;
    this.#waiting.delete(id);
    if ('tick' in outcome) waiting.resolve(outcome);
    else refuse(waiting, outcome);
  }

  /** Call it in the task of each update, so that no reload comes between sending an action and saving that. */
  save(): void {
    const saved = this.#isOver ? undefined : this.#session.takeSavedActions();
    if (saved !== undefined) writeItem(this.#itemName, this.#prefix + saved);
  }

  /** Rejects all that wait, and forgets them. */
  end(): void {
    if (!this.#isOver && readItem(this.#itemName)?.startsWith(this.#prefix)) removeItem(this.#itemName);
    this.#isOver = true;
    for (const id of [...this.#waiting.keys()]) this.settle(id, MATCH_OVER);
  }
}

const MATCH_OVER: ActionRefusal = { code: 'match-over', message: 'the match is over for this player' };

function newWaiting(): Waiting {
  let settlers!: Omit<Waiting, 'promise'>;
  const promise = new Promise<Counted>((resolve, reject) => (settlers = { resolve, reject }));
  return { promise, ...settlers };
}

function refuse({ promise, reject }: Waiting, { code, message }: ActionRefusal): void {
  // Any action may meet the end of the match, and that is no mistake of a page that does not await it.
  if (code === 'match-over') promise.catch(() => undefined);
  reject(new TicksealError(code, message));
}

// What a watcher gets of a secret match: the game's public view, and no log.

import { TicksealError } from '../error.js';
import { type Body, decodeBodies } from '../game/bodies.js';
import type { Statistics } from '../generated/netcode.js';
import { MAX_TICKS, type SignedHeader } from '../generated/sim.js';
import type { Session } from '../match/generated/netcode.js';

const FRAME_MS = 40;

/** A secret match as everybody may see it. */
export interface PublicView {
  tick: number;
  bodies: Body[];
  /** The game's `playerView` for a watcher. It is the same object until it changes. */
  playerView: unknown;
  /** By seat, the name of its last occupant, or null if nobody has sat there. */
  names: (string | null)[];
}

interface Owner {
  show(view: PublicView): void;
  fail(error: unknown): void;
}

/** @internal Turns a secret match's feed into views. */
export class LiveViews {
  readonly #session: Session;
  readonly #owner: Owner;
  readonly #timer = setInterval(() => this.#update(), FRAME_MS);
  /**
   * Without a room there is no clock of the server's. On one that is past any match's end, no view seems to be early,
   * and the netcode takes the difference for latency.
   */
  readonly #clockOffset: number;
  #json?: string;
  #shown?: PublicView;

  constructor(session: Session, { body }: SignedHeader, owner: Owner) {
    [this.#session, this.#owner] = [session, owner];
    this.#clockOffset = (MAX_TICKS * body.rules.tickMicros) / 1000 + (body.watchDelayMs ?? 0);
  }

  add(bytes: Uint8Array): void {
    this.#session.receive(undefined, bytes, this.#now);
    this.#update();
  }

  free(): void {
    clearInterval(this.#timer);
    this.#session.free();
  }

  get #now(): number {
    return this.#clockOffset + performance.now();
  }

  #update(): void {
    try {
      const view = this.#nextView();
      if (view) this.#owner.show((this.#shown = view));
    } catch (error) {
      this.#owner.fail(error);
    }
  }

  /** Nothing unless there is news. */
  #nextView(): PublicView | undefined {
    const [session, now] = [this.#session, this.#now];
    const notices = session.update(now, undefined, false, { send: () => undefined });
    if (session.outcome() === 'forged')
      throw new TicksealError('bad-replay', 'the server has sent something that is no view');
    if (session.outcome() === 'sealer-lost') throw new TicksealError('unreachable', 'the server has gone silent');
    const { tick, isCatchingUp } = JSON.parse(session.statistics(now)) as Statistics;
    if (isCatchingUp || (tick === this.#shown?.tick && !notices)) return undefined;
    const json = session.playerView();
    const playerView = json === this.#json ? this.#shown?.playerView : json && (JSON.parse(json) as unknown);
    this.#json = json;
    const names = (JSON.parse(session.players()) as ({ name: string } | null)[]).map((player) => player?.name ?? null);
    return { tick, bodies: decodeBodies(session.view(now)), playerView, names };
  }
}

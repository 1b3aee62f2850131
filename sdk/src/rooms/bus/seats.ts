import { TicksealError } from '../../error.js';
import { COUNTDOWN_MS, SEAT_KEPT_MS } from '../../generated/rooms.js';
import type { EntryRequest } from '../signaler.js';
import { nextRound } from '../state.js';
import type { Player, RoomState } from '../types.js';
import { signHeader } from './header.js';

/** A room's seats and rounds, by the rules of the hub's rooms. */
export class Seats {
  readonly state: RoomState;
  /** By seat, for those that wait for their player. */
  readonly #droppedAt = new Map<number, number>();
  readonly #bannedKeys = new Set<string | null>();

  /** The players in `state` have yet to come back. */
  constructor(
    state: RoomState,
    private readonly coordinator: Pick<EntryRequest, 'key' | 'now'>,
  ) {
    this.state = structuredClone(state);
    for (const player of this.state.players) this.drop(player);
  }

  get isOpen(): boolean {
    return !this.state.round && this.state.players.length < this.state.size;
  }

  /** Admits a player to the seat that `key` holds, or to the lowest that is free. */
  admit(key: string, name: string, metadata: unknown): Player {
    const { players, size, round } = this.state;
    let player = players.find((held) => held.key === key);
    if (!player) {
      if (this.#bannedKeys.has(key))
        throw new TicksealError('kicked', 'the host has removed this player from the room');
      if (players.length === size) throw new TicksealError('room-full', `all ${size} seats of the room are taken`);
      if (round) throw new TicksealError('in-progress', 'the room is in the middle of a round');
      let seat = 0;
      while (players[seat]?.seat === seat) seat++;
      player = {
        seat,
        name,
        user: key.slice(0, 16),
        authenticated: false,
        key,
        metadata,
        ready: false,
        connected: true,
      };
      players.splice(seat, 0, player);
    }
    this.#droppedAt.delete(player.seat);
    return Object.assign(player, { name, metadata, ready: false, connected: true });
  }

  /** Keeps the seat for a while. */
  drop(player: Player): void {
    player.connected = player.ready = false;
    this.#droppedAt.set(player.seat, this.coordinator.now());
  }

  free(player: Player): void {
    const players = (this.state.players = this.state.players.filter((other) => other !== player));
    this.#droppedAt.delete(player.seat);
    if (player.seat === this.state.host)
      this.state.host = (players.find(({ connected }) => connected) ?? players[0] ?? player).seat;
    this.#checkForRound();
  }

  ban(player: Player): void {
    this.#bannedKeys.add(player.key);
    this.free(player);
  }

  /** Frees the seats that have waited for long enough, and says whether there were any. */
  sweep(): boolean {
    const overdue = this.state.players.filter(
      ({ seat }) => this.coordinator.now() > (this.#droppedAt.get(seat) ?? Infinity) + SEAT_KEPT_MS,
    );
    for (const player of overdue) this.free(player);
    return overdue.length > 0;
  }

  /** It does nothing if `round` has started meanwhile. */
  setReady(player: Player, ready: boolean, round = Infinity): void {
    if (round < nextRound(this.state)) return;
    player.ready = ready;
    this.#checkForRound();
  }

  #checkForRound(): void {
    const { state } = this;
    if (!state.players.every(({ ready }) => ready)) return;
    // With a seat empty, the room opens again.
    if (state.round) state.lastRound = state.round.number;
    state.round = null;
    if (state.players.length < state.size) return;
    const startMs = Math.round(this.coordinator.now() + COUNTDOWN_MS);
    state.round = {
      number: nextRound(state),
      startMs,
      header: state.rules && signHeader(state, state.rules, startMs, this.coordinator.key),
    };
    delete state.lastRound;
    for (const player of state.players) player.ready = false;
  }
}

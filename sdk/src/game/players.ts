/** Who is in a seat, as the replay has it. */
export interface GamePlayer {
  /** What the player asked to be called. */
  name: string;
  /** The id under which the player logged in. */
  user: string;
  /** What the player picked in the lobby, or null. A page can send any JSON. */
  metadata: unknown;
}

/** A player who takes a seat. `metadata` is JSON text. */
export interface Arrival {
  seat: number;
  name: string;
  user: string;
  metadata: string;
}

export type Players = readonly (GamePlayer | null)[];

/** By seat. With no `starters`, as in a plain log, every seat has a player without a name. */
export function playersAtStart(seats: number, starters: Arrival[]): (GamePlayer | null)[] {
  const nameless = (): GamePlayer | null => (starters.length > 0 ? null : { name: '', user: '', metadata: null });
  return withArrivals(Array.from({ length: seats }, nameless), starters);
}

/** A copy of `players`, with the `arrivals` in their seats. */
export function withArrivals(players: Players, arrivals: Arrival[]): (GamePlayer | null)[] {
  const seated = players.slice();
  for (const { seat, name, user, metadata } of arrivals) seated[seat] = { name, user, metadata: JSON.parse(metadata) };
  return seated;
}

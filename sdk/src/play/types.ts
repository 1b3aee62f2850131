import type { Ending, Game, GameRules, Impairment, Match, MatchOptions, Upload } from '../match/index.js';
import type { Mesh, MeshOptions } from '../mesh/index.js';
import type { EntryOptions, Room, RoomSettings, TicksealError } from '../rooms/index.js';

/** A game module that the server has, or without `module` a room that plays no matches. */
export interface NamedGame {
  name: string;
  version?: string;
  /** Its SHA-256. */
  module?: string;
  step?: never;
}

export interface PlayOptions<State = unknown, Input = undefined, Options = string, Result = unknown, View = unknown>
  extends
    Omit<EntryOptions, 'game' | 'version'>,
    MeshOptions,
    Partial<Omit<MatchOptions<State, Input, Options, Result, View>, 'game' | 'mesh'>> {
  game: Game<State, unknown, Input, Options, Result, View> | NamedGame;
  /** The room to join, or to open. Without one, a quick match with strangers. */
  code?: string;
  /** Waits in this ladder's queue for each match. The ladder decides the room and its rules. */
  ladder?: string;
  /** Opens a new room. Without a `code` it gets one that cannot be guessed. */
  create?: boolean;
  /** Any JSON. A quick match brings together only those with an equal one. */
  filter?: unknown;
  /** The seat to ask for. */
  seat?: number;
  /** For a room that this player opens. Its `size` is 2 by default. */
  room?: Partial<Omit<RoomSettings, 'rules'>>;
  rules?: GameRules<NoInfer<Options>>;
  /**
   * By default `'auto'`: a player who gets no seat watches, and takes one as soon as it can. With `true` it only
   * watches, and with `false` it fails.
   */
  watch?: boolean | 'auto';
  /** The rounds for which this player is ready without a call of `ready` or `again`. By default, the `'first'`. */
  autoReady?: 'first' | 'always' | 'never';
  /** What else must have loaded before this player is ready, such as a renderer. */
  loading?: Promise<unknown>;
  /** Whether to go back into a match that a reload has interrupted. By default, yes. */
  resume?(room: Room): boolean;
  /** A worse network, to try the game on. */
  impairment?: Impairment;
}

/** The options, once `play` has tied their types to each other. */
export type AnyOptions = PlayOptions<unknown, undefined, string, unknown>;

export type Phase =
  'connecting' | 'queued' | 'lobby' | 'countdown' | 'playing' | 'catching-up' | 'stalled' | 'ended' | 'failed';

export interface Status {
  phase: Phase;
  /** In English, for the player. It is empty while playing. It may hold players' names, so show it as text. */
  text: string;
}

export interface SessionEvents<State, Parsed, View = unknown> {
  /** A member of the session has changed, or the room's state has. */
  change: [];
  room: [room: Room];
  mesh: [mesh: Mesh];
  /** A match has begun for this player or watcher. */
  match: [match: Match<State, Parsed, View>];
  ended: [ending: Ending<Parsed>];
  /** The server has judged a match's replay. */
  verdict: [upload: Upload];
  /** The session goes on, unless its phase is now `failed`. */
  error: [error: TicksealError];
}

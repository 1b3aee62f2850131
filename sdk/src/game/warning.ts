/** Something that would make players' games differ. It also goes to the console. All but `version` need `debug`. */
export interface Warning {
  /**
   * - `impure`: the game called `Math.random`, `Math.sin`, `Date.now` or the like.
   * - `rollback`: a tick played differently the second time.
   * - `desync`: another page has another state.
   * - `version`: another page, or the server of a `mesh` match, speaks another version of the match protocol.
   */
  kind: 'impure' | 'rollback' | 'desync' | 'version';
  tick: number;
  /** The first field that differs, such as `state.players[1].x`. */
  field?: string;
  message: string;
}

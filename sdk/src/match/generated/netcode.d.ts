/* tslint:disable */
/* eslint-disable */

/**
 * Turns a match's feed into seals and admissions, as a replay has them.
 */
export class FeedLines {
    free(): void;
    [Symbol.dispose](): void;
    /**
     * `header` is the signed header as JSON.
     */
    constructor(header: string);
    /**
     * Takes a binary message of the feed, and returns what has changed as JSON.
     */
    push(message: Uint8Array | number[]): string;
}

/**
 * One player's part in a match. Times are milliseconds since the match's start. `via` is the seat
 * at the other end of a link, or nothing for the socket to the server.
 */
export class Session {
    free(): void;
    [Symbol.dispose](): void;
    /**
     * Queues a JSON value, which leaves with the next update. Returns JSON too: the id that its
     * notice will have, or why it is refused.
     */
    act(value: string, now: number): string;
    /**
     * The bodies at the newest tick that no rollback can change.
     */
    confirmedView(): Uint8Array;
    /**
     * What went wrong, if the game failed.
     */
    fault(): string | undefined;
    /**
     * Whether the next update should follow at once.
     */
    isBehind(): boolean;
    /**
     * Starts to leave.
     */
    leave(now: number): void;
    /**
     * Takes the seat of the `admission`, or else that of the starter whose key comes from `seed`.
     * `header`, `admission` and `settings` are JSON.
     */
    constructor(header: string, admission: string | null | undefined, seed: Uint8Array | number[], game: object | null | undefined, settings: string);
    /**
     * How the match ended for this player, once it has.
     */
    outcome(): string | undefined;
    /**
     * The game's JSON for this seat or watcher, if it has any.
     */
    playerView(): string | undefined;
    /**
     * Who has each seat or had it last, as a JSON list with null where nobody has.
     */
    players(): string;
    /**
     * Whether anybody is in each seat, in the numbering that games get.
     */
    presence(): Uint8Array;
    /**
     * Takes a packet. One that is refused changes nothing. Returns the packet's version, if it was
     * refused for that.
     */
    receive(via: number | null | undefined, bytes: Uint8Array | number[], now: number): number | undefined;
    /**
     * The replay, as far as this player has it.
     */
    replay(): string | undefined;
    /**
     * Takes that in the reloaded page, before any other call. Other text counts as nothing saved.
     */
    restoreActions(saved: string): void;
    /**
     * The game's result, once its last tick is sealed.
     */
    result(): string | undefined;
    /**
     * How the match is going, as JSON.
     */
    statistics(now: number): string;
    /**
     * What a reloaded page needs in order to deliver this one's actions, if that has changed.
     */
    takeSavedActions(): string | undefined;
    /**
     * Brings the match up to `now`, and sends what is due. Without a command the player is away.
     * Returns a JSON list of what the game should know, if there is anything.
     */
    update(now: number, command: Uint8Array | number[] | null | undefined, is_hidden: boolean, sink: { send(via: number | undefined, bytes: Uint8Array): void }): string | undefined;
    /**
     * The bodies to draw at `now`.
     */
    view(now: number): Uint8Array;
    /**
     * Whether a packet has brought something that should not wait for the next tick's update.
     */
    wantsUpdate(): boolean;
    /**
     * Watches a match of any mode. Each binary message of its feed is a packet from the server.
     * A secret match needs no `game`.
     */
    static watch(header: string, game: object | null | undefined, settings: string): Session;
}

export type InitInput = RequestInfo | URL | Response | BufferSource | WebAssembly.Module;

export interface InitOutput {
    readonly memory: WebAssembly.Memory;
    readonly __wbg_feedlines_free: (a: number, b: number) => void;
    readonly __wbg_session_free: (a: number, b: number) => void;
    readonly feedlines_new: (a: number, b: number) => [number, number, number];
    readonly feedlines_push: (a: number, b: number, c: number) => [number, number, number, number];
    readonly session_act: (a: number, b: number, c: number, d: number) => [number, number];
    readonly session_confirmedView: (a: number) => [number, number];
    readonly session_fault: (a: number) => [number, number];
    readonly session_isBehind: (a: number) => number;
    readonly session_leave: (a: number, b: number) => void;
    readonly session_new: (a: number, b: number, c: number, d: number, e: number, f: number, g: number, h: number, i: number) => [number, number, number];
    readonly session_outcome: (a: number) => [number, number];
    readonly session_playerView: (a: number) => [number, number];
    readonly session_players: (a: number) => [number, number];
    readonly session_presence: (a: number) => [number, number];
    readonly session_receive: (a: number, b: number, c: number, d: number, e: number) => number;
    readonly session_replay: (a: number) => [number, number];
    readonly session_restoreActions: (a: number, b: number, c: number) => void;
    readonly session_result: (a: number) => [number, number];
    readonly session_statistics: (a: number, b: number) => [number, number];
    readonly session_takeSavedActions: (a: number) => [number, number];
    readonly session_update: (a: number, b: number, c: number, d: number, e: number, f: any) => [number, number, number, number];
    readonly session_view: (a: number, b: number) => [number, number];
    readonly session_wantsUpdate: (a: number) => number;
    readonly session_watch: (a: number, b: number, c: number, d: number, e: number) => [number, number, number];
    readonly __wbindgen_malloc: (a: number, b: number) => number;
    readonly __wbindgen_realloc: (a: number, b: number, c: number, d: number) => number;
    readonly __wbindgen_free: (a: number, b: number, c: number) => void;
    readonly __wbindgen_exn_store: (a: number) => void;
    readonly __externref_table_alloc: () => number;
    readonly __wbindgen_externrefs: WebAssembly.Table;
    readonly __externref_table_dealloc: (a: number) => void;
    readonly __wbindgen_start: () => void;
}

export type SyncInitInput = BufferSource | WebAssembly.Module;

/**
 * Instantiates the given `module`, which can either be bytes or
 * a precompiled `WebAssembly.Module`.
 *
 * @param {{ module: SyncInitInput }} module - Passing `SyncInitInput` directly is deprecated.
 *
 * @returns {InitOutput}
 */
export function initSync(module: { module: SyncInitInput } | SyncInitInput): InitOutput;

/**
 * If `module_or_path` is {RequestInfo} or {URL}, makes a request and
 * for everything else, calls `WebAssembly.instantiate` directly.
 *
 * @param {{ module_or_path: InitInput | Promise<InitInput> }} module_or_path - Passing `InitInput` directly is deprecated.
 *
 * @returns {Promise<InitOutput>}
 */
export default function __wbg_init (module_or_path?: { module_or_path: InitInput | Promise<InitInput> } | InitInput | Promise<InitInput>): Promise<InitOutput>;

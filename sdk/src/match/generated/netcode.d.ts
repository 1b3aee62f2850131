/* tslint:disable */
/* eslint-disable */

/**
 * One peer's part in a match. Times are milliseconds since the match's start.
 */
export class Session {
    free(): void;
    [Symbol.dispose](): void;
    /**
     * The bodies at the newest tick that no rollback can change.
     */
    confirmedView(): Uint8Array;
    /**
     * What went wrong, if the game failed.
     */
    fault(): string | undefined;
    /**
     * Starts to leave.
     */
    leave(): void;
    /**
     * Takes the seat whose key comes from `seed`. `header` is the signed header's JSON.
     */
    constructor(header: string, seed: Uint8Array | number[], game: object, input_delay: number, history?: number | null);
    /**
     * How the match ended for this peer, once it has.
     */
    outcome(): string | undefined;
    /**
     * Who is in each seat, in the ABI's numbering.
     */
    presence(): Uint8Array;
    /**
     * Takes a packet from a seat. One that is refused changes nothing.
     */
    receive(from: number, bytes: Uint8Array | number[], now: number): void;
    /**
     * The replay, as far as this peer has it.
     */
    replay(): string;
    /**
     * The game's result, once its last tick is sealed.
     */
    result(): string | undefined;
    /**
     * The newest tick, the newest confirmed tick, the rollbacks, and the deepest of them.
     */
    statistics(): Uint32Array;
    /**
     * Brings the match up to `now`, and sends what is due.
     */
    update(now: number, command: Uint8Array | number[], outlet: { send(seat: number, bytes: Uint8Array): void }): void;
    /**
     * The bodies to draw at `now`.
     */
    view(now: number): Uint8Array;
}

export type InitInput = RequestInfo | URL | Response | BufferSource | WebAssembly.Module;

export interface InitOutput {
    readonly memory: WebAssembly.Memory;
    readonly __wbg_session_free: (a: number, b: number) => void;
    readonly session_confirmedView: (a: number) => [number, number];
    readonly session_fault: (a: number) => [number, number];
    readonly session_leave: (a: number) => void;
    readonly session_new: (a: number, b: number, c: number, d: number, e: any, f: number, g: number) => [number, number, number];
    readonly session_outcome: (a: number) => [number, number];
    readonly session_presence: (a: number) => [number, number];
    readonly session_receive: (a: number, b: number, c: number, d: number, e: number) => void;
    readonly session_replay: (a: number) => [number, number];
    readonly session_result: (a: number) => [number, number];
    readonly session_statistics: (a: number) => [number, number];
    readonly session_update: (a: number, b: number, c: number, d: number, e: any) => [number, number];
    readonly session_view: (a: number, b: number) => [number, number];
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

/* tslint:disable */
/* eslint-disable */
export const memory: WebAssembly.Memory;
export const __wbg_session_free: (a: number, b: number) => void;
export const session_confirmedView: (a: number) => [number, number];
export const session_fault: (a: number) => [number, number];
export const session_isBehind: (a: number) => number;
export const session_leave: (a: number, b: number) => void;
export const session_new: (a: number, b: number, c: number, d: number, e: number, f: number, g: number) => [number, number, number];
export const session_outcome: (a: number) => [number, number];
export const session_presence: (a: number) => [number, number];
export const session_receive: (a: number, b: number, c: number, d: number, e: number) => number;
export const session_replay: (a: number) => [number, number];
export const session_result: (a: number) => [number, number];
export const session_statistics: (a: number, b: number) => [number, number];
export const session_update: (a: number, b: number, c: number, d: number, e: number, f: any) => [number, number, number, number];
export const session_view: (a: number, b: number) => [number, number];
export const __wbindgen_malloc: (a: number, b: number) => number;
export const __wbindgen_realloc: (a: number, b: number, c: number, d: number) => number;
export const __wbindgen_free: (a: number, b: number, c: number) => void;
export const __wbindgen_exn_store: (a: number) => void;
export const __externref_table_alloc: () => number;
export const __wbindgen_externrefs: WebAssembly.Table;
export const __externref_table_dealloc: (a: number) => void;
export const __wbindgen_start: () => void;

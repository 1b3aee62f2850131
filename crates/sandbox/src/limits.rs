//! Every bound on a module. Work is counted in fuel, about one unit an instruction, so that a
//! module passes or fails alike on every machine.

/// The largest `.wasm` file.
pub const MAX_MODULE_BYTES: usize = 16 << 20;
pub(crate) const MAX_MEMORY_BYTES: usize = 256 << 20;
pub(crate) const MAX_TABLE_ELEMENTS: usize = 100_000;

/// What one call may take. A browser plays as much in some 50 ms.
pub(crate) const FUEL_PER_CALL: u64 = 200_000_000;
/// What all calls together may take for each microsecond of play, which is about all that a browser
/// has. Without it, a match could keep a thread busy for far longer than it lasted.
pub(crate) const FUEL_PER_MICROSECOND: u64 = 2_000;
/// How much of that a game starts with, and can save up.
pub(crate) const FUEL_RESERVE: u64 = 5 * FUEL_PER_CALL;
/// A step that takes more than this for each microsecond of its tick leaves no time to roll back.
pub(crate) const SLOW_FUEL_PER_MICROSECOND: u64 = FUEL_PER_MICROSECOND / 4;

/// Compiled code on disk. Past this, the modules that were used longest ago are deleted there.
pub(crate) const MAX_CACHE_BYTES: u64 = 256 << 20;

//! Every bound on a game. Work is counted in fuel, about one unit an instruction, so that a game
//! passes or fails alike on every machine.

/// The largest `.wasm` file or bundle.
pub const MAX_MODULE_BYTES: usize = 16 << 20;
pub(crate) const MAX_MEMORY_BYTES: usize = 256 << 20;
pub(crate) const MAX_TABLE_ELEMENTS: usize = 100_000;

/// The memory that a bundle may have taken once it is evaluated. Each instance starts with a copy.
pub(crate) const MAX_IMAGE_BYTES: usize = 64 << 20;
/// Three quarters of a thread's default stack. A game's recursion first meets QuickJS's own limit,
/// which is the same on every processor. Only built-ins such as `JSON.parse` may meet this one first.
pub(crate) const QUICKJS_STACK_BYTES: usize = 1536 << 10;

/// The work that a game may do.
#[derive(Debug)]
pub(crate) struct Fuel {
    /// What one call may take.
    pub(crate) per_call: u64,
    /// The same for `init`, and for evaluating a bundle.
    pub(crate) to_start: u64,
    /// What all calls together may take for each microsecond of play. Without it, a match could
    /// keep a thread busy for far longer than it lasted.
    pub(crate) per_microsecond: u64,
    /// How much of that a game starts with, and can save up.
    pub(crate) reserve: u64,
    /// A step that takes more than this for each microsecond of its tick leaves a browser no time
    /// to roll back.
    pub(crate) slow_per_microsecond: u64,
}

/// A browser plays a call's fuel in some 50 ms, and a microsecond's is about all that it has.
pub(crate) const MODULE_FUEL: Fuel = Fuel {
    per_call: 200_000_000,
    to_start: 200_000_000,
    per_microsecond: 2_000,
    reserve: 1_000_000_000,
    slow_per_microsecond: 500,
};

/// QuickJS interprets what browsers compile, and takes 10 to 25 times as long as they do.
pub(crate) const BUNDLE_FUEL: Fuel = Fuel {
    per_call: 1_000_000_000,
    to_start: 4_000_000_000,
    per_microsecond: 12_000,
    reserve: 8_000_000_000,
    slow_per_microsecond: 30_000,
};

/// What a server's core gets through in QuickJS, as `cargo bench --bench bundles` measures it.
pub(crate) const CORE_FUEL_PER_MICROSECOND: u64 = 8_000;
/// A game is too heavy to host if one match takes over a quarter of a core.
pub(crate) const HOSTED_FUEL_PER_MICROSECOND: u64 = CORE_FUEL_PER_MICROSECOND / 4;
/// How often a `hosted` match is drawn, unless a page asks for more snapshots.
pub(crate) const SNAPSHOT_MICROS: u64 = 50_000;
/// What the check of a bundle spends on playing it through, and again on rolling it back, for each
/// tick that it is asked to play.
pub(crate) const CHECK_FUEL_PER_TICK: u64 = 30_000_000;

/// Compiled code on disk. Past this, the modules that were used longest ago are deleted there.
pub(crate) const MAX_CACHE_BYTES: u64 = 256 << 20;

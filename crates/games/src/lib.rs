//! Games by their id: the modules that are built in, and the modules and bundles that the operator
//! has added. It stores, compiles and starts them, and verifies a replay with the game that it names.
//!
//! It knows no particular game, and nothing of rooms or live matches.

mod audit;
mod bundle_text;
mod cache;
mod catalog;
mod games;
mod limits;
mod memory_pool;
mod preload;
mod scans;

pub use self::audit::{Audit, audit, audit_within, confirm, is_gzip, unpack};
pub use self::bundle_text::SourceMap;
pub use self::catalog::{AddError, Catalog, Listing};
pub use self::games::{BuiltIn, GameFile, GameInfo, Games, Loaded, NativeBuild};
pub use self::memory_pool::MemoryPool;
pub use self::scans::Scans;

//! Game modules by their hash: those that are built in, and those that the operator has added. It
//! stores, compiles and starts them, and verifies a replay with the module that it names.
//!
//! It knows no particular game, and nothing of rooms or live matches.

mod audit;
mod cache;
mod catalog;
mod games;
mod preload;

pub use self::audit::{Audit, audit, is_gzip, unpack};
pub use self::catalog::{AddError, Catalog, Listing};
pub use self::games::{BuiltIn, Games, Loaded, NativeBuild};

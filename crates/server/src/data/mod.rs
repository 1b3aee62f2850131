//! The data folder, the server's secrets, and what an operator can do with stored data.

mod backup;
mod copy;
mod folder;
mod location;
mod restore;
pub(crate) mod secrets;
mod staging;

pub use self::backup::backup;
pub use self::copy::copy_to_postgres;
pub use self::folder::DEFAULT_DATA_DIR;
pub(crate) use self::folder::{DataDir, is_disk_full};
pub use self::location::Location;
pub use self::restore::restore;

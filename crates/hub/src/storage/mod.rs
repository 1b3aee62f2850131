//! The tasks that carry records between the broker and the database, for each form of
//! `records::commit`.

mod expiry;
pub(crate) mod write_behind;
pub(crate) mod write_through;

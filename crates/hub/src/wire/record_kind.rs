//! The many actions on records, in the few groups that the hub treats differently.

use super::RecordAction;

#[derive(PartialEq, Eq)]
pub(crate) enum RecordKind {
    Subscribe,
    Read,
    Write,
    Delete,
    Notify,
    /// Needs no record.
    Other,
}

impl RecordAction {
    pub(crate) fn kind(self) -> RecordKind {
        match self {
            Self::Subscribe
            | Self::SubscribeAndHead
            | Self::SubscribeAndRead
            | Self::SubscribeCreateAndRead => RecordKind::Subscribe,
            Self::Read | Self::Head => RecordKind::Read,
            Self::Update
            | Self::Patch
            | Self::PatchMulti
            | Self::Erase
            | Self::CreateAndUpdate
            | Self::CreateAndPatch => RecordKind::Write,
            Self::Delete => RecordKind::Delete,
            Self::Notify => RecordKind::Notify,
            _ => RecordKind::Other,
        }
    }
}

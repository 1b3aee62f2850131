//! How much of the log is stored.
//!
//! The stored log lags play by up to a second, so a crash takes back the last seals. What cannot be
//! taken back, an action's acknowledgement or a secret view, therefore waits for its tick to be
//! stored. The netcode only asks for that, and is told when it has happened.

use tickseal_sim::Tick;

/// Tick 0 stands for the header.
#[derive(Default)]
pub(crate) struct Storage {
    stored: Option<Tick>,
    requested: Option<Tick>,
    /// Whether the caller has yet to learn of the newest request.
    is_request_new: bool,
    /// Whether a commit that something waited for has come since the last update.
    has_news: bool,
}

impl Storage {
    /// The last tick that is stored.
    pub(crate) fn stored(&self) -> Option<Tick> {
        self.stored
    }

    pub(crate) fn has(&self, tick: Tick) -> bool {
        self.stored >= Some(tick)
    }

    /// Asks for the log to be stored through this sealed tick at once.
    pub(crate) fn request(&mut self, tick: Tick) {
        if !self.has(tick) && self.requested < Some(tick) {
            (self.requested, self.is_request_new) = (Some(tick), true);
        }
    }

    pub(super) fn take_request(&mut self) -> bool {
        std::mem::take(&mut self.is_request_new)
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.requested > self.stored
    }

    pub(super) fn set_stored(&mut self, tick: Tick) {
        if !self.has(tick) {
            self.has_news |= self.is_awaited();
            self.stored = Some(tick);
        }
    }

    pub(super) fn has_news(&self) -> bool {
        self.has_news
    }

    pub(super) fn clear_news(&mut self) {
        self.has_news = false;
    }
}

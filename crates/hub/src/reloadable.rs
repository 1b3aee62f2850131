//! A setting that can be replaced while the server runs.

use std::sync::Arc;

use parking_lot::RwLock;

/// Clones share the value. A reader keeps the value that it got, so a reload never waits for it.
pub(crate) struct Reloadable<T>(Arc<RwLock<Arc<T>>>);

impl<T> Reloadable<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Arc::new(RwLock::new(Arc::new(value))))
    }

    pub(crate) fn get(&self) -> Arc<T> {
        self.0.read().clone()
    }

    pub(crate) fn set(&self, value: Arc<T>) {
        *self.0.write() = value;
    }
}

impl<T> Clone for Reloadable<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

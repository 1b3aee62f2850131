//! State that all connections or requests of one address share.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::source::Source;

/// One value for each source, which lives for as long as somebody holds it.
#[derive(Debug)]
pub struct AddressMap<T>(Mutex<HashMap<Source, Weak<T>>>);

impl<T> Default for AddressMap<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> AddressMap<T> {
    /// The value that others of this source hold, or else a new one.
    pub fn get_or_insert_with(&self, source: Source, create: impl FnOnce() -> T) -> Arc<T> {
        let mut values = self.0.lock();
        if let Some(value) = values.get(&source).and_then(Weak::upgrade) {
            return value;
        }
        if values.len() == values.capacity() {
            values.retain(|_, value| value.strong_count() > 0);
            // With room for as many again, sweeping takes constant time for each insertion.
            let live = values.len();
            values.shrink_to(2 * live);
            values.reserve(live);
        }
        let value = Arc::new(create());
        values.insert(source, Arc::downgrade(&value));
        value
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    #[test]
    fn a_value_is_shared_while_it_is_held_and_forgotten_afterwards() {
        let map = AddressMap::default();
        let get = |ip, value| {
            map.get_or_insert_with(Source::of(Ipv4Addr::from_bits(ip).into()), || value)
        };
        let held = get(0, "held");
        (1..10_000).for_each(|ip| drop(get(ip, "passing")));
        assert_eq!(*get(0, "new"), "held");
        assert!(map.0.lock().capacity() < 16);
        drop(held);
        assert_eq!(*get(0, "new"), "new");
    }
}

//! Finds the clients whose copy of a record may have gone wrong for good.
//!
//! deepstream's client shows its own writes at once and never gets them back. If it writes again
//! while a conflict or a reconnection is being sorted out, it can drop a write that the server
//! took, or keep one that the server refused, and nothing tells it so. Once such a client has
//! stopped writing, it is sent the whole record. If its copy was right, its merge changes nothing.

use std::collections::HashMap;
use std::time::Instant;

use crate::client::{Client, ClientId};
use crate::limits::{ENTRY_OVERHEAD, MAX_DOUBTS_PER_CLIENT, RESYNC_BYTES_PER_TICK, RESYNC_DELAY};
use crate::memory::{Charge, Pool};

struct Doubt {
    due: Instant,
    confirmed: bool,
    _charge: Charge,
}

#[derive(Default)]
pub(super) struct Doubts(HashMap<ClientId, (Client, HashMap<Box<str>, Doubt>)>);

impl Doubts {
    /// The client is about to replace its copy, and would lose track of a write made meanwhile.
    pub(super) fn raise(&mut self, client: &Client, name: &str, now: Instant) {
        let (_, doubts) =
            self.0.entry(client.id()).or_insert_with(|| (client.clone(), HashMap::new()));
        let due = now + RESYNC_DELAY;
        if let Some(doubt) = doubts.get_mut(name) {
            doubt.due = due;
        } else if doubts.len() < MAX_DOUBTS_PER_CLIENT
            && let Ok(charge) =
                client.account().try_charge(Pool::Subscriptions, ENTRY_OVERHEAD + name.len())
        {
            doubts.insert(name.into(), Doubt { due, confirmed: false, _charge: charge });
        }
    }

    /// If the copy is in doubt, it will need the record again: it has been written to, for one.
    pub(super) fn confirm(&mut self, client: ClientId, name: &str, now: Instant) {
        if let Some(doubt) = self.0.get_mut(&client).and_then(|(_, doubts)| doubts.get_mut(name)) {
            (doubt.due, doubt.confirmed) = (now + RESYNC_DELAY, true);
        }
    }

    /// Calls `resend` for each copy that is due. That may cross a new write, so it stays in doubt.
    /// `resend` says how much it sent, and past an address's allowance the rest stay due.
    pub(super) fn settle(&mut self, now: Instant, mut resend: impl FnMut(&Client, &str) -> usize) {
        let mut sent = HashMap::new();
        self.0.retain(|_, (client, doubts)| {
            doubts.retain(|name, doubt| {
                if doubt.due <= now && doubt.confirmed {
                    let sent = sent.entry(client.account().source).or_insert(0);
                    if *sent >= RESYNC_BYTES_PER_TICK || client.outbox().is_crowded() {
                        return true;
                    }
                    *sent += ENTRY_OVERHEAD + resend(client, name);
                    (doubt.due, doubt.confirmed) = (now + RESYNC_DELAY, false);
                }
                doubt.due > now
            });
            !doubts.is_empty()
        });
    }

    pub(super) fn forget(&mut self, client: ClientId) {
        self.0.remove(&client);
    }
}

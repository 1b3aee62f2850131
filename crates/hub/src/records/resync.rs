//! Finds the clients whose copy of a record may have gone wrong for good.
//!
//! deepstream's client shows its own writes at once and never gets them back. If it writes again
//! while a conflict or a reconnection is being sorted out, it can drop a write that the server
//! took, or keep one that the server refused, and nothing tells it so. Once such a client has
//! stopped writing, it is sent the whole record. If its copy was right, its merge changes nothing.

use std::collections::HashMap;
use std::time::Instant;

use crate::client::{Client, ClientId};
use crate::limits::{
    ENTRY_OVERHEAD, MAX_RESYNCS_PER_CLIENT, Pool, RESYNC_BYTES_PER_TICK, RESYNC_DELAY,
};
use crate::memory::Charge;

struct Resync {
    due: Instant,
    /// Otherwise the copy is only suspect, and is forgotten when it is due.
    is_scheduled: bool,
    _charge: Charge,
}

#[derive(Default)]
pub(super) struct PendingResyncs(HashMap<ClientId, (Client, HashMap<Box<str>, Resync>)>);

impl PendingResyncs {
    /// Notes that the client is about to replace its copy, and would lose a write made meanwhile.
    pub(super) fn suspect(&mut self, client: &Client, name: &str, now: Instant) {
        let (_, resyncs) =
            self.0.entry(client.id()).or_insert_with(|| (client.clone(), HashMap::new()));
        let due = now + RESYNC_DELAY;
        if let Some(resync) = resyncs.get_mut(name) {
            resync.due = due;
        } else if resyncs.len() < MAX_RESYNCS_PER_CLIENT
            && let Ok(charge) =
                client.account().try_charge(Pool::Subscriptions, ENTRY_OVERHEAD + name.len())
        {
            resyncs.insert(name.into(), Resync { due, is_scheduled: false, _charge: charge });
        }
    }

    /// Has a suspect copy sent again, as when its client has written to it. Other copies are left.
    pub(super) fn schedule(&mut self, client: ClientId, name: &str, now: Instant) {
        if let Some(resync) = self.0.get_mut(&client).and_then(|(_, resyncs)| resyncs.get_mut(name))
        {
            (resync.due, resync.is_scheduled) = (now + RESYNC_DELAY, true);
        }
    }

    /// Calls `resend` for each copy that is due. A write may cross it, so the copy stays suspect.
    /// `resend` says how much it sent, and past an address's allowance the rest stay due.
    pub(super) fn send_due(
        &mut self,
        now: Instant,
        mut resend: impl FnMut(&Client, &str) -> usize,
    ) {
        let mut sent = HashMap::new();
        self.0.retain(|_, (client, resyncs)| {
            resyncs.retain(|name, resync| {
                if resync.due <= now && resync.is_scheduled {
                    let sent = sent.entry(client.account().source).or_insert(0);
                    if *sent >= RESYNC_BYTES_PER_TICK || client.outbox().is_congested() {
                        return true;
                    }
                    *sent += ENTRY_OVERHEAD + resend(client, name);
                    (resync.due, resync.is_scheduled) = (now + RESYNC_DELAY, false);
                }
                resync.due > now
            });
            !resyncs.is_empty()
        });
    }

    pub(super) fn forget(&mut self, client: ClientId) {
        self.0.remove(&client);
    }
}

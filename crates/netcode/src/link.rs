//! What one other peer has, and when to send it more.

use tickseal_sim::Tick;
use tickseal_sim::replay::{Checkpoint, Signed};

use crate::MatchTime;
use crate::limits::{
    MAX_PACKET_CHECKPOINT_BYTES, MAX_PACKET_CHECKPOINTS, QUIET_AFTER, RESEND_INTERVAL,
    SEND_INTERVAL,
};
use crate::wire::Packet;

/// About what a checkpoint takes on the wire, without its result.
const CHECKPOINT_BYTES: usize = 120;

#[derive(Default)]
pub(crate) struct Link {
    /// The last tick whose seal the peer has.
    pub(crate) sealed: Tick,
    /// How many of our checkpoints the peer has taken.
    pub(crate) acknowledged: usize,
    /// How many of the peer's checkpoints we have taken.
    pub(crate) taken: u32,
    pub(crate) has_close: bool,
    /// Starts at the match's start, so that nobody counts as silent during the countdown.
    pub(crate) last_heard: MatchTime,
    /// Whether a packet has come since we sent our last.
    pub(crate) owes_answer: bool,
    /// When we last sent, and the newest of our commands then.
    last_sent: Option<(MatchTime, Tick)>,
    /// How many of our checkpoints are on their way or taken.
    offered: usize,
    resend_at: MatchTime,
}

impl Link {
    /// Notes what a packet says of its sender.
    pub(crate) fn hear(&mut self, packet: &Packet, now: MatchTime) {
        self.sealed = self.sealed.max(packet.sealed);
        self.acknowledged = self.acknowledged.max(packet.checkpoints_taken as usize);
        self.has_close |= packet.has_close;
        self.last_heard = self.last_heard.max(now);
        self.owes_answer = true;
    }

    /// Whether it is time for a packet, given the newest of our commands. If so, counts it as sent.
    pub(crate) fn take_turn(&mut self, commanded: Tick, now: MatchTime) -> bool {
        let is_due = self.last_sent.is_none_or(|(at, tick)| {
            if now > self.last_heard + QUIET_AFTER {
                now >= at + RESEND_INTERVAL
            } else {
                now >= at + SEND_INTERVAL || commanded > tick
            }
        });
        if is_due {
            self.last_sent = Some((now, commanded));
            self.owes_answer = false;
        }
        is_due
    }

    /// The checkpoints to send now, and the place of the first. Unlike commands they are too large
    /// to repeat in every packet, so each goes once, and again if it stays unacknowledged.
    pub(crate) fn offer(
        &mut self,
        all: &[Signed<Checkpoint>],
        now: MatchTime,
    ) -> (u32, Vec<Signed<Checkpoint>>) {
        if self.offered <= self.acknowledged || now >= self.resend_at {
            self.offered = self.acknowledged;
            self.resend_at = now + RESEND_INTERVAL;
        }
        let first = self.offered;
        let mut bytes = 0;
        let batch: Vec<_> = (all.iter().skip(first).take(MAX_PACKET_CHECKPOINTS))
            .take_while(|signed| {
                let is_first = bytes == 0;
                bytes += CHECKPOINT_BYTES + signed.body.result.as_ref().map_or(0, String::len);
                // The peer can check a checkpoint only against a chain that it has.
                signed.body.tick <= self.sealed
                    && (is_first || bytes <= MAX_PACKET_CHECKPOINT_BYTES)
            })
            .cloned()
            .collect();
        self.offered += batch.len();
        (first as u32, batch)
    }
}

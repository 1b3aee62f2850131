//! What a session sends.

use tickseal_sim::replay::Input;
use tickseal_sim::{Seat, Tick};

use super::Session;
use crate::MatchTime;
use crate::limits::{MAX_PACKET_BYTES, MAX_WINDOW_TICKS};
use crate::wire::{self, Packet, Window};

impl Session {
    /// The packets to send now, each with the seat that it is for.
    pub fn transmit(&mut self, now: MatchTime) -> Vec<(Seat, Vec<u8>)> {
        let mut packets = Vec::new();
        for seat in Seat::all(self.links.len()) {
            if self.has_business_with(seat)
                && self.links[seat.index()].take_turn(self.commanded.0, now)
            {
                packets.push((seat, self.packet_for(seat, now)));
            }
        }
        packets
    }

    fn has_business_with(&self, seat: Seat) -> bool {
        let link = &self.links[seat.index()];
        match (&self.outcome, &self.close, &self.sealer) {
            _ if seat == self.seat => false,
            (None, ..) => true,
            // The sealer repeats its close until it is acknowledged.
            (_, Some(_), Some(_)) => !link.has_close,
            (_, Some(_), None) => link.owes_answer && seat == self.header.body.sealer,
            (_, None, _) => false,
        }
    }

    fn packet_for(&mut self, to: Seat, now: MatchTime) -> Vec<u8> {
        let is_sealer = self.sealer.is_some();
        let checkpoints = match (is_sealer, to == self.header.body.sealer) {
            (true, _) => self.attestations.all(),
            (_, true) => &self.signed,
            _ => &[],
        };
        let link = &mut self.links[to.index()];
        let has_all = |last: Tick| link.sealed >= last && link.acknowledged >= checkpoints.len();
        let close = self.close.clone().filter(|close| is_sealer && has_all(close.body.tick));
        let (first_checkpoint, checkpoints) = link.offer(checkpoints, now);
        let mut packet = Packet {
            tag: wire::tag(self.header.body.match_id),
            sealed: self.log.sealed(),
            checkpoints_taken: link.taken,
            wants_to_leave: self.wants_to_leave,
            has_close: self.close.is_some(),
            first_checkpoint,
            checkpoints,
            close,
            ..Packet::default()
        };

        let their_sealed = link.sealed;
        let mut ticks = MAX_WINDOW_TICKS;
        loop {
            packet.commands = self.own_commands(ticks);
            if is_sealer {
                packet.seals = self.seals(their_sealed, ticks);
            }
            let bytes = packet.encode();
            if bytes.len() <= MAX_PACKET_BYTES || ticks == 1 {
                return bytes;
            }
            ticks /= 2;
        }
    }

    /// The newest of this peer's commands that are not sealed, for at most `ticks` ticks.
    fn own_commands(&self, ticks: Tick) -> Window {
        let newest = self.commanded.0;
        let after = self.log.sealed().max(newest.saturating_sub(ticks));
        Window::new(after, newest, 1, |tick, _| {
            self.pending.get(self.seat, tick).map_or(Input::Missing, Input::Command)
        })
    }

    fn seals(&self, after: Tick, ticks: Tick) -> Window {
        let through = self.log.sealed().min(after.saturating_add(ticks));
        Window::new(after, through, self.links.len(), |tick, seat| {
            self.log.inputs(tick).expect("the window ends at the last seal")[seat]
        })
    }
}

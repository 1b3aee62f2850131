//! What a session does with a packet.

use tickseal_sim::Seat;
use tickseal_sim::replay::{Checkpoint, Input, Seal, Signed};

use super::Session;
use crate::limits::MAX_LEAD;
use crate::wire::{self, Packet, Window};
use crate::{MatchTime, Refusal};

impl Session {
    /// Takes a packet that came over the connection to `from`. Its effect on the game shows after
    /// the next [`update`](Self::update).
    pub fn receive(&mut self, from: Seat, bytes: &[u8], now: MatchTime) -> Result<(), Refusal> {
        let link = self.links.get_mut(from.index()).filter(|_| from != self.seat);
        let link = link.ok_or(Refusal::NoSuchSeat)?;
        let packet = Packet::decode(bytes)?;
        if packet.tag != wire::tag(self.header.body.match_id) {
            return Err(Refusal::OtherMatch);
        }
        link.hear(&packet, now);
        if self.outcome.is_some() {
            return Ok(());
        }
        if let Some(sealer) = self.sealer.as_mut().filter(|_| packet.wants_to_leave) {
            sealer.leave(from);
        }
        // Each part stands alone: a clock that runs ahead must not hold up the seals.
        let commands = self.receive_commands(from, &packet.commands, now);
        let seals = self.receive_seals(from, &packet.seals, now);
        let checkpoints =
            self.receive_checkpoints(from, packet.first_checkpoint, packet.checkpoints);
        let close = packet.close.map_or(Ok(()), |close| self.receive_close(from, close));
        commands.and(seals).and(checkpoints).and(close)
    }

    fn receive_commands(
        &mut self,
        from: Seat,
        window: &Window,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        for (tick, row) in window.rows(1)? {
            if let [Input::Command(command)] = row[..] {
                self.take_command(from, tick, command, now)?;
            }
        }
        Ok(())
    }

    fn receive_seals(
        &mut self,
        from: Seat,
        window: &Window,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        for (tick, inputs) in window.rows(self.links.len())? {
            if from != self.header.body.sealer {
                return Err(Refusal::NotTheSealer);
            }
            if self.schedule.time_of(tick) > now + MAX_LEAD {
                return Err(Refusal::BadSeal);
            }
            if tick > self.log.sealed() {
                self.append(&Seal { inputs, tick }, now)?;
            }
        }
        Ok(())
    }

    fn receive_checkpoints(
        &mut self,
        from: Seat,
        first: u32,
        checkpoints: Vec<Signed<Checkpoint>>,
    ) -> Result<(), Refusal> {
        let header = &self.header.body;
        let link = &mut self.links[from.index()];
        // After a gap they are of no use: the sender starts again from the first that is lacking.
        let Some(known) = link.taken.checked_sub(first) else { return Ok(()) };
        for signed in checkpoints.into_iter().skip(known as usize) {
            let is_own_to_sealer = self.sealer.is_some() && signed.body.seat == from;
            if !is_own_to_sealer && from != header.sealer {
                return Err(Refusal::NotTheSealer);
            }
            self.attestations.admit(signed, header, &self.log)?;
            link.taken += 1;
        }
        Ok(())
    }
}

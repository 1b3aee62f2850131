//! Decides which commands each tick has.

use tickseal_sim::format::{Header, Input, Occupant, OccupantId, Seal, Signed};
use tickseal_sim::{Seat, Tick};

use crate::actions::ActionQueue;
use crate::arrivals::{Answer, Arrivals};
use crate::limits::{AWAY_AFTER, LEFT_GRACE};
use crate::log::Log;
use crate::pending::Pending;
use crate::sealed_tick::SealedTick;
use crate::time::Schedule;
use crate::{MatchTime, Refusal};

/// What a seat's occupant has done of late.
#[derive(Clone, Copy)]
struct Activity {
    occupant: OccupantId,
    /// The last sealed tick that its command was in time for.
    last_seen: Tick,
    /// The last tick that it gave a command for, however late.
    last_alive: Tick,
}

impl Activity {
    fn since(occupant: OccupantId, tick: Tick) -> Self {
        Self { occupant, last_seen: tick, last_alive: tick }
    }
}

/// Decides which commands each tick has. Runs no game and reads no clock.
pub(crate) struct Sealer {
    schedule: Schedule,
    sealed: Tick,
    /// `None` where nobody is in the seat.
    seats: Vec<Option<Activity>>,
    pending: Pending,
    arrivals: Arrivals,
    pub(crate) actions: ActionQueue,
}

impl Sealer {
    pub(crate) fn new(header: &Header) -> Self {
        let activity = |seat| header.starter(seat).map(|starter| Activity::since(starter.id, 0));
        Self {
            schedule: Schedule::new(&header.rules),
            sealed: 0,
            seats: Seat::all(header.size).map(activity).collect(),
            pending: Pending::default(),
            arrivals: Arrivals::default(),
            actions: ActionQueue::default(),
        }
    }

    /// Takes over after the last seal of `log`, with the commands that have come so far.
    pub(crate) fn resume(header: &Header, log: &Log, pending: Pending, now: MatchTime) -> Self {
        let (new, sealed) = (Self::new(header), log.sealed());
        let long_ago = sealed.saturating_sub(new.schedule.ticks_in(new.schedule.leave_after));
        let activity = |seat| {
            let occupant = log.occupant_in(seat).filter(|_| !log.is_vacant(seat))?;
            let since = long_ago.max(log.joined_at(occupant)?);
            let played = |&tick: &Tick| matches!(log.input(tick, seat), Some(Input::Command(_)));
            Some(Activity::since(occupant, (since..=sealed).rfind(played).unwrap_or(since)))
        };
        let seats = Seat::all(header.size).map(activity).collect();
        let mut sealer = Self { sealed, seats, pending, ..new };
        sealer.wake(now);
        sealer
    }

    /// Gives every seat time to report, after a pause in which this sealer received nothing.
    pub(crate) fn wake(&mut self, now: MatchTime) {
        let excused = self.schedule.tick_at(now + LEFT_GRACE - self.schedule.leave_after);
        for activity in self.seats.iter_mut().flatten() {
            activity.last_alive = activity.last_alive.max(excused);
        }
    }

    /// Takes a player's command, or its report that it is away, or says why that cannot count. An
    /// input for a sealed tick is no error, since peers repeat their commands. Nor is one from a
    /// player without a seat, who may have one by that tick.
    pub(crate) fn submit(
        &mut self,
        from: OccupantId,
        tick: Tick,
        input: Input,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        if self.schedule.is_too_early(tick, now) {
            return Err(Refusal::TooEarly);
        }
        let activity = self.seats.iter_mut().flatten().find(|activity| activity.occupant == from);
        if let (Some(activity), Input::Command(_)) = (activity, input) {
            activity.last_alive = activity.last_alive.max(tick);
            // Nobody waits for a seat that is away, so its commands come after their seals. One that
            // would have made the deadline brings it back.
            if tick <= self.sealed && now <= self.schedule.time_of(tick) + self.schedule.deadline {
                activity.last_seen = activity.last_seen.max(tick);
            }
        }
        if tick > self.sealed { self.pending.insert(from, tick, input) } else { Ok(()) }
    }

    /// Empties the occupant's seat from the next seal on.
    pub(crate) fn leave(&mut self, occupant: OccupantId) {
        for seat in &mut self.seats {
            seat.take_if(|activity| activity.occupant == occupant);
        }
    }

    /// Takes a newcomer's request for its seat. `log` is the one that this sealer extends.
    pub(crate) fn admit(
        &mut self,
        admission: &Signed<Occupant>,
        log: &mut Log,
    ) -> Result<(), Refusal> {
        let Occupant { id, seat, .. } = admission.body;
        match self.arrivals.request(admission, log)? {
            Answer::Accepted => self.seats[seat.index()] = Some(Activity::since(id, self.sealed)),
            Answer::SeatTaken => self.seats[seat.index()] = None,
            Answer::Later | Answer::Outdated => {}
        }
        Ok(())
    }

    /// Adds the next seal to `log`, with its entries, if one is due at `now`.
    pub(crate) fn extend(&mut self, log: &mut Log, now: MatchTime) -> bool {
        let Some(mut next) = self.poll_seal(now) else { return false };
        self.actions.place(&mut next, log, now);
        log.append(&next).expect("the sealer extends the log");
        true
    }

    /// While an action waits: when the next seal is due, unless that depends on a command.
    pub(crate) fn next_action_at(&self, now: MatchTime) -> Option<MatchTime> {
        let time = self.schedule.time_of(self.sealed + 1);
        (!self.actions.is_empty() && (time > now || self.due_inputs(now).is_some())).then_some(time)
    }

    /// The inputs of the next tick, if its seal is due at `now`.
    fn due_inputs(&self, now: MatchTime) -> Option<Vec<Input>> {
        let tick = self.sealed + 1;
        if tick > self.schedule.tick_at(now) {
            return None;
        }
        let input = |seat: &Option<Activity>| seat.map_or(Input::Left, |it| self.input(it, tick));
        let inputs: Vec<_> = self.seats.iter().map(input).collect();
        let may_wait = now < self.schedule.time_of(tick) + self.schedule.deadline;
        (!(may_wait && inputs.contains(&Input::Missing))).then_some(inputs)
    }

    /// The next seal that is due at `now`.
    fn poll_seal(&mut self, now: MatchTime) -> Option<SealedTick> {
        let (tick, inputs) = (self.sealed + 1, self.due_inputs(now)?);
        for (seat, input) in self.seats.iter_mut().zip(&inputs) {
            seat.take_if(|_| *input == Input::Left);
            if let (Some(activity), Input::Command(_)) = (seat, input) {
                activity.last_seen = tick;
                activity.last_alive = activity.last_alive.max(tick);
            }
        }
        self.sealed = tick;
        self.pending.forget_through(tick);
        Some(SealedTick { entries: self.arrivals.take(), seal: Seal { inputs, tick } })
    }

    fn input(&self, Activity { occupant, last_seen, last_alive }: Activity, tick: Tick) -> Input {
        let silence = tick - last_seen;
        match self.pending.get(occupant, tick) {
            Some(command @ Input::Command(_)) => command,
            _ if tick > last_alive + self.schedule.ticks_in(self.schedule.leave_after) => {
                Input::Left
            }
            Some(away) => away,
            None if silence > self.schedule.ticks_in(AWAY_AFTER + self.schedule.deadline) => {
                Input::Away
            }
            None => Input::Missing,
        }
    }
}

#[cfg(test)]
mod tests {
    use tickseal_sim::Command;

    use super::*;
    use crate::simulation::Plan;

    const A: OccupantId = OccupantId(0);
    const B: OccupantId = OccupantId(1);

    /// Two seats, ticks of 100 ms and a deadline of 400 ms.
    fn sealer() -> Sealer {
        Sealer::new(&Plan::example(2).header().body)
    }

    fn ms(time: u32) -> MatchTime {
        MatchTime(i64::from(time) * 1000)
    }

    fn command(byte: u8) -> Input {
        Input::Command(Command::new(&[byte]).unwrap())
    }

    /// Seat A plays on time while B is silent. Returns B's input in the last seal.
    fn play_without_b(sealer: &mut Sealer, ticks: std::ops::RangeInclusive<Tick>) -> Input {
        let mut last = None;
        for tick in ticks {
            sealer.submit(A, tick, command(1), ms(tick * 100)).unwrap();
            last = std::iter::from_fn(|| sealer.poll_seal(ms(tick * 100))).last().or(last);
        }
        last.unwrap().seal.inputs[1]
    }

    #[test]
    fn a_tick_is_sealed_at_its_time_once_every_seat_has_reported() {
        let mut sealer = sealer();
        sealer.submit(A, 1, command(1), ms(50)).unwrap();
        sealer.submit(B, 1, command(2), ms(50)).unwrap();
        assert_eq!(sealer.poll_seal(ms(99)), None);
        let inputs = vec![command(1), command(2)];
        assert_eq!(sealer.poll_seal(ms(100)).unwrap().seal, Seal { inputs, tick: 1 });
        assert_eq!(sealer.poll_seal(ms(100)), None);
    }

    #[test]
    fn a_silent_seat_is_sealed_as_neutral_at_the_deadline() {
        let mut sealer = sealer();
        sealer.submit(A, 1, command(1), ms(100)).unwrap();
        assert_eq!(sealer.poll_seal(ms(499)), None);
        let seal = sealer.poll_seal(ms(500)).unwrap().seal;
        assert_eq!(seal.inputs, [command(1), Input::Missing]);
        assert_eq!(seal.inputs[1].command(), Command::NEUTRAL);
    }

    #[test]
    fn nobody_waits_for_a_seat_that_is_away_until_it_is_in_time_again() {
        let mut sealer = sealer();
        assert_eq!(play_without_b(&mut sealer, 1..=30), Input::Away);
        assert_eq!(sealer.sealed, 30);

        sealer.submit(B, 20, command(2), ms(3000)).unwrap();
        assert_eq!(play_without_b(&mut sealer, 31..=31), Input::Away);

        sealer.submit(B, 30, command(2), ms(3150)).unwrap();
        sealer.submit(A, 32, command(1), ms(3200)).unwrap();
        assert_eq!(sealer.poll_seal(ms(3200)), None);
        sealer.submit(B, 32, command(2), ms(3350)).unwrap();
        assert_eq!(sealer.poll_seal(ms(3350)).unwrap().seal.inputs[1], command(2));
    }

    #[test]
    fn a_seat_that_stays_away_has_left_for_good() {
        let mut sealer = sealer();
        assert_eq!(play_without_b(&mut sealer, 1..=600), Input::Away);
        assert_eq!(play_without_b(&mut sealer, 601..=601), Input::Left);
        sealer.submit(B, 602, command(2), ms(60_200)).unwrap();
        assert_eq!(play_without_b(&mut sealer, 602..=602), Input::Left);
    }

    #[test]
    fn a_newcomers_commands_are_not_those_of_the_seats_occupant() {
        let mut sealer = sealer();
        sealer.submit(OccupantId(2), 1, command(2), ms(0)).unwrap();
        sealer.leave(OccupantId(2));
        assert_eq!(play_without_b(&mut sealer, 1..=5), Input::Missing);
    }

    #[test]
    fn commands_that_cannot_count_are_refused() {
        let mut sealer = sealer();
        assert_eq!(sealer.submit(A, Tick::MAX, command(1), ms(0)), Err(Refusal::TooEarly));
        sealer.submit(A, 1, command(1), ms(0)).unwrap();
        sealer.submit(A, 1, command(1), ms(0)).unwrap();
        assert_eq!(sealer.submit(A, 1, command(2), ms(0)), Err(Refusal::Conflict));
        assert_eq!(sealer.poll_seal(ms(500)).unwrap().seal.inputs[0], command(1));
    }
}

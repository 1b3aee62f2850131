//! Decides which commands each tick has.

use tickseal_sim::format::{Input, Seal};
use tickseal_sim::{Seat, Tick};

use crate::limits::{AWAY_AFTER, LEFT_AFTER, LEFT_GRACE};
use crate::log::Log;
use crate::pending::Pending;
use crate::time::Schedule;
use crate::{MatchTime, Refusal};

#[derive(Clone, Copy, Default)]
struct Activity {
    /// The last sealed tick that the seat's command was in time for.
    last_seen: Tick,
    /// The last tick that it gave a command for, however late.
    last_alive: Tick,
    has_left: bool,
}

/// Decides which commands each tick has. Runs no game and reads no clock.
pub(crate) struct Sealer {
    schedule: Schedule,
    sealed: Tick,
    seats: Vec<Activity>,
    pending: Pending,
}

impl Sealer {
    pub(crate) fn new(schedule: Schedule, seats: usize) -> Self {
        let seats = vec![Activity::default(); seats];
        Self { schedule, sealed: 0, seats, pending: Pending::default() }
    }

    /// Takes over after the last seal of `log`, with the commands that have come so far.
    pub(crate) fn resume(schedule: Schedule, log: &Log, pending: Pending, now: MatchTime) -> Self {
        let sealed = log.sealed();
        let long_ago = sealed.saturating_sub(schedule.ticks_in(LEFT_AFTER));
        let activity = |seat| {
            let played = |&tick: &Tick| matches!(log.input(tick, seat), Some(Input::Command(_)));
            let last_seen = (long_ago..=sealed).rfind(played).unwrap_or(long_ago);
            Activity { last_seen, last_alive: last_seen, has_left: log.has_left(seat, sealed) }
        };
        let seats = Seat::all(log.presence().len()).map(activity).collect();
        let mut sealer = Self { schedule, sealed, seats, pending };
        sealer.wake(now);
        sealer
    }

    /// Gives every seat time to report, after a pause in which this sealer received nothing.
    pub(crate) fn wake(&mut self, now: MatchTime) {
        let excused = self.schedule.tick_at(now + LEFT_GRACE - LEFT_AFTER);
        self.seats.iter_mut().for_each(|seat| seat.last_alive = seat.last_alive.max(excused));
    }

    /// Takes a seat's command, or its report that it is away, or says why that cannot count. An
    /// input for a sealed tick is no error, since peers repeat their commands.
    pub(crate) fn submit(
        &mut self,
        seat: Seat,
        tick: Tick,
        input: Input,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let activity = self.seats.get_mut(seat.index()).ok_or(Refusal::NoSuchSeat)?;
        if self.schedule.is_too_early(tick, now) {
            return Err(Refusal::TooEarly);
        }
        let is_command = matches!(input, Input::Command(_));
        if is_command {
            activity.last_alive = activity.last_alive.max(tick);
        }
        if tick > self.sealed {
            return self.pending.insert(seat, tick, input);
        }
        // Nobody waits for a seat that is away, so its commands come after their seals. One that
        // would have made the deadline brings it back.
        if is_command && now <= self.schedule.time_of(tick) + self.schedule.deadline {
            activity.last_seen = activity.last_seen.max(tick);
        }
        Ok(())
    }

    /// Empties a seat from the next seal on.
    pub(crate) fn leave(&mut self, seat: Seat) {
        if let Some(activity) = self.seats.get_mut(seat.index()) {
            activity.has_left = true;
        }
    }

    /// The next seal that is due at `now`.
    pub(crate) fn poll_seal(&mut self, now: MatchTime) -> Option<Seal> {
        let tick = self.sealed + 1;
        if tick > self.schedule.tick_at(now) {
            return None;
        }
        let inputs: Vec<_> =
            Seat::all(self.seats.len()).map(|seat| self.input(seat, tick)).collect();
        let may_wait = now < self.schedule.time_of(tick) + self.schedule.deadline;
        if may_wait && inputs.contains(&Input::Missing) {
            return None;
        }
        for (activity, input) in self.seats.iter_mut().zip(&inputs) {
            match input {
                Input::Command(_) => {
                    activity.last_seen = tick;
                    activity.last_alive = activity.last_alive.max(tick);
                }
                Input::Left => activity.has_left = true,
                Input::Missing | Input::Away => {}
            }
        }
        self.sealed = tick;
        self.pending.forget_through(tick);
        Some(Seal { inputs, tick })
    }

    fn input(&self, seat: Seat, tick: Tick) -> Input {
        let Activity { last_seen, last_alive, has_left } = self.seats[seat.index()];
        let silence = tick - last_seen;
        match self.pending.get(seat, tick) {
            _ if has_left => Input::Left,
            Some(command @ Input::Command(_)) => command,
            _ if tick > last_alive + self.schedule.ticks_in(LEFT_AFTER) => Input::Left,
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
    use tickseal_sim::format::{Mode, Rules};
    use tickseal_sim::{Command, Hex};

    use super::*;

    const A: Seat = Seat(0);
    const B: Seat = Seat(1);

    /// Two seats, ticks of 100 ms and a deadline of 400 ms.
    fn sealer() -> Sealer {
        let (mode, module, options) = (Mode::Mesh, Hex([0; 32]).into(), String::new());
        let rules = Rules { deadline_ms: 400, mode, module, options, tick_micros: 100_000 };
        Sealer::new(Schedule::new(&rules), 2)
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
        last.unwrap().inputs[1]
    }

    #[test]
    fn a_tick_is_sealed_at_its_time_once_every_seat_has_reported() {
        let mut sealer = sealer();
        sealer.submit(A, 1, command(1), ms(50)).unwrap();
        sealer.submit(B, 1, command(2), ms(50)).unwrap();
        assert_eq!(sealer.poll_seal(ms(99)), None);
        let inputs = vec![command(1), command(2)];
        assert_eq!(sealer.poll_seal(ms(100)), Some(Seal { inputs, tick: 1 }));
        assert_eq!(sealer.poll_seal(ms(100)), None);
    }

    #[test]
    fn a_silent_seat_is_sealed_as_neutral_at_the_deadline() {
        let mut sealer = sealer();
        sealer.submit(A, 1, command(1), ms(100)).unwrap();
        assert_eq!(sealer.poll_seal(ms(499)), None);
        let seal = sealer.poll_seal(ms(500)).unwrap();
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
        assert_eq!(sealer.poll_seal(ms(3350)).unwrap().inputs[1], command(2));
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
    fn commands_that_cannot_count_are_refused() {
        let mut sealer = sealer();
        assert_eq!(sealer.submit(Seat(2), 1, command(1), ms(0)), Err(Refusal::NoSuchSeat));
        assert_eq!(sealer.submit(A, Tick::MAX, command(1), ms(0)), Err(Refusal::TooEarly));
        sealer.submit(A, 1, command(1), ms(0)).unwrap();
        sealer.submit(A, 1, command(1), ms(0)).unwrap();
        assert_eq!(sealer.submit(A, 1, command(2), ms(0)), Err(Refusal::Conflict));
        assert_eq!(sealer.poll_seal(ms(500)).unwrap().inputs[0], command(1));
    }
}

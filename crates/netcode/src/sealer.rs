//! Decides which commands each tick has.

use tickseal_sim::replay::{Input, Seal};
use tickseal_sim::{Command, Seat, Tick};

use crate::limits::{AWAY_AFTER, LEFT_AFTER, MAX_LEAD};
use crate::pending::Pending;
use crate::time::Schedule;
use crate::{MatchTime, Refusal};

#[derive(Clone, Copy, Default)]
struct Attendance {
    /// The last sealed tick that the seat's command was in time for.
    last_seen: Tick,
    has_left: bool,
}

/// Decides which commands each tick has. Runs no game and reads no clock.
pub(crate) struct Sealer {
    schedule: Schedule,
    sealed: Tick,
    seats: Vec<Attendance>,
    pending: Pending,
}

impl Sealer {
    pub(crate) fn new(schedule: Schedule, seats: usize) -> Self {
        let seats = vec![Attendance::default(); seats];
        Self { schedule, sealed: 0, seats, pending: Pending::default() }
    }

    /// Takes a seat's command, or says why it cannot count. One for a sealed tick is no fault,
    /// since peers repeat their commands.
    pub(crate) fn submit(
        &mut self,
        seat: Seat,
        tick: Tick,
        command: Command,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let attendance = self.seats.get_mut(seat.index()).ok_or(Refusal::NoSuchSeat)?;
        let time = self.schedule.time_of(tick);
        if time > now + MAX_LEAD {
            return Err(Refusal::TooEarly);
        }
        if tick > self.sealed {
            return self.pending.insert(seat, tick, command);
        }
        // Nobody waits for a seat that is away, so its commands come after their seals. One that
        // would have made the deadline brings it back.
        if now <= time + self.schedule.deadline {
            attendance.last_seen = attendance.last_seen.max(tick);
        }
        Ok(())
    }

    /// Empties a seat from the next seal on.
    pub(crate) fn leave(&mut self, seat: Seat) {
        if let Some(attendance) = self.seats.get_mut(seat.index()) {
            attendance.has_left = true;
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
        for (attendance, input) in self.seats.iter_mut().zip(&inputs) {
            match input {
                Input::Command(_) => attendance.last_seen = tick,
                Input::Left => attendance.has_left = true,
                Input::Missing | Input::Away => {}
            }
        }
        self.sealed = tick;
        self.pending.forget_through(tick);
        Some(Seal { inputs, tick })
    }

    fn input(&self, seat: Seat, tick: Tick) -> Input {
        let Attendance { last_seen, has_left } = self.seats[seat.index()];
        let silence = tick - last_seen;
        match self.pending.get(seat, tick) {
            _ if has_left => Input::Left,
            Some(command) => Input::Command(command),
            None if silence > self.schedule.ticks_in(LEFT_AFTER) => Input::Left,
            None if silence > self.schedule.ticks_in(AWAY_AFTER + self.schedule.deadline) => {
                Input::Away
            }
            None => Input::Missing,
        }
    }
}

#[cfg(test)]
mod tests {
    use tickseal_sim::Hex;
    use tickseal_sim::replay::{Mode, Rules};

    use super::*;

    const A: Seat = Seat(0);
    const B: Seat = Seat(1);

    /// Two seats, ticks of 100 ms and a deadline of 400 ms.
    fn sealer() -> Sealer {
        let (mode, module, options) = (Mode::Mesh, Hex([0; 32]), String::new());
        let rules = Rules { deadline_ms: 400, mode, module, options, tick_micros: 100_000 };
        Sealer::new(Schedule::new(&rules), 2)
    }

    fn ms(time: u32) -> MatchTime {
        MatchTime(i64::from(time) * 1000)
    }

    fn command(byte: u8) -> Command {
        Command::new(&[byte]).unwrap()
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
        let inputs = vec![Input::Command(command(1)), Input::Command(command(2))];
        assert_eq!(sealer.poll_seal(ms(100)), Some(Seal { inputs, tick: 1 }));
        assert_eq!(sealer.poll_seal(ms(100)), None);
    }

    #[test]
    fn a_silent_seat_is_sealed_as_neutral_at_the_deadline() {
        let mut sealer = sealer();
        sealer.submit(A, 1, command(1), ms(100)).unwrap();
        assert_eq!(sealer.poll_seal(ms(499)), None);
        let seal = sealer.poll_seal(ms(500)).unwrap();
        assert_eq!(seal.inputs, [Input::Command(command(1)), Input::Missing]);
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
        assert_eq!(sealer.poll_seal(ms(3350)).unwrap().inputs[1], Input::Command(command(2)));
    }

    #[test]
    fn a_seat_that_stays_away_has_left_for_good() {
        let mut sealer = sealer();
        assert_eq!(play_without_b(&mut sealer, 1..=300), Input::Away);
        assert_eq!(play_without_b(&mut sealer, 301..=301), Input::Left);
        sealer.submit(B, 302, command(2), ms(30_200)).unwrap();
        assert_eq!(play_without_b(&mut sealer, 302..=302), Input::Left);
    }

    #[test]
    fn commands_that_cannot_count_are_refused() {
        let mut sealer = sealer();
        assert_eq!(sealer.submit(Seat(2), 1, command(1), ms(0)), Err(Refusal::NoSuchSeat));
        assert_eq!(sealer.submit(A, Tick::MAX, command(1), ms(0)), Err(Refusal::TooEarly));
        sealer.submit(A, 1, command(1), ms(0)).unwrap();
        sealer.submit(A, 1, command(1), ms(0)).unwrap();
        assert_eq!(sealer.submit(A, 1, command(2), ms(0)), Err(Refusal::Conflict));
        assert_eq!(sealer.poll_seal(ms(500)).unwrap().inputs[0], Input::Command(command(1)));
    }
}

//! Seeded matches in which anything may go wrong that is nobody's fault.
//!
//! `SCHEDULES=FIRST..END` chooses the seeds.

use std::collections::HashMap;
use std::ops::Range;
use std::panic::catch_unwind;
use std::time::Duration;

use tickseal_netcode::simulation::{Conditions, Plan, Simulation};
use tickseal_netcode::{EventStatus, MatchTime, Notice, Outcome, Settings, Statistics};
use tickseal_sim::format::{Line, Mode};
use tickseal_sim::verify::Verdict;
use tickseal_sim::{Body, Rng, Seat, Tick};

use crate::tally::{STATE, audit, bot, lines, plan, replay, start, statistics};

fn ms(milliseconds: u32) -> Duration {
    Duration::from_millis(milliseconds.into())
}

struct Schedule {
    rng: Rng,
    plan: Plan,
    ticks: Tick,
    played: Simulation,
    /// Seats that never come back, and those that chose to go.
    lost: Vec<usize>,
    leavers: Vec<usize>,
    /// By seat: when its page was reloaded, until it has the log again.
    reloaded_at: Vec<Option<Tick>>,
    is_first_sealer_intact: bool,
    /// By term and tick.
    states: HashMap<(u32, Tick), i32>,
    /// What has happened, for the message of a failure.
    story: Vec<String>,
}

impl Schedule {
    fn new(seed: u64) -> Self {
        let mut plan = plan(2, 1);
        plan.seed = seed;
        let mut rng = Rng::new(&plan.derive("schedule"));
        // Small matches are the more common, and cost the least.
        plan.players = 2 + rng.below(7).min(rng.below(10)) as usize;
        plan.rules.mode =
            *[Mode::Refereed, Mode::Hosted].get(rng.below(8) as usize).unwrap_or(&Mode::Mesh);
        plan.rules.tick_micros = [16_667, 100_000][rng.below(2) as usize];
        let ticks = (4_000_000 + rng.below(20_000_000)) / plan.rules.tick_micros;
        plan.rules.options = ticks.to_string();
        let latest = rng.below(501);
        let jitter = rng.below(latest.min(150) + 1);
        let (loss, duplication) = (rng.unit() * 0.3, rng.unit() * 0.2);
        plan.conditions =
            Conditions { delay: ms(latest - jitter), jitter: ms(jitter), loss, duplication };
        let history = (rng.below(4) == 0).then(|| 1 + rng.below(40) as u16);
        plan.settings =
            Settings { input_delay: rng.below(4) as u8, history, ..Settings::default() };
        let mut played = start(&plan);
        played
            .peers
            .iter_mut()
            .for_each(|peer| peer.clock_error = i64::from(rng.below(200_000)) - 100_000);
        Self {
            reloaded_at: vec![None; plan.players],
            story: vec![format!("{plan:?}")],
            rng,
            plan,
            ticks,
            played,
            lost: Vec::new(),
            leavers: Vec::new(),
            is_first_sealer_intact: true,
            states: HashMap::new(),
        }
    }

    fn tick_at(&self, time: MatchTime) -> Tick {
        (time.0.max(0) / i64::from(self.plan.rules.tick_micros)) as Tick
    }

    /// Time enough to replace a sealer and to catch up.
    fn settling_time(&self) -> Duration {
        ms(5000) + (self.plan.conditions.delay + self.plan.conditions.jitter) * 14
    }

    fn stays(&self, seat: usize) -> bool {
        !self.lost.contains(&seat) && !self.leavers.contains(&seat)
    }

    /// Plays on, and checks that no two peers confirm different states for a tick in one term.
    fn play(&mut self, duration: Duration) {
        let end = self.played.now() + duration;
        while self.played.now() < end {
            self.played.step(bot);
            for seat in 0..self.plan.players {
                let notices = std::mem::take(&mut self.played.peers[seat].notices);
                if notices.is_empty() {
                    continue;
                }
                let Statistics { confirmed, confirmed_in, .. } = statistics(&self.played, seat);
                self.reloaded_at[seat].take_if(|tick| confirmed > *tick);
                for notice in notices {
                    assert!(!matches!(notice, Notice::Desync { .. }), "seat {seat}: {notice:?}");
                    if let Notice::Event {
                        status: EventStatus::Confirmed,
                        tick,
                        body: Body { kind: STATE, value, .. },
                    } = notice
                    {
                        let first = *self.states.entry((confirmed_in, tick)).or_insert(value);
                        assert_eq!(first, value, "seat {seat}, term {confirmed_in}, tick {tick}");
                    }
                }
            }
        }
    }

    /// One more thing goes wrong, mostly for the sealer.
    fn disturb(&mut self) {
        let players = self.plan.players;
        let (someone, other) =
            (self.rng.below(players as u32) as usize, self.rng.below(players as u32) as u8);
        let sealer = statistics(&self.played, someone).sealer.filter(|_| self.rng.below(3) > 0);
        let seat = sealer.map_or(someone, Seat::index);
        // With every copy of the log gone, the match is.
        let is_spare = (0..players)
            .any(|other| other != seat && self.stays(other) && self.reloaded_at[other].is_none());
        let is_playing = self.stays(seat) && self.played.peers[seat].client.outcome().is_none();
        let (now, node) = (self.played.now(), Some(Seat(seat as u8)));
        let what = match self.rng.below(12) {
            0 | 1 => {
                self.played.peers[seat].is_frozen = true;
                "freezes"
            }
            2 | 3 => {
                self.played.peers[seat].is_hidden = true;
                "hides"
            }
            4 | 5 if is_spare && is_playing => {
                self.played.reload(Seat(seat as u8)).expect("the plan is valid");
                self.reloaded_at[seat] = Some(self.tick_at(now + ms(100)));
                self.is_first_sealer_intact &= seat != 0;
                "reloads"
            }
            6 if is_spare && is_playing => {
                self.played.peers[seat].is_frozen = true;
                self.lost.push(seat);
                "is lost"
            }
            7 if is_spare && is_playing => {
                self.played.peers[seat].client.leave(now);
                self.leavers.push(seat);
                self.is_first_sealer_intact &= seat != 0;
                "leaves"
            }
            8 if self.plan.rules.mode == Mode::Mesh => {
                self.played.server = None;
                "sees the server die"
            }
            9 => {
                let end = (self.rng.below(3) > 0).then_some(Seat(other));
                let ways = [(node, end), (end, node)];
                self.played
                    .network
                    .cuts
                    .extend(&ways[[0..1, 1..2, 0..2][self.rng.below(3) as usize].clone()]);
                "loses a link"
            }
            _ => {
                let nodes = Seat::all(players).map(Some).chain([None]);
                let (near, far): (Vec<_>, Vec<_>) =
                    nodes.partition(|&other| other == node || self.rng.below(4) == 0);
                let pairs =
                    near.iter().flat_map(|&a| far.iter().flat_map(move |&b| [(a, b), (b, a)]));
                self.played.network.cuts.extend(pairs);
                "is in a partition"
            }
        };
        self.story.push(format!(
            "{now:?}: seat {seat} {what}; cuts {:?}",
            self.played
                .network
                .cuts
                .iter()
                .map(|cut| [cut.0, cut.1].map(|end| end.map_or(9, |seat| seat.0)))
                .collect::<Vec<_>>()
        ));
    }

    fn heal(&mut self) {
        self.story.push(format!("{:?}: all heals", self.played.now()));
        self.played.network.cuts.clear();
        for (seat, peer) in self.played.peers.iter_mut().enumerate() {
            (peer.is_frozen, peer.is_hidden) = (self.lost.contains(&seat), false);
        }
        if self.played.server.is_none() {
            self.played.start_server();
        }
    }

    /// Checks that play goes on for every seat that has a sealer, or the server and a log.
    fn check_progress(&self) {
        let played = &self.played;
        let lag = ms(2500) + (self.plan.conditions.delay + self.plan.conditions.jitter) * 4;
        let due = self.tick_at(played.now() - lag).min(self.ticks);
        let is_abreast = |seat| statistics(played, seat).confirmed >= due;
        let is_there = |&seat: &usize| {
            self.stays(seat)
                && !played.peers[seat].is_frozen
                && played.peers[seat].client.outcome().is_none()
        };
        let node = |seat: usize| Some(Seat(seat as u8));
        let are_linked =
            |a, b| a == b || ![(a, b), (b, a)].iter().any(|way| played.network.cuts.contains(way));
        let has_server = |&seat: &usize| played.server.is_some() && are_linked(node(seat), None);
        let seats = || (0..self.plan.players).filter(is_there);
        let is_log_at_hand = self.plan.rules.mode != Mode::Mesh
            || seats().filter(has_server).any(|seat| self.reloaded_at[seat].is_none());
        for seat in seats() {
            let Statistics { sealer, term, .. } = statistics(played, seat);
            let has_sealer = sealer.map(Seat::index).filter(is_there).is_some_and(|sealer| {
                let is_at_work = term == 0 && self.is_first_sealer_intact || is_abreast(sealer);
                is_at_work
                    && statistics(played, sealer).term == term
                    && are_linked(node(seat), node(sealer))
            });
            let can_play = has_sealer || has_server(&seat) && is_log_at_hand;
            assert!(
                is_abreast(seat) || !can_play,
                "seat {seat} stands still at {:?}: {:?}",
                played.now(),
                statistics(played, seat)
            );
        }
    }

    fn run(&mut self) {
        let end = MatchTime(i64::from(self.ticks) * i64::from(self.plan.rules.tick_micros));
        for _ in 0..1 + self.rng.below(5) {
            let pause = ms(self.rng.below(3000));
            self.play(pause);
            if self.rng.below(4) == 0 {
                self.heal();
            }
            self.disturb();
            if self.rng.below(4) == 0 && self.played.now() < end {
                self.play(self.settling_time());
                self.check_progress();
            }
        }
        let pause = ms(self.rng.below(5000));
        self.play(pause);
        self.heal();
        let is_calm_at_end = self.played.now() + self.settling_time() < end;
        self.play(self.settling_time());
        self.check_progress();
        let limit = self.played.now().max(end) + ms(30_000);
        while !self.played.is_over() {
            assert!(self.played.now() < limit, "the match does not end");
            self.play(ms(100));
        }
        self.check_ending(is_calm_at_end);
    }

    /// Checks that all end on one chain, and that no seat is blamed.
    fn check_ending(&self, is_calm_at_end: bool) {
        let mut chains = Vec::new();
        // Who is cut off from all the others when they finish is told so, and has no ending.
        let has_missed_the_end = |&seat: &usize| {
            !is_calm_at_end && self.played.peers[seat].client.outcome() == Some(&Outcome::Over)
        };
        let seats = 0..self.plan.players;
        let seats: Vec<_> =
            seats.filter(|seat| self.stays(*seat) && !has_missed_the_end(seat)).collect();
        for &seat in &seats {
            let client = &self.played.peers[seat].client;
            assert_eq!(client.outcome(), Some(&Outcome::Closed), "seat {seat}");
            let file = replay(&self.played, seat);
            assert!(client.replay().is_none_or(|own| own == file), "seat {seat}");
            if chains.iter().all(|(known, _)| *known != file) {
                let seals: Vec<_> =
                    lines(&file).into_iter().filter(|line| matches!(line, Line::Seal(_))).collect();
                chains.push((file, seals));
            }
        }
        assert!(chains.iter().all(|(_, seals)| *seals == chains[0].1), "the chains differ");
        assert!(chains.len() == 1 || !is_calm_at_end, "the replays differ");
        for (file, _) in chains {
            let report = audit(file);
            assert_eq!(report.ticks, self.ticks);
            let is_excused = |seat: &Seat| !self.stays(seat.index()) || !is_calm_at_end;
            match report.finding.verdict {
                Verdict::Verified => {}
                Verdict::Unconfirmed if report.finding.seats.iter().all(is_excused) => {}
                _ => panic!("{:?}", report.finding),
            }
            for &seat in &seats {
                let shown = self.played.peers[seat].client.result().map(|result| result.0);
                assert!(
                    shown.is_some()
                        && report.result.as_deref().is_none_or(|result| Some(result) == shown)
                );
            }
        }
    }
}

fn holds(seed: u64) -> bool {
    let mut schedule = Schedule::new(seed);
    let holds = catch_unwind(std::panic::AssertUnwindSafe(|| schedule.run())).is_ok();
    if !holds {
        eprintln!("SCHEDULES={seed}..{} fails:\n{}\n", seed + 1, schedule.story.join("\n"));
    }
    holds
}

#[test]
fn a_sealer_that_departs_just_before_the_end_leaves_the_close_to_another() {
    assert!(holds(7332));
}

#[test]
fn whatever_goes_wrong_peers_agree_play_on_and_blame_nobody() {
    let range = std::env::var("SCHEDULES").unwrap_or("0..200".into());
    let (first, end) = range.split_once("..").expect("SCHEDULES is a range");
    let seeds: Range<u64> = first.parse().unwrap()..end.parse().unwrap();
    let failed: Vec<_> = seeds.filter(|&seed| !holds(seed)).take(5).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

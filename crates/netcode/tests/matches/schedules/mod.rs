//! Seeded matches in which anything may go wrong that is nobody's fault. With an odd seed the match
//! has open seats, players come and take each other's, and all make actions.
//!
//! `SCHEDULES=FIRST..END` chooses the seeds.

mod actions;
mod checks;
mod events;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::panic::catch_unwind;
use std::time::Duration;

use tickseal_netcode::simulation::{Conditions, Plan, Simulation};
use tickseal_netcode::{EventStatus, MatchTime, Notice, Settings, Statistics};
use tickseal_sim::format::Mode;
use tickseal_sim::{Body, Command, Rng, Seat, Tick};

use self::actions::MadeAction;
use crate::joining::is_seated;
use crate::tally::{STATE, bot, open_plan, plan, start, statistics};

const MAX_LOSS: f32 = 0.3;

fn ms(milliseconds: u32) -> Duration {
    Duration::from_millis(milliseconds.into())
}

/// What some schedule must bring about, or they would all pass for want of trying.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Case {
    SeatRetaken,
    AdmissionRewound,
    NewcomerSeals,
    SixteenPeers,
    ActionRewound,
    ActionReloaded,
    ActionForgotten,
}

/// What the schedule knows of one peer.
#[derive(Clone, Default)]
struct Player {
    /// It never comes back.
    is_lost: bool,
    has_chosen_to_go: bool,
    /// It has lost its seat to a newcomer, and goes on sending.
    lingers: bool,
    /// When its page was loaded, until it has the log.
    loaded_at: Option<Tick>,
    was_seated: bool,
    actions: Vec<MadeAction>,
}

struct Schedule {
    rng: Rng,
    action_rng: Rng,
    plan: Plan,
    ticks: Tick,
    played: Simulation,
    /// In the order of the simulation's peers.
    players: Vec<Player>,
    is_first_sealer_intact: bool,
    /// By term and tick.
    states: HashMap<(u32, Tick), i32>,
    cases: BTreeSet<Case>,
    /// What has happened, for the message of a failure.
    story: Vec<String>,
}

impl Schedule {
    fn new(seed: u64) -> Self {
        let mut plan = Plan { seed, ..plan(2, 1) };
        let mut rng = Rng::new(&plan.derive("schedule"));
        // Small matches are the more common, and cost the least.
        plan.players = 2 + rng.below(7).min(rng.below(10)) as usize;
        plan.rules.mode =
            *[Mode::Refereed, Mode::Hosted].get(rng.below(8) as usize).unwrap_or(&Mode::Mesh);
        if seed % 2 == 1 {
            let (size, starters) = match rng.below(32) {
                0 => (Seat::MAX_COUNT, Seat::MAX_COUNT - rng.below(5) as usize),
                _ => (plan.players, 1 + rng.below(plan.players as u32) as usize),
            };
            plan = Plan { seed, ..open_plan(plan.rules.mode, size, starters, 1) };
        }
        plan.rules.tick_micros = [16_667, 100_000][rng.below(2) as usize];
        let ticks = (4_000_000 + rng.below(20_000_000)) / plan.rules.tick_micros;
        plan.rules.options = ticks.to_string();
        let latest = rng.below(501);
        let jitter = rng.below(latest.min(150) + 1);
        let (drawn_loss, duplication) = (rng.unit() * MAX_LOSS, rng.unit() * 0.2);
        // Half of the matches with actions have the worst.
        let loss = if seed % 4 == 3 { MAX_LOSS } else { drawn_loss };
        plan.conditions =
            Conditions { delay: ms(latest - jitter), jitter: ms(jitter), loss, duplication };
        let history = (rng.below(4) == 0).then(|| 1 + rng.below(40) as u16);
        plan.settings =
            Settings { input_delay: rng.below(4) as u8, history, ..Settings::default() };
        let mut played = start(&plan);
        let mut action_rng = Rng::new(&plan.derive("actions"));
        played.database.commit_time = Some(ms(action_rng.below(200)));
        played.peers.iter_mut().for_each(|peer| peer.clock_error = clock_error(&mut rng));
        Self {
            players: vec![Player::default(); played.peers.len()],
            story: vec![format!("{plan:?}")],
            rng,
            action_rng,
            plan,
            ticks,
            played,
            is_first_sealer_intact: true,
            states: HashMap::new(),
            cases: BTreeSet::new(),
        }
    }

    fn tick_at(&self, time: MatchTime) -> Tick {
        (time.0.max(0) / i64::from(self.plan.rules.tick_micros)) as Tick
    }

    fn end(&self) -> MatchTime {
        MatchTime(i64::from(self.ticks) * i64::from(self.plan.rules.tick_micros))
    }

    /// Time enough to replace a sealer and to catch up.
    fn settling_time(&self) -> Duration {
        ms(5000) + (self.plan.conditions.delay + self.plan.conditions.jitter) * 14
    }

    fn peers(&self) -> Range<usize> {
        0..self.players.len()
    }

    fn stays(&self, peer: usize) -> bool {
        !self.players[peer].is_lost && !self.players[peer].has_chosen_to_go
    }

    /// Whether a peer stays, has the log, and has a seat that no rewind can take.
    fn could_seal(&self, peer: usize) -> bool {
        let peers = &self.played.peers;
        let (seat, id) = (peers[peer].seat, peers[peer].id);
        let knows_it = |other: usize| {
            self.players[other].is_lost
                || peers[other].client.outcome().is_some()
                || peers[other].client.occupants()[seat.index()].is_some_and(|it| it.id == id)
        };
        self.stays(peer) && self.players[peer].loaded_at.is_none() && self.peers().all(knows_it)
    }

    /// Plays on, and checks that no two peers confirm different states for a tick in one term.
    fn play(&mut self, duration: Duration) {
        let end = self.played.now() + duration;
        // Where seats change hands, a command ends with its sender's id.
        let mut marks = vec![None; self.plan.players];
        for peer in self.played.peers.iter().filter(|_| self.plan.lobby.is_some()) {
            marks[peer.seat.index()] = Some(peer.id.0 as u8);
        }
        while self.played.now() < end {
            self.make_actions();
            self.played.step(|seat, view| {
                let bytes = [bot(seat, view).bytes(), marks[seat.index()].as_slice()].concat();
                Command::new(&bytes).expect("two bytes fit")
            });
            self.peers().for_each(|peer| self.take_notices(peer));
        }
    }

    fn take_notices(&mut self, peer: usize) {
        let notices = std::mem::take(&mut self.played.peers[peer].notices);
        if notices.is_empty() {
            return;
        }
        let Statistics { confirmed, confirmed_in, .. } = statistics(&self.played, peer);
        self.players[peer].loaded_at.take_if(|tick| confirmed > *tick);
        for notice in notices {
            match notice {
                Notice::Action { id, outcome } => self.note_action(peer, id, outcome),
                Notice::Desync { .. } => panic!("peer {peer}: {notice:?}"),
                Notice::Join { .. } => {
                    self.players[peer].was_seated = is_seated(&self.played, peer)
                }
                Notice::Rewind { to, .. } => {
                    self.note_rewind(peer, to);
                    if self.players[peer].was_seated && !is_seated(&self.played, peer) {
                        self.cases.insert(Case::AdmissionRewound);
                    }
                }
                Notice::Event {
                    status: EventStatus::Confirmed,
                    tick,
                    body: Body { kind: STATE, value, .. },
                } => {
                    let first = *self.states.entry((confirmed_in, tick)).or_insert(value);
                    assert_eq!(first, value, "peer {peer}, term {confirmed_in}, tick {tick}");
                }
                _ => {}
            }
        }
    }

    fn run(&mut self) {
        let end = self.end();
        for _ in 0..1 + self.rng.below(5) {
            self.bring_newcomers();
            let pause = ms(self.rng.below(3000));
            self.play(pause);
            if self.rng.below(4) == 0 {
                self.heal();
            }
            self.disturb();
            self.bring_newcomers();
            if self.rng.below(4) == 0 && self.played.now() < end {
                self.play(self.settling_time());
                self.check_progress();
            }
        }
        let pause = ms(self.rng.below(5000));
        self.play(pause);
        self.heal();
        let healed_at = self.played.now();
        self.play(self.settling_time());
        self.check_progress();
        // A newcomer that has missed the whole match waits half a minute for it.
        let limit = self.played.now().max(end) + ms(30_000);
        while !self.played.is_over() {
            assert!(self.played.now() < limit, "the match does not end");
            self.play(ms(100));
        }
        self.check_ending(healed_at);
    }
}

fn clock_error(rng: &mut Rng) -> i64 {
    i64::from(rng.below(200_000)) - 100_000
}

/// What the schedule has brought about, unless it fails.
fn outcome(seed: u64) -> Option<BTreeSet<Case>> {
    let mut schedule = Schedule::new(seed);
    let holds = catch_unwind(std::panic::AssertUnwindSafe(|| schedule.run())).is_ok();
    if !holds {
        eprintln!("SCHEDULES={seed}..{} fails:\n{}\n", seed + 1, schedule.story.join("\n"));
    }
    holds.then_some(schedule.cases)
}

#[test]
fn a_sealer_that_departs_just_before_the_end_leaves_the_close_to_another() {
    assert!(outcome(7332).is_some());
}

#[test]
fn whatever_goes_wrong_peers_agree_play_on_and_blame_nobody() {
    let range = std::env::var("SCHEDULES").unwrap_or("0..200".into());
    let (first, end) = range.split_once("..").expect("SCHEDULES is a range");
    let seeds: Range<u64> = first.parse().unwrap()..end.parse().unwrap();
    let mut cases = Vec::new();
    let fails = |&seed: &u64| outcome(seed).map(|seen| cases.extend(seen)).is_none();
    let failed: Vec<_> = seeds.clone().filter(fails).take(5).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");

    let all = [
        Case::SeatRetaken,
        Case::AdmissionRewound,
        Case::NewcomerSeals,
        Case::SixteenPeers,
        Case::ActionRewound,
        Case::ActionReloaded,
        Case::ActionForgotten,
    ];
    for case in all.into_iter().filter(|_| seeds.start == 0 && seeds.end >= 200) {
        let count = cases.iter().filter(|&&seen| seen == case).count();
        println!("{case:?}: {count} schedules");
        assert!(count > 0, "no schedule has {case:?}");
    }
}

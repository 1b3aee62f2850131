//! Actions on their way from `act` to every game.

use std::time::Duration;

use tickseal_netcode::simulation::{Conditions, Plan, Simulation};
use tickseal_netcode::{ActError, MatchTime, Notice, Outcome, SavedActions};
use tickseal_sim::format::{Mode, OccupantId};
use tickseal_sim::verify::Verdict;
use tickseal_sim::{Seat, Tick};

use crate::tally::{
    MODES, actions_of, audit, bot, common_replay, open_plan, replay, seconds, start, statistics,
};

const SERVER_MODES: [Mode; 2] = [Mode::Refereed, Mode::Hosted];

fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// Three players, 40 ms from each other and from the server.
pub(crate) fn calm_plan(mode: Mode, ticks: Tick) -> Plan {
    let conditions = Conditions { delay: ms(40), ..Conditions::default() };
    Plan { conditions, ..open_plan(mode, 3, 3, ticks) }
}

/// What a peer has been told of its actions.
pub(crate) fn outcomes(played: &Simulation, peer: usize) -> Vec<Result<Tick, ActError>> {
    let outcome = |notice: &Notice| match *notice {
        Notice::Action { outcome, .. } => Some(outcome),
        _ => None,
    };
    played.peers[peer].notices.iter().filter_map(outcome).collect()
}

pub(crate) fn values_of(replay: &str, occupant: u16) -> Vec<String> {
    actions_of(replay, OccupantId(occupant)).into_iter().map(|action| action.0).collect()
}

/// Plays to the end, and returns the replay, which must be verified.
pub(crate) fn finish(played: &mut Simulation) -> String {
    played.run(bot);
    let file = common_replay(played, 0..played.peers.len());
    assert_eq!(audit(&file).finding.verdict, Verdict::Verified);
    file
}

fn run_for(played: &mut Simulation, duration: Duration) {
    played.run_until(played.now() + duration, bot);
}

pub(crate) fn isolate(played: &mut Simulation, seat: u8) {
    let (own, others) = (Some(Seat(seat)), Seat::all(3).map(Some).chain([None]));
    played.network.cuts = others.flat_map(|other| [(own, other), (other, own)]).collect();
}

#[test]
fn a_burst_in_the_countdown_counts_once_and_in_order_at_30_percent_loss() {
    for mode in MODES {
        let mut plan = open_plan(mode, 3, 3, 1200);
        (plan.conditions.loss, plan.conditions.duplication) = (0.3, 0.1);
        plan.conditions.jitter = ms(60);
        let mut played = start(&plan);
        // Equal values are different actions.
        let value =
            |index: usize| format!("{:?}", "x".repeat([0, 0, 40, 4094][index % 16 % 13 % 4]));
        for (peer, index) in (0..3).flat_map(|peer| (0..64).map(move |index| (peer, index))) {
            played.act(peer, value(index)).unwrap();
        }
        let file = finish(&mut played);
        for peer in 0..3 {
            let (values, ticks): (Vec<_>, Vec<_>) =
                actions_of(&file, OccupantId(peer as u16)).into_iter().unzip();
            assert!(values.iter().cloned().eq((0..64).map(value)), "{mode:?}: {}", values.len());
            assert_eq!(outcomes(&played, peer), ticks.into_iter().map(Ok).collect::<Vec<_>>());
        }
    }
}

#[test]
fn an_action_reaches_every_seat_within_a_round_trip_a_tick_and_a_commit() {
    for (mode, tick_micros) in MODES.into_iter().flat_map(|mode| [(mode, 16_667), (mode, 100_000)])
    {
        let mut plan = calm_plan(mode, 10_000);
        plan.rules.tick_micros = tick_micros;
        let mut played = start(&plan);
        played.database.commit_time = Some(ms(16));
        // Commands go out promptly only from the match's first action on.
        played.act(0, "0".into()).unwrap();
        played.run_until(seconds(1), bot);
        let commit = if mode == Mode::Mesh { ms(0) } else { ms(16) };
        // The simulation's players act only every 8 ms.
        let limit = ms(80 + 20 + 8) + Duration::from_micros(tick_micros.into()) + commit;
        for round in 0..20 {
            run_for(&mut played, ms(8 * round));
            let made_at = played.now();
            played.peers[1].notices.clear();
            played.act(1, "1".into()).unwrap();
            run_for(&mut played, limit - ms(8));
            let [Ok(tick)] = outcomes(&played, 1)[..] else {
                panic!("{mode:?}, {tick_micros} µs")
            };
            assert!(i64::from(tick * tick_micros) > made_at.0, "it counts before it was made");
            assert!((0..3).all(|peer| statistics(&played, peer).confirmed >= tick), "{mode:?}");
        }
    }
}

#[test]
fn an_action_counts_however_late_it_comes_and_also_from_a_seat_that_is_away() {
    for mode in MODES {
        let mut played = start(&calm_plan(mode, 1200));
        played.peers[2].is_hidden = true;
        played.run_until(seconds(1), bot);
        isolate(&mut played, 1);
        played.act(1, "\"late\"".into()).unwrap();
        played.act(2, "\"away\"".into()).unwrap();
        played.run_until(seconds(15), bot);
        assert_eq!((outcomes(&played, 1).len(), outcomes(&played, 2).len()), (0, 1), "{mode:?}");
        played.network.cuts.clear();
        let file = finish(&mut played);
        assert_eq!([values_of(&file, 1), values_of(&file, 2)], [["\"late\""], ["\"away\""]]);
    }
}

#[test]
fn a_reload_at_any_moment_neither_loses_nor_repeats_an_action() {
    for (mode, steps) in MODES.into_iter().flat_map(|mode| (0..14).map(move |it| (mode, it))) {
        let mut played = start(&calm_plan(mode, 180));
        played.act(1, "0".into()).unwrap();
        played.run_until(seconds(1), bot);
        played.act(1, "7".into()).unwrap();
        (0..steps).for_each(|_| played.step(bot));
        played.reload(Seat(1)).unwrap();
        played.peers[1].notices.clear();
        played.act(1, "7".into()).unwrap();
        let actions = actions_of(&finish(&mut played), OccupantId(1));
        let values: Vec<_> = actions.iter().map(|action| &action.0).collect();
        assert_eq!(values, ["0", "7", "7"], "{mode:?}, after {steps} steps");
        assert_eq!(outcomes(&played, 1), [Ok(actions[2].1)]);
    }
}

#[test]
fn a_page_that_has_lost_its_saved_actions_loses_no_new_one_and_blames_nobody() {
    for (mode, steps) in MODES.into_iter().flat_map(|mode| [0, 3, 60].map(|it| (mode, it))) {
        let mut played = start(&calm_plan(mode, 400));
        played.run_until(seconds(1), bot);
        // The second burst is paced, so the sealer holds some of it at the reload.
        for _ in 0..2 {
            run_for(&mut played, ms(200));
            (0..64).for_each(|_| _ = played.act(1, "7".into()).unwrap());
        }
        (0..steps).for_each(|_| played.step(bot));
        played.peers[1].saved_actions = SavedActions::default();
        played.reload(Seat(1)).unwrap();
        played.peers[1].notices.clear();
        ["7", "8"].into_iter().for_each(|value| _ = played.act(1, value.into()).unwrap());
        let actions = actions_of(&finish(&mut played), OccupantId(1));
        let [earlier @ .., seven, eight] = &actions[..] else { panic!("{mode:?}") };
        assert!((64..128).contains(&earlier.len()) && eight.0 == "8", "{mode:?}, {steps}");
        assert_eq!(outcomes(&played, 1), [Ok(seven.1), Ok(eight.1)]);
        assert!(seven.1 > earlier[earlier.len() - 1].1, "an old action stood in for the new");
    }
}

#[test]
fn an_action_that_a_rewind_drops_counts_again_even_after_a_reload() {
    for reloads in [false, true] {
        let mut played = start(&calm_plan(Mode::Mesh, 600));
        played.run_until(seconds(1), bot);
        isolate(&mut played, 0);
        played.act(0, "1".into()).unwrap();
        played.run_until(seconds(5), bot);
        let [Ok(first_tick)] = outcomes(&played, 0)[..] else { panic!("it seals alone") };
        if reloads {
            played.reload(Seat(0)).unwrap();
        }
        played.act(0, "2".into()).unwrap();
        played.network.cuts.clear();
        let file = finish(&mut played);
        assert_eq!(values_of(&file, 0), ["1", "2"]);
        assert!(actions_of(&file, OccupantId(0))[0].1 > first_tick);
        assert_eq!(outcomes(&played, 0).len(), 2);
    }
}

#[test]
fn a_newcomer_acts_before_it_has_its_seat_and_reads_old_actions_from_the_archive() {
    for mode in MODES {
        let mut played =
            start(&Plan { conditions: Conditions::default(), ..open_plan(mode, 3, 2, 900) });
        for second in 0..10 {
            (0..20).for_each(|index| _ = played.act(index % 2, index.to_string()).unwrap());
            played.run_until(seconds(second), bot);
        }
        let newcomer = played.admit(Seat(2), None).unwrap();
        played.act(newcomer, "\"hello\"".into()).unwrap();
        let file = finish(&mut played);
        assert_eq!(
            (values_of(&file, 1).len(), values_of(&file, 3)),
            (100, vec!["\"hello\"".into()])
        );
    }
}

#[test]
fn a_player_who_leaves_first_delivers_what_is_queued() {
    for (mode, peer) in MODES.into_iter().flat_map(|mode| [(mode, 0), (mode, 1)]) {
        let mut played = start(&open_plan(mode, 3, 3, 600));
        played.run_until(seconds(1), bot);
        (0..30).for_each(|_| _ = played.act(peer, format!("{:?}", "x".repeat(3000))).unwrap());
        let now = played.now();
        played.peers[peer].client.leave(now);
        assert_eq!(played.act(peer, "1".into()), Err(ActError::Over));
        played.run(bot);
        assert_eq!(played.peers[peer].client.outcome(), Some(&Outcome::Left));
        let file = replay(&played, 2);
        assert_eq!(audit(&file).finding.verdict, Verdict::Verified);
        assert_eq!((values_of(&file, peer as u16).len(), outcomes(&played, peer).len()), (30, 30));
    }
}

#[test]
fn a_player_who_is_cut_off_can_leave_with_actions_queued() {
    for mode in MODES {
        let mut played = start(&calm_plan(mode, 6000));
        played.run_until(seconds(1), bot);
        isolate(&mut played, 1);
        played.act(1, "1".into()).unwrap();
        played.peers[1].client.leave(seconds(1));
        played.run_until(seconds(12), bot);
        assert_eq!(played.peers[1].client.outcome(), Some(&Outcome::Left), "{mode:?}");
    }
}

#[test]
fn the_server_acknowledges_an_action_only_once_its_tick_is_stored() {
    for mode in SERVER_MODES {
        let mut played = start(&calm_plan(mode, 600));
        played.database.commit_time = None;
        played.run_until(seconds(1), bot);
        assert!(statistics(&played, 0).confirmed > 40, "other ticks wait for nothing");
        played.act(1, "1".into()).unwrap();
        played.run_until(seconds(3), bot);
        assert_eq!(outcomes(&played, 1), []);
        let seen = statistics(&played, 0).confirmed;

        played.database.commit_time = Some(Duration::ZERO);
        run_for(&mut played, ms(48));
        let [Ok(tick)] = outcomes(&played, 1)[..] else { panic!("{mode:?}") };
        assert!(played.database.stored >= Some(tick));
        assert_eq!(seen < tick, mode == Mode::Refereed, "only there a seal is an acknowledgement");
        finish(&mut played);
    }
}

#[test]
fn an_action_is_acknowledged_before_the_end_exactly_if_the_game_has_got_it() {
    for mode in MODES {
        let mut played = start(&open_plan(mode, 3, 3, 120));
        played.database.commit_time = Some(ms(500));
        played.run_until(MatchTime(1_700_000), bot);
        let mut made = 0;
        while played.now() < MatchTime(2_200_000) {
            made += usize::from(played.act(1, "1".into()).is_ok());
            run_for(&mut played, ms(16));
        }
        let ticks = actions_of(&finish(&mut played), OccupantId(1)).into_iter().map(|it| Ok(it.1));
        assert_eq!(outcomes(&played, 1), ticks.collect::<Vec<_>>(), "{mode:?}");
        assert!((1..made).contains(&outcomes(&played, 1).len()), "{mode:?}");
    }
}

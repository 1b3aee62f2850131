//! Actions that do not count. The match goes on after each.

use tickseal_netcode::simulation::{Lobby, Plan, Simulation};
use tickseal_netcode::{ActError, MatchTime, Outcome, Settings, watch};
use tickseal_sim::format::{ActionError, MAX_OCCUPANT_ACTION_BYTES, Mode};
use tickseal_sim::{Native, Seat, v2};

use crate::actions::{calm_plan, finish, isolate, outcomes, values_of};
use crate::tally::{MODES, OpenTally, Tally, bot, plan, seconds, start};

#[test]
fn an_action_that_is_too_large_malformed_or_one_too_many_is_refused_at_once() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let string = |bytes: usize| format!("\"{}\"", "é".repeat(bytes / 2 - 1));
    for mode in MODES {
        let mut played = start(&calm_plan(mode, 120));
        let bad = [
            (string(4098), ActionError::TooLarge),
            ("{\"card\":".into(), ActionError::NotJson),
            (String::new(), ActionError::NotJson),
            (nested(65), ActionError::TooDeep),
        ];
        for (value, error) in bad {
            assert_eq!(played.act(1, value), Err(ActError::Invalid(error)));
        }
        let mut good = vec![string(4096), nested(64)];
        good.resize(64, "null".into());
        good.iter().for_each(|value| _ = played.act(1, value.clone()).unwrap());
        assert_eq!(played.act(1, "1".into()), Err(ActError::TooMany));

        played.run_until(seconds(1), bot);
        played.act(1, "2".into()).unwrap();
        good.push("2".into());
        assert_eq!(values_of(&finish(&mut played), 1), good, "{mode:?}");
        assert_eq!(played.act(1, "3".into()), Err(ActError::Over));
    }
}

#[test]
fn an_action_past_the_players_total_is_refused_and_a_shorter_one_still_counts() {
    for mode in MODES {
        let mut plan = calm_plan(mode, 1400);
        plan.rules.tick_micros = 100_000;
        let mut played = start(&plan);
        // Escaping doubles its length in the replay.
        let (long, mut made) = (format!("{:?}", "\"".repeat(2000)), 0);
        let refused = Err(ActError::Invalid(ActionError::TotalUsed));
        while !outcomes(&played, 1).contains(&refused) {
            assert!(!played.is_over(), "{mode:?}: {made} actions");
            while played.act(1, long.clone()).is_ok() {
                made += 1;
            }
            played.run_until(played.now() + std::time::Duration::from_secs(1), bot);
        }
        played.act(1, "1".into()).unwrap();
        played.act(2, long.clone()).unwrap();
        let file = finish(&mut played);
        let (values, told) = (values_of(&file, 1), outcomes(&played, 1));
        assert_eq!((told.len(), told.iter().flatten().count()), (made + 1, values.len()));
        assert_eq!((values.last().unwrap().as_str(), values_of(&file, 2).len()), ("1", 1));
        let own = file.split_inclusive('\n').filter(|line| line.contains(r#""seat":1,"value""#));
        let lengths: Vec<_> = own.map(str::len).collect();
        assert!(MAX_OCCUPANT_ACTION_BYTES - lengths.iter().sum::<usize>() < lengths[0], "{mode:?}");
    }
}

#[test]
fn a_match_of_format_1_or_a_game_of_abi_1_takes_no_actions() {
    for mode in MODES {
        let mut plan = plan(2, 60);
        plan.rules.mode = mode;
        assert_eq!(start(&plan).act(0, "1".into()), Err(ActError::Unsupported));

        plan.lobby = Some(Lobby { join_in_progress: false, ..Lobby::open(2, 2) });
        let mut played = Simulation::new(&plan, |_| Native::<Tally>::boxed()).unwrap();
        // Such a page has no game, and hears it from the server.
        if mode == Mode::Hosted {
            played.act(0, "1".into()).unwrap();
            played.run_until(seconds(0), bot);
            assert_eq!(outcomes(&played, 0), [Err(ActError::Unsupported)]);
        }
        assert_eq!(played.act(0, "1".into()), Err(ActError::Unsupported));
        assert!(values_of(&finish(&mut played), 0).is_empty());
    }
}

#[test]
fn a_watcher_cannot_act() {
    let lobby = Some(Lobby { watch_delay_ms: Some(0), ..Lobby::open(3, 3) });
    let header = Plan { lobby, ..calm_plan(Mode::Mesh, 60) }.header();
    let game = Some(v2::Native::<OpenTally>::boxed());
    let mut watcher = watch(header, game, Settings::default()).unwrap();
    assert_eq!(watcher.act("1".into(), seconds(0)), Err(ActError::NoSeat));
}

/// Seat 1 makes the action `own` or none, and is given a chain in which it has made another.
fn outcome_of_forgery(mode: Mode, own: Option<&str>, reloads: bool) -> Option<Outcome> {
    let [mut honest, mut forged] = [(); 2].map(|()| start(&calm_plan(mode, 1200)));
    for played in [&mut honest, &mut forged] {
        if reloads {
            played.reload(Seat(1)).expect("the plan is valid");
        }
        played.run_until(seconds(12), bot);
        // So that their commands are the same.
        played.peers[1].is_hidden = true;
    }
    own.into_iter().for_each(|value| _ = honest.act(1, value.into()).expect("it is valid"));
    forged.act(1, "\"resign\"".into()).expect("it is valid");
    isolate(&mut honest, 1);
    for played in [&mut honest, &mut forged] {
        played.run_until(MatchTime(12_200_000), bot);
    }
    std::mem::swap(&mut honest.peers[1].client, &mut forged.peers[1].client);
    forged.run_until(seconds(14), bot);
    let client = &forged.peers[1].client;
    assert_eq!(
        client.replay().expect("it runs the game").contains("resign"),
        client.outcome().is_none()
    );
    client.outcome().cloned()
}

#[test]
fn a_page_signs_no_chain_with_an_action_that_it_never_sent() {
    for (mode, reloads) in [(Mode::Mesh, false), (Mode::Mesh, true), (Mode::Refereed, false)] {
        assert_eq!(outcome_of_forgery(mode, Some("\"resign\""), reloads), None);
        assert_eq!(outcome_of_forgery(mode, Some("\"draw\""), reloads), Some(Outcome::Forged));
        assert_eq!(outcome_of_forgery(mode, None, reloads), Some(Outcome::Forged));
    }
}

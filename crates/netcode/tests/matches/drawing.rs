//! What a game is given to draw, and told.

use std::collections::HashMap;
use std::time::Duration;

use tickseal_netcode::simulation::{Conditions, Plan};
use tickseal_netcode::{EventStatus, Notice};
use tickseal_sim::format::{Input, Mode};
use tickseal_sim::{Body, Command, Seat};

use crate::tally::{PRESS, bot, common_replay, inputs_of, plan, play, seconds, start};

/// For each step of some seconds, how many milliseconds seat 1's view is behind the time.
fn lags(plan: &Plan) -> Vec<f32> {
    let mut played = start(plan);
    played.run_until(seconds(3), bot);
    let lag = |_| {
        played.step(bot);
        let view = played.peers[1].client.view(played.now()).bodies;
        let [runner] = Body::decode_all(&view).collect::<Vec<_>>()[..] else {
            panic!("events are drawn")
        };
        (played.now().0 as f32 - runner.position[0] * plan.rules.tick_micros as f32) / 1000.0
    };
    (0..600).map(lag).collect()
}

#[test]
fn the_view_moves_evenly_at_the_delay_that_is_set() {
    for (tick_micros, delay) in [(16_667, 0), (16_667, 500), (100_000, 0), (100_000, 250)] {
        let mut plan = plan(2, 6000);
        plan.rules.tick_micros = tick_micros;
        plan.settings.draw_delay = Some(Duration::from_millis(delay));
        let expected = delay as f32 + tick_micros as f32 / 1000.0;
        assert!(
            lags(&plan).iter().all(|lag| (lag - expected).abs() < 0.1),
            "{tick_micros} {delay}"
        );
    }
}

#[test]
fn a_hosted_view_stays_smooth_when_snapshots_are_lost_or_late() {
    let mut plan = plan(2, 6000);
    plan.rules.mode = Mode::Hosted;
    let [delay, jitter] = [100, 60].map(Duration::from_millis);
    plan.conditions = Conditions { delay, jitter, loss: 0.15, duplication: 0.1 };
    let lags = lags(&plan);
    assert!(lags.iter().all(|lag| (250.0..290.0).contains(lag)), "{lags:?}");
    // A step is 8 ms, and the view's speed may differ by a tenth.
    assert!(lags.windows(2).all(|pair| (pair[0] - pair[1]).abs() < 0.9));
}

#[test]
fn each_event_is_predicted_once_and_then_confirmed_or_cancelled() {
    for mode in [Mode::Mesh, Mode::Refereed, Mode::Hosted] {
        let mut plan = plan(3, 900);
        plan.rules.mode = mode;
        let played = play(&plan);
        let replay = common_replay(&played, 0..3);
        let mut told = HashMap::<_, Vec<_>>::new();
        for notice in &played.peers[1].notices {
            if let Notice::Event { status, body: Body { kind: PRESS, seat, id, .. }, .. } = *notice
            {
                told.entry((seat, id)).or_default().push(status);
            }
        }
        let key = Input::Command(Command::new(&[4]).unwrap());
        let presses = |seat| {
            inputs_of(&replay, seat).windows(2).filter(|two| two[0] != key && two[1] == key).count()
        };
        assert_eq!(told.len(), (0..3).map(presses).sum::<usize>(), "{mode:?}");
        assert!(
            told.values().all(|told| told[..] == [EventStatus::Predicted, EventStatus::Confirmed])
        );
    }
}

#[test]
fn an_event_whose_command_misses_the_deadline_is_cancelled() {
    let mut plan = plan(2, 300);
    plan.conditions = Conditions { delay: Duration::from_millis(500), ..Conditions::default() };
    let mut played = start(&plan);
    played.run(|seat, view| {
        let presses = seat == Seat(1) && (20..25).contains(&view.tick);
        Command::new(&[4][..usize::from(presses)]).unwrap()
    });
    let status = |notice: &Notice| match *notice {
        Notice::Event { status, body: Body { kind: PRESS, .. }, .. } => Some(status),
        _ => None,
    };
    let told: Vec<_> = played.peers[1].notices.iter().filter_map(status).collect();
    assert_eq!(told, [EventStatus::Predicted, EventStatus::Cancelled]);
}

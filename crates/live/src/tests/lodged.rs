//! From a page's checkpoint to what the match's route says.

use std::time::Duration;

use tickseal_arena::Arena;
use tickseal_netcode::MatchTime;
use tickseal_netcode::simulation::{Lobby, Plan, Simulation};
use tickseal_sim::format::Mode;
use tickseal_sim::{Command, v2};

use super::{LOCALHOST, Rig, until};
use crate::lodged_summary;

#[tokio::test]
async fn a_match_that_nobody_uploads_says_what_all_had_signed_and_who_went_silent() {
    let rig = Rig::new().await;
    let mut rules = rig.header(Mode::Mesh).rules;
    (rules.options, rules.deadline_ms) = (tickseal_arena::options(150), 400);
    let (conditions, settings) = Default::default();
    let lobby = Some(Lobby::open(2, 2));
    let plan = Plan { rules, players: 2, seed: 1, conditions, settings, lobby };
    let id = plan.header().body.match_id;
    assert_eq!(lodged_summary(&rig.store, id).await.unwrap(), None);

    let mut played = Simulation::new(&plan, |_| v2::Native::<Arena>::boxed()).unwrap();
    let mut lodger = rig.live.lodgings.open(id);
    played.peers.iter().for_each(|peer| lodger.connect(peer.id, LOCALHOST));
    while !played.is_over() {
        played.peers[1].is_frozen =
            played.now() > MatchTime::default() + Duration::from_millis(1900);
        played.step(|_, _| Command::NEUTRAL);
        lodger.update(played.server.as_ref().unwrap(), played.now());
    }

    until(async || lodged_summary(&rig.store, id).await.unwrap().is_some()).await;
    let summary = lodged_summary(&rig.store, id).await.unwrap().unwrap();
    let (message, players) = (summary["message"].as_str().unwrap(), &summary["players"]);
    let expected = "The server saw all who were playing sign the same at tick 60. \
                    Seat 0 signed an ending at tick 150. Seat 1 went silent at tick ";
    assert!(message.starts_with(expected), "{message}");
    assert!(message.ends_with("or a sealer that dropped it."), "{message}");
    assert_eq!(
        (&players[1]["status"], &players[1]["player"]["user"]),
        (&"silent".into(), &"bot-2".into())
    );
    assert_eq!(players[0]["agreed"]["body"]["chain"], players[1]["latest"]["body"]["chain"]);
}

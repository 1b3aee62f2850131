//! Refusals are counted by reason. The counts belong to the process, so other tests add to them.

use tickseal_limits::refusals::{Kind, counts};

use super::events::emit;
use super::harness::{TestHub, login};
use crate::Config;
use crate::wire::ConnectionAction;

#[tokio::test]
async fn a_refused_message_a_refused_login_and_a_close_are_each_counted() {
    let reasons = ["reserved_name", "login_malformed", "unusable_login"];
    let count = |reason| counts().get(&Kind { part: "hub", reason }).copied();
    let before = reasons.map(count);

    let server = TestHub::new(Config::default()).await;
    server.log_in("ann").await.send(emit("tickseal/e", "1")).await;
    let mut client = server.connect();
    client.send(ConnectionAction::Challenge).await;
    client.send(login("7")).await;
    for (reason, before) in reasons.into_iter().zip(before) {
        assert!(count(reason) > before, "{reason}");
    }
}

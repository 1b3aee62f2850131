//! The bytes that released clients and nodes depend on.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tickseal_cluster::{Event, NodeId};
use tickseal_store::RoomTable;
use tickseal_tasks::Supervisor;

use super::deployment::{Deployment, NO_LIMITS, settle};
use crate::storage::row;

const TRANSCRIPT: &str = include_str!("protocol-1.txt");
/// As the first release stored it.
const ROW: &str = include_str!("released-row.json");

/// Replaces the values that differ between runs.
fn mask(json: &str) -> String {
    let mut masked = json.to_owned();
    for field in ["startMs", "issuer", "match", "seed", "signature"] {
        let name = format!("\"{field}\":");
        let mut parts = masked.split(&name);
        let first = parts.next().unwrap().to_owned();
        let rest = parts.map(|part| format!("{name}…{}", &part[part.find([',', '}']).unwrap()..]));
        masked = first + &rest.collect::<String>();
    }
    masked
}

#[tokio::test(start_paused = true)]
async fn every_message_of_protocol_1_is_as_it_was_released() {
    for server in Deployment::each().await {
        let mut clients: BTreeMap<_, _> =
            ["ada", "bob", "eve", "kim"].map(|name| (name, server.log_in(name, false))).into();
        let transcript = match server.nodes.len() {
            1 => TRANSCRIPT.to_owned(),
            _ => TRANSCRIPT.replace("taken this seat", "taken this seat, or it was not kept"),
        };
        let mut lines =
            transcript.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        while let Some(line) = lines.next() {
            let words: Vec<_> = line.splitn(4, ' ').collect();
            match words[..] {
                [name, "closes"] => clients.remove(name).unwrap().close().await,
                [name, ">", verb, argument] => {
                    let proof = clients[name].proof(name.as_bytes()[0]).await.to_string();
                    clients[name].take_inbox();
                    let argument = argument.replace("PROOF", proof.trim_matches(['{', '}']));
                    _ = clients[name].call(verb, argument).await;
                }
                _ => panic!("the server has not sent this: {line}"),
            }
            let varies = matches!(words[..], [_, _, "time" | "challenge", _]);
            for (name, client) in &clients {
                for (kind, json) in client.take_inbox() {
                    let json = if varies { "…".into() } else { mask(&json) };
                    assert_eq!(Some(&*format!("{name} < {kind} {json}")), lines.next(), "{line}");
                }
            }
        }
    }
}

#[test]
fn a_released_row_is_read_and_written_back_unchanged() {
    let released: Value = ROW.parse().unwrap();
    let row = row::encode(&row::decode(released["state"].as_str().unwrap()).unwrap());
    let columns = json!({
        "state": row.state,
        "nodes": row.nodes.iter().map(|node| node.cast_signed()).collect::<Vec<_>>(),
        "due_ms": row.due_ms,
        "game": row.game,
        "game_version": row.game_version,
        "free_seats": row.free_seats,
        "listing": row.listing,
        "queue": row.queue,
        "waiting": row.waiting,
        "identities": row.identities,
    });
    assert_eq!(columns, released);
}

#[tokio::test(start_paused = true)]
async fn a_node_exchanges_the_released_messages_with_another() {
    let server = Deployment::cluster(1, NO_LIMITS).await;
    let released = server.bus.join(&Supervisor::default()).await;
    let ((port, mut events), table) = (released.port("rooms"), server.table.connect(released.id()));
    let NodeId(node) = released.id();
    let ada = server.client();
    ada.enter("create", json!({ "code": "X", "room": { "size": 2 } })).await.unwrap();

    // The released node seats a player of its own.
    let (version, state) = table.room("X").await.unwrap().unwrap();
    let mut state: Value = state.parse().unwrap();
    state["members"]["1"] = state["members"]["0"].clone();
    state["members"]["1"]["caller"]["id"] = json!({ "node": format!("{node:016x}"), "number": 7 });
    let row = row::encode(&row::decode(&state.to_string()).unwrap());
    let version = table.replace_room("X", version, &row, None).await.unwrap().unwrap();
    let name = "tickseal/rooms/message";
    for message in [
        json!({ "Room": { "version": version, "state": state } }),
        json!({ "FromALaterVersion": {} }),
        json!({ "Event": { "name": name, "to": [ada.number], "json": r#"{"from":1,"data":2}"# } }),
    ] {
        port.send(server.nodes[0].id, message.to_string().as_bytes());
    }
    settle().await;
    assert_eq!(ada.players("connected"), [true, true]);
    assert_eq!(ada.events("message"), [json!({ "from": 1, "data": 2 })]);

    ada.call("send", json!({ "data": 3 })).await.unwrap();
    ada.ready().await;
    let (version, state) = table.room("X").await.unwrap().unwrap();
    let received = std::iter::from_fn(|| events.ready()).filter_map(|event| match event {
        Event::Sent { payload, .. } => Some(String::from_utf8(payload.into()).unwrap()),
        _ => None,
    });
    let expected = [
        format!(r#"{{"Event":{{"name":"{name}","to":[7],"json":"{{\"from\":0,\"data\":3}}"}}}}"#),
        format!(r#"{{"Room":{{"version":{version},"state":{state}}}}}"#),
    ];
    assert_eq!(received.collect::<Vec<_>>(), expected);
}

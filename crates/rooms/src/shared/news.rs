//! What nodes tell each other of rooms, through Redis.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tickseal_cluster::{Event, Events, NodeId};

use super::Shared;
use super::change::read;
use super::guests::Guests;
use crate::lobby::{RoomKey, not_in_room};
use crate::protocol::{Code, Outgoing, Refusal, to_json};
use crate::{CallerId, address};

#[derive(Serialize, Deserialize)]
enum News<'a> {
    /// A room has been stored.
    Room {
        version: i64,
        #[serde(borrow)]
        state: &'a RawValue,
    },
    /// An event for some of the node's connections.
    Event { name: &'a str, to: Vec<u64>, json: String },
}

impl Shared {
    pub(super) fn announce(&self, mut nodes: Vec<NodeId>, version: i64, state: &str) {
        nodes.retain(|&node| node != self.node);
        nodes.sort_unstable();
        nodes.dedup();
        if !nodes.is_empty()
            && let Ok(state) = serde_json::from_str(state)
        {
            let news = to_json(&News::Room { version, state });
            nodes.into_iter().for_each(|node| self.port.send(node, news.as_bytes()));
        }
    }

    /// Passes a message or a signal on. That needs no database.
    pub(super) fn pass_on(
        &self,
        guests: &Guests,
        sender: CallerId,
        name: &str,
        message: Outgoing,
    ) -> Result<(), Refusal> {
        let room = guests.key_of(sender.number).and_then(|key| guests.room(key));
        let place = room.and_then(|room| Some((room, room.seat_of(sender)?)));
        let (room, from) = place.ok_or_else(not_in_room)?;
        let (receivers, json) = address(room, from, message)?;
        let mut by_node = BTreeMap::<_, Vec<_>>::new();
        for CallerId { node, number } in receivers.map(|member| member.caller.id) {
            by_node.entry(node).or_default().push(number);
        }
        let here = by_node.remove(&self.node).unwrap_or_default();
        if !by_node.is_empty() && !self.port.cluster().is_up() {
            let message = "the server cannot reach the other players' nodes: try again shortly";
            return Err(Code::Unavailable.because(message));
        }
        emit(guests, &here, name, &json);
        for (node, to) in by_node {
            self.port.send(node, to_json(&News::Event { name, to, json: json.clone() }).as_bytes());
        }
        Ok(())
    }

    pub(crate) async fn keep_listening(&self, mut events: Events) {
        loop {
            match events.next().await {
                Event::Sent { payload, .. } => self.hear(&payload),
                Event::Up | Event::Joined(_) => self.gap.notify_one(),
                _ => {}
            }
        }
    }

    fn hear(&self, payload: &[u8]) {
        match serde_json::from_slice(payload) {
            Ok(News::Room { version, state }) => {
                if let Ok(room) = read(state.get()) {
                    self.guests.lock().learn(&RoomKey::new(&room.code), version, room);
                }
            }
            Ok(News::Event { name, to, json }) => emit(&self.guests.lock(), &to, name, &json),
            // It is from a later version.
            Err(_) => {}
        }
    }
}

fn emit(guests: &Guests, to: &[u64], name: &str, json: &str) {
    let receivers = to.iter().filter_map(|number| guests.all.get(number));
    receivers.for_each(|guest| guest.client.emit(name, json));
}

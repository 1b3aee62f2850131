//! The matchbox rooms of a single server.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::value::RawValue;
use uuid::Uuid;

use super::{PeerEvent, Room, Rooms};
use crate::close_reason::CloseReason;
use crate::limits::MAX_MATCHBOX_PEERS;
use crate::outbox::{Outbox, Outgoing};

/// A group is named after the peer that began it.
type GroupId = Uuid;

#[derive(Default)]
pub(super) struct SingleRooms {
    members: HashMap<GroupId, BTreeMap<Uuid, Arc<Outbox>>>,
    group_of: HashMap<Uuid, GroupId>,
    /// For each room, the group that still takes peers.
    open: HashMap<Room, GroupId>,
}

impl Rooms for SingleRooms {
    fn join(
        &mut self,
        room: &Room,
        id: Uuid,
        outbox: &Arc<Outbox>,
        out: &mut Outgoing,
    ) -> Result<(), CloseReason> {
        let group = *self.open.entry(room.clone()).or_insert(id);
        let members = self.members.entry(group).or_default();
        if members.len() >= MAX_MATCHBOX_PEERS {
            return Err(CloseReason::MatchboxRoomFull);
        }
        out.send_frame(outbox, &PeerEvent::IdAssigned(id).frame());
        let event = PeerEvent::NewPeer(id).frame();
        members.values().for_each(|member| out.send_frame(member, &event));
        members.insert(id, outbox.clone());
        self.group_of.insert(id, group);
        if room.1.is_some_and(|size| members.len() == size.get()) {
            self.open.remove(room);
        }
        Ok(())
    }

    fn signal(&mut self, sender: Uuid, receiver: Uuid, data: &RawValue, out: &mut Outgoing) {
        let members = self.group_of.get(&sender).and_then(|group| self.members.get(group));
        if let Some(outbox) = members.and_then(|members| members.get(&receiver)) {
            out.send_frame(outbox, &PeerEvent::Signal { sender, data }.frame());
        }
    }

    fn leave(&mut self, room: &Room, id: Uuid, out: &mut Outgoing) {
        let Some(group) = self.group_of.remove(&id) else { return };
        let Some(members) = self.members.get_mut(&group) else { return };
        members.remove(&id);
        let event = PeerEvent::PeerLeft(id).frame();
        members.values().for_each(|member| out.send_frame(member, &event));
        if members.is_empty() {
            self.members.remove(&group);
            if self.open.get(room) == Some(&group) {
                self.open.remove(room);
            }
        }
    }
}

//! The matchbox rooms of a node on its own.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::value::RawValue;
use uuid::Uuid;

use super::{FULL, PeerEvent, Room};
use crate::limits::MAX_MATCHBOX_PEERS;
use crate::outbox::{Goodbye, Outbox, Post};

/// A group is named after the peer that began it.
type GroupId = Uuid;

#[derive(Default)]
pub(super) struct Groups {
    members: HashMap<GroupId, BTreeMap<Uuid, Arc<Outbox>>>,
    group_of: HashMap<Uuid, GroupId>,
    /// For each room, the group that still takes peers.
    open: HashMap<Room, GroupId>,
}

impl Groups {
    pub(super) fn join(
        &mut self,
        room: &Room,
        id: Uuid,
        outbox: &Arc<Outbox>,
        post: &mut Post,
    ) -> Result<(), Goodbye> {
        let group = *self.open.entry(room.clone()).or_insert(id);
        let members = self.members.entry(group).or_default();
        if members.len() >= MAX_MATCHBOX_PEERS {
            return Err(FULL);
        }
        post.send_frame(outbox, &PeerEvent::IdAssigned(id).frame());
        let news = PeerEvent::NewPeer(id).frame();
        members.values().for_each(|member| post.send_frame(member, &news));
        members.insert(id, outbox.clone());
        self.group_of.insert(id, group);
        if room.1.is_some_and(|size| members.len() == size.get()) {
            self.open.remove(room);
        }
        Ok(())
    }

    pub(super) fn signal(&self, sender: Uuid, receiver: Uuid, data: &RawValue, post: &mut Post) {
        let members = self.group_of.get(&sender).and_then(|group| self.members.get(group));
        if let Some(outbox) = members.and_then(|members| members.get(&receiver)) {
            post.send_frame(outbox, &PeerEvent::Signal { sender, data }.frame());
        }
    }

    pub(super) fn leave(&mut self, room: &Room, id: Uuid, post: &mut Post) {
        let Some(group) = self.group_of.remove(&id) else { return };
        let Some(members) = self.members.get_mut(&group) else { return };
        members.remove(&id);
        let news = PeerEvent::PeerLeft(id).frame();
        members.values().for_each(|member| post.send_frame(member, &news));
        if members.is_empty() {
            self.members.remove(&group);
            if self.open.get(room) == Some(&group) {
                self.open.remove(room);
            }
        }
    }
}

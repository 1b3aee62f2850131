//! The actions that a schedule's players make, and what must become of them.

use tickseal_netcode::{ActError, MatchTime, SavedActions};
use tickseal_sim::Tick;
use tickseal_sim::format::Mode;

use super::{Case, Schedule};
use crate::tally::actions_of;

#[derive(Clone, Debug)]
pub(super) struct MadeAction {
    value: String,
    made_at: MatchTime,
    /// Until its page is gone.
    id: Option<u32>,
    /// The tick that its player was told.
    tick: Option<Tick>,
    /// Whether that tick may have been dropped since.
    may_have_moved: bool,
    /// Whether a reload has lost what the page saved of it.
    is_forgotten: bool,
}

impl Schedule {
    /// Each player acts about every other second.
    pub(super) fn make_actions(&mut self) {
        for peer in self.peers() {
            if self.action_rng.below(250) == 0 {
                self.act(peer);
            }
        }
    }

    /// Now and then it is at length, or in a burst.
    pub(super) fn act(&mut self, peer: usize) {
        if self.plan.lobby.is_some() && !self.played.peers[peer].is_frozen {
            let (count, padding) = match self.action_rng.below(20) {
                0 => (1, 4000),
                1 => (10, 0),
                _ => (1, 0),
            };
            for _ in 0..count {
                let (made, made_at) = (&mut self.players[peer].actions, self.played.now());
                let value = format!("[{},\"{}\"]", made.len(), " ".repeat(padding));
                match self.played.act(peer, value.clone()).map(Some) {
                    Ok(id) => made.push(MadeAction {
                        value,
                        made_at,
                        id,
                        tick: None,
                        may_have_moved: false,
                        is_forgotten: false,
                    }),
                    Err(error) => assert!(matches!(error, ActError::Over | ActError::TooMany)),
                }
            }
        }
    }

    pub(super) fn note_action(&mut self, peer: usize, id: u32, outcome: Result<Tick, ActError>) {
        let made = &mut self.players[peer].actions;
        let first = made.iter_mut().find(|action| action.id.is_some()).expect("one waits");
        assert_eq!(first.id.take(), Some(id), "peer {peer} hears of its actions out of order");
        first.tick = Some(outcome.expect("it is valid"));
    }

    pub(super) fn note_rewind(&mut self, peer: usize, to: Tick) {
        for action in self.players[peer].actions.iter_mut().filter(|it| it.tick > Some(to)) {
            action.may_have_moved = true;
            self.cases.insert(Case::ActionRewound);
        }
    }

    /// Comes before a reload. One in three loses what the page has saved.
    pub(super) fn note_reload(&mut self, peer: usize) {
        let (forgets, is_mesh) =
            (self.action_rng.below(3) == 0, self.plan.rules.mode == Mode::Mesh);
        if forgets {
            self.played.peers[peer].saved_actions = SavedActions::default();
        }
        for action in &mut self.players[peer].actions {
            if action.id.take().is_some() {
                self.cases.insert(if forgets {
                    Case::ActionForgotten
                } else {
                    Case::ActionReloaded
                });
            }
            action.may_have_moved |= is_mesh;
            action.is_forgotten |= forgets && (is_mesh || action.tick.is_none());
        }
    }

    /// Checks that `file` has a peer's actions once each, in order and at the ticks that it was told,
    /// with none left out but the last. Those made before `due` must all be there.
    pub(super) fn check_actions(&self, peer: usize, file: &str, due: Option<MatchTime>) {
        let mut sealed = actions_of(file, self.played.peers[peer].id).into_iter().peekable();
        // Who has gone may have missed a rewind.
        let knows_chain = self.plan.rules.mode != Mode::Mesh || due.is_some();
        for (index, action) in self.players[peer].actions.iter().enumerate() {
            let tick = sealed.next_if(|next| next.0 == action.value).map(|next| next.1);
            let is_due = sealed.peek().is_some() || Some(action.made_at) < due;
            assert!(tick.is_some() || action.is_forgotten || !is_due, "peer {peer} lost {index}");
            if knows_chain && action.tick.is_some() && !action.may_have_moved {
                assert_eq!(tick, action.tick, "peer {peer}, action {index}");
            }
            let is_untold = due.is_some() && tick.is_some() && action.id.is_some();
            assert!(!is_untold, "peer {peer} has not heard of {index}");
        }
        assert_eq!(sealed.next(), None, "peer {peer} has an action twice, or out of order");
    }
}

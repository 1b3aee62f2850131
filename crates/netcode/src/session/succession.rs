//! How the sealing passes from one seat to another.

use tickseal_sim::replay::{Signed, Term};
use tickseal_sim::{Presence, Seat, Tick};

use super::gathering::{Gathered, Gathering};
use super::{Role, Session};
use crate::limits::{ASK_AFTER, HEAD_INTERVAL, QUIET_AFTER};
use crate::log::Opening;
use crate::sealer::Sealer;
use crate::wire::Flag;
use crate::{MatchTime, Refusal};

impl Session {
    pub(super) fn tend_term(&mut self, now: MatchTime) {
        if let Role::Gathering(gathering) = &mut self.role {
            match gathering.poll(&self.ledger, &self.peers, now) {
                Gathered::NotYet => {}
                Gathered::Done(log) => {
                    let sealed = self.ledger.log.sealed();
                    if let Some(log) = log {
                        self.ledger.log = log;
                    }
                    self.open_term(sealed, now);
                }
            }
        }
        if !self.is_sealing() {
            return;
        }
        if now >= self.head.1 + HEAD_INTERVAL {
            self.sign_head(now);
        }
        let wants_relief = self.is_hidden || self.leaving_since.is_some();
        // A page that reloads in the countdown could not know that it has handed over.
        let may_hand_over = now > self.awake_at.max(MatchTime::default());
        if wants_relief && may_hand_over && self.signed_off_at.is_none() {
            self.hand_over(now);
        }
        if let (Role::Sealing(sealer), Some(_)) = (&mut self.role, self.leaving_since)
            && may_hand_over
        {
            sealer.leave(self.seat);
        }
    }

    /// `sealed` is how far the log went before the gathering.
    fn open_term(&mut self, sealed: Tick, now: MatchTime) {
        let (term, _) = self.authority.newest().expect("only a signed term is gathered for");
        let (log, header) = self.ledger.log_and_header();
        log.cut_back(log.rank());
        // A hand-over extends only the log of the term before it.
        let is_open = log.open(Opening { term: term.clone(), after: log.sealed() }, header).is_ok();
        self.pending.forget_through(log.sealed());
        self.follow_cut(sealed);
        self.role = Role::Following;
        if is_open {
            let sealer = Sealer::resume(self.schedule, &self.ledger.log, self.pending.clone(), now);
            self.role = Role::Sealing(sealer);
            self.commands.take_over(now);
            self.signed_off_at = self.signed_off_at.map(|_| now);
            self.sign_head(now);
        }
    }

    fn sign_head(&mut self, now: MatchTime) {
        let head = Signed::new(self.ledger.log.head(), self.ledger.header().match_id, &self.key);
        self.head = (Some(head), now);
        self.peers.iter_mut().for_each(|peer| peer.lacks_head = true);
    }

    fn hand_over(&mut self, now: MatchTime) {
        let (term, presence) = (self.authority.number(), self.ledger.log.presence());
        let is_fit = |&seat: &Seat| {
            let link = self.link(Some(seat));
            link.was_heard(ASK_AFTER, now)
                && link.status.has(Flag::CanSeal)
                && link.status.cursor.term == term
                && presence[seat.index()] != Presence::Left
                && (self.leaving_since.is_some() || !link.status.has(Flag::IsHidden))
        };
        let drawback = |&seat: &Seat| {
            let link = self.link(Some(seat));
            (link.status.has(Flag::IsHidden), link.needs_detour(now), link.round_trip)
        };
        let heir = self.other_seats().filter(is_fit).min_by_key(drawback);
        let next = heir.map(|sealer| Term { number: term + 1, sealer });
        if let Some(next) = next.filter(|next| !next.is_grant()) {
            let signed = Signed::new(next, self.ledger.header().match_id, &self.key);
            self.authority.appoint(signed, self.link(Some(next.sealer)).birth);
            self.step_down(now);
        }
    }

    fn step_down(&mut self, now: MatchTime) {
        if self.is_sealing() {
            self.sign_head(now);
        }
        (self.role, self.last_led, self.wants_to_close) = (Role::Following, now, false);
    }

    pub(super) fn learn_terms(
        &mut self,
        terms: Vec<Signed<Term>>,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let known = self.authority.number();
        let learnt = self.authority.learn(terms, self.ledger.header());
        if self.authority.number() > known {
            self.step_down(now);
        }
        learnt
    }

    /// Takes up the newest term, if its signer says that it is meant for this page.
    pub(super) fn inherit(&mut self, from: Option<Seat>, number: u32, birth: i64, now: MatchTime) {
        let Some((signed, signer)) = self.authority.newest() else { return };
        let is_meant = (signed.body, signer) == (Term { number, sealer: self.seat }, from)
            && birth == self.link(from).own_birth();
        if is_meant
            && number > self.last_own_term
            && self.forgotten.is_none()
            && self.outcome.is_none()
        {
            self.last_own_term = number;
            self.role = Role::Gathering(Box::new(Gathering::new(number, signer, now)));
        }
    }

    /// Whether this seat could take the job over now.
    pub(super) fn can_seal(&self, now: MatchTime) -> bool {
        let lag = self.schedule.time_of(self.timeline.confirmed().tick);
        let is_abreast = now < lag + self.schedule.deadline + 2 * QUIET_AFTER;
        is_abreast
            && self.forgotten.is_none()
            && self.leaving_since.is_none()
            && self.outcome.is_none()
    }

    /// Whether this seat wants the server to make it the sealer.
    pub(super) fn asks(&self, now: MatchTime) -> bool {
        self.is_mesh()
            && matches!(self.role, Role::Following)
            && now > (self.last_led + ASK_AFTER).max(self.awake_at)
            && self.forgotten.is_none()
            && self.leaving_since.is_none()
            && self.outcome.is_none()
    }
}

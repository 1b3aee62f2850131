//! Who seals, and how that role passes from one seat to another.
//!
//! A term begins in one of two ways. A sealer that is hidden or leaving signs a hand-over to another
//! seat. Or seats that no longer hear the sealer request a term from the server, which probes the
//! sealer and then grants one. Either way the signer appoints one incarnation of the new sealer.
//! That page [syncs its log](super::log_sync), starts the term in it, and seals. If that log does not
//! give it its seat, it lets the term lapse instead, and the server grants the next to another.
//!
//! ```text
//! Following ──is appointed──▶ Syncing ──has the best log──▶ Sealing
//!     ▲                          │                             │
//!     └──── learns of a newer term, or hands over ─────────────┘
//! ```

use tickseal_sim::Seat;
use tickseal_sim::format::{Header, Occupant, OccupantId, SecretKey, Signed, Term};

use super::log_sync::{LogSync, SyncStatus};
use super::peers::Peers;
use crate::ledger::Ledger;
use crate::limits::{HEAD_INTERVAL, REQUEST_TERM_AFTER};
use crate::log::Log;
use crate::pending::Pending;
use crate::sealer::Sealer;
use crate::terms::KnownTerms;
use crate::wire::{Flag, Head, TermStart};
use crate::{MatchTime, Refusal};

/// What this seat does in the newest term.
enum Role {
    Following,
    Syncing(Box<LogSync>),
    /// `is_closing` once it has stopped waiting for the other seats' endings.
    Sealing {
        sealer: Sealer,
        is_closing: bool,
    },
}

pub(super) struct Succession {
    own: OccupantId,
    key: SecretKey,
    terms: KnownTerms,
    role: Role,
    /// The newest term that this page has accepted. It never accepts a term twice.
    last_own_term: u32,
    /// The newest head that a sealer has signed.
    head: Option<Signed<Head>>,
    /// When this seat last signed a head.
    head_signed_at: MatchTime,
    /// When a sealer was last known to be sealing.
    sealer_heard_at: MatchTime,
}

impl Succession {
    /// A page that `is_resumed` has forgotten its seals, so it never seals in the first term.
    pub(super) fn new(
        header: &Header,
        own: &Occupant,
        key: SecretKey,
        is_resumed: bool,
        start: MatchTime,
    ) -> Self {
        let role = if header.sealer.map(OccupantId::from) == Some(own.id) && !is_resumed {
            Role::Sealing { sealer: Sealer::new(header), is_closing: false }
        } else {
            Role::Following
        };
        Self {
            own: own.id,
            key,
            terms: KnownTerms::new(header),
            role,
            last_own_term: 0,
            head: None,
            head_signed_at: start,
            sealer_heard_at: start,
        }
    }

    pub(super) fn terms(&self) -> &KnownTerms {
        &self.terms
    }

    pub(super) fn is_following(&self) -> bool {
        matches!(self.role, Role::Following)
    }

    pub(super) fn is_sealing(&self) -> bool {
        matches!(self.role, Role::Sealing { .. })
    }

    pub(super) fn is_closing(&self) -> bool {
        matches!(self.role, Role::Sealing { is_closing: true, .. })
    }

    /// Makes a sealer stop waiting for the other seats' endings.
    pub(super) fn start_closing(&mut self) {
        if let Role::Sealing { is_closing, .. } = &mut self.role {
            *is_closing = true;
        }
    }

    /// The sealer, while this seat seals.
    pub(super) fn own_sealer(&mut self) -> Option<&mut Sealer> {
        if let Role::Sealing { sealer, .. } = &mut self.role { Some(sealer) } else { None }
    }

    /// The log that this seat, as the next sealer, is fetching from `peer`.
    pub(super) fn log_from(&mut self, peer: Option<Seat>) -> Option<&mut Log> {
        if let Role::Syncing(sync) = &mut self.role { sync.log_from(peer?) } else { None }
    }

    pub(super) fn sealer_heard_at(&self) -> MatchTime {
        self.sealer_heard_at
    }

    pub(super) fn note_sealer_heard(&mut self, now: MatchTime) {
        self.sealer_heard_at = self.sealer_heard_at.max(now);
    }

    /// The newest signed head, if `log` goes through it.
    pub(super) fn head_of(&self, log: &Log) -> Option<&Signed<Head>> {
        self.head.as_ref().filter(|head| log.holds(&head.body))
    }

    /// Keeps the sealer's head, to offer it to the next sealer, which checks its signature.
    pub(super) fn keep_head(&mut self, head: Signed<Head>) {
        self.head = Some(head);
    }

    /// Takes terms from a peer. A newer one makes this seat a follower.
    pub(super) fn learn(
        &mut self,
        terms: Vec<Signed<Term>>,
        ledger: &Ledger,
        peers: &mut Peers,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let known = self.terms.number();
        let learnt = self.terms.learn(terms, &ledger.log);
        if self.terms.number() > known {
            self.step_down(ledger, peers, now);
        }
        learnt
    }

    /// Accepts an appointment, if it is for the newest term and comes from that term's signer.
    pub(super) fn accept(&mut self, from: Option<Seat>, number: u32, now: MatchTime) {
        let Some((signed, signer)) = self.terms.newest() else { return };
        let is_genuine =
            (signed.body.number, signed.body.sealer_id(), signer) == (number, self.own, from);
        if is_genuine && number > self.last_own_term {
            self.last_own_term = number;
            self.role = Role::Syncing(Box::new(LogSync::new(number, signer, now)));
        }
    }

    /// Advances the log sync. Once that is done, it puts the best log into `ledger` and returns true.
    /// This seat then follows, unless [`Self::start_sealing`] is called.
    pub(super) fn poll_sync(&mut self, ledger: &mut Ledger, peers: &Peers, now: MatchTime) -> bool {
        let Role::Syncing(sync) = &mut self.role else { return false };
        let SyncStatus::Done(better) = sync.poll(ledger, peers, now) else { return false };
        self.role = Role::Following;
        if let Some(better) = better {
            ledger.log = *better;
        }
        ledger.log.cut_back(ledger.log.rank());
        true
    }

    /// Starts the accepted term in the synced log, and says whether that could be done. It fails for
    /// a hand-over, if the log lacks the term before it.
    pub(super) fn start_sealing(
        &mut self,
        ledger: &mut Ledger,
        pending: &Pending,
        peers: &mut Peers,
        now: MatchTime,
    ) -> bool {
        let (term, _) = self.terms.newest().expect("only a signed term is accepted");
        let (log, header) = ledger.log_and_header();
        if log.open(TermStart { term: term.clone(), after: log.sealed() }, header).is_err() {
            return false;
        }
        let sealer = Sealer::resume(header, log, pending.clone(), now);
        self.role = Role::Sealing { sealer, is_closing: false };
        self.sign_head(ledger, peers, now);
        true
    }

    pub(super) fn sign_head_if_due(&mut self, ledger: &Ledger, peers: &mut Peers, now: MatchTime) {
        if now >= self.head_signed_at + HEAD_INTERVAL {
            self.sign_head(ledger, peers, now);
        }
    }

    /// Hands the sealing to the best other seat, if any can take it. Only a sealer that
    /// `is_leaving` hands over to a hidden page.
    pub(super) fn hand_over(
        &mut self,
        is_leaving: bool,
        ledger: &Ledger,
        peers: &mut Peers,
        now: MatchTime,
    ) {
        let (term, log) = (self.terms.number(), &ledger.log);
        let is_eligible = |&seat: &Seat| {
            let link = &peers[Some(seat)].link;
            link.occupant() == log.occupant_in(seat)
                && link.was_heard(REQUEST_TERM_AFTER, now)
                && link.status.has(Flag::CanSeal)
                && link.status.cursor.term == term
                && !log.is_vacant(seat)
                && (is_leaving || !link.status.has(Flag::IsHidden))
        };
        let cost = |&seat: &Seat| {
            let link = &peers[Some(seat)].link;
            (link.status.has(Flag::IsHidden), link.needs_forwarding(now), link.round_trip)
        };
        let successor = ledger.seats().filter(is_eligible).min_by_key(cost);
        let next = successor.and_then(|seat| log.roster().last(seat)).map(|next| Term {
            number: term + 1,
            occupant: next.admitted_id(),
            sealer: next.seat,
        });
        if let Some(next) = next.filter(|next| !next.is_grant()) {
            let signed = Signed::new(next, ledger.header().match_id, &self.key);
            self.terms.appoint(signed, peers[Some(next.sealer)].link.incarnation);
            self.step_down(ledger, peers, now);
        }
    }

    fn step_down(&mut self, ledger: &Ledger, peers: &mut Peers, now: MatchTime) {
        if self.is_sealing() {
            self.sign_head(ledger, peers, now);
        }
        self.role = Role::Following;
        self.sealer_heard_at = now;
    }

    fn sign_head(&mut self, ledger: &Ledger, peers: &mut Peers, now: MatchTime) {
        self.head = Some(Signed::new(ledger.log.head(), ledger.header().match_id, &self.key));
        self.head_signed_at = now;
        peers.iter_mut().for_each(|peer| peer.lacks_head = true);
    }
}

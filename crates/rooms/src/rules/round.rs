//! When a round starts, when it is over, and when the room opens again.
//!
//! A room does not see its match. It takes a round for over when the server has stored the result,
//! or when each of the round's players is done with it or gone.

use std::net::IpAddr;
use std::time::Duration;

use tickseal_sim::format::{FORMAT_1, Hash, Header, MatchId, Mode, Reveal, Rules, Seed, Signed};
use tickseal_sim::{Hex, Seat};

use super::admission::Admissions;
use super::checks;
use super::member::Member;
use super::room::Room;
use crate::limits::RELOAD_TIME;
use crate::protocol::{ErrorCode, Ready, Refusal, Round};

/// A match that a round needs.
pub(crate) struct NewMatch {
    /// The id that a backend was given for it. Other matches get a random one.
    pub(crate) booked_id: Option<MatchId>,
    /// The seed that its booking fixes. Other matches get a random one.
    pub(crate) booked_seed: Option<Hash>,
    /// Its issuer, its id and a public seed are zero: the rules have no key and no random numbers.
    pub(crate) header: Header,
    /// The server's share of a secret seed.
    pub(crate) reveal: Option<Reveal>,
    /// Of the players, since an address may be in only so many matches.
    pub(crate) addresses: Vec<IpAddr>,
}

impl Room {
    pub(crate) fn has_started(&self) -> bool {
        self.round.is_some()
    }

    /// Of the current or the latest round, if that is a match.
    pub(crate) fn header(&self) -> Option<&Header> {
        Some(&self.round.as_ref()?.header.as_ref()?.body)
    }

    /// Completes the round that asked for a [`NewMatch`].
    pub(crate) fn set_header(&mut self, header: Signed<Header>) {
        self.results.expect(self.rounds, header.body.match_id);
        if let Some(round) = &mut self.round {
            round.header = Some(header);
        }
    }

    /// For a round that could not start by itself. The last to be ready again then hears why.
    pub(crate) fn take_ready_back(&mut self) {
        for member in self.members.values_mut() {
            member.ready = false;
        }
    }

    pub(super) fn is_round_over(&self) -> bool {
        self.round.as_ref().is_some_and(|round| round.is_over)
    }

    /// The header of a match that is being played.
    pub(super) fn running_match(&self) -> Option<&Header> {
        self.header().filter(|_| !self.is_round_over())
    }

    pub(super) fn require_no_match(&self) -> Result<(), Refusal> {
        match self.running_match() {
            Some(_) => Err(ErrorCode::InProgress.because("a match is being played in the room")),
            None => Ok(()),
        }
    }

    /// Whether a request that names `round` has crossed that round's start on its way.
    pub(super) fn is_late_for(&self, round: Option<u32>) -> Result<bool, Refusal> {
        let (Some(round), next) = (round, self.rounds + 1) else { return Ok(false) };
        checks::require(round <= next, || format!("the next round is {next}, not {round}"))?;
        Ok(round < next)
    }

    pub(super) fn set_ready(&mut self, seat: Seat, request: &Ready) -> Result<(), Refusal> {
        if self.is_late_for(request.round)? {
            return Ok(());
        }
        if request.ready
            && let Some(booking) = &self.booking
        {
            booking.require_open()?;
        }
        self.members.entry(seat).and_modify(|member| member.ready = request.ready);
        self.add_share(seat, request.share)
    }

    pub(super) fn finish(&mut self, seat: Seat, round: u32) {
        if round == self.rounds && self.plays(seat) {
            self.members.entry(seat).and_modify(|member| member.has_finished = true);
        }
    }

    /// When the next round starts, unless something else happens first.
    pub(super) fn start_time(&self) -> Option<Duration> {
        let (present, size) = (self.connected().count(), self.settings.size);
        let is_wanted =
            present >= self.settings.min_size() && self.connected().all(Member::is_ready);
        let is_free = self.round.is_none() || self.is_round_over() || self.end_time().is_some();
        let fills_until = self.fills_until.filter(|_| present < size);
        let waits = back_by(self.members(), RELOAD_TIME).max(fills_until).max(self.end_time());
        let is_allowed = self.booking.is_none() || self.has_open_booking();
        (is_wanted && is_free && is_allowed).then(|| waits.unwrap_or_default())
    }

    /// When the running round is over, unless something else happens first.
    pub(super) fn end_time(&self) -> Option<Duration> {
        self.round.as_ref().filter(|round| !round.is_over)?;
        let players = self.members.iter().filter(|&(&seat, _)| self.plays(seat));
        let (done, busy): (Vec<_>, Vec<_>) =
            players.map(|(_, member)| member).partition(|member| member.is_done());
        // A match needs no connection to the room, so lost connections alone do not end it.
        let goes_on = busy.iter().any(|member| member.is_connected() || done.is_empty());
        let grace = RELOAD_TIME.max(self.settings.server_waits_for());
        (!goes_on).then(|| back_by(busy.into_iter(), grace).unwrap_or_default())
    }

    pub(super) fn end_round_if_due(&mut self, now: Duration) {
        if self.end_time().is_some_and(|time| time <= now) {
            self.end_round();
        }
    }

    pub(super) fn end_round(&mut self) {
        if let Some(round) = &mut self.round {
            round.is_over = true;
        }
    }

    /// After a round, `ready` asks for a rematch. If too few are left for one, the room opens to
    /// find more.
    pub(super) fn reopen_if_all_are_ready(&mut self) {
        if self.members().all(Member::is_ready) {
            self.round = None;
            self.admissions = Admissions::default();
        }
    }

    /// Starts a round of those who are connected. It is a match only in a room with rules.
    pub(super) fn start_round(&mut self, now: Duration) -> Option<NewMatch> {
        let start_ms = (now + self.settings.countdown()).as_millis() as u64;
        self.rounds += 1;
        self.round = Some(Round { number: self.rounds, start_ms, header: None, is_over: false });
        self.admissions = Admissions::default();
        self.fills_until = None;
        self.members.values_mut().for_each(Member::begin_playing);
        if let Some(booking) = &mut self.booking {
            booking.open_until = None;
        }
        let mut header = self.new_header(self.settings.rules.clone()?, start_ms);
        let (secret, reveal) = self.take_shares(&header.starters).unzip();
        header.seed = secret.map_or(header.seed, Seed::Secret);
        Some(NewMatch {
            booked_id: self.booking.as_ref().map(|booking| booking.match_id),
            booked_seed: self.booking.as_ref().and_then(|booking| booking.seed),
            header,
            reveal,
            addresses: self.connected().map(|member| member.caller.address).collect(),
        })
    }

    fn new_header(&self, rules: Rules, start_ms: u64) -> Header {
        let format = self.format();
        let present = self.members.iter().filter(|(_, member)| member.is_connected());
        let starters: Vec<_> = present
            .filter_map(|(&seat, member)| member.occupant(seat.into(), seat, format))
            .collect();
        let host = starters.iter().find(|starter| starter.seat == self.host);
        let sealer = host.or(starters.first()).filter(|_| rules.mode == Mode::Mesh);
        Header {
            format,
            issuer: Hex([0; 32]),
            match_id: Hex([0; 16]),
            seed: Seed::Public(Hex([0; 32])),
            sealer: sealer.map(|starter| starter.seat),
            rules,
            size: self.settings.size,
            starters,
            start_ms,
            bundle: self.game_info.and_then(|game| game.bundle).filter(|_| format > FORMAT_1),
            join_in_progress: self.settings.joins_in_progress(),
            watch_delay_ms: self.watch_delay().filter(|_| format > FORMAT_1),
        }
    }
}

/// When the last of `members` whose connection has dropped has had `grace` to come back.
fn back_by<'a>(members: impl Iterator<Item = &'a Member>, grace: Duration) -> Option<Duration> {
    members.filter_map(|member| Some(member.dropped_at? + grace)).max()
}

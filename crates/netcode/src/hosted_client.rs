//! A player whose browser only draws: its part in a `hosted` match.

use std::time::Duration;

use tickseal_sim::format::{Header, Occupant, OccupantId, SecretKey, Signed};
use tickseal_sim::{Command, Presence, Seat};

use crate::actions::Outbox;
use crate::commands::Commands;
use crate::input_signer::InputSigner;
use crate::limits::{
    IDLE_QUIET_AFTER, IDLE_REPORT_INTERVAL, JOIN_WITHIN, LEAVE_WITHIN, MAX_DRAW_DELAY, QUIET_AFTER,
    SNAPSHOT_DELAY, SNAPSHOT_INTERVAL, SOCKET_INTERVAL,
};
use crate::link::Link;
use crate::playback::Playback;
use crate::time::Schedule;
use crate::wire::{Cursor, Flag, Part, SERVER, Status};
use crate::{
    ActError, Client, MatchTime, Notice, Outcome, Refusal, SavedActions, Settings, Statistics, Via,
    View,
};

pub(crate) struct HostedClient {
    own: OccupantId,
    seat: Seat,
    /// When this newcomer first asked for its seat.
    asked_at: Option<MatchTime>,
    schedule: Schedule,
    commands: Commands,
    outbox: Outbox,
    signer: InputSigner,
    link: Link,
    snapshot_interval: Duration,
    playback: Playback,
    /// Whether the last packet has told the server that the next may be long in coming.
    has_said_idle: bool,
    leaving_since: Option<MatchTime>,
    outcome: Option<Outcome>,
}

impl HostedClient {
    pub(crate) fn new(
        header: &Header,
        own: &Occupant,
        admission: Option<Signed<Occupant>>,
        key: SecretKey,
        settings: Settings,
    ) -> Self {
        let schedule = Schedule::new(&header.rules);
        let started_at = settings.resumed_at.unwrap_or_default();
        let snapshot_interval =
            settings.snapshot_interval.unwrap_or(SNAPSHOT_INTERVAL).min(QUIET_AFTER);
        let delay = settings.draw_delay.unwrap_or(SNAPSHOT_DELAY).min(MAX_DRAW_DELAY);
        Self {
            own: own.id,
            seat: own.seat,
            asked_at: None,
            schedule,
            commands: Commands::new(schedule, &Settings { input_delay: 0, ..settings }),
            outbox: Outbox::new(header, own, true, &settings),
            signer: InputSigner::new(header, own.id, key, settings.resumed_at.is_some()),
            link: Link::new(header, None, admission, started_at),
            snapshot_interval,
            playback: Playback::new(header, delay, snapshot_interval, started_at),
            has_said_idle: false,
            leaving_since: None,
            outcome: None,
        }
    }

    /// Who has this player's seat, by the newest snapshot.
    fn seat_holder(&self) -> Option<OccupantId> {
        self.playback.holder_of(self.seat)
    }

    fn waits_for_seat(&self) -> bool {
        self.outcome.is_none() && self.seat_holder() < Some(self.own)
    }

    /// Whether the server may keep this seat's input for seconds without hearing from it. That would
    /// not do where bodies move, or where so short a silence means that the player has left.
    fn is_idle(&self) -> bool {
        self.playback.is_still()
            && !self.waits_for_seat()
            && self.leaving_since.is_none()
            && !self.outbox.is_busy(0)
            && self.commands.last_change() <= self.link.status.cursor.sealed
            && self.schedule.leave_after > 2 * IDLE_QUIET_AFTER
    }

    fn leave_if_ready(&mut self, now: MatchTime) {
        if self.outbox.may_leave(now) {
            self.leaving_since.get_or_insert(now);
        }
    }

    fn check_for_end(&self, now: MatchTime) -> Option<Outcome> {
        let is_left = self.presence()[self.seat.index()] == Presence::Left;
        let has_left = self.seat_holder() > Some(self.own) || is_left && !self.waits_for_seat();
        // A request that has not given it the seat within a second was lost.
        let shown = self.schedule.time_of(self.playback.newest_tick());
        let may_be_seated = self.asked_at.is_some()
            && self.leaving_since.is_none_or(|since| shown < since + QUIET_AFTER);
        let has_no_claim = self.waits_for_seat() && !may_be_seated && !self.playback.is_empty();
        let is_unwanted = self.waits_for_seat()
            && now > self.asked_at.unwrap_or(self.playback.last_progress()) + JOIN_WITHIN;
        let is_all_drawn = self.playback.is_all_drawn();
        // A page may be closed as soon as it has an outcome.
        let may_yet_sign = self.signer.owes_departure()
            && self.seat_holder() == Some(self.own)
            && !self.link.status.has(Flag::HasClose);
        match self.leaving_since {
            Some(since) if has_no_claim || now > since + LEAVE_WITHIN => Some(Outcome::Left),
            Some(_) if has_left => (!may_yet_sign).then_some(Outcome::Left),
            _ if has_left => Some(Outcome::Dropped),
            _ if is_all_drawn && self.link.status.has(Flag::HasClose) => Some(Outcome::Closed),
            _ if is_unwanted => Some(Outcome::NotSeated),
            _ => self.playback.is_abandoned(now).then_some(Outcome::SealerLost),
        }
    }
}

impl Client for HostedClient {
    fn receive(&mut self, via: Via, bytes: &[u8], now: MatchTime) -> Result<(), Refusal> {
        let (Via::Socket, [SERVER, bytes @ ..]) = (via, bytes) else {
            return Err(Refusal::NoSuchSeat);
        };
        // A snapshot may be longer than any other packet, so the size is not checked.
        let packet = self.link.decode(bytes)?;
        // A packet for the seat's last occupant may still have been on its way.
        if packet.occupants().receiver.unwrap_or(self.seat.into()) != self.own {
            return Ok(());
        }
        let mut sign_request = None;
        for part in self.link.receive(packet, true, now)?.unwrap_or_default() {
            match part {
                Part::SignRequest(request) => sign_request = Some(request),
                _ if self.outcome.is_some() => {}
                // This was meant for the page before a reload. To acknowledge its snapshot would be to
                // claim the newcomers that it leaves out.
                Part::Newcomers { since, .. } if since > self.playback.newest_tick() => break,
                Part::Newcomers { newcomers, .. } => self.playback.take_newcomers(newcomers),
                Part::Receipt(receipt) if receipt.incarnation == self.link.own_incarnation() => {
                    self.outbox.take_receipt(0, receipt);
                }
                Part::Snapshot(snapshot) => self.playback.take_whole(snapshot, now),
                Part::SnapshotDelta(delta) => _ = self.playback.take_delta(&delta, now),
                _ => {}
            }
        }
        if self.playback.is_empty() {
            return Ok(());
        }
        // Only from here on does a reloaded page know which ticks it can check.
        self.commands.take_over(now);
        if let Some(request) = sign_request {
            let is_leaving = self.leaving_since.is_some();
            self.signer.take(&request, &self.commands, &self.outbox, is_leaving);
        }
        Ok(())
    }

    fn update(&mut self, now: MatchTime, command: Option<Command>) -> Vec<Notice> {
        let mut notices = self.playback.update(now);
        notices.append(&mut self.outbox.take_notices());
        self.leave_if_ready(now);
        if self.outcome.is_none() {
            self.commands.issue(command, now);
            self.outcome = self.check_for_end(now);
        }
        notices
    }

    fn is_behind(&self) -> bool {
        false
    }

    fn wants_update(&self) -> bool {
        self.outbox.has_notices() || self.playback.has_notices()
    }

    fn act(&mut self, value: String, now: MatchTime) -> Result<u32, ActError> {
        self.outbox.push(value, self.outcome.is_some(), now)
    }

    fn take_saved_actions(&mut self) -> Option<SavedActions> {
        self.outbox.take_saved()
    }

    fn restore_actions(&mut self, saved: SavedActions) {
        self.outbox.restore(saved);
    }

    fn transmit(&mut self, now: MatchTime) -> Vec<(Via, Vec<u8>)> {
        let may_act = self.outcome.is_none() && !self.waits_for_seat();
        let is_idle = self.is_idle();
        let interval = match is_idle && self.has_said_idle && !self.link.owes_answer {
            _ if self.commands.take_has_changed() => Duration::ZERO,
            _ if may_act && self.outbox.has_news(0) => Duration::ZERO,
            true => IDLE_REPORT_INTERVAL,
            false => SOCKET_INTERVAL,
        };
        let is_wanted = self.outcome.is_none() || self.link.owes_answer;
        if !(is_wanted && self.link.is_due(interval, now)) {
            return Vec::new();
        }
        let status = Status::new(0, Cursor { term: 0, sealed: self.playback.newest_tick() })
            .with(Flag::Leaves, self.leaving_since.is_some())
            .with(Flag::HasClose, self.outcome.is_some());
        let mut parts = vec![Part::SnapshotInterval(self.snapshot_interval.as_millis() as u16)];
        if self.waits_for_seat()
            && self.leaving_since.is_none()
            && self.commands.began_by(self.playback.newest_tick() + 1)
        {
            self.asked_at.get_or_insert(now);
            parts.push(Part::Join);
        }
        self.has_said_idle = is_idle;
        parts.extend(is_idle.then_some(Part::Idle));
        parts.extend(self.commands.missing_part(self.link.status.cursor.sealed));
        parts.extend(self.signer.take_answer());
        if may_act {
            parts.extend(self.outbox.offer(0, now).map(Part::Actions));
        }
        vec![(Via::Socket, self.link.send(status, parts, now).frame(SERVER))]
    }

    fn set_hidden(&mut self, _: bool) {}

    fn leave(&mut self, now: MatchTime) {
        self.outbox.close(now);
        self.leave_if_ready(now);
    }

    fn view(&self, now: MatchTime) -> View {
        self.playback.view(now)
    }

    fn confirmed_view(&self) -> View {
        self.playback.confirmed_view()
    }

    fn player_view(&self) -> Option<&str> {
        self.playback.player_view()
    }

    fn presence(&self) -> Vec<Presence> {
        self.playback.presence()
    }

    fn occupants(&self) -> Vec<Option<&Occupant>> {
        self.playback.occupants()
    }

    fn result(&self) -> Option<(&str, u64)> {
        self.playback.result()
    }

    fn statistics(&self, now: MatchTime) -> Statistics {
        let is_catching_up = self.waits_for_seat();
        Statistics {
            is_catching_up,
            links: vec![self.link.statistics(now)],
            ..self.playback.statistics(self.outcome.is_none() && !is_catching_up, now)
        }
    }

    fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    fn replay(&self) -> Option<String> {
        None
    }
}

//! What the clerk takes with it, and what is done with what it brings back.

use std::collections::HashSet;
use std::time::Instant;

use tickseal_store::{RecordUsage, SharedRecords};

use super::draft::{Draft, Verdict};
use super::{CUT_OFF, Job, Reading};
use crate::limits::{RECORDS_PER_ROUND, WRITES_PER_ROUND};
use crate::outbox::Post;
use crate::peers::RecordNews;
use crate::records::write::{Rejected, wants_receipt};
use crate::records::{Records, UNSAVED, Unavailable, confirmation};
use crate::wire::{Named, RecordAction as Action};

pub(super) struct ReadRound {
    pub(super) names: Vec<String>,
    /// Each with its part of the names.
    readings: Vec<(Reading, Vec<String>)>,
}

pub(super) struct WriteRound {
    pub(super) names: Vec<String>,
    pub(super) jobs: Vec<Job>,
    pub(super) usage: RecordUsage,
    /// In this node's memory.
    pub(super) room: u64,
    unsure: Vec<String>,
}

impl Records {
    pub(super) fn begin_reading(&mut self) -> Option<ReadRound> {
        let sharing = self.sharing.as_mut()?;
        let (mut names, mut readings) = (Vec::new(), Vec::new());
        while names.len() < RECORDS_PER_ROUND
            && let Some(mut reading) = sharing.readings.pop_front()
        {
            let left = reading.names.len().saturating_sub(RECORDS_PER_ROUND - names.len());
            let part = reading.names.split_off(left);
            names.extend(part.iter().cloned());
            readings.push((reading, part));
        }
        names.extend(sharing.stale.extract_if(|_| true).take(RECORDS_PER_ROUND));
        if names.is_empty() && readings.is_empty() {
            return None;
        }
        names.retain(|name| self.cache.is_held(name));
        names.iter().for_each(|name| self.mark_busy(name));
        Some(ReadRound { names, readings })
    }

    /// When the database fails, so does all that waits for it, and nobody waits for a second try.
    pub(super) fn finish_reading(
        &mut self,
        round: ReadRound,
        rows: Option<SharedRecords>,
        post: &mut Post,
    ) {
        for (name, row) in rows.iter().flatten() {
            self.catch_up(name, row.as_ref(), post);
        }
        self.release_busy(post);
        let Some(sharing) = &mut self.sharing else { return };
        if rows.is_none() {
            sharing.stale.extend(round.names);
            return sharing.readings.clear();
        }
        for (reading, part) in round.readings {
            if !part.iter().all(|name| self.cache.is_loaded(name)) {
                _ = reading.done.send(Err(Unavailable(
                    "The memory for records is full, or your address has used its share.",
                )));
            } else if reading.names.is_empty() {
                _ = reading.done.send(Ok(()));
            } else {
                sharing.readings.push_back(reading);
            }
        }
    }

    pub(super) fn begin_writing(&mut self, now: Instant, post: &mut Post) -> Option<WriteRound> {
        let sharing = self.sharing.as_mut()?;
        if !sharing.jobs.is_empty() && !sharing.peers.is_up() {
            self.fail_queued(CUT_OFF, now, post);
        }
        let sharing = self.sharing.as_mut()?;
        // To lock a row is to wait for the end of any commit that had it.
        let unsure: Vec<_> = sharing.unsure.extract_if(|_| true).take(RECORDS_PER_ROUND).collect();
        let (mut names, mut jobs) = (HashSet::new(), Vec::new());
        while names.len() < RECORDS_PER_ROUND
            && jobs.len() < WRITES_PER_ROUND
            && let Some(job) = sharing.jobs.pop_front()
        {
            names.insert(job.request.name.clone());
            jobs.push(job);
        }
        names.extend(unsure.iter().cloned());
        for name in &names {
            if self.cache.is_loaded(name) {
                self.mark_busy(name);
            }
        }
        let (names, usage, room) = (Vec::from_iter(names), self.cache.usage(), self.cache.room());
        (!names.is_empty()).then_some(WriteRound { names, jobs, usage, room, unsure })
    }

    /// Whoever lost a race gets the winner's value before the refusal, as on one node.
    pub(super) fn finish_writing(
        &mut self,
        mut round: WriteRound,
        draft: Draft,
        now: Instant,
        post: &mut Post,
    ) {
        let Draft { before, after, verdicts, usage } = draft;
        for job in round.jobs.split_off(verdicts.len()).into_iter().rev() {
            self.sharing.as_mut().expect("only a cluster has rounds").jobs.push_front(job);
        }
        self.wake_held_back();
        for (name, row) in &before {
            self.catch_up(name, row.as_ref(), post);
        }
        for (job, verdict) in round.jobs.iter().zip(verdicts) {
            self.pronounce(job, verdict, now, post);
            self.sharing.iter_mut().for_each(|sharing| sharing.retire(job));
        }
        for (name, row) in after {
            if self.cache.is_loaded(&name) {
                self.cache.put(&name, row);
            }
        }
        round.unsure.iter().for_each(|name| self.publish(name, RecordNews::default()));
        self.cache.shift_usage(round.usage, usage);
        self.release_busy(post);
    }

    pub(super) fn fail_writing(
        &mut self,
        round: WriteRound,
        may_be_saved: bool,
        now: Instant,
        post: &mut Post,
    ) {
        self.release_busy(post);
        let Some(sharing) = &mut self.sharing else { return };
        sharing.unsure.extend(if may_be_saved { round.names } else { round.unsure });
        round.jobs.into_iter().rev().for_each(|job| sharing.jobs.push_front(job));
        self.fail_queued(UNSAVED, now, post);
    }

    fn fail_queued(&mut self, reason: &'static str, now: Instant, post: &mut Post) {
        self.wake_held_back();
        while let Some(job) = self.sharing.as_mut().and_then(|sharing| sharing.jobs.pop_front()) {
            self.fail(&job, reason, now, post);
            self.sharing.iter_mut().for_each(|sharing| sharing.retire(&job));
        }
    }

    fn pronounce(&mut self, job: &Job, verdict: Verdict, now: Instant, post: &mut Post) {
        let Job { client, request, .. } = job;
        let (name, action) = (&request.name, request.action());
        let news = match verdict {
            Verdict::Done(news) => news,
            Verdict::Denied(why) => return post.send(client.outbox(), request.refusal(name, why)),
            Verdict::Rejected(Rejected::Failed(reason)) if action == Action::Create => {
                return self.fail(job, reason, now, post);
            }
            Verdict::Rejected(why) => {
                return self.answer_write(client, request, Err(why), now, post);
            }
        };
        let change = news.as_ref().and_then(|news| news.change.clone());
        news.into_iter().for_each(|news| self.publish(name, news));
        if action == Action::Delete {
            self.announce_deletion(name, Some(client.id()), post);
        } else if let Some(change) = change {
            self.answer_write(client, request, Ok(change), now, post);
        }
        if action == Action::Delete || wants_receipt(request) {
            post.send(client.outbox(), confirmation(request));
        }
    }
}

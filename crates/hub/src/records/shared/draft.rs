//! Judges a round's jobs against the rows that are locked for it. It runs without the broker's
//! lock, on a cache of its own, and tells nobody: the commit may yet fail.

use std::collections::HashMap;
use std::time::Instant;

use tickseal_store::{Decision, Record, RecordUsage, SharedRecord, SharedRecords};

use super::Job;
use crate::client::Client;
use crate::gate::Gate;
use crate::limits::{BYTES_PER_ROUND, Limits, MAX_LOADS_PER_MESSAGE};
use crate::peers::RecordNews;
use crate::permissions::Permissions;
use crate::records::write::{Rejected, apply};
use crate::records::{Cache, EMPTY, about};
use crate::wire::{Message, RecordAction as Action, RecordMessage, Refusal};

pub(super) enum Verdict {
    Denied(Refusal),
    Rejected(Rejected),
    /// With no news if the record already was as the job would have it.
    Done(Option<RecordNews>),
}

pub(super) struct Draft {
    pub(super) before: SharedRecords,
    /// The records that changed.
    pub(super) after: SharedRecords,
    /// One for each job, from the first on. Those that are left over wait for the next round.
    pub(super) verdicts: Vec<Verdict>,
    pub(super) usage: RecordUsage,
}

pub(super) struct Judge<'a> {
    pub(super) limits: Limits,
    pub(super) permissions: Option<&'a Permissions>,
    pub(super) usage: RecordUsage,
    pub(super) room: u64,
    /// How often it has asked for further records.
    pub(super) loads: u8,
}

impl Judge<'_> {
    pub(super) fn decide(
        &mut self,
        jobs: &[Job],
        rows: &SharedRecords,
        now: Instant,
    ) -> Decision<Draft> {
        let mut cache = Cache::draft(self.limits, self.usage, self.room, rows);
        let life_of = |(name, row): (_, &Option<SharedRecord>)| Some((name, row.as_ref()?.life));
        let mut lives: HashMap<&String, i64> = rows.iter().filter_map(life_of).collect();
        let (mut verdicts, mut missing, mut after) = (Vec::new(), Vec::new(), SharedRecords::new());
        let mut bytes = 0;
        for Job { client, request, .. } in jobs {
            if bytes >= BYTES_PER_ROUND {
                break;
            }
            let gate = Gate::new(self.permissions, &cache);
            let name = &request.name;
            let judged = gate.judge_one(client, &Message::Record(request.clone()));
            bytes += gate.bytes_read();
            verdicts.push(match judged {
                Err(record) => {
                    missing.push(record);
                    Verdict::Denied(Refusal::RuleFailed)
                }
                Ok(Err(refusal)) => Verdict::Denied(refusal),
                Ok(Ok(())) => match carry_out(&mut cache, client, request, now) {
                    Err(rejected) => Verdict::Rejected(rejected),
                    Ok(None) => Verdict::Done(None),
                    Ok(Some(change)) => {
                        let life = *lives.entry(name).or_insert_with(new_life);
                        let row =
                            cache.get(name).cloned().map(|record| SharedRecord { life, record });
                        if row.is_none() {
                            lives.remove(name);
                        }
                        after.insert(name.clone(), row);
                        let change = (change.action() != Action::Create).then_some(change);
                        Verdict::Done(Some(RecordNews { life, change }))
                    }
                },
            });
            bytes += request.data().len() + cache.get(name).map_or(0, |record| record.data.len());
        }
        if !missing.is_empty() && self.loads < MAX_LOADS_PER_MESSAGE {
            self.loads += 1;
            return Decision::Read(missing);
        }
        let draft =
            Draft { before: rows.clone(), after: after.clone(), verdicts, usage: cache.usage() };
        Decision::Write(after, draft)
    }
}

/// Gives what changed, if anything did.
fn carry_out(
    cache: &mut Cache,
    writer: &Client,
    request: &RecordMessage,
    now: Instant,
) -> Result<Option<RecordMessage>, Rejected> {
    let name = &request.name;
    match (request.action(), cache.get(name)) {
        (Action::Create, Some(_)) | (Action::Delete, None) => Ok(None),
        (Action::Create, None) => {
            let record = Record { version: 0, data: EMPTY.into() };
            cache.set(name, record, writer.account(), now).map_err(Rejected::Failed)?;
            Ok(Some(about(name, Action::Create)))
        }
        (Action::Delete, Some(_)) => {
            cache.remove(name, now);
            Ok(Some(about(name, Action::Deleted)))
        }
        _ => apply(cache, writer, request, now).map(Some),
    }
}

fn new_life() -> i64 {
    uuid::Uuid::new_v4().as_u64_pair().1.cast_signed()
}

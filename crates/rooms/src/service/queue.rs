//! Answers `queue`.

use tokio::time::{Instant, timeout_at};

use super::{Service, within};
use crate::backlog::Call;
use crate::ladders::{QueueError, QueueRules};
use crate::limits::QUEUE_REQUEST_HELD_FOR;
use crate::protocol::{ErrorCode, QueueEntry, Refusal, to_json};
use crate::ranked::Ticket;
use crate::rules::check_queue_entry;

impl Service {
    /// The request is held for a while and then answered with null, so that a client can tell a
    /// long wait from a dead connection. Its ticket stays in the queue between requests.
    pub(super) async fn queue(&self, call: &mut Call, entry: QueueEntry) -> Result<(), Refusal> {
        let (connection, until) = (call.rpc.connection(), Instant::now() + QUEUE_REQUEST_HELD_FOR);
        let queue = self.queues.get(&entry.ladder).ok_or_else(|| {
            ErrorCode::NoSuchLadder.because("this server has no ladder of this name")
        })?;
        match self.queues.ladder_of(connection) {
            None => self.enter_queue(call, &queue.rules, entry).await?,
            Some(ladder) if ladder == entry.ladder => {}
            Some(ladder) => {
                let message =
                    format!("this connection is in the queue of {ladder}: leave it first");
                return Err(ErrorCode::AlreadyInRoom.because(message));
            }
        }
        _ = timeout_at(until, self.queues.hold(connection)).await;
        let code = self.queues.take_answer(connection).transpose()?;
        call.rpc.respond(Ok(to_json(&code)));
        Ok(())
    }

    async fn enter_queue(
        &self,
        call: &Call,
        rules: &QueueRules,
        entry: QueueEntry,
    ) -> Result<(), Refusal> {
        let rpc = &*call.rpc;
        self.count_entry(rpc)?;
        check_queue_entry(&entry, rules)?;
        // Before any wait, so that a connection which closes meanwhile leaves nothing behind.
        let id = self.queues.reserve(rpc.connection(), rpc.address(), &rules.ladder)?;
        let (user, since) = (rpc.user(), self.node.matches.now());
        let rating = async {
            let _permit = self.rating_reads.acquire().await;
            Ok(self.ladders.rating(&rules.ladder, user).await?)
        };
        match within(call.deadline, rating).await {
            Ok(rating) => {
                let QueueEntry { name, key, .. } = entry;
                self.queues.enter(Ticket { id, user: user.id.clone(), name, key, rating, since });
            }
            Err(refusal) => self.queues.answer(id, Err(refusal)),
        }
        Ok(())
    }
}

impl From<QueueError> for Refusal {
    fn from(error: QueueError) -> Self {
        match error {
            QueueError::Refused(why) => ErrorCode::NotInvited.because(why),
            QueueError::Store(error) => {
                error.log("read or store a ladder");
                Self::no_database()
            }
        }
    }
}

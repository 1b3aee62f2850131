//! Answers `queue`.

use tokio::time::timeout;

use super::Service;
use crate::backlog::Call;
use crate::ladders::{QueueError, QueueRules};
use crate::limits::QUEUE_REQUEST_HELD_FOR;
use crate::protocol::{ErrorCode, QueueEntry, Refusal, to_json};
use crate::ranked::Ticket;
use crate::rpc::Rpc;
use crate::rules::check_queue_entry;

impl Service {
    /// The request is held for a while and then answered with null, so that a client can tell a
    /// long wait from a dead connection. Its ticket stays in the queue between requests.
    pub(super) async fn queue(&self, call: &mut Call, entry: QueueEntry) -> Result<(), Refusal> {
        let connection = call.rpc.connection();
        let queue = self.queues.get(&entry.ladder).ok_or_else(|| {
            ErrorCode::NoSuchLadder.because("this server has no ladder of this name")
        })?;
        match self.queues.ladder_of(connection) {
            None => self.enter_queue(&*call.rpc, &queue.rules, entry)?,
            Some(ladder) if ladder == entry.ladder => {}
            Some(ladder) => {
                let message =
                    format!("this connection is in the queue of {ladder}: leave it first");
                return Err(ErrorCode::AlreadyInRoom.because(message));
            }
        }
        let code = match timeout(QUEUE_REQUEST_HELD_FOR, self.queues.hold(connection)).await {
            Ok(Ok(())) => self.queues.take_answer(connection).transpose()?,
            // An answer is left for the connection's newer request, or its next.
            Ok(Err(_)) | Err(_) => None,
        };
        call.rpc.respond(Ok(to_json(&code)));
        Ok(())
    }

    fn enter_queue(
        &self,
        rpc: &dyn Rpc,
        rules: &QueueRules,
        entry: QueueEntry,
    ) -> Result<(), Refusal> {
        self.count_entry(rpc)?;
        check_queue_entry(&entry, rules)?;
        self.ladders.check_login(&rules.ladder, rpc.user())?;
        let id = self.queues.reserve(rpc.connection(), rpc.address(), &rules.ladder)?;
        let QueueEntry { ladder, name, key, .. } = entry;
        let (user, since) = (rpc.user().id.clone(), self.node.matches.now());
        let ticket = Ticket { id, user, name, key, rating: 0.0, since };
        if self.arrivals.try_send((ladder, ticket)).is_err() {
            self.queues.answer(id, Err(Refusal::queues_full()));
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

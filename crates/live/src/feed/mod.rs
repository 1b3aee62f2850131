//! What the watchers of one match have been sent so far.

mod feeds;

use std::sync::Arc;

use tickseal_limits::Reservation;
use tokio::sync::watch;

pub(crate) use self::feeds::Feeds;
use crate::close_reason::CloseReason;
use crate::limits::{MAX_FEED_BYTES, MAX_FEED_MESSAGE_BYTES};

/// A list of pieces that only grows. The first is the header's message, and each of the others is
/// whole chunks. A position in it is a count of bytes.
#[derive(Clone)]
pub(crate) struct Feed(Arc<watch::Sender<Pieces>>);

/// A feed is kept up while it has one of these.
pub(crate) struct FeedReader(watch::Receiver<Pieces>);

struct Pieces {
    bytes: Vec<u8>,
    /// The position after each piece.
    ends: Vec<u32>,
    /// What a reader is told once it has read everything.
    close: Option<CloseReason>,
    memory: Reservation,
}

impl Feed {
    pub(crate) fn new(memory: Reservation) -> Self {
        let pieces = Pieces { bytes: Vec::new(), ends: Vec::new(), close: None, memory };
        Self(Arc::new(watch::Sender::new(pieces)))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.borrow().bytes.len()
    }

    /// Adds a piece, and wakes the readers. A feed that outgrows a limit is emptied and closed.
    pub(crate) fn push(&self, piece: &[u8]) -> Result<(), CloseReason> {
        let mut pushed = Ok(());
        self.0.send_modify(|pieces| {
            pushed = pieces.push(piece);
            if let Err(reason) = pushed {
                (pieces.bytes, pieces.ends, pieces.close) = (Vec::new(), Vec::new(), Some(reason));
                pieces.memory.resize(0).expect("shrinking never fails");
            }
        });
        pushed
    }

    pub(crate) fn close(&self, reason: CloseReason) {
        self.0.send_modify(|pieces| pieces.close = Some(reason));
    }

    pub(crate) fn reader(&self) -> FeedReader {
        FeedReader(self.0.subscribe())
    }

    pub(crate) fn has_readers(&self) -> bool {
        !self.0.is_closed()
    }

    pub(crate) async fn until_unread(&self) {
        self.0.closed().await;
    }
}

impl FeedReader {
    /// Waits for what follows `position`, and gives as many whole pieces as one message takes. The
    /// header comes alone.
    pub(crate) async fn read(&mut self, position: usize) -> Result<Vec<u8>, CloseReason> {
        let has_news = |pieces: &Pieces| pieces.bytes.len() > position || pieces.close.is_some();
        let pieces = self.0.wait_for(has_news).await.map_err(|_| CloseReason::Stopping)?;
        let unread = &pieces.ends[pieces.ends.partition_point(|&end| end as usize <= position)..];
        let most = if position == 0 { 0 } else { MAX_FEED_MESSAGE_BYTES };
        let fitting = unread.partition_point(|&end| end as usize - position <= most);
        match unread.get(fitting.saturating_sub(1)) {
            Some(&end) => Ok(pieces.bytes[position..end as usize].to_vec()),
            None => Err(pieces.close.expect("a feed with nothing to read has been closed")),
        }
    }
}

impl Pieces {
    fn push(&mut self, piece: &[u8]) -> Result<(), CloseReason> {
        if self.bytes.len() + piece.len() > MAX_FEED_BYTES {
            return Err(CloseReason::NotWatchable);
        }
        self.bytes.extend_from_slice(piece);
        self.ends.push(self.bytes.len() as u32);
        let allocated = self.bytes.capacity() + size_of::<u32>() * self.ends.capacity();
        self.memory.resize(allocated).map_err(|_| CloseReason::Busy)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tickseal_limits::{Budget, Limit};

    use super::*;

    fn feed(budget: &Budget) -> Feed {
        Feed::new(budget.reservation([192, 0, 2, 1].into()))
    }

    fn read(feed: &Feed, position: usize) -> Option<Result<usize, CloseReason>> {
        feed.reader().read(position).now_or_never().map(|read| read.map(|bytes| bytes.len()))
    }

    #[test]
    fn a_message_is_the_header_alone_or_as_many_whole_pieces_as_fit() {
        let (feed, half) = (feed(&Budget::new(Limit::NONE)), MAX_FEED_MESSAGE_BYTES / 2);
        assert_eq!(read(&feed, 0), None);
        for len in [7, half, half, 1, 3 * half, 2] {
            feed.push(&vec![0; len]).unwrap();
        }
        let mut position = 0;
        for len in [7, 2 * half, 1, 3 * half] {
            assert_eq!(read(&feed, position), Some(Ok(len)));
            position += len;
        }
        assert_eq!(read(&feed, position + 2), None);
        feed.close(CloseReason::FeedComplete);
        assert_eq!(read(&feed, position), Some(Ok(2)));
        assert_eq!(read(&feed, position + 2), Some(Err(CloseReason::FeedComplete)));
    }

    #[test]
    fn a_feed_that_outgrows_a_limit_says_so_and_gives_its_memory_back() {
        let long = feed(&Budget::new(Limit::NONE));
        long.push(&vec![0; MAX_FEED_BYTES]).unwrap();
        assert_eq!(long.push(&[0]), Err(CloseReason::NotWatchable));
        assert_eq!(read(&long, 0), Some(Err(CloseReason::NotWatchable)));

        let budget = Budget::new(Limit { total: usize::MAX, per_address: 1000 });
        let (first, second) = (feed(&budget), feed(&budget));
        first.push(&[0; 400]).unwrap();
        second.push(&[0; 400]).unwrap();
        assert_eq!(second.push(&[0; 400]), Err(CloseReason::Busy));
        assert_eq!(read(&second, 400), Some(Err(CloseReason::Busy)));
        assert_eq!(first.push(&[0; 400]), Ok(()));
    }
}

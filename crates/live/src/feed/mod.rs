//! What the watchers of one match have been sent so far.

mod feeds;

use std::sync::Arc;

use tickseal_limits::Reservation;
use tokio::sync::watch;

pub(crate) use self::feeds::Feeds;
use crate::close_reason::CloseReason;
use crate::limits::{MAX_FEED_BYTES, MAX_FEED_MESSAGE_BYTES};

/// A list of pieces. The first is the header's message, and each of the others is whole chunks. A
/// position in it is a count of bytes.
///
/// A feed of the log only grows. A feed of views has entry points, at which a reader needs nothing
/// earlier but the header. It keeps the pieces from its last but one, so that a reader who is a
/// little behind misses nothing.
#[derive(Clone)]
pub(crate) struct Feed(Arc<watch::Sender<Pieces>>);

/// A feed is kept up while it has one of these.
pub(crate) struct FeedReader(watch::Receiver<Pieces>);

/// One or more whole pieces.
pub(crate) struct Message {
    pub(crate) bytes: Vec<u8>,
    /// The position to read from next.
    pub(crate) end: usize,
    pub(crate) is_entry_point: bool,
}

struct Pieces {
    bytes: Vec<u8>,
    /// The offset in `bytes` after each piece.
    ends: Vec<u32>,
    /// The offset of the last entry point.
    entry_point: Option<usize>,
    /// How many bytes have been dropped after the header.
    dropped: usize,
    /// What a reader is told once it has read everything.
    close: Option<CloseReason>,
    memory: Reservation,
}

impl Feed {
    pub(crate) fn new(memory: Reservation) -> Self {
        let pieces = Pieces {
            bytes: Vec::new(),
            ends: Vec::new(),
            entry_point: None,
            dropped: 0,
            close: None,
            memory,
        };
        Self(Arc::new(watch::Sender::new(pieces)))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.borrow().len()
    }

    /// Adds a piece, and wakes the readers. A feed that outgrows a limit is emptied and closed.
    pub(crate) fn push(&self, piece: &[u8], is_entry_point: bool) -> Result<(), CloseReason> {
        let mut pushed = Ok(());
        self.0.send_modify(|pieces| {
            pushed = pieces.push(piece, is_entry_point);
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
    /// header comes alone. A reader that has only the header, or whose pieces have been dropped,
    /// goes on at the last entry point.
    pub(crate) async fn read(&mut self, position: usize) -> Result<Message, CloseReason> {
        let has_news = |pieces: &Pieces| pieces.len() > position || pieces.close.is_some();
        let pieces = self.0.wait_for(has_news).await.map_err(|_| CloseReason::Stopping)?;
        let closed = || pieces.close.expect("a feed with nothing to read has been closed");
        pieces.message(position).ok_or_else(closed)
    }
}

impl Pieces {
    fn len(&self) -> usize {
        self.dropped + self.bytes.len()
    }

    fn message(&self, position: usize) -> Option<Message> {
        let header = *self.ends.first()? as usize;
        if position == 0 {
            let bytes = self.bytes[..header].to_vec();
            return Some(Message { bytes, end: header, is_entry_point: false });
        }
        let start = match self.entry_point {
            Some(entry_point) if position == header || position < header + self.dropped => {
                entry_point
            }
            _ => position.saturating_sub(self.dropped),
        };
        // An entry point begins a message, so that another node can keep it as one.
        let next_entry_point = self.entry_point.filter(|&entry_point| entry_point > start);
        let limit = next_entry_point.unwrap_or(usize::MAX);
        let limit = limit.min(start.saturating_add(MAX_FEED_MESSAGE_BYTES));
        let unread = &self.ends[self.ends.partition_point(|&end| end as usize <= start)..];
        let fitting = unread.partition_point(|&end| end as usize <= limit);
        let end = *unread.get(fitting.saturating_sub(1))? as usize;
        Some(Message {
            bytes: self.bytes[start..end].to_vec(),
            end: self.dropped + end,
            is_entry_point: self.entry_point.is_some_and(|last| start == last || start == header),
        })
    }

    /// Drops the pieces between the header and the last entry point.
    fn drop_old_pieces(&mut self) {
        let (Some(&header), Some(entry_point)) = (self.ends.first(), self.entry_point) else {
            return;
        };
        let dropped = self.bytes.drain(header as usize..entry_point).len();
        self.ends.retain(|&end| end == header || end as usize > entry_point);
        self.ends[1..].iter_mut().for_each(|end| *end -= dropped as u32);
        self.dropped += dropped;
    }

    fn push(&mut self, piece: &[u8], is_entry_point: bool) -> Result<(), CloseReason> {
        if is_entry_point && !self.ends.is_empty() {
            self.drop_old_pieces();
            self.entry_point = Some(self.bytes.len());
        }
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
        feed.reader().read(position).now_or_never().map(|read| read.map(|it| it.bytes.len()))
    }

    #[test]
    fn a_message_is_the_header_alone_or_as_many_whole_pieces_as_fit() {
        let (feed, half) = (feed(&Budget::new(Limit::NONE)), MAX_FEED_MESSAGE_BYTES / 2);
        assert_eq!(read(&feed, 0), None);
        for len in [7, half, half, 1, 3 * half, 2] {
            feed.push(&vec![0; len], false).unwrap();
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
    fn a_feed_of_views_is_kept_from_its_last_entry_point_but_one() {
        let feed = feed(&Budget::new(Limit { total: usize::MAX, per_address: 200 }));
        let read = |position| {
            let message = feed.reader().read(position).now_or_never()?.unwrap();
            Some((String::from_utf8(message.bytes).unwrap(), message.end, message.is_entry_point))
        };
        for piece in ["header", "A", "a", "B", "b", "b", "C", "c"] {
            feed.push(piece.as_bytes(), piece < "a").unwrap();
        }
        assert_eq!(read(0), Some(("header".into(), 6, false)));
        // A newcomer, one who is far behind, and two who are a little behind.
        assert_eq!(read(6), Some(("Cc".into(), 13, true)));
        assert_eq!(read(7), Some(("Cc".into(), 13, true)));
        assert_eq!(read(8), Some(("Bbb".into(), 11, true)));
        assert_eq!(read(9), Some(("bb".into(), 11, false)));
        assert_eq!((read(11), read(13)), (read(6), None));

        (0..1000).for_each(|_| feed.push(b"0123456789", true).unwrap());
        assert_eq!(read(13), Some(("0123456789".into(), 10_013, true)));
    }

    #[test]
    fn a_feed_that_outgrows_a_limit_says_so_and_gives_its_memory_back() {
        let long = feed(&Budget::new(Limit::NONE));
        long.push(&vec![0; MAX_FEED_BYTES], false).unwrap();
        assert_eq!(long.push(&[0], false), Err(CloseReason::NotWatchable));
        assert_eq!(read(&long, 0), Some(Err(CloseReason::NotWatchable)));

        let budget = Budget::new(Limit { total: usize::MAX, per_address: 1000 });
        let (first, second) = (feed(&budget), feed(&budget));
        first.push(&[0; 400], false).unwrap();
        second.push(&[0; 400], false).unwrap();
        assert_eq!(second.push(&[0; 400], false), Err(CloseReason::Busy));
        assert_eq!(read(&second, 400), Some(Err(CloseReason::Busy)));
        assert_eq!(first.push(&[0; 400], false), Ok(()));
    }
}

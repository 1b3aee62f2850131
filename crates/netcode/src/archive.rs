//! Lets the server keep the old part of a match's log outside memory.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Storage for one match, such as a temporary file. It is needed again when a page reloads, when
/// the server plays the log to find the ending, and when the replay is written.
pub trait Archive: Send + Sync {
    /// Stores a page, and returns the key to get it back with.
    fn put(&self, page: Vec<u8>) -> u32;

    /// The page that [`put`](Self::put) returned `key` for.
    fn get(&self, key: u32) -> Vec<u8>;
}

/// The archive of simulated matches.
#[derive(Default)]
pub struct MemoryArchive(Mutex<Vec<Vec<u8>>>);

impl Archive for MemoryArchive {
    fn put(&self, page: Vec<u8>) -> u32 {
        let mut pages = self.0.lock().expect("nothing panics under this lock");
        pages.push(page);
        pages.len() as u32 - 1
    }

    fn get(&self, key: u32) -> Vec<u8> {
        self.0.lock().expect("nothing panics under this lock")[key as usize].clone()
    }
}

/// An [`Archive`] with an encoding. It is a trait so that browsers, which archive nothing, do not
/// download the encoders.
trait PageStore<T>: Send + Sync {
    /// Moves the first `len` of `entries` to a new page.
    fn store(&self, entries: &mut Vec<T>, len: usize) -> u32;
    /// `range` of the entries of these pages, followed by `recent`.
    fn load(&self, keys: &[u32], range: Range<usize>, recent: &[T]) -> Vec<T>;
}

impl<T: Clone + Serialize + DeserializeOwned> PageStore<T> for Arc<dyn Archive> {
    fn store(&self, entries: &mut Vec<T>, len: usize) -> u32 {
        let page = entries.drain(..len);
        self.put(postcard::to_stdvec(page.as_slice()).expect("a slice has a known length"))
    }

    fn load(&self, keys: &[u32], range: Range<usize>, recent: &[T]) -> Vec<T> {
        let page = |&key| -> Vec<T> {
            postcard::from_bytes(&self.get(key)).expect("an archive returns what it was given")
        };
        let old = keys.iter().flat_map(page).take(range.end).skip(range.start);
        old.chain(recent.iter().cloned()).collect()
    }
}

/// A list that grows at its end. With an archive, only its last one or two pages are in memory.
#[derive(Clone)]
pub(crate) struct PagedList<T> {
    store: Option<Arc<dyn PageStore<T>>>,
    page_len: usize,
    /// The keys of the archived pages, which come before `recent`.
    keys: Vec<u32>,
    recent: Vec<T>,
}

impl<T: Clone> PagedList<T> {
    pub(crate) fn new() -> Self {
        Self { store: None, page_len: 1024, keys: Vec::new(), recent: Vec::new() }
    }

    /// From now on, old entries move to `archive`. The list can then never be truncated.
    pub(crate) fn archive_in(&mut self, archive: &Arc<dyn Archive>, page_len: usize)
    where
        T: Serialize + DeserializeOwned,
    {
        self.store = Some(Arc::new(archive.clone()));
        self.page_len = page_len;
    }

    fn archived_len(&self) -> usize {
        self.keys.len() * self.page_len
    }

    pub(crate) fn len(&self) -> usize {
        self.archived_len() + self.recent.len()
    }

    pub(crate) fn last(&self) -> Option<&T> {
        self.recent.last()
    }

    pub(crate) fn push(&mut self, entry: T) {
        if let Some(store) = &self.store
            && self.recent.len() == 2 * self.page_len
        {
            self.keys.push(store.store(&mut self.recent, self.page_len));
        }
        self.recent.push(entry);
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        assert!(self.store.is_none(), "the server never takes a seal back");
        self.recent.truncate(len);
    }

    /// The entries in `range`, as far as the list goes.
    pub(crate) fn slice(&self, range: Range<usize>) -> Cow<'_, [T]> {
        let (archived, end) = (self.archived_len(), range.end.min(self.len()));
        let start = range.start.min(end);
        let recent = &self.recent[start.saturating_sub(archived)..end.saturating_sub(archived)];
        let Some(store) = self.store.as_ref().filter(|_| start < end.min(archived)) else {
            return Cow::Borrowed(recent);
        };
        let keys = &self.keys[start / self.page_len..end.min(archived).div_ceil(self.page_len)];
        let skipped = start % self.page_len;
        Cow::Owned(store.load(keys, skipped..skipped + end - start, recent))
    }

    /// Like [`slice`](Self::slice), with one page in memory at a time.
    pub(crate) fn iter(&self, range: Range<usize>) -> impl Iterator<Item = T> {
        let (start, end, page_len) = (range.start, range.end.min(self.len()), self.page_len);
        let page = move |page: usize| start.max(page * page_len)..end.min((page + 1) * page_len);
        let pages = (start / page_len..end.div_ceil(page_len)).map(page);
        pages.flat_map(|range| self.slice(range).into_owned())
    }

    /// As for a slice. It reads the archive only if the point is not among the recent entries.
    pub(crate) fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> usize {
        let recent = self.recent.partition_point(&is_before);
        let Some(store) = self.store.as_ref().filter(|_| recent == 0) else {
            return self.archived_len() + recent;
        };
        let in_page =
            |&key: &u32| store.load(&[key], 0..self.page_len, &[]).partition_point(&is_before);
        let whole_pages = self.keys.partition_point(|key| in_page(key) == self.page_len);
        whole_pages * self.page_len + self.keys.get(whole_pages).map_or(0, in_page)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archived_list_reads_as_a_vector_does_and_keeps_two_pages_at_most() {
        let archive: Arc<dyn Archive> = Arc::new(MemoryArchive::default());
        let (mut list, mut all) = (PagedList::new(), Vec::new());
        list.archive_in(&archive, 4);
        for entry in 0..23usize {
            list.push(entry);
            all.push(entry);
            assert!(list.recent.len() <= 8);
            assert_eq!((list.len(), list.last()), (all.len(), all.last()));
            for (start, end) in (0..26).flat_map(|start| (0..26).map(move |end| (start, end))) {
                let expected: Vec<_> = all.iter().copied().take(end).skip(start).collect();
                assert_eq!(list.slice(start..end), expected);
                assert_eq!(list.iter(start..end).collect::<Vec<_>>(), expected);
                assert_eq!(list.partition_point(|&entry| entry < end), end.min(all.len()));
            }
        }
    }
}

//! A temporary file for the old part of one match's log.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tickseal_netcode::Archive;
use tickseal_sim::format::MatchId;

use crate::limits::MAX_UNARCHIVED_BYTES;

/// The file has no name, so it goes with the match, and also with a crash. Recovery does not need
/// it: that works from the journal.
pub(crate) struct FileArchive {
    id: MatchId,
    folder: Arc<Path>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Made for the first page. A `mesh` match never has one.
    file: Option<File>,
    file_bytes: u64,
    /// By key.
    pages: Vec<Page>,
    unwritten_bytes: usize,
}

enum Page {
    Written {
        offset: u64,
        len: usize,
    },
    /// The disk did not take it.
    Unwritten(Vec<u8>),
}

impl FileArchive {
    pub(crate) fn new(id: MatchId, folder: Arc<Path>) -> Self {
        Self { id, folder, state: Mutex::default() }
    }

    /// Whether the disk has refused more than a match may keep in memory.
    pub(crate) fn is_full(&self) -> bool {
        self.state.lock().unwritten_bytes > MAX_UNARCHIVED_BYTES
    }
}

impl State {
    fn write(&mut self, folder: &Path, page: &[u8]) -> io::Result<Page> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(folder)?),
        };
        let offset = file.seek(SeekFrom::Start(self.file_bytes))?;
        file.write_all(page)?;
        self.file_bytes += page.len() as u64;
        Ok(Page::Written { offset, len: page.len() })
    }
}

impl Archive for FileArchive {
    fn put(&self, page: Vec<u8>) -> u32 {
        let mut state = self.state.lock();
        let page = state.write(&self.folder, &page).unwrap_or_else(|error| {
            if state.unwritten_bytes == 0 {
                let (id, folder) = (self.id, self.folder.display());
                tracing::error!("match {id} cannot move its log from memory to {folder}: {error}");
            }
            state.unwritten_bytes += page.len();
            Page::Unwritten(page)
        });
        state.pages.push(page);
        state.pages.len() as u32 - 1
    }

    /// A disk that fails ends this match alone, as any panic does, with the journal's replay.
    fn get(&self, key: u32) -> Vec<u8> {
        let State { file, pages, .. } = &mut *self.state.lock();
        match pages[key as usize] {
            Page::Unwritten(ref page) => page.clone(),
            Page::Written { offset, len } => {
                let (file, mut page) = (file.as_mut().expect("a page was written"), vec![0; len]);
                (file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut page)))
                    .expect("the disk returns what was written to a match's archive");
                page
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tickseal_sim::Hex;

    use super::*;

    #[test]
    fn pages_that_the_disk_refuses_stay_in_memory_up_to_a_bound() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("late");
        let archive = FileArchive::new(Hex([0; 16]), folder.as_path().into());
        let pages = [vec![1; MAX_UNARCHIVED_BYTES], vec![2], vec![3; 5000], vec![4; 7]];
        let mut keys = vec![archive.put(pages[0].clone())];
        assert!(!archive.is_full());
        keys.push(archive.put(pages[1].clone()));
        assert!(archive.is_full());

        std::fs::create_dir(&folder).unwrap();
        keys.push(archive.put(pages[2].clone()));
        assert_eq!(archive.get(keys[2]), pages[2]);
        keys.push(archive.put(pages[3].clone()));
        assert_eq!(archive.state.lock().file_bytes, 5007);
        assert!(keys.into_iter().map(|key| archive.get(key)).eq(pages));
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
    }
}

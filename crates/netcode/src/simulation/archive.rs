//! The simulated server's archive.

use std::sync::Mutex;

use crate::Archive;

/// Stands in for a file.
#[derive(Default)]
pub(crate) struct MemoryArchive(Mutex<Vec<Vec<u8>>>);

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

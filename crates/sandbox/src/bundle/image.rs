//! The memory of QuickJS once it has evaluated a bundle.

use std::fmt;

use tickseal_sim::Fault;

use crate::meter::Meter;

/// The system's page, so that an instance gets memory only for what is copied into it.
const PAGE_BYTES: usize = 4096;
type Page = [u8; PAGE_BYTES];

/// The pages that differ from those of a new instance.
pub(super) struct Image {
    len: usize,
    pages: Vec<(usize, Page)>,
}

impl Image {
    pub(super) fn of(memory: &[u8], new_memory: &[u8]) -> Self {
        let new_pages: &[Page] = new_memory.as_chunks().0;
        let mut pages = Vec::new();
        for (index, page) in memory.as_chunks().0.iter().enumerate() {
            if page != new_pages.get(index).unwrap_or(&[0; PAGE_BYTES]) {
                pages.push((index, *page));
            }
        }
        pages.shrink_to_fit();
        Self { len: memory.len(), pages }
    }

    /// Memory is all the state there is: between calls, the stack pointer is where it started.
    pub(super) fn copy_into(&self, new_instance: &mut Meter) -> Result<(), Fault> {
        new_instance.grow_memory_to(self.len)?;
        let memory = new_instance.memory().as_chunks_mut().0;
        for (index, page) in &self.pages {
            memory[*index] = *page;
        }
        Ok(())
    }

    pub(super) fn size(&self) -> usize {
        size_of_val(self.pages.as_slice())
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image({} pages)", self.pages.len())
    }
}

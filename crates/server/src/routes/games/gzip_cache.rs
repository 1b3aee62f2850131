//! Keeps game modules gzipped, so that each is compressed once and not for every download.
//!
//! A module is named by its hash, so an entry never goes stale.

use std::collections::HashMap;
use std::io::{self, BufRead, Cursor};
use std::sync::Arc;

use axum::body::Bytes;
use parking_lot::Mutex;
use tickseal_edge::gzip;
use tickseal_sim::format::Hash;
use tokio::task::spawn_blocking;

use crate::limits::MAX_GZIP_CACHE_BYTES;

type Reader = Box<dyn BufRead + Send>;

pub(super) struct GzipCache {
    max_bytes: usize,
    files: Arc<Mutex<HashMap<Hash, Bytes>>>,
    /// Held while a module is compressed, so that its other downloads wait for the result.
    compressing: Arc<tokio::sync::Mutex<()>>,
}

impl Default for GzipCache {
    fn default() -> Self {
        Self { max_bytes: MAX_GZIP_CACHE_BYTES, files: Arc::default(), compressing: Arc::default() }
    }
}

impl GzipCache {
    /// The gzipped form of `module` and its size. If there is no room for it, this gives `wasm`
    /// back unread, to be compressed as it is sent.
    pub(super) async fn get(
        &self,
        module: Hash,
        wasm: Reader,
        size: u64,
    ) -> io::Result<(Reader, u64)> {
        let cached = || self.files.lock().get(&module).cloned().map(open);
        if let Some(file) = cached() {
            return Ok(file);
        }
        let permit = self.compressing.clone().lock_owned().await;
        if let Some(file) = cached() {
            return Ok(file);
        }
        if !self.make_room(size as usize) {
            return Ok((wasm, size));
        }
        let files = self.files.clone();
        // This runs on if the client hangs up, so that the work is not lost.
        let compress = move || {
            let _permit = permit;
            let gzipped = gzip::compress(wasm)?;
            files.lock().insert(module, gzipped.clone());
            Ok(open(gzipped))
        };
        spawn_blocking(compress).await?
    }

    /// Drops modules until `size` more bytes fit. One that is being downloaded stays, since dropping
    /// it would free no memory.
    fn make_room(&self, size: usize) -> bool {
        let mut files = self.files.lock();
        let mut needed = size + files.values().map(Bytes::len).sum::<usize>();
        files.retain(|_, file| {
            let stays = needed <= self.max_bytes || !file.is_unique();
            needed -= if stays { 0 } else { file.len() };
            stays
        });
        needed <= self.max_bytes
    }
}

fn open(gzipped: Bytes) -> (Reader, u64) {
    let size = gzipped.len() as u64;
    (Box::new(Cursor::new(gzipped)), size)
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use tickseal_sim::Hex;

    use super::*;

    const SIZE: usize = 1000;

    /// Asks for the module `name`, and offers `SIZE` bytes of `fill` as its contents.
    async fn get(cache: &GzipCache, name: u8, fill: u8) -> Reader {
        let wasm = Box::new(Cursor::new([fill; SIZE]));
        cache.get(Hex([name; 32]), wasm, SIZE as u64).await.unwrap().0
    }

    fn read(mut file: Reader) -> Vec<u8> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).unwrap();
        bytes
    }

    fn gzipped(fill: u8) -> Bytes {
        gzip::compress(&[fill; SIZE][..]).unwrap()
    }

    #[tokio::test]
    async fn only_the_first_of_several_downloads_reads_the_module() {
        let cache = GzipCache::default();
        let (first, second) = tokio::join!(biased; get(&cache, 1, b'a'), get(&cache, 1, b'b'));
        for file in [first, second, get(&cache, 1, b'c').await] {
            assert_eq!(read(file), gzipped(b'a'));
        }
    }

    #[tokio::test]
    async fn a_full_cache_drops_a_module_only_once_its_downloads_have_ended() {
        let cache = GzipCache { max_bytes: SIZE, ..GzipCache::default() };
        let download = get(&cache, 1, b'a').await;
        assert_eq!(read(get(&cache, 2, b'b').await), [b'b'; SIZE]);
        drop(download);
        assert_eq!(read(get(&cache, 2, b'b').await), gzipped(b'b'));
        assert_eq!(cache.files.lock().len(), 1);
    }
}

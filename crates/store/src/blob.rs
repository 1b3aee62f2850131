//! Reads a replay's log or a game's file in chunks, so that neither has to fit into memory.

use std::io::{self, BufRead, ErrorKind, Read, Seek, SeekFrom};

use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::{GameEntry, Store, StoreError};

const MIN_CHUNK_BYTES: u64 = 256 << 10;
/// SQLite loads a whole value to give a part of it, so with chunks of a fixed size the time would
/// grow with the square of the file's.
const MAX_CHUNKS: u64 = 16;

/// Where one kind of file is stored.
#[derive(Clone, Copy)]
struct Column {
    table: &'static str,
    key: &'static str,
    name: &'static str,
}

const REPLAY_LOGS: Column = Column { table: "replay_logs", key: "id", name: "log" };
const GAME_MODULES: Column = Column { table: "games", key: "module", name: "wasm" };
const BUNDLES: Column = Column { table: "bundles", key: "hash", name: "file" };

/// A stored file. It holds no connection between reads, and needs no transaction, because a file
/// is named by its hash and never changes.
///
/// Reading blocks, so it must not be done in a task. An error wraps a [`StoreError`], or has the
/// kind [`ErrorKind::NotFound`] if the file was deleted meanwhile.
pub struct Blob {
    store: Store,
    runtime: Handle,
    column: Column,
    id: String,
    size: u64,
    position: u64,
    chunk: Vec<u8>,
    chunk_start: u64,
}

impl Store {
    /// The log of the replay with this id.
    pub async fn open_replay_log(&self, id: &str) -> Result<Option<Blob>, StoreError> {
        self.open_blob(REPLAY_LOGS, id).await
    }

    /// The file of a game.
    pub async fn open_game(&self, game: &GameEntry) -> Result<Option<Blob>, StoreError> {
        self.open_blob(if game.bundle.is_some() { BUNDLES } else { GAME_MODULES }, &game.hash).await
    }

    async fn open_blob(&self, column: Column, id: &str) -> Result<Option<Blob>, StoreError> {
        let Column { table, key, name } = column;
        let sql = format!("SELECT CAST(LENGTH({name}) AS BIGINT) FROM {table} WHERE {key} = $1");
        let size: Option<i64> = on_database!(self, |db| {
            Ok(sqlx::query_scalar(sqlx::AssertSqlSafe(sql)).bind(id).fetch_optional(db).await?)
        })?;
        Ok(size.map(|size| Blob {
            store: self.clone(),
            runtime: Handle::current(),
            column,
            id: id.to_owned(),
            size: size.unsigned_abs(),
            position: 0,
            chunk: Vec::new(),
            chunk_start: 0,
        }))
    }

    async fn read_chunk(
        &self,
        Column { table, key, name }: Column,
        id: &str,
        start: u64,
        length: u64,
    ) -> Result<Option<Vec<u8>>, StoreError> {
        let sql = format!("SELECT substr({name}, $2, $3) FROM {table} WHERE {key} = $1");
        on_database!(self, |db| {
            let query = sqlx::query_scalar(sqlx::AssertSqlSafe(sql));
            Ok(query.bind(id).bind(start as i32 + 1).bind(length as i32).fetch_optional(db).await?)
        })
    }
}

impl Blob {
    /// How much of a file of `size` bytes is in memory at one time.
    pub fn chunk_size(size: u64) -> u64 {
        size.div_ceil(MAX_CHUNKS).max(MIN_CHUNK_BYTES).min(size)
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// In a task rather than by `block_on`, which would panic while the runtime shuts down.
    fn fetch(&self) -> io::Result<Vec<u8>> {
        let (store, id) = (self.store.clone(), self.id.clone());
        let (column, start, length) = (self.column, self.position, Self::chunk_size(self.size));
        let (sender, chunk) = oneshot::channel();
        self.runtime
            .spawn(async move { sender.send(store.read_chunk(column, &id, start, length).await) });
        let chunk = chunk.blocking_recv().unwrap_or(Err(sqlx::Error::PoolClosed.into()));
        let chunk = chunk.map_err(io::Error::other)?.filter(|chunk| !chunk.is_empty());
        chunk.ok_or_else(|| io::Error::new(ErrorKind::NotFound, "the file was deleted"))
    }
}

impl BufRead for Blob {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position >= self.size {
            return Ok(&[]);
        }
        let loaded = self.chunk_start..self.chunk_start + self.chunk.len() as u64;
        if !loaded.contains(&self.position) {
            (self.chunk, self.chunk_start) = (self.fetch()?, self.position);
        }
        Ok(&self.chunk[(self.position - self.chunk_start) as usize..])
    }

    fn consume(&mut self, count: usize) {
        self.position += count as u64;
    }
}

impl Read for Blob {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl Seek for Blob {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
        };
        self.position = position.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

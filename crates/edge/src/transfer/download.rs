//! Streams a stored file to a client, gzipped if the client accepts that.
//!
//! A piece is read only when the connection has room for it, so a slow reader holds a few buffers,
//! and neither a thread nor a connection to the database.

use std::io::{self, BufRead, ErrorKind, Read};
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, VARY};
use axum::http::{HeaderMap, HeaderValue};
use axum::response::{IntoResponse, Response};
use flate2::Compression;
use flate2::bufread::{GzEncoder, MultiGzDecoder};
use futures_util::stream::try_unfold;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::bodies::MemoryCost;
use super::budget::Share;
use crate::gzip;

const PIECE_BYTES: usize = 32 << 10;
/// About what gzip's state takes.
const ENCODER_BYTES: usize = 256 << 10;
const DECODER_BYTES: usize = 48 << 10;

/// The threads that read and compress, for all downloads together.
static WORKERS: Semaphore = Semaphore::const_new(2);

/// A file to send, plain or gzipped.
pub struct StoredFile {
    /// Reads the file as it is stored. It may block.
    pub reader: Box<dyn BufRead + Send>,
    /// The stored size, in bytes.
    pub size: u64,
    /// How much of the file `reader` holds in memory at one time.
    pub buffer_bytes: usize,
}

/// The response that carries a file.
pub async fn download(
    StoredFile { reader: mut file, size, buffer_bytes }: StoredFile,
    request: &HeaderMap,
    share: Arc<Share>,
) -> io::Result<Response> {
    let sniff = move || Ok((file.fill_buf()?.starts_with(&gzip::MAGIC), file));
    let (is_stored_gzipped, file) = run_queued(&share, sniff).await?;
    let is_sent_gzipped = gzip::is_accepted(request);
    let mut headers = HeaderMap::from_iter([(VARY, ACCEPT_ENCODING.into())]);
    if is_sent_gzipped {
        headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    let (reader, gzip_bytes): (Box<dyn Read + Send>, _) = match (is_stored_gzipped, is_sent_gzipped)
    {
        (true, false) => (Box::new(MultiGzDecoder::new(file)), DECODER_BYTES),
        (false, true) => (Box::new(GzEncoder::new(file, Compression::default())), ENCODER_BYTES),
        _ => {
            headers.insert(CONTENT_LENGTH, size.into());
            (Box::new(file), 0)
        }
    };
    let pieces = try_unfold(reader, move |reader| {
        let share = share.clone();
        async move { run_queued(&share, move || next_piece(reader)).await }
    });
    let cost = MemoryCost(buffer_bytes + gzip_bytes + 2 * PIECE_BYTES);
    Ok((headers, axum::Extension(cost), Body::from_stream(pieces)).into_response())
}

fn next_piece<R: Read>(mut reader: R) -> io::Result<Option<(Bytes, R)>> {
    let mut piece = Vec::with_capacity(PIECE_BYTES);
    let read = reader.by_ref().take(PIECE_BYTES as u64).read_to_end(&mut piece);
    if let Err(error) = &read
        && error.kind() != ErrorKind::NotFound
    {
        tracing::error!("a download broke off: {error}");
    }
    Ok((read? > 0).then(|| (piece.into(), reader)))
}

/// Runs `work` on a worker, after the address's other work. It is a task of its own, so that it
/// leaves the queue even if the connection stops polling the body.
async fn run_queued<T: Send + 'static>(
    share: &Arc<Share>,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let share = share.clone();
    let task = tokio::spawn(async move {
        let _turn = share.turn().await;
        let _worker = WORKERS.acquire().await;
        spawn_blocking(work).await?
    });
    task.await?
}

//! The web root as `ServeDir` sees it: whatever may not be served is not there.

use std::fs;
use std::io::{self, ErrorKind, SeekFrom};
use std::path::{Component, Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::SystemTime;

use tokio::io::{AsyncRead, AsyncSeek, ReadBuf};
use tower_http::services::fs::{Backend, File, Metadata};

const COMPRESSED: [&str; 3] = ["br", "gz", "zst"];

#[derive(Clone)]
pub(super) struct Folder {
    root: Arc<Path>,
    private: Arc<[PathBuf]>,
    /// The request names a compressed file itself, rather than one that it may stand in for.
    wants_archive: bool,
}

impl Folder {
    pub(super) fn new(root: &Path, private: Arc<[PathBuf]>, requested: &str) -> Self {
        Self { root: root.into(), private, wants_archive: is_compressed(Path::new(requested)) }
    }

    /// Where `path` leads once links are followed, if that may be served.
    fn find(&self, path: &Path) -> io::Result<(PathBuf, fs::Metadata)> {
        let root = self.root.canonicalize()?;
        // A loop of links, or a name that is too long, is no fault of the server's.
        let real = root.join(path).canonicalize().map_err(|_| ErrorKind::NotFound)?;
        let metadata = real.metadata()?;
        let is_public = real.strip_prefix(&root).is_ok_and(|within| !is_hidden(within))
            && !is_hidden(path)
            && !is_private(&real, &root, &self.private)
            // Opening a pipe would wait for ever.
            && (metadata.is_file() || metadata.is_dir());
        if !is_public || self.is_stale(&root.join(path), &metadata) {
            return Err(ErrorKind::NotFound.into());
        }
        Ok((real, metadata))
    }

    /// Whether this is a compressed copy that was left behind when its original was replaced.
    fn is_stale(&self, path: &Path, copy: &fs::Metadata) -> bool {
        // Compressors give the copy the original's time, but some cut it to whole seconds.
        let lead = || {
            let original = path.with_extension("").metadata().ok()?;
            original.modified().ok()?.duration_since(copy.modified().ok()?).ok()
        };
        !self.wants_archive && is_compressed(path) && lead().is_some_and(|lead| lead.as_secs() > 0)
    }
}

fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| COMPRESSED.iter().any(|known| extension == *known))
}

/// `real` and `root` are canonical.
pub(super) fn is_private(real: &Path, root: &Path, private: &[PathBuf]) -> bool {
    private.iter().any(|private| real.starts_with(root.join(private)))
}

pub(super) fn is_hidden(path: &Path) -> bool {
    path.components().any(
        |part| matches!(part, Component::Normal(name) if name.as_encoded_bytes().starts_with(b".")),
    )
}

type Pending<T> = Pin<Box<dyn Future<Output = io::Result<T>> + Send>>;

fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Pending<T> {
    Box::pin(async { tokio::task::spawn_blocking(work).await? })
}

impl Backend for Folder {
    type File = OpenFile;
    type Metadata = FileMetadata;
    type OpenFuture = Pending<OpenFile>;
    type MetadataFuture = Pending<FileMetadata>;

    fn open(&self, path: PathBuf) -> Self::OpenFuture {
        let folder = self.clone();
        run_blocking(move || {
            let file = fs::File::open(folder.find(&path)?.0)?;
            let metadata = file.metadata()?;
            if metadata.is_dir() {
                return Err(ErrorKind::NotFound.into());
            }
            Ok(OpenFile(file.into(), FileMetadata(metadata)))
        })
    }

    fn metadata(&self, path: PathBuf) -> Self::MetadataFuture {
        let folder = self.clone();
        run_blocking(move || Ok(FileMetadata(folder.find(&path)?.1)))
    }
}

/// The length and time that a file's ETag is made of.
#[derive(Clone)]
pub(super) struct FileMetadata(fs::Metadata);

impl Metadata for FileMetadata {
    fn is_dir(&self) -> bool {
        self.0.is_dir()
    }

    /// When the file was put here. Reproducible builds give every version the same time of
    /// modification, and often the same length.
    #[cfg(unix)]
    fn modified(&self) -> io::Result<SystemTime> {
        use std::os::unix::fs::MetadataExt;
        let (seconds, nanos) = (self.0.ctime().unsigned_abs(), self.0.ctime_nsec() as u32);
        Ok(SystemTime::UNIX_EPOCH + std::time::Duration::new(seconds, nanos))
    }

    #[cfg(not(unix))]
    fn modified(&self) -> io::Result<SystemTime> {
        self.0.modified()
    }

    fn len(&self) -> u64 {
        self.0.len()
    }
}

pub(super) struct OpenFile(tokio::fs::File, FileMetadata);

impl File for OpenFile {
    type Metadata = FileMetadata;
    type MetadataFuture<'a> = std::future::Ready<io::Result<FileMetadata>>;

    fn metadata(&self) -> Self::MetadataFuture<'_> {
        std::future::ready(Ok(self.1.clone()))
    }
}

impl AsyncRead for OpenFile {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl AsyncSeek for OpenFile {
    fn start_seek(mut self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        Pin::new(&mut self.0).start_seek(position)
    }

    fn poll_complete(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        Pin::new(&mut self.0).poll_complete(cx)
    }
}

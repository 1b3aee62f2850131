//! Receives uploads into temporary files, so that a slow or stalled one takes no memory.

use std::fs::File;
use std::net::IpAddr;
use std::path::PathBuf;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use tickseal_edge::transfer::{Budget, Share};
use tickseal_replays::MAX_UPLOAD_BYTES;
use tokio::io::{AsyncSeekExt, AsyncWriteExt};
use tokio::task::spawn_blocking;

use crate::limits::{UPLOAD_SPACE, UPLOAD_TIMEOUT};
use crate::routes::error::ApiError;

pub(super) struct Uploads {
    folder: PathBuf,
    budget: Budget,
}

impl Uploads {
    /// The files in `folder` have no names, so not even a crash leaves one behind.
    pub(super) fn new(folder: PathBuf, is_limited: bool) -> Self {
        Self { folder, budget: Budget::new(is_limited.then_some(UPLOAD_SPACE)) }
    }

    /// The whole body, and its share, to hold while the file is in use.
    pub(super) async fn receive(
        &self,
        from: IpAddr,
        body: Body,
    ) -> Result<(File, Share), ApiError> {
        let share = self.budget.share(from);
        let late = |_| {
            ApiError::new(StatusCode::REQUEST_TIMEOUT, "upload_timeout", "the upload took too long")
        };
        let file = tokio::time::timeout(UPLOAD_TIMEOUT, self.write(body, &share)).await;
        Ok((file.map_err(late)??, share))
    }

    async fn write(&self, mut body: Body, share: &Share) -> Result<File, ApiError> {
        let folder = self.folder.clone();
        let file = spawn_blocking(move || tempfile::tempfile_in(folder)).await;
        let mut file = tokio::fs::File::from_std(file.map_err(std::io::Error::from)??);
        let mut size = 0;
        loop {
            // The hint is what remains of a Content-Length, so that is refused before it is sent.
            if body.size_hint().lower().saturating_add(size) > MAX_UPLOAD_BYTES as u64 {
                let message = format!("a replay may have up to {} MiB", MAX_UPLOAD_BYTES >> 20);
                return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message));
            }
            let Some(frame) = body.frame().await else { break };
            let frame = frame.map_err(|_| {
                ApiError::new(StatusCode::BAD_REQUEST, "bad_body", "the upload broke off")
            })?;
            if let Some(chunk) = frame.data_ref() {
                share.grow(chunk.len())?;
                size += chunk.len() as u64;
                file.write_all(chunk).await?;
            }
        }
        file.flush().await?;
        file.rewind().await?;
        Ok(file.into_std().await)
    }
}

//! Reads uploads into memory, within bounds on each and on all together.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::serve::ApiError;

/// An hour of the arena with eight players takes 24 MiB.
const MAX_UPLOAD_BYTES: usize = 32 << 20;
const MAX_BYTES_IN_FLIGHT: usize = 2 * MAX_UPLOAD_BYTES;
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(120);

/// Counts the bytes that have arrived rather than the uploads, so that idle ones block nobody.
pub(super) struct UploadBudget(Semaphore);

impl UploadBudget {
    pub(super) fn new() -> Self {
        Self(Semaphore::new(MAX_BYTES_IN_FLIGHT))
    }

    /// The whole body, and its share of the budget, to hold while the bytes are in use.
    pub(super) async fn read(
        &self,
        body: Body,
    ) -> Result<(Vec<u8>, SemaphorePermit<'_>), ApiError> {
        let late = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the upload took too long");
        tokio::time::timeout(UPLOAD_TIMEOUT, self.collect(body)).await.map_err(late)?
    }

    async fn collect(&self, mut body: Body) -> Result<(Vec<u8>, SemaphorePermit<'_>), ApiError> {
        let take = |len: usize| {
            let busy = "too many uploads are under way: try again shortly";
            let permit = self.0.try_acquire_many(len as u32);
            permit.map_err(|_| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, busy))
        };
        let (mut bytes, mut share) = (Vec::new(), take(0)?);
        loop {
            // The hint is what remains of a Content-Length, so that is refused before it is sent.
            if body.size_hint().lower().saturating_add(bytes.len() as u64) > MAX_UPLOAD_BYTES as u64
            {
                let message = format!("a replay may have up to {} MiB", MAX_UPLOAD_BYTES >> 20);
                return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
            }
            let Some(frame) = body.frame().await else { return Ok((bytes, share)) };
            let frame = frame
                .map_err(|_| ApiError::new(StatusCode::BAD_REQUEST, "the upload broke off"))?;
            if let Some(chunk) = frame.data_ref() {
                share.merge(take(chunk.len())?);
                bytes.extend_from_slice(chunk);
            }
        }
    }
}

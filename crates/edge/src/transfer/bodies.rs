//! Bounds the memory that the bodies of requests and responses take, on every route.
//!
//! A response is charged until its last byte has gone to the kernel, so a client that does not
//! read pays for what waits for it.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, ETAG,
};
use axum::response::{IntoResponse, Response};
use axum::{BoxError, Router};
use futures_util::StreamExt;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use tower::ServiceExt;

use super::budget::{Budget, Limits, Share};
use crate::refusal::Refusal;

pub(crate) const LIMITS: Limits = Limits {
    what: "large requests and downloads",
    per_address: 32 << 20,
    total: 64 << 20,
    reserve: 16 << 20,
    small: 1 << 20,
};
/// A body up to this size is not charged: the limits on connections bound those.
const FREE_BYTES: usize = 32 << 10;
/// The buffers of a file that is streamed from `--web-root`.
const STREAM_BYTES: usize = 128 << 10;

/// An extension of a response, which says how much memory it takes if its size does not.
#[derive(Clone, Copy)]
pub struct MemoryCost(pub usize);

/// Answers a request, which gets its `Arc<Share>` as an extension. The body of an upload goes to
/// the disk, under a budget of its own.
pub(crate) async fn answer(
    router: Router,
    budget: &Budget,
    client: IpAddr,
    mut request: Request,
    is_upload: bool,
) -> Response {
    let share = Arc::new(budget.share(client));
    request.extensions_mut().insert(share.clone());
    let refusal = Arc::new(Mutex::new(None));
    let is_small = request.body().size_hint().upper().is_some_and(|size| size <= FREE_BYTES as u64);
    if !is_small && !is_upload {
        request = request.map(|body| charge_request(body, budget.share(client), refusal.clone()));
    }
    let response = router.oneshot(request).await.into_response();
    if let Some(refusal) = refusal.lock().take() {
        return refuse(response, refusal);
    }
    let cost = memory_cost(&response).min(LIMITS.per_address);
    if cost <= FREE_BYTES {
        return response;
    }
    match share.grow(cost) {
        Ok(()) => response.map(|body| hold_until_sent(body, share)),
        Err(refusal) => refuse(response, refusal),
    }
}

/// Charges the bytes as they arrive. The route sees a refusal as a body that broke off.
fn charge_request(body: Body, share: Share, refusal: Arc<Mutex<Option<Refusal>>>) -> Body {
    let mut free = FREE_BYTES;
    Body::from_stream(body.into_data_stream().map(move |chunk| {
        let chunk = chunk?;
        let cost = chunk.len().saturating_sub(free);
        free = free.saturating_sub(chunk.len());
        if cost > 0
            && let Err(error) = share.grow(cost)
        {
            *refusal.lock() = Some(error);
            return Err(BoxError::from("over the budget"));
        }
        Ok(chunk)
    }))
}

fn memory_cost(response: &Response) -> usize {
    if let Some(&MemoryCost(bytes)) = response.extensions().get() {
        return bytes;
    }
    if let Some(size) = response.body().size_hint().exact() {
        return size as usize;
    }
    let length = response.headers().get(CONTENT_LENGTH);
    let length = length.and_then(|length| length.to_str().ok()?.parse().ok());
    length.unwrap_or(STREAM_BYTES).min(STREAM_BYTES)
}

/// hyper drops a body as soon as it has queued the last chunk, so each chunk holds the share too.
fn hold_until_sent(body: Body, share: Arc<Share>) -> Body {
    struct Chunk {
        bytes: Bytes,
        _share: Arc<Share>,
    }
    impl AsRef<[u8]> for Chunk {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }
    let hold = move |bytes| Bytes::from_owner(Chunk { bytes, _share: share.clone() });
    Body::new(body.map_frame(move |frame| frame.map_data(&hold)))
}

/// Keeps the headers that are not about the body, so that a page of another origin can read why.
fn refuse(response: Response, refusal: Refusal) -> Response {
    let mut headers = response.into_parts().0.headers;
    for name in
        [CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, ETAG]
    {
        headers.remove(name);
    }
    let mut refusal = refusal.into_response();
    headers.extend(refusal.headers_mut().drain());
    *refusal.headers_mut() = headers;
    refusal
}

#[cfg(test)]
mod tests {
    use axum::http::Method;
    use axum::routing::get;

    use super::*;

    const LARGE: usize = 1 << 20;

    async fn ask(budget: &Budget, last: u8, method: Method, body: Body) -> Response {
        let route = get(async || vec![0; LARGE]).post(async |_: Bytes| ());
        let request = Request::builder().method(method).body(body).unwrap();
        answer(Router::new().route("/", route), budget, [192, 0, 2, last].into(), request, false)
            .await
    }

    #[tokio::test]
    async fn a_large_response_is_charged_until_its_last_chunk_is_dropped() {
        let budget = Budget::new(Some(Limits { per_address: LARGE, ..LIMITS }));
        let fetch = async |last| ask(&budget, last, Method::GET, Body::empty()).await;
        let unsent = fetch(1).await.into_body().frame().await;
        assert_eq!([fetch(1).await.status(), fetch(2).await.status()], [429, 200]);
        drop(unsent);
        assert_eq!(fetch(1).await.status(), 200);
    }

    #[tokio::test]
    async fn a_request_is_refused_when_its_body_passes_the_budget() {
        let budget = Budget::new(Some(Limits { per_address: LARGE, ..LIMITS }));
        let post = async |size| ask(&budget, 1, Method::POST, vec![0; size].into()).await.status();
        assert_eq!([post(LARGE).await, post(LARGE + 2 * FREE_BYTES).await], [200, 429]);
    }
}

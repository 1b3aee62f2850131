//! Reads uploads into memory, within bounds on each, on each address and on all together.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use tickseal_matches::{MAX_UPLOAD_BYTES, subscriber};
use tokio::sync::OwnedMutexGuard;

use crate::serve::ApiError;

const MAX_BYTES_IN_FLIGHT: usize = 2 * MAX_UPLOAD_BYTES;
/// Beyond those, for addresses that have sent little. So large uploads do not keep out the replay
/// of an ordinary match.
const RESERVED_BYTES: usize = 32 << 20;
const LITTLE_BYTES: usize = 2 << 20;
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(120);

/// Counts the bytes that have arrived rather than the uploads, so that idle ones block nobody.
#[derive(Default)]
pub(super) struct UploadBudget(Arc<Mutex<InFlight>>);

#[derive(Default)]
struct InFlight {
    total: usize,
    by_address: HashMap<IpAddr, Sender>,
}

#[derive(Default)]
struct Sender {
    bytes: usize,
    turn: Arc<tokio::sync::Mutex<()>>,
}

/// One upload's part of the budget, until it is dropped.
pub(super) struct Share {
    of: Arc<Mutex<InFlight>>,
    address: IpAddr,
    bytes: usize,
}

impl UploadBudget {
    /// The whole body, and its share, to hold while the bytes are in use.
    pub(super) async fn read(
        &self,
        from: IpAddr,
        body: Body,
    ) -> Result<(Vec<u8>, Share), ApiError> {
        let mut share = self.share(from);
        let late = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the upload took too long");
        let file = tokio::time::timeout(UPLOAD_TIMEOUT, collect(body, &mut share)).await;
        Ok((file.map_err(late)??, share))
    }

    fn share(&self, address: IpAddr) -> Share {
        Share { of: self.0.clone(), address: subscriber(address), bytes: 0 }
    }
}

async fn collect(mut body: Body, share: &mut Share) -> Result<Vec<u8>, ApiError> {
    let mut bytes = Vec::new();
    loop {
        // The hint is what remains of a Content-Length, so that is refused before it is sent.
        if body.size_hint().lower().saturating_add(bytes.len() as u64) > MAX_UPLOAD_BYTES as u64 {
            let message = format!("a replay may have up to {} MiB", MAX_UPLOAD_BYTES >> 20);
            return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        let Some(frame) = body.frame().await else { return Ok(bytes) };
        let frame =
            frame.map_err(|_| ApiError::new(StatusCode::BAD_REQUEST, "the upload broke off"))?;
        if let Some(chunk) = frame.data_ref() {
            if !share.grow(chunk.len()) {
                let message = "too many uploads are under way: try again shortly";
                return Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, message));
            }
            bytes.extend_from_slice(chunk);
        }
    }
}

impl Share {
    /// Waits for the address's other uploads. A small file can unpack to much work, and so one
    /// address must not have more than one place in the line for the parser.
    pub(super) async fn turn(&self) -> OwnedMutexGuard<()> {
        let turn = self.of.lock().by_address.get(&self.address).map(|sender| sender.turn.clone());
        turn.unwrap_or_default().lock_owned().await
    }

    fn grow(&mut self, bytes: usize) -> bool {
        let mut in_flight = self.of.lock();
        let own = in_flight.by_address.get(&self.address).map_or(0, |sender| sender.bytes) + bytes;
        let reserve = if own <= LITTLE_BYTES { RESERVED_BYTES } else { 0 };
        let fits = in_flight.total + bytes <= MAX_BYTES_IN_FLIGHT + reserve;
        if fits && bytes > 0 {
            in_flight.total += bytes;
            in_flight.by_address.entry(self.address).or_default().bytes = own;
            self.bytes += bytes;
        }
        fits
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut in_flight = self.of.lock();
        in_flight.total -= self.bytes;
        if let Entry::Occupied(mut sender) = in_flight.by_address.entry(self.address) {
            sender.get_mut().bytes -= self.bytes;
            if sender.get().bytes == 0 {
                sender.remove();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_uploads_of_one_address_take_turns() {
        let budget = UploadBudget::default();
        let mut shares = [1, 1, 2].map(|last| budget.share(IpAddr::from([192, 0, 2, last])));
        assert!(shares.iter_mut().all(|share| share.grow(1)));
        let _first = shares[0].turn().await;
        let may_go = |share: &Share| futures_util::FutureExt::now_or_never(share.turn()).is_some();
        assert!(!may_go(&shares[1]) && may_go(&shares[2]));
    }

    #[test]
    fn an_address_that_fills_the_budget_leaves_room_for_small_uploads_of_others() {
        let budget = UploadBudget::default();
        let share = |last| budget.share(IpAddr::from([192, 0, 2, last]));
        let (mut hog, mut player) = (share(1), share(2));
        assert!(hog.grow(MAX_BYTES_IN_FLIGHT) && !share(1).grow(1));
        assert!(player.grow(LITTLE_BYTES) && !player.grow(1));
        drop(hog);
        assert!(player.grow(1));
        drop(player);
        assert!(budget.0.lock().by_address.is_empty());
    }
}

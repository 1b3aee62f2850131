//! Lets a look-up wait for whoever adds bundles from a folder, so that a match which starts just
//! after a deployment does not miss its bundle.
//!
//! One scan answers all who asked before it began, so requests take no memory, and the scanner
//! alone decides how often it works.

use tickseal_store::StoreError;
use tokio::sync::watch;

/// Where scans of a folder are asked for and answered. Clones share their state.
#[derive(Clone, Default)]
pub struct Scans(watch::Sender<Progress>);

#[derive(Default)]
struct Progress {
    is_wanted: bool,
    begun: u64,
    ended: u64,
    has_failed: bool,
}

impl Scans {
    /// Returns once a scan that began after this call has ended. It fails if the database failed in
    /// that scan, since a bundle may then be in the folder and not be stored.
    pub async fn request(&self) -> Result<(), StoreError> {
        let (mut progress, mut next) = (self.0.subscribe(), 0);
        self.0.send_if_modified(|progress| {
            next = progress.begun + 1;
            !std::mem::replace(&mut progress.is_wanted, true)
        });
        let progress = progress.wait_for(|progress| progress.ended >= next).await;
        match progress.expect("`self` has the sender").has_failed {
            true => Err(StoreError::Unreachable),
            false => Ok(()),
        }
    }

    /// For the scanner: returns once somebody waits for a scan.
    pub async fn wanted(&self) {
        _ = self.0.subscribe().wait_for(|progress| progress.is_wanted).await;
    }

    /// For the scanner: runs `scan`, which says whether the database worked, and answers those who
    /// have asked so far.
    pub async fn run(&self, scan: impl Future<Output = bool>) {
        self.0.send_modify(|progress| {
            progress.is_wanted = false;
            progress.begun += 1;
        });
        let has_worked = scan.await;
        self.0.send_modify(|progress| {
            progress.ended += 1;
            progress.has_failed = !has_worked;
        });
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Poll, Waker};

    use super::*;

    #[tokio::test]
    async fn a_request_is_answered_by_the_first_scan_that_begins_after_it() {
        let (scans, mut context) = (Scans::default(), Context::from_waker(Waker::noop()));
        let (mut early, mut late) = (pin!(scans.request()), pin!(scans.request()));
        assert!(early.as_mut().poll(&mut context).is_pending());
        scans.wanted().await;
        scans.run(async { late.as_mut().poll(&mut context).is_pending() }).await;
        assert!(matches!(early.poll(&mut context), Poll::Ready(Ok(()))));
        assert!(late.as_mut().poll(&mut context).is_pending());

        scans.wanted().await;
        scans.run(async { false }).await;
        assert!(late.await.is_err());
        assert!(pin!(scans.wanted()).poll(&mut context).is_pending());
    }
}

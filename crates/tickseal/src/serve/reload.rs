//! The signals that make the server read its files again.
//!
//! nginx reloads on SIGHUP and coturn on SIGUSR2, and logrotate sends them SIGUSR1 or SIGHUP. By
//! default each would end the process, so all three reload, in every role.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// Tells a part of the server when to reload. Signals that come during a reload cause one more.
#[derive(Clone)]
pub(crate) struct Reloads(watch::Receiver<()>);

impl Reloads {
    /// `read_once` are the files that only a restart reads again. A reload warns if one has changed.
    pub(super) fn listen(read_once: impl Iterator<Item = PathBuf>) -> io::Result<Self> {
        let (sender, receiver) = watch::channel(());
        #[cfg(unix)]
        for kind in [SignalKind::hangup(), SignalKind::user_defined1(), SignalKind::user_defined2()]
        {
            let (mut signal, sender) = (signal(kind)?, sender.clone());
            tokio::spawn(async move {
                while signal.recv().await.is_some() {
                    tracing::info!("reloading");
                    sender.send_replace(());
                }
            });
        }
        let files: Vec<_> = read_once.map(|path| (modified(&path), path)).collect();
        let mut reloads = Self(receiver.clone());
        tokio::spawn(async move {
            while reloads.next().await {
                for (_, path) in files.iter().filter(|(time, path)| modified(path) != *time) {
                    tracing::warn!("{} has changed, and takes effect at a restart", path.display());
                }
            }
        });
        Ok(Self(receiver))
    }

    /// Waits for a signal. Gives false if none can come.
    pub(crate) async fn next(&mut self) -> bool {
        self.0.changed().await.is_ok()
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

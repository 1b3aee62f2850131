//! When to stop: at once on Ctrl+C, and on SIGTERM once the matches have ended.

use std::io;
use std::time::Duration;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

pub(super) struct Signals {
    #[cfg(unix)]
    terminate: Signal,
    #[cfg(unix)]
    interrupt: Signal,
    #[cfg(windows)]
    terminate: tokio::signal::windows::CtrlBreak,
    #[cfg(windows)]
    interrupt: tokio::signal::windows::CtrlC,
}

impl Signals {
    /// From here on, a signal waits for [`Self::wait`] rather than ending the process.
    pub(super) fn listen() -> io::Result<Self> {
        #[cfg(unix)]
        let (terminate, interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        #[cfg(windows)]
        let (terminate, interrupt) =
            (tokio::signal::windows::ctrl_break()?, tokio::signal::windows::ctrl_c()?);
        Ok(Self { terminate, interrupt })
    }

    /// Waits for a signal, and after SIGTERM for `drain`, for `patience` or for another signal.
    pub(super) async fn wait(mut self, patience: Duration, drain: impl Future<Output = ()>) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => return,
        }
        let time = humantime::format_duration(patience);
        tracing::info!("draining: matches have {time} to end, and a second signal stops at once");
        tokio::select! {
            drained = tokio::time::timeout(patience, drain) => {
                if drained.is_err() {
                    tracing::warn!("--drain-timeout has passed: the remaining matches are cut short");
                }
            }
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}

//! When to stop: at once on Ctrl+C, and on SIGTERM or SIGQUIT once the matches have ended.

use std::io;
use std::time::Duration;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

#[derive(PartialEq)]
enum Request {
    Drain,
    StopNow,
}

pub(super) struct Signals {
    #[cfg(unix)]
    terminate: Signal,
    #[cfg(unix)]
    interrupt: Signal,
    /// nginx's signal for a graceful stop.
    #[cfg(unix)]
    quit: Signal,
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
        Ok(Self {
            terminate,
            interrupt,
            #[cfg(unix)]
            quit: signal(SignalKind::quit())?,
        })
    }

    async fn next(&mut self) -> Request {
        #[cfg(unix)]
        let quit = self.quit.recv();
        #[cfg(windows)]
        let quit = std::future::pending::<()>();
        tokio::select! {
            _ = self.terminate.recv() => Request::Drain,
            _ = quit => Request::Drain,
            _ = self.interrupt.recv() => Request::StopNow,
        }
    }

    /// Waits for a signal, and after SIGTERM for `drain`, for `patience` or for another signal.
    pub(super) async fn wait(mut self, patience: Duration, drain: impl Future<Output = ()>) {
        if self.next().await == Request::StopNow {
            return;
        }
        let time = humantime::format_duration(patience);
        tracing::info!("draining: matches have {time} to end, and a second signal stops at once");
        tokio::select! {
            drained = tokio::time::timeout(patience, drain) => {
                if drained.is_err() {
                    tracing::warn!("--drain-timeout has passed: the remaining matches are cut short");
                }
            }
            _ = self.next() => {}
        }
    }
}

//! What signals do: Ctrl+C stops at once, SIGTERM drains first, and SIGHUP reloads.

use std::future::poll_fn;
use std::io;
use std::path::{Path, PathBuf};
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use tickseal_server::Server;

#[derive(Clone, Copy, PartialEq)]
enum Request {
    Drain,
    StopNow,
    Reload,
}

/// Polls one signal.
type Listener = Box<dyn FnMut(&mut Context<'_>) -> Poll<Request>>;

pub(super) struct Signals {
    listeners: Vec<Listener>,
    /// The files that only a restart reads again, with the time when each was last modified.
    read_once: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Signals {
    /// From here on, a signal waits for [`Self::handle`] rather than ending the process.
    pub(super) fn listen(read_once: impl Iterator<Item = PathBuf>) -> io::Result<Self> {
        let read_once = read_once.map(|path| (path.clone(), modified(&path))).collect();
        Ok(Self { listeners: listeners()?, read_once })
    }

    /// Returns when the server should stop.
    pub(super) async fn handle(mut self, server: &Server, drain_timeout: Duration) {
        if self.next_stop(server).await == Request::StopNow {
            return;
        }
        let time = humantime::format_duration(drain_timeout);
        tracing::info!("draining: matches have {time} to end, and a second signal stops at once");
        tokio::select! {
            drained = tokio::time::timeout(drain_timeout, server.drain()) => {
                if drained.is_err() {
                    tracing::warn!("--drain-timeout has passed: the remaining matches are cut short");
                }
            }
            _ = self.next_stop(server) => {}
        }
    }

    /// Waits for a request to stop, and carries out the reloads that come before it.
    async fn next_stop(&mut self, server: &Server) -> Request {
        loop {
            let request = self.next().await;
            if request != Request::Reload {
                return request;
            }
            tracing::info!("reloading");
            server.reload();
            for (path, _) in self.read_once.iter().filter(|(path, time)| modified(path) != *time) {
                tracing::warn!("{} has changed, and takes effect at a restart", path.display());
            }
        }
    }

    async fn next(&mut self) -> Request {
        poll_fn(|cx| {
            let mut polls = self.listeners.iter_mut().map(|listener| listener(cx));
            polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
        })
        .await
    }
}

#[cfg(unix)]
fn listeners() -> io::Result<Vec<Listener>> {
    use tokio::signal::unix::{SignalKind, signal};
    let meanings = [
        (SignalKind::interrupt(), Request::StopNow),
        (SignalKind::terminate(), Request::Drain),
        // nginx's signal for a graceful stop.
        (SignalKind::quit(), Request::Drain),
        // nginx reloads on SIGHUP and coturn on SIGUSR2, and logrotate sends them SIGUSR1 or
        // SIGHUP. By default each would end the process, so all three reload.
        (SignalKind::hangup(), Request::Reload),
        (SignalKind::user_defined1(), Request::Reload),
        (SignalKind::user_defined2(), Request::Reload),
    ];
    let listen = |(kind, request)| -> io::Result<Listener> {
        let mut signal = signal(kind)?;
        Ok(Box::new(move |cx| signal.poll_recv(cx).map(|_| request)))
    };
    meanings.into_iter().map(listen).collect()
}

#[cfg(windows)]
fn listeners() -> io::Result<Vec<Listener>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c};
    let (mut interrupt, mut terminate) = (ctrl_c()?, ctrl_break()?);
    Ok(vec![
        Box::new(move |cx| interrupt.poll_recv(cx).map(|_| Request::StopNow)),
        Box::new(move |cx| terminate.poll_recv(cx).map(|_| Request::Drain)),
    ])
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

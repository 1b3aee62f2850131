//! Adds the bundles in `--web-root`, so that shipping a game is one step.
//!
//! It polls. Notifications would miss a folder that is swapped by a rename or a link, and many
//! mounted ones. Only a file that has changed is opened.

mod file;

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tickseal_edge::web_root::{Scripts, WebRoot};
use tickseal_games::{AddError, Catalog, Scans};
use tickseal_store::StoreError;
use tickseal_tasks::Supervisor;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};

use self::file::{Script, Stamp};
use crate::limits::{
    MAX_SCANNED_ENTRIES, MIN_SCAN_PAUSE, SCAN_INTERVAL, SCAN_INTERVAL_FACTOR, SCAN_PAUSE_FACTOR,
    WRITE_PATIENCE,
};

/// Scans `web_root` regularly, and whenever `scans` asks for it.
pub(crate) fn start(
    web_root: Arc<WebRoot>,
    catalog: Catalog,
    scans: Scans,
    supervisor: &Supervisor,
) {
    let scanner = Scanner {
        web_root,
        catalog,
        seen: HashMap::new(),
        walk_time: Duration::ZERO,
        trouble: None,
    };
    supervisor.spawn("bundle scanner", scanner.scan_forever(scans));
}

struct Scanner {
    web_root: Arc<WebRoot>,
    catalog: Catalog,
    /// The scripts that have been read.
    seen: HashMap<PathBuf, Seen>,
    /// What it took to list the scripts last time.
    walk_time: Duration,
    /// What was wrong with the folder last time, and has been logged.
    trouble: Option<String>,
}

struct Seen {
    stamp: Stamp,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// It needs nothing more until it changes.
    Done,
    /// It is probably still being written.
    CutOffSince(Instant),
    /// Each scan tries it again, since the cause may lie elsewhere, such as in too many open files.
    Unreadable,
}

impl Scanner {
    async fn scan_forever(mut self, scans: Scans) {
        loop {
            let interval = SCAN_INTERVAL.max(self.walk_time * SCAN_INTERVAL_FACTOR);
            _ = timeout(interval, scans.wanted()).await;
            let scan = async {
                let Err(error) = self.scan().await else { return true };
                error.log("add the bundles in the web root");
                // A full disk takes no verdict either, and `mesh` matches are still to start.
                error.is_disk_full()
            };
            scans.run(scan).await;
            sleep(MIN_SCAN_PAUSE.max(self.walk_time * SCAN_PAUSE_FACTOR)).await;
        }
    }

    /// After a failure, the files that are left come up again in the next scan.
    async fn scan(&mut self) -> Result<(), StoreError> {
        for (path, stamp) in self.changed_scripts().await {
            let state = self.take(&path).await?;
            self.seen.insert(path, Seen { stamp, state });
        }
        for (path, seen) in &mut self.seen {
            if matches!(seen.state, State::CutOffSince(since) if since.elapsed() >= WRITE_PATIENCE)
            {
                seen.state = State::Done;
                refuse(path, &AddError::CutOff.to_string());
            }
        }
        Ok(())
    }

    /// The oldest first, so that they are added in the order in which they were made. It forgets
    /// those that have gone.
    async fn changed_scripts(&mut self) -> Vec<(PathBuf, Stamp)> {
        let web_root = self.web_root.clone();
        let walk = spawn_blocking(move || {
            let began = std::time::Instant::now();
            (web_root.scripts(MAX_SCANNED_ENTRIES), began.elapsed())
        });
        let (scripts, walk_time) = walk.await.expect("listing files does not panic");
        self.walk_time = walk_time;
        self.note_trouble(match &scripts {
            Ok(Scripts { is_cut_short: false, .. }) => None,
            Ok(_) => Some(format!(
                "it has over {MAX_SCANNED_ENTRIES} files and folders, and the deepest are left \
                 out: keep bundles near its top"
            )),
            Err(error) => Some(error.to_string()),
        });

        let (mut before, mut changed) = (std::mem::take(&mut self.seen), Vec::new());
        for (path, metadata) in scripts.unwrap_or_default().files {
            let stamp = Stamp::from(&metadata);
            let unchanged = before.remove(&path).filter(|seen| seen.stamp == stamp);
            if unchanged.as_ref().is_none_or(|seen| seen.state == State::Unreadable) {
                changed.push((path.clone(), stamp));
            }
            self.seen.extend(unchanged.map(|seen| (path, seen)));
        }
        changed.sort_by_key(|(_, stamp)| stamp.modified);
        changed
    }

    fn note_trouble(&mut self, trouble: Option<String>) {
        if let Some(cause) = &trouble
            && trouble != self.trouble
        {
            tracing::warn!("cannot look for bundles in all of --web-root: {cause}");
        }
        self.trouble = trouble;
    }

    /// Adds a script if it is a bundle, or logs why it cannot.
    async fn take(&self, path: &Path) -> Result<State, StoreError> {
        let owned = path.to_owned();
        let read = spawn_blocking(move || file::read(&owned));
        match read.await.expect("reading a file does not panic") {
            Ok(Script::Other) => {}
            Ok(Script::CutOff) => return Ok(State::CutOffSince(Instant::now())),
            Ok(Script::Bundle(bundle)) => match self.catalog.add(None, bundle).await {
                Ok((listing, true)) => tracing::info!("added {path:?} as {}", listing.module),
                Ok((_, false)) => {}
                Err(AddError::Store(error)) => return Err(error),
                Err(refusal) => refuse(path, &refusal.to_string()),
            },
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => {
                if !self.seen.contains_key(path) {
                    tracing::warn!("cannot see whether {path:?} is a bundle: {error}");
                }
                return Ok(State::Unreadable);
            }
        }
        Ok(State::Done)
    }
}

/// The cause may quote what the bundle threw.
fn refuse(path: &Path, cause: &str) {
    tracing::error!("cannot add the bundle {path:?}: {}", cause.replace(char::is_control, " "));
}

//! Verifies a replay file, gzipped or not, with the game that it names.

use std::io::{self, BufRead, BufReader, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};

use flate2::bufread::MultiGzDecoder;
use tickseal_sandbox::Module;
use tickseal_sim::format::{GameId, ReadError, Start};
use tickseal_sim::verify::{Report, Trace, Trust, Verdict, verify_with_bundle};
use tickseal_sim::{Command, Engine, Fault, Presence, Setup};

use crate::games::{Games, LoadError};
use crate::memory_pool::MemoryPool;

/// No UTF-8 text starts with the first two bytes of gzip (RFC 1952 §2.3.1).
pub fn is_gzip(start: &[u8]) -> bool {
    start.starts_with(&[0x1f, 0x8b])
}

/// The text of a replay that may be gzipped.
pub fn unpack<'a>(mut file: impl BufRead + Send + 'a) -> io::Result<Box<dyn BufRead + Send + 'a>> {
    Ok(match is_gzip(file.fill_buf()?) {
        true => Box::new(BufReader::new(MultiGzDecoder::new(file))),
        false => Box::new(file),
    })
}

/// The outcome of [`audit`].
#[derive(Debug)]
pub struct Audit {
    /// The verifier's report.
    pub report: Report,
    /// Whether the replay's game could not be loaded.
    pub is_game_missing: bool,
    /// Whether the header names another bundle than the one that has its script's id here.
    pub has_other_bundle: bool,
}

/// Audits a replay. A native build is faster than its module but is not the authority, so it may
/// only confirm a result: wherever it disagrees or fails, the sandbox decides.
///
/// If the database fails to say whether it has the game, there is no verdict, but a
/// [`ReadError::Io`] that wraps the [`StoreError`](tickseal_store::StoreError).
pub fn audit(
    file: impl BufRead + Seek + Send,
    games: &Games,
    trust: Trust<'_>,
) -> Result<Audit, ReadError> {
    audit_within(file, games, trust, None)
}

/// The same as [`audit`], but the game waits for its memory where `pool` has too little.
pub fn audit_within(
    mut file: impl BufRead + Seek + Send,
    games: &Games,
    trust: Trust<'_>,
    pool: Option<&MemoryPool>,
) -> Result<Audit, ReadError> {
    let in_sandbox = |game: &GameId| start(&games.compile(game)?, pool);
    let fastest = || {
        verify_with(&mut file, games, trust, |game| match games.native_build(game) {
            Some(build) => Ok(build()),
            None => in_sandbox(game),
        })
    };
    if let Ok(audit) = catch_unwind(AssertUnwindSafe(fastest)) {
        let audit = audit?;
        let report = &audit.report;
        let is_confirmed = match report.finding.verdict {
            Verdict::Diverged | Verdict::Inconclusive => false,
            Verdict::Tampered | Verdict::Untrusted => true,
            // A plain log need claim nothing that the native build could confirm.
            _ => report.issuer.is_some(),
        };
        let native = report.module.as_ref().and_then(|game| games.native_build(game));
        if is_confirmed || native.is_none() {
            return Ok(audit);
        }
    }
    file.rewind()?;
    verify_with(file, games, trust, in_sandbox)
}

/// Audits a replay against the server's own run of that very log, without playing it. Like a native
/// build, a trace may only confirm: for any other verdict this gives `None`, and rewinds the file.
pub fn confirm(
    mut file: impl BufRead + Seek + Send,
    games: &Games,
    trust: Trust<'_>,
    trace: Trace,
) -> Result<Option<Audit>, ReadError> {
    let audit = verify_with(&mut file, games, trust, |_| Ok(trace.into_engine()))?;
    let Report { finding, module, bundle, .. } = &audit.report;
    let names_game = matches!(module, Some(GameId::Module(_))) || bundle.is_some();
    if finding.verdict == Verdict::Verified && names_game {
        return Ok(Some(audit));
    }
    file.rewind()?;
    Ok(None)
}

fn start(module: &Module, pool: Option<&MemoryPool>) -> Result<Box<dyn Engine>, LoadError> {
    let Some(mut share) = pool.map(MemoryPool::share) else {
        return Ok(Box::new(module.instantiate()?));
    };
    // An instance of a bundle begins as a copy of that much.
    share.grow_to(module.size());
    let mut game = module.instantiate()?;
    game.0.watch_memory(move |bytes| share.grow_to(bytes));
    Ok(Box::new(game))
}

fn verify_with(
    file: impl BufRead + Send,
    games: &Games,
    trust: Trust<'_>,
    load: impl FnOnce(&GameId) -> Result<Box<dyn Engine>, LoadError>,
) -> Result<Audit, ReadError> {
    let (mut is_game_missing, mut bundle, mut database_error) = (false, None, None);
    let mut has_other_bundle = false;
    let report = verify_with_bundle(unpack(file)?, trust, |game, named| {
        let engine = load(game);
        is_game_missing = engine.is_err();
        match (engine, game) {
            (Ok(engine), GameId::Module(_)) => Ok(engine),
            (Ok(engine), GameId::Script(_)) => match (named, games.hash_of(game)) {
                (Some(named), Some(own)) if named != own => {
                    has_other_bundle = true;
                    let cause = format!("the header names the bundle {named}, but this is {own}");
                    Ok(Box::new(Unusable(Fault(cause))))
                }
                (_, own) => {
                    bundle = own;
                    Ok(engine)
                }
            },
            (Err(LoadError::Unusable(fault)), GameId::Script(_)) => Ok(Box::new(Unusable(fault))),
            (Err(LoadError::Database(error)), _) => {
                Err(Fault(database_error.insert(error).to_string()))
            }
            (Err(error), _) => Err(error.into()),
        }
    });
    if let Some(error) = database_error {
        return Err(io::Error::other(error).into());
    }
    let mut report = report?;
    report.bundle = bundle;
    Ok(Audit { report, is_game_missing, has_other_bundle })
}

/// A bundle that is there and cannot be run, or is not the header's. To call it missing would let
/// the seats' word count.
struct Unusable(Fault);

impl Unusable {
    fn fail<T>(&self) -> Result<T, Fault> {
        Err(self.0.clone())
    }
}

impl Engine for Unusable {
    fn init(&mut self, _: &Setup<'_>) -> Result<(), Fault> {
        self.fail()
    }

    fn init_with(&mut self, _: &Start<'_>) -> Result<(), Fault> {
        self.fail()
    }

    fn step(&mut self, _: &[Command], _: &[Presence]) -> Result<(), Fault> {
        self.fail()
    }

    fn save(&mut self, _: u16) -> Result<(), Fault> {
        self.fail()
    }

    fn load(&mut self, _: u16) -> Result<(), Fault> {
        self.fail()
    }

    fn hash(&mut self) -> Result<u64, Fault> {
        self.fail()
    }

    fn result(&mut self) -> Result<Option<String>, Fault> {
        self.fail()
    }

    fn view(&mut self) -> Result<Vec<u8>, Fault> {
        self.fail()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use tickseal_store::{BundleEntry, GameEntry, Store, StoreError};
    use tokio::task::spawn_blocking;

    use super::*;

    /// Both seats signed the same ending of `script:pong@1`.
    const AGREED: &[u8] = include_bytes!("../../../tests/fixtures/format-1/script.jsonl.gz");

    async fn audit_on(store: &Store, cache: &std::path::Path) -> Result<Report, ReadError> {
        let games = Games::stored(Vec::new(), store.clone(), cache, None);
        let audited = spawn_blocking(move || audit(Cursor::new(AGREED), &games, Trust::default()));
        audited.await.unwrap().map(|audit| audit.report)
    }

    #[tokio::test]
    async fn the_seats_word_counts_only_where_there_is_certainly_no_bundle() {
        let folder = tempfile::tempdir().unwrap();
        let cache = folder.path().join("cache");
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        assert_eq!(audit_on(&store, &cache).await.unwrap().finding.verdict, Verdict::Agreed);

        let bundle = Some(BundleEntry { script: "script:pong@1".into(), build: "future".into() });
        let hash = "07".repeat(32);
        let entry = GameEntry { hash, name: "".into(), added_at: 0, size: 0, abi: 1, bundle };
        store.add_game(&entry, b"// tickseal bundle 1\n").await.unwrap();
        let Report { finding, bundle, .. } = audit_on(&store, &cache).await.unwrap();
        assert_eq!((finding.verdict, bundle), (Verdict::Inconclusive, None));
        assert!(finding.message.contains("future"), "{}", finding.message);

        store.close().await;
        let Err(ReadError::Io(error)) = audit_on(&store, &cache).await else { panic!() };
        assert!(error.downcast::<StoreError>().is_ok());
    }
}

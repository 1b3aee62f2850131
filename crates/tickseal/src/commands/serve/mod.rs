//! `tickseal serve`: prepares the process, and runs the server until a signal stops it.

mod open_files;
mod signals;

use std::process::ExitCode;

use anyhow::{Context, Result};
use tickseal_server::{Config, Server};

use self::signals::Signals;
use crate::settings::Settings;

pub(crate) fn run(mut config: Config, settings: &Settings) -> Result<ExitCode> {
    let log = config.log();
    log.start();
    settings.warnings().for_each(|warning| tracing::warn!("{warning}"));
    open_files::raise_limit();
    tickseal_edge::claim_low_ports();
    config.private_files = settings.files().collect();
    config.built_in_games = tickseal_built_in::modules();
    let runtime = tokio::runtime::Runtime::new().context("cannot start threads")?;
    let served = runtime.block_on(async {
        let signals = Signals::listen(settings.files_read_once());
        let signals = signals.context("cannot listen for signals")?;
        let drain_timeout = config.drain_timeout();
        let server = Server::start(config).await?;
        log.announce(server.banner());
        server.run_until(async |server| signals.handle(server, drain_timeout).await).await
    });
    // A replay that is being verified is simply verified again at the next start.
    runtime.shutdown_background();
    match served {
        Err(error) if log.is_json() => {
            tracing::error!("{error:#}");
            Ok(ExitCode::FAILURE)
        }
        served => served.map(|()| ExitCode::SUCCESS),
    }
}

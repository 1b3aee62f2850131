//! The log, on standard error.

use std::io::{self, Write};

use clap::ValueEnum;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// The settings of the log
#[derive(Clone, Copy, clap::Args)]
pub struct LogConfig {
    /// How the log is written. In json, each line is one object
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: Format,

    /// The least that is logged
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: Threshold,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum Threshold {
    Error,
    Warn,
    Info,
    Debug,
}

impl LogConfig {
    /// Installs the process's logger. Call it once.
    pub fn start(self) {
        let level = match self.log_level {
            Threshold::Error => Level::ERROR,
            Threshold::Warn => Level::WARN,
            Threshold::Info => Level::INFO,
            Threshold::Debug => Level::DEBUG,
        };
        // What libraries log at lower levels is of no use to an operator, and may hold secrets.
        let filter =
            Targets::new().with_default(level.min(Level::WARN)).with_target("tickseal", level);
        // Reporting a failed write would panic when the log's disk is full.
        let lines = tracing_subscriber::fmt::layer().log_internal_errors(false);
        let lines = lines.with_writer(io::stderr).with_target(false);
        let lines = match self.log_format {
            Format::Text => lines.boxed(),
            Format::Json => lines.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(lines).with(filter).init();
    }

    /// Whether every line of output must be a JSON object.
    pub fn is_json(self) -> bool {
        self.log_format == Format::Json
    }

    /// Prints the server's banner. Log collectors read both streams, so with JSON it is logged.
    pub fn announce(self, banner: &str) {
        if self.is_json() {
            tracing::info!("{banner}");
        } else {
            // A closed standard output is no reason not to serve.
            writeln!(io::stdout(), "{banner}").ok();
        }
    }
}

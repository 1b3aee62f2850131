//! `tickseal doctor`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use tickseal_doctor::{Login, Url};

#[derive(clap::Args)]
pub(crate) struct DoctorArgs {
    /// The server, as players know it, such as https://game.example
    #[arg(value_parser = Url::parse)]
    url: Url,

    /// What to log in with, if the server wants it: {"token": "..."} or {"username": "...",
    /// "password": "..."}
    #[arg(long, value_name = "JSON", env = "TICKSEAL_LOGIN", hide_env_values = true)]
    login: Option<String>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(args: DoctorArgs) -> Result<ExitCode> {
    // Not left to clap, whose message would show the password.
    let login = args.login.map(|text| serde_json::from_str::<Login>(&text).ok());
    let expected = r#"--login needs a JSON object, such as {"token": "..."}"#;
    let login = login.map(|login| login.context(expected)).transpose()?;

    let report = tickseal_doctor::examine(args.url, login.as_ref(), !args.json).await;
    let last = if args.json { report.to_json().to_string() } else { report.summary() };
    writeln!(std::io::stdout(), "{last}").ok();
    Ok(if report.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

//! `tickseal doctor`: checks a deployment from outside, in the order in which a player needs it.

mod certificate;
mod hub;
mod ice;
mod relay;
mod relay_faults;
mod report;
mod site;
mod target;
mod turn;
mod web;

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use self::report::{Finding, Report};
use self::site::{Site, Url};

/// How long any one answer is waited for.
const PATIENCE: Duration = Duration::from_secs(5);
/// The advice for what cannot be told from the server's own machine or network.
const CHECK_FROM_OUTSIDE: &str =
    "run this on another machine, outside the server's network, or open /check in a browser";

#[derive(clap::Args)]
pub(crate) struct Args {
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

type Login = Map<String, Value>;

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    // Not left to clap, whose message would show the password.
    let login = args.login.map(|text| serde_json::from_str::<Login>(&text).ok());
    let expected = r#"--login needs a JSON object, such as {"token": "..."}"#;
    let login = login.map(|login| login.context(expected)).transpose()?;

    let mut report = Report::new(&args.url, !args.json);
    examine(args.url, login.as_ref(), &mut report).await;
    let last = if args.json { report.to_json().to_string() } else { report.summary() };
    writeln!(std::io::stdout(), "{last}").ok();
    Ok(if report.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Stops at a failure that all the rest would only repeat.
async fn examine(url: Url, login: Option<&Login>, report: &mut Report) -> Option<()> {
    let addresses = report.step("dns", web::resolve(&url).await)?;
    let address = report.step("connect", web::connect(&url, &addresses).await)?;
    let site = Site { url, address };
    report.step("certificate", certificate::check(&site).await)?;
    let date = report.step("http", web::health(&site).await)?;
    if let Some(finding) = web::redirect(&site).await {
        report.add("redirect", finding);
    }
    report.add("clock", web::clock(date));
    report.add("hub", hub::log_in(&site, login).await);
    let ice = report.step("credentials", ice::fetch(&site, login).await)?;
    relay::examine(&ice, &addresses, report).await;
    Some(())
}

/// A finding, with what later checks need if they can go on.
type Step<T> = Result<(T, Finding), Finding>;

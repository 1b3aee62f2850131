//! Checks a deployment from outside, in the order in which a player needs its parts, and says how to
//! fix each fault.
//!
//! It is only a client: it knows the server's public routes and protocols, and none of its settings.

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

use std::time::Duration;

use serde_json::{Map, Value};

pub use self::report::Report;
use self::report::{Finding, Step};
use self::site::Site;
pub use self::site::Url;

/// How long any one answer is waited for.
const TIMEOUT: Duration = Duration::from_secs(5);
/// The advice for what cannot be told from the server's own machine or network.
const CHECK_FROM_OUTSIDE: &str =
    "run this on another machine, outside the server's network, or open /check in a browser";

/// The data of a login at the hub, such as `{"token": "..."}`.
pub type Login = Map<String, Value>;

/// Runs every check. With `print`, each finding goes to standard output as soon as it is made.
pub async fn examine(url: Url, login: Option<&Login>, print: bool) -> Report {
    let mut report = Report::new(&url, print);
    run_checks(url, login, &mut report).await;
    report
}

/// Stops at a failure that all the rest would only repeat.
async fn run_checks(url: Url, login: Option<&Login>, report: &mut Report) -> Option<()> {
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

//! What the checks found, for a person and for a program.

use std::io::Write;

use serde::Serialize;
use serde_json::{Value, json};

use super::site::Url;

/// A finding, with what later checks need if they can go on.
pub(super) type Step<T> = Result<(T, Finding), Finding>;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    /// Players can play, or it could not be told from here.
    Warning,
    Failed,
}

#[derive(Serialize)]
pub(super) struct Finding {
    status: Status,
    /// What was seen, and its likely cause.
    message: String,
    #[serde(rename = "mend", skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

impl Finding {
    pub(super) fn ok(message: impl Into<String>) -> Self {
        Self { status: Status::Ok, message: message.into(), fix: None }
    }

    pub(super) fn warning(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Warning, message: message.into(), fix: Some(fix.into()) }
    }

    pub(super) fn failed(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Failed, ..Self::warning(message, fix) }
    }
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    #[serde(flatten)]
    finding: Finding,
}

/// The findings of all checks.
pub struct Report {
    url: String,
    /// Whether each finding is printed as it comes.
    prints: bool,
    is_cut_short: bool,
    checks: Vec<Check>,
}

impl Report {
    pub(super) fn new(url: &Url, prints: bool) -> Self {
        Self { url: url.to_string(), prints, is_cut_short: false, checks: Vec::new() }
    }

    pub(super) fn add(&mut self, name: &'static str, finding: Finding) {
        if self.prints {
            let status = match finding.status {
                Status::Ok => "ok",
                Status::Warning => "warning",
                Status::Failed => "FAILED",
            };
            let mut text = format!("{status:8}{name:16}{}\n", printable(&finding.message));
            if let Some(fix) = &finding.fix {
                text += &format!("{:24}To fix it: {}\n", "", printable(fix));
            }
            std::io::stdout().write_all(text.as_bytes()).ok();
        }
        self.checks.push(Check { name, finding });
    }

    pub(super) fn step<T>(&mut self, name: &'static str, step: Step<T>) -> Option<T> {
        let (value, finding) = match step {
            Ok((value, finding)) => (Some(value), finding),
            Err(finding) => (None, finding),
        };
        self.is_cut_short = value.is_none();
        self.add(name, finding);
        value
    }

    /// Whether no check has failed.
    pub fn is_ok(&self) -> bool {
        self.names(Status::Failed).is_empty()
    }

    /// The closing line, for a person.
    pub fn summary(&self) -> String {
        let rest = if self.is_cut_short { " The rest could not be checked." } else { "" };
        let (url, failed, warned) =
            (&self.url, self.names(Status::Failed), self.names(Status::Warning));
        match (failed.is_empty(), warned.is_empty()) {
            (false, _) => format!("\n{url} has faults: {failed}.{rest}"),
            (true, false) => format!("\n{url} shows no fault, but see: {warned}.{rest}"),
            (true, true) => format!("\n{url} is ready for players."),
        }
    }

    /// All findings, for a program.
    pub fn to_json(&self) -> Value {
        json!({ "url": self.url, "ok": self.is_ok(), "checks": self.checks })
    }

    fn names(&self, status: Status) -> String {
        let checks = self.checks.iter().filter(|check| check.finding.status == status);
        checks.map(|check| check.name).collect::<Vec<_>>().join(", ")
    }
}

/// Keeps control characters in a server's answer from reaching the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

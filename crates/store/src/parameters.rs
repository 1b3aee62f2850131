//! libpq's connection parameters, and what becomes of each under sqlx.
//!
//! sqlx skips a parameter that it does not know, also a misspelt `sslmode`. So each one is either
//! passed on, dropped because that weakens nothing, or refused with what to do instead.
//! The exception is `sslrootcert` beside `sslmode=require`: see [`warning`].

use std::collections::BTreeMap;
use std::path::Path;

use self::Support::{Driver, Ignored, Only};

/// Values by name. None is empty.
pub(crate) type Parameters = BTreeMap<String, String>;

enum Support {
    /// sqlx knows it.
    Driver,
    /// It only tunes the client.
    Ignored,
    /// These values ask for what happens anyway. Any other is refused with the advice.
    Only(&'static [&'static str], &'static str),
}

const REMOVE: &str = "remove it";
const VERIFY_INSTEAD: &str =
    "remove it, and give sslmode=verify-full, which also keeps out a false server";

/// The name, libpq's environment variable where its value matters here, and the support.
const PARAMETERS: &[(&str, Option<&str>, Support)] = &[
    ("sslmode", Some("PGSSLMODE"), Driver),
    ("sslrootcert", Some("PGSSLROOTCERT"), Driver),
    ("sslcert", None, Driver),
    ("sslkey", None, Driver),
    ("host", Some("PGHOST"), Driver),
    ("hostaddr", Some("PGHOSTADDR"), Driver),
    ("port", Some("PGPORT"), Driver),
    ("dbname", None, Driver),
    ("user", None, Driver),
    ("password", None, Driver),
    ("options", None, Driver),
    ("application_name", Some("PGAPPNAME"), Driver),
    ("fallback_application_name", None, Ignored),
    ("client_encoding", None, Ignored),
    ("connect_timeout", None, Ignored),
    ("keepalives", None, Ignored),
    ("keepalives_idle", None, Ignored),
    ("keepalives_interval", None, Ignored),
    ("keepalives_count", None, Ignored),
    ("tcp_user_timeout", None, Ignored),
    ("load_balance_hosts", None, Ignored),
    ("max_protocol_version", None, Ignored),
    ("sslcompression", None, Ignored),
    ("krbsrvname", None, Ignored),
    ("gsslib", None, Ignored),
    ("gssdelegation", None, Ignored),
    // Older spellings of sslmode=require.
    ("ssl", None, Only(&["true"], "give sslmode instead")),
    ("requiressl", Some("PGREQUIRESSL"), Only(&["0", "1"], "give sslmode instead")),
    ("channel_binding", Some("PGCHANNELBINDING"), Only(&["disable", "prefer"], VERIFY_INSTEAD)),
    ("gssencmode", Some("PGGSSENCMODE"), Only(&["disable", "prefer"], VERIFY_INSTEAD)),
    ("require_auth", Some("PGREQUIREAUTH"), Only(&[], VERIFY_INSTEAD)),
    ("requirepeer", Some("PGREQUIREPEER"), Only(&[], "remove it, and protect the socket's folder")),
    ("sslcrl", Some("PGSSLCRL"), Only(&[], "remove it to connect without that check")),
    ("sslcrldir", Some("PGSSLCRLDIR"), Only(&[], "remove it to connect without that check")),
    ("sslcertmode", Some("PGSSLCERTMODE"), Only(&["allow"], REMOVE)),
    ("sslnegotiation", None, Only(&["postgres"], "remove it, and give sslmode=verify-full")),
    ("sslsni", Some("PGSSLSNI"), Only(&["1"], REMOVE)),
    ("sslpassword", None, Only(&[], "remove it, and decrypt the key with `openssl pkey`")),
    (
        "ssl_min_protocol_version",
        Some("PGSSLMINPROTOCOLVERSION"),
        Only(&["TLSv1", "TLSv1.1", "TLSv1.2"], "set it in postgresql.conf instead"),
    ),
    ("ssl_max_protocol_version", None, Only(&["TLSv1.3"], "set it in postgresql.conf instead")),
    ("min_protocol_version", None, Only(&["3.0"], REMOVE)),
    // A server that cannot be written to fails the start anyway.
    ("target_session_attrs", None, Only(&["any", "read-write", "primary"], "name the primary")),
    ("passfile", None, Only(&[], "name the file in the variable PGPASSFILE instead")),
    ("service", None, Only(&[], "write the service's settings into the URL instead")),
];

const SSL_MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

pub(crate) fn is_known(name: &str) -> bool {
    PARAMETERS.iter().any(|(known, ..)| *known == name)
}

/// The refusal of a parameter that libpq does not have either.
pub(crate) fn unknown(name: Option<&str>) -> String {
    let name = name.map_or("the one that is not".into(), |name| format!("{name:?}"));
    format!(
        "expected no parameter other than sslmode, sslrootcert and the others that are libpq's: \
         correct or remove {name}"
    )
}

/// Fills in what libpq takes from the environment and from `~/.postgresql`. A variable that cannot
/// be honored may be meant for another program, so it gives a warning and no refusal.
pub(crate) fn add_defaults(
    parameters: &mut Parameters,
    warnings: &mut Vec<String>,
    variable: impl Fn(&str) -> Option<String>,
) {
    let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
    if parameters.contains_key("ssl") || parameters.get("requiressl").is_some_and(|v| v == "1") {
        // The URL outranks PGSSLMODE.
        parameters.entry("sslmode".into()).or_insert("require".into());
    }
    for (name, variable_name, support) in PARAMETERS {
        let Some(variable_name) = variable_name else { continue };
        // sqlx reads PEM text from a variable too, but only a path from a URL.
        let value = variable(variable_name).filter(|value| !value.contains("-----BEGIN"));
        let Some(value) = value.filter(|_| !parameters.contains_key(*name)) else { continue };
        match support {
            Only(values, advice) if !values.contains(&value.as_str()) => {
                warnings
                    .push(format!("{variable_name} is not supported, and is ignored: {advice}"));
            }
            _ => _ = parameters.insert((*name).into(), value),
        }
    }
    let Some(home) = variable("HOME") else { return };
    for (name, variable_name, file) in [
        ("sslrootcert", "PGSSLROOTCERT", "root.crt"),
        ("sslcert", "PGSSLCERT", "postgresql.crt"),
        ("sslkey", "PGSSLKEY", "postgresql.key"),
    ] {
        let path = format!("{home}/.postgresql/{file}");
        if variable(variable_name).is_none() && Path::new(&path).exists() {
            parameters.entry(name.into()).or_insert(path);
        }
    }
}

/// The parameters that make sqlx do what libpq does with `given`.
pub(crate) fn for_driver(given: Parameters) -> Result<Parameters, String> {
    let mut passed = Parameters::new();
    for (name, _, support) in PARAMETERS {
        let Some(value) = given.get(*name) else { continue };
        match support {
            Driver => _ = passed.insert((*name).into(), value.clone()),
            Only(values, advice) if !values.contains(&value.as_str()) => {
                let expected = match values.join(" or ").as_str() {
                    "" => format!("no {name}, which is not supported"),
                    values => format!("{name} to be {values}, as no other is supported"),
                };
                return Err(format!("expected {expected}: {advice}"));
            }
            Only(..) | Ignored => {}
        }
    }
    let has_list = |name| given.get(name).is_some_and(|value: &String| value.contains(','));
    if ["host", "hostaddr", "port"].into_iter().any(has_list) {
        return Err("expected one host: give a name or a proxy that leads to the primary".into());
    }
    passed.insert("sslmode".into(), ssl_mode(&given)?);
    let fallback = given.get("fallback_application_name").map_or("tickseal", String::as_str);
    passed.entry("application_name".into()).or_insert(fallback.into());
    Ok(passed)
}

/// Where the certificate is checked less than libpq would, given the result of [`for_driver`].
///
/// With a root, libpq makes `require` a `verify-ca`. Here that would refuse the self-signed
/// certificates that libpq takes, and still accept any from a public authority.
pub(crate) fn warning(passed: &Parameters) -> Option<&'static str> {
    match passed.get("sslmode")?.as_str() {
        "require" if passed.contains_key("sslrootcert") => Some(
            "under sslmode=require, PostgreSQL's certificate is not checked against sslrootcert: \
             give sslmode=verify-full",
        ),
        "verify-ca" => Some(
            "PostgreSQL's certificate is not checked for its name, and the system's authorities \
             are trusted beside sslrootcert: give sslmode=verify-full",
        ),
        _ => None,
    }
}

fn ssl_mode(given: &Parameters) -> Result<String, String> {
    let get = |name: &str| given.get(name).map(String::as_str);
    let root = get("sslrootcert");
    let default = if get("ssl").is_some() || get("requiressl") == Some("1") {
        "require"
    } else if root == Some("system") {
        "verify-full"
    } else {
        "prefer"
    };
    let mode = get("sslmode").unwrap_or(default).to_ascii_lowercase();
    if !SSL_MODES.contains(&mode.as_str()) {
        return Err(format!("expected sslmode (or PGSSLMODE) to be {}", SSL_MODES.join(", ")));
    }
    if root == Some("system") && mode != "verify-full" {
        return Err(
            "expected sslmode=verify-full beside sslrootcert=system, since anybody can get \
                    a certificate from a public authority"
                .into(),
        );
    }
    // PostgreSQL has no TLS on a Unix socket.
    Ok(if get("host").is_some_and(|host| host.starts_with('/')) { "disable".into() } else { mode })
}

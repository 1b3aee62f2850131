//! The address of a PostgreSQL database, read as libpq reads it.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use url::Url;

use crate::parameters::{self, Parameters};

const EXPECTED: &str = "expected a URL such as postgres://USER:PASSWORD@HOST:5432/DATABASE";

/// A `postgres://` URL. It is shown without its password and parameters, and no error quotes a
/// value from it.
#[derive(Clone)]
pub struct DatabaseUrl {
    pub(crate) options: Arc<PgConnectOptions>,
    /// The files that TLS needs, each with the name of its parameter.
    pub(crate) files: Vec<(&'static str, String)>,
    /// What libpq would check, and is not checked here.
    pub(crate) warnings: Vec<String>,
}

impl FromStr for DatabaseUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut parameters, mut warnings) = (split(text.trim())?, Vec::new());
        parameters::add_defaults(&mut parameters, &mut warnings, |name| std::env::var(name).ok());
        Self::from_parameters(parameters, warnings)
    }
}

impl DatabaseUrl {
    fn from_parameters(parameters: Parameters, mut warnings: Vec<String>) -> Result<Self, String> {
        let parameters = parameters::for_driver(parameters)?;
        warnings.extend(parameters::warning(&parameters).map(String::from));
        // Only by way of a URL does sqlx look for the password in `.pgpass`.
        let url = Url::parse_with_params("postgres://", &parameters).expect("the base is a URL");
        let mut options = PgConnectOptions::from_url(&url)
            .map_err(|_| "expected a number as port, and an IP address as hostaddr")?;
        let mut files = Vec::new();
        for name in ["sslrootcert", "sslcert", "sslkey"] {
            match parameters.get(name) {
                // sqlx always trusts the system's authorities, and would take this for a file.
                Some(value) if name == "sslrootcert" && value == "system" => {
                    options = options.ssl_root_cert_from_pem(Vec::new());
                }
                Some(path) => files.push((name, path.clone())),
                None => {}
            }
        }
        // PgBouncer refuses a client that sets `extra_float_digits`, as sqlx does by default.
        let options = options.extra_float_digits(None).disable_statement_logging();
        Ok(Self { options: Arc::new(options), files, warnings })
    }
}

/// Not with the `url` crate, which refuses `USER@` without a host, and reads `+` as a space.
fn split(text: &str) -> Result<Parameters, String> {
    let Some(("postgres" | "postgresql", rest)) = text.split_once("://") else {
        return Err(EXPECTED.into());
    };
    let malformed =
        || format!("{EXPECTED}, where / ? # @ & in a value are written as %2F %3F %23 %40 %26");
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    // A password with one of these would be taken for a port and a path, and be shown as such.
    if text.contains('#') || database.contains('@') || query.contains('@') {
        return Err(malformed());
    }
    let (login, server) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (host, port) = match server.rsplit_once(':') {
        Some(parts) if !server.ends_with(']') => parts,
        _ => (server, ""),
    };
    let mut pairs = vec![
        ("user", user),
        ("password", password),
        ("host", host),
        ("port", port),
        ("dbname", database),
    ];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').ok_or_else(malformed)?;
        if !parameters::is_known(name) {
            // After an unescaped & in a password, the name would be a part of that.
            let is_safe_to_show = !query.contains("password=");
            return Err(parameters::unknown(is_safe_to_show.then_some(name)));
        }
        pairs.push((name, value));
    }

    let mut parameters = Parameters::new();
    for (name, value) in pairs.into_iter().filter(|(_, value)| !value.is_empty()) {
        // Libraries that build URLs write `options=-c+name%3Dvalue`.
        let value = if name == "options" { value.replace('+', " ") } else { value.to_owned() };
        let value = percent_decode_str(&value).decode_utf8().map_err(|_| malformed())?;
        match parameters.get_mut(name) {
            Some(earlier) if name == "options" => *earlier = format!("{earlier} {value}"),
            _ => _ = parameters.insert(name.into(), value.into()),
        }
    }
    Ok(parameters)
}

impl Display for DatabaseUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (user, port) = (self.options.get_username(), self.options.get_port());
        let database = self.options.get_database().unwrap_or(user);
        match self.options.get_socket() {
            Some(folder) => write!(out, "postgres://{user}@/{database}?host={}", folder.display()),
            None => write!(out, "postgres://{user}@{}:{port}/{database}", self.options.get_host()),
        }
    }
}

impl Debug for DatabaseUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, out)
    }
}

#[cfg(test)]
mod tests {
    use sqlx::postgres::PgSslMode;

    use super::*;

    /// Without this machine's variables and files.
    fn parse(text: &str) -> Result<DatabaseUrl, String> {
        DatabaseUrl::from_parameters(split(text.trim())?, Vec::new())
    }

    #[test]
    fn a_url_is_shown_without_its_password() {
        for text in [
            "postgres://ann:hunter2@db.example:5432/game",
            " postgresql://ann:hunter%2F2@db.example:5432/game?sslmode=verify-full\n",
            "postgres://ann:hun@ter2@db.example:5432/game",
            "postgres://db.example:5432/game?user=ann&password=hunter2",
            "postgres://ann:hunter2@:5432/game?host=db.example&sslrootcert=&",
        ] {
            assert_eq!(
                format!("{:?}", parse(text).unwrap()),
                "postgres://ann@db.example:5432/game"
            );
        }
    }

    #[test]
    fn sockets_and_ipv6_addresses_are_hosts() {
        let socket = "postgres://ann@/game?host=/cloudsql/a:b:c";
        for (text, shown) in [
            ("postgres://ann:hunter2@/game?host=/cloudsql/a:b:c", socket),
            ("postgres://ann@%2Fcloudsql%2Fa%3Ab%3Ac/game", socket),
            ("postgres://ann@[::1]:6432/game", "postgres://ann@[::1]:6432/game"),
            ("postgres://ann@[::1]/game?port=6432", "postgres://ann@[::1]:6432/game"),
        ] {
            assert_eq!(parse(text).unwrap().to_string(), shown);
        }
    }

    #[test]
    fn a_plus_is_a_space_only_in_options() {
        let parameters = split("postgres://?password=a+b&options=-c+a%3D1&options=-cb=2").unwrap();
        assert_eq!([&parameters["password"], &parameters["options"]], ["a+b", "-c a=1 -cb=2"]);
    }

    #[test]
    fn tls_is_as_strict_as_in_libpq() {
        let mode =
            |query| parse(&format!("postgres://h/d?{query}")).unwrap().options.get_ssl_mode();
        assert!(matches!(mode("sslrootcert=system"), PgSslMode::VerifyFull));
        assert!(matches!(mode("ssl=true"), PgSslMode::Require));
        assert!(matches!(mode("requiressl=1"), PgSslMode::Require));
        assert!(matches!(mode("ssl=true&sslmode=verify-full"), PgSslMode::VerifyFull));
    }

    #[test]
    fn what_cannot_be_done_is_refused_by_name() {
        for parameter in [
            "channel_binding=require",
            "gssencmode=require",
            "require_auth=scram-sha-256",
            "sslcrl=revoked.pem",
            "ssl_min_protocol_version=TLSv1.3",
            "target_session_attrs=standby",
            "sslmode=require&sslrootcert=system",
            "sslmode=no-verify",
            "host=a,b",
            "pool_timeout=10",
        ] {
            let refusal = parse(&format!("postgres://h/d?{parameter}")).unwrap_err();
            let name = parameter.split_once('=').unwrap().0;
            assert!(refusal.starts_with("expected") && refusal.contains(name), "{refusal}");
        }
    }

    #[test]
    fn a_wrong_url_is_refused_without_a_word_of_it() {
        for text in [
            "hunter2",
            "mysql://ann:hunter2@db.example/game",
            "host=db.example password=hunter2",
            "postgres://ann:hunter2",
            "postgres://ann:12/hunter2@db.example/game",
            "postgres://ann:12?hunter2@db.example/game",
            "postgres://ann:12#hunter2@db.example/game",
            "postgres://db.example/game?password=a&hunter2",
            "postgres://db.example/game?password=a&hunter2=",
            "postgres://db.example/game?sslmode=hunter2",
            "postgres://ann:hunter2@db.example/game?sslmod=verify-full",
        ] {
            let refusal = parse(text).unwrap_err();
            assert!(refusal.starts_with("expected") && !refusal.contains("hunter"), "{refusal}");
        }
    }
}

//! The address of a PostgreSQL database.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;
use std::sync::Arc;

use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use url::Url;

/// Those of libpq that sqlx knows. It would skip any other, also a misspelt `sslmode`.
const PARAMETERS: [&str; 12] = [
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "options",
    "application_name",
];

/// A `postgres://` URL. It is shown without its password and parameters, and no error quotes it.
#[derive(Clone)]
pub struct DatabaseUrl {
    pub(crate) options: Arc<PgConnectOptions>,
}

impl FromStr for DatabaseUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let expected = "expected a URL such as postgres://USER:PASSWORD@HOST:5432/DATABASE";
        if !matches!(text.trim().split_once("://"), Some(("postgres" | "postgresql", _))) {
            return Err(expected.into());
        }
        // A password with one of these would be taken for a port and a path, and be shown as such.
        let is_whole = |url: &Url| {
            url.fragment().is_none()
                && !url.path().contains('@')
                && !url.query().is_some_and(|query| query.contains('@'))
        };
        let url = Url::parse(text).ok().filter(is_whole).ok_or_else(|| {
            format!("{expected}, where / ? # @ in a value are written as %2F %3F %23 %40")
        })?;
        if url.query_pairs().any(|(name, _)| !PARAMETERS.contains(&&*name)) {
            return Err(format!("expected no parameter other than {}", PARAMETERS.join(", ")));
        }
        let mut options = PgConnectOptions::from_url(&url).map_err(|_| {
            "expected a number as port, an IP address as hostaddr, and disable, allow, prefer, \
             require, verify-ca or verify-full as sslmode"
        })?;
        if options.get_application_name().is_none() {
            options = options.application_name("tickseal");
        }
        Ok(Self { options: Arc::new(options.disable_statement_logging()) })
    }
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
    use super::*;

    #[test]
    fn a_url_is_shown_without_its_password() {
        for text in [
            "postgres://ann:hunter2@db.example:5432/game",
            " postgresql://ann:hunter%2F2@db.example:5432/game?sslmode=verify-full\n",
            "postgres://ann:hun@ter2@db.example:5432/game",
            "postgres://db.example:5432/game?user=ann&password=hunter2",
        ] {
            let url: DatabaseUrl = text.parse().unwrap();
            assert_eq!(format!("{url:?}"), "postgres://ann@db.example:5432/game");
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
            "postgres://db.example/game?sslmode=hunter2",
            "postgres://ann:hunter2@db.example/game?sslmod=verify-full",
        ] {
            let refusal = text.parse::<DatabaseUrl>().unwrap_err();
            assert!(refusal.starts_with("expected") && !refusal.contains("hunter"), "{refusal}");
        }
    }
}

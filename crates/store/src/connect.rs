//! Opens single connections to PostgreSQL, and explains why that fails where `psql` succeeds.

use std::fs::File;

use sqlx::postgres::PgSslMode;
use sqlx::{ConnectOptions, Connection, PgConnection, Row};
use tokio::time::timeout;

use crate::deadlines::DEADLINE;
use crate::{DatabaseUrl, StoreError};

/// A connection outside the pool, and without its limits on time.
pub(crate) async fn connect(url: &DatabaseUrl) -> Result<PgConnection, StoreError> {
    let connected =
        timeout(DEADLINE, url.options.connect()).await.map_err(|_| StoreError::Unreachable)?;
    connected.map_err(|error| explain(url, error.into()))
}

/// The same, after checking that tickseal can work with what the URL leads to.
pub(crate) async fn connect_checked(url: &DatabaseUrl) -> Result<PgConnection, StoreError> {
    let (mut db, mut other) = tokio::try_join!(connect(url), connect(url))?;
    let has_sessions = timeout(DEADLINE, have_own_sessions(&mut db, &mut other)).await;
    if !has_sessions.map_err(|_| StoreError::Unreachable)?? {
        return Err(StoreError::Setup(
            "it is a pooler in transaction mode, which loses a session's locks and settings: set \
             pool_mode = session, or use the provider's direct or session URL"
                .into(),
        ));
    }
    other.close().await?;
    let encoding: String = sqlx::query_scalar("SHOW server_encoding").fetch_one(&mut db).await?;
    if !matches!(encoding.as_str(), "UTF8" | "SQL_ASCII") {
        return Err(StoreError::Encoding(encoding));
    }
    for warning in &url.warnings {
        tracing::warn!("{warning}");
    }
    Ok(db)
}

/// A pooler in transaction mode gives two clients the same backend, or one client two of them.
async fn have_own_sessions(a: &mut PgConnection, b: &mut PgConnection) -> Result<bool, StoreError> {
    let first = (backend(a).await?, backend(b).await?);
    let (again_b, again_a) = (backend(b).await?, backend(a).await?);
    Ok(first.0 != first.1 && first == (again_a, again_b))
}

/// Not as a prepared statement, which such a pooler may lose.
async fn backend(db: &mut PgConnection) -> Result<i32, StoreError> {
    Ok(sqlx::raw_sql("SELECT pg_backend_pid()").fetch_one(db).await?.try_get(0)?)
}

/// Adds the way round. sqlx and PostgreSQL tell these causes apart only by their text.
fn explain(url: &DatabaseUrl, error: StoreError) -> StoreError {
    let text = error.to_string();
    let mode = url.options.get_ssl_mode();
    if text.contains("os error") && !matches!(mode, PgSslMode::Disable | PgSslMode::Allow) {
        for (name, path) in &url.files {
            if let Err(cause) = File::open(path) {
                return StoreError::Setup(format!("cannot read {path} ({name}): {cause}"));
            }
        }
    }
    let advice = if text.contains("UnsupportedCertVersion") {
        "a certificate is X.509 version 1, which is not supported: issue it again with a \
         subjectAltName, which makes it version 3, or give sslmode=disable on a network that you \
         trust"
    } else if text.contains("CaUsedAsEndEntity") {
        "the server's certificate is an authority's: issue it again with \
         basicConstraints=CA:FALSE, or give sslmode=require to skip the check"
    } else if text.contains("UnknownIssuer") {
        "give the certificate of the server's authority as sslrootcert"
    } else if text.contains("not valid for name") {
        "give a host that is in the certificate's subjectAltName, with hostaddr if it does not \
         resolve, or sslmode=verify-ca to skip the name"
    } else if text.contains("pg_hba.conf") && matches!(mode, PgSslMode::Allow | PgSslMode::Prefer) {
        "if the server takes this user only with TLS or only without, say so with sslmode=require \
         or sslmode=disable"
    } else if text.contains("invalid peer certificate") || text.contains("received fatal alert") {
        "check the server's certificate and TLS settings, or give sslmode=disable on a network \
         that you trust"
    } else {
        return error;
    };
    StoreError::Setup(format!("{text}; {advice}"))
}

//! The schema, embedded from `migrations/`. sqlx's own macro for this would have Cargo build
//! tokio, rustls and SQLite a second time, for the compiler.

use std::sync::LazyLock;

use rust_embed::Embed;
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{AssertSqlSafe, SqlSafeStr};

#[derive(Embed)]
#[folder = "../../migrations"]
struct Files;

pub(crate) static SQLITE: LazyLock<Migrator> = LazyLock::new(|| in_folder("sqlite/"));
pub(crate) static POSTGRES: LazyLock<Migrator> = LazyLock::new(|| in_folder("postgres/"));

/// The version of the schema that `migrations` lead to.
pub(crate) fn newest(migrations: &Migrator) -> i64 {
    migrations.iter().map(|migration| migration.version).max().unwrap_or_default()
}

/// Files are named `VERSION_DESCRIPTION.sql`.
fn in_folder(folder: &str) -> Migrator {
    let migrations = Files::iter().filter_map(|path| {
        let (version, description) =
            path.strip_prefix(folder)?.strip_suffix(".sql")?.split_once('_')?;
        let sql = String::from_utf8(Files::get(&path)?.data.into_owned());
        Some(Migration::new(
            version.parse().expect("a migration's name starts with its version"),
            description.replace('_', " ").into(),
            MigrationType::Simple,
            AssertSqlSafe(sql.expect("a migration is UTF-8")).into_sql_str(),
            false,
        ))
    });
    Migrator::with_migrations(migrations.collect())
}

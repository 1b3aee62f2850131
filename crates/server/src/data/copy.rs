//! Moves a server from SQLite to PostgreSQL.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tickseal_edge::tls::{ACCOUNT_KEY, CERTIFICATE};
use tickseal_store::DatabaseUrl;

use super::folder::{DATABASE, DataDir};
use super::secrets::{OPERATOR_TOKEN, TURN_SECRET};

/// Copies a data folder into the empty database at `url`, and reads every value back. `progress`
/// gets each table's name and its number of rows.
pub async fn copy_to_postgres(
    data_dir: &Path,
    url: &DatabaseUrl,
    progress: impl FnMut(&str, u64),
) -> Result<()> {
    let folder = data_dir.display();
    ensure!(
        data_dir.join(DATABASE).exists(),
        "{folder} has no {DATABASE}: name the server's data folder with --data-dir"
    );
    let data = DataDir::open(data_dir.to_owned())?;
    let _lock = data.lock().context("what a running server writes would be missing")?;
    tickseal_store::check(&data.path().join(DATABASE)).await.context(DATABASE)?;
    let store = data.open_sqlite().await?;
    // An older version kept its key in a file.
    data.sqlite_keys(&store).await?;

    let mut secrets = Vec::new();
    for name in [TURN_SECRET, OPERATOR_TOKEN, ACCOUNT_KEY, CERTIFICATE] {
        secrets.extend(data.read(name)?.map(|text| (name.to_owned(), text)));
    }
    let copied = store.copy_to(url, &secrets, progress).await;
    store.close().await;
    copied.with_context(|| format!("cannot copy to {url}"))
}

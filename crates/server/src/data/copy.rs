//! `tickseal copy-to-postgres`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tickseal_store::DatabaseUrl;

use crate::serve::Secrets;
use crate::serve::data_dir::{DATABASE, DEFAULT_PATH, DataDir};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The data folder to copy. Its server must be stopped
    #[arg(long, value_name = "DIR", default_value = DEFAULT_PATH)]
    data_dir: PathBuf,

    /// An empty database, as postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, value_name = "SECRET_URL")]
    database_url: Option<DatabaseUrl>,
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(args: Args) -> Result<()> {
    let url = args.database_url.context("name the database to fill with --database-url")?;
    let folder = args.data_dir.display().to_string();
    ensure!(
        args.data_dir.join(DATABASE).exists(),
        "{folder} has no {DATABASE}: name the server's data folder with --data-dir"
    );
    let data = DataDir::open(args.data_dir)?;
    let _lock = data.lock().context("what a running server writes would be missing")?;
    tickseal_store::check(&data.path().join(DATABASE)).await.context(DATABASE)?;
    let store = data.database().await?;
    // An older version kept its key in a file.
    data.keys(&store).await?;

    let mut secrets = Vec::new();
    let names = [
        Secrets::TURN_SECRET,
        Secrets::OPERATOR_TOKEN,
        Secrets::ACME_ACCOUNT,
        Secrets::CERTIFICATE,
    ];
    for name in names {
        secrets.extend(data.read(name)?.map(|text| (name.to_owned(), text)));
    }
    let copied =
        store.copy_to(&url, &secrets, |table, rows| eprintln!("{rows:>12}  {table}")).await;
    store.close().await;
    copied.with_context(|| format!("cannot copy to {url}"))?;
    eprintln!(
        "{folder} is copied to {url}, and every value was read back and found equal. Start the \
         server with --database-url from now on."
    );
    Ok(())
}

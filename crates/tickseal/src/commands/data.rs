//! `tickseal backup`, `restore` and `copy-to-postgres`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use tickseal_server::data::{self, DEFAULT_DATA_DIR};
use tickseal_store::DatabaseUrl;

#[derive(clap::Args)]
pub(crate) struct BackupArgs {
    /// The archive to make, such as backup.tar.gz, or - for standard output. It holds secrets
    file: PathBuf,

    /// The server's data folder
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DATA_DIR)]
    data_dir: PathBuf,

    /// Only to refuse a server that has one
    #[arg(long, value_name = "SECRET_URL", hide = true)]
    database_url: Option<DatabaseUrl>,
}

pub(crate) fn backup(BackupArgs { file, data_dir, database_url }: &BackupArgs) -> Result<()> {
    if let Some(size) = data::backup(data_dir, database_url.as_ref(), file)? {
        eprintln!("{} is saved in {} ({})", data_dir.display(), file.display(), ByteSize(size));
    }
    Ok(())
}

#[derive(clap::Args)]
pub(crate) struct RestoreArgs {
    /// An archive that `tickseal backup` made, or - for standard input
    file: PathBuf,

    /// The data folder to fill. It must be empty or absent
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DATA_DIR)]
    data_dir: PathBuf,
}

pub(crate) fn restore(RestoreArgs { file, data_dir }: &RestoreArgs) -> Result<()> {
    data::restore(file, data_dir)?;
    eprintln!("{} is restored from {}", data_dir.display(), file.display());
    Ok(())
}

#[derive(clap::Args)]
pub(crate) struct CopyArgs {
    /// The data folder to copy. Its server must be stopped
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DATA_DIR)]
    data_dir: PathBuf,

    /// An empty database, as postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, value_name = "SECRET_URL")]
    database_url: Option<DatabaseUrl>,
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn copy_to_postgres(CopyArgs { data_dir, database_url }: CopyArgs) -> Result<()> {
    let url = database_url.context("name the database to fill with --database-url")?;
    data::copy_to_postgres(&data_dir, &url, |table, rows| eprintln!("{rows:>12}  {table}")).await?;
    eprintln!(
        "{} is copied to {url}, and every value was read back and found equal. Start the server \
         with --database-url from now on.",
        data_dir.display()
    );
    Ok(())
}

//! Game modules, and the bundles of TypeScript games.

use crate::{Store, StoreError};

const SELECT_MODULES: &str = "SELECT module, name, added_at, CAST(LENGTH(wasm) AS BIGINT),
    COALESCE(abi, 1), CAST(NULL AS TEXT), CAST(NULL AS TEXT)
    FROM games LEFT JOIN game_abis ON file_hash = module";
const SELECT_BUNDLES: &str = "SELECT hash, name, added_at, CAST(LENGTH(file) AS BIGINT),
    COALESCE(abi, 1), script, build FROM bundles LEFT JOIN game_abis ON file_hash = hash";

/// A stored module or bundle, without its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GameEntry {
    /// The file's hash.
    pub hash: String,
    /// What the operator calls it.
    pub name: String,
    /// Unix time in milliseconds.
    pub added_at: i64,
    /// Of the file, in bytes.
    pub size: i64,
    /// The version of its ABI.
    pub abi: u32,
    /// `None` for a module.
    pub bundle: Option<BundleEntry>,
}

/// What a bundle has, and a module does not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BundleEntry {
    /// The id that is bound to it.
    pub script: String,
    /// The build of the engine that runs it.
    pub build: String,
}

impl GameEntry {
    /// What rules and replays name it by.
    pub fn id(&self) -> &str {
        self.bundle.as_ref().map_or(&self.hash, |bundle| &bundle.script)
    }
}

type EntryRow = (String, String, i64, i64, i64, Option<String>, Option<String>);

impl From<EntryRow> for GameEntry {
    fn from((hash, name, added_at, size, abi, script, build): EntryRow) -> Self {
        let bundle = script.zip(build).map(|(script, build)| BundleEntry { script, build });
        Self { hash, name, added_at, size, abi: abi as u32, bundle }
    }
}

impl Store {
    /// Stores a game. Returns false, and changes nothing, if its id or its file was there already.
    pub async fn add_game(&self, entry: &GameEntry, file: &[u8]) -> Result<bool, StoreError> {
        on_database!(self, |db| {
            // First, so that nobody sees the game without it. Alone, it describes no game.
            sqlx::query(
                "INSERT INTO game_abis (file_hash, abi) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            )
            .bind(&entry.hash)
            .bind(i64::from(entry.abi))
            .execute(&mut *db)
            .await?;
            let query = match &entry.bundle {
                None => sqlx::query(
                    "INSERT INTO games (module, name, added_at, wasm) VALUES ($1, $2, $3, $4)
                     ON CONFLICT DO NOTHING",
                ),
                Some(BundleEntry { script, build }) => {
                    let insert = sqlx::query(
                        "INSERT INTO bundles (script, build, hash, name, added_at, file)
                         VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
                    );
                    insert.bind(script).bind(build)
                }
            };
            let query = query.bind(&entry.hash).bind(&entry.name).bind(entry.added_at).bind(file);
            Ok(query.execute(db).await?.rows_affected() > 0)
        })
    }

    /// All of them, the oldest first.
    pub async fn games(&self) -> Result<Vec<GameEntry>, StoreError> {
        let sql = format!("{SELECT_MODULES} UNION ALL {SELECT_BUNDLES} ORDER BY 3, 1");
        on_database!(self, |db| {
            let rows = sqlx::query_as::<_, EntryRow>(sqlx::AssertSqlSafe(sql)).fetch_all(db);
            Ok(rows.await?.into_iter().map(GameEntry::from).collect())
        })
    }

    /// The game that has `key` as its id, or as the hash of its file.
    pub async fn game(&self, key: &str) -> Result<Option<GameEntry>, StoreError> {
        let sql = format!(
            "{SELECT_MODULES} WHERE module = $1
             UNION ALL {SELECT_BUNDLES} WHERE script = $1 OR hash = $1"
        );
        on_database!(self, |db| {
            let query = sqlx::query_as::<_, EntryRow>(sqlx::AssertSqlSafe(sql)).bind(key);
            Ok(query.fetch_optional(db).await?.map(GameEntry::from))
        })
    }

    /// The file of a game that is stored.
    pub async fn game_file(&self, hash: &str) -> Result<Vec<u8>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar(
                "SELECT wasm FROM games WHERE module = $1
                 UNION ALL SELECT file FROM bundles WHERE hash = $1",
            );
            Ok(query.bind(hash).fetch_one(db).await?)
        })
    }
}

//! From a SQLite file to an empty PostgreSQL database.
//!
//! The tables and their columns are read from the schema, so that none can be forgotten here.

use futures_util::TryStreamExt;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Connection, PgConnection, QueryBuilder, Row, SqliteConnection};

use crate::connect::connect_checked;
use crate::database::Database;
use crate::{DatabaseUrl, Store, StoreError, postgres};

/// A statement ends with the row that reaches either.
const ROWS_PER_STATEMENT: usize = 500;
const BYTES_PER_STATEMENT: usize = 4 << 20;

/// Why nothing was copied.
#[derive(Debug, thiserror::Error)]
pub enum CopyError {
    /// The target is in use.
    #[error("it is not empty (the table {0} has rows), and nothing is overwritten: make a new one")]
    NotEmpty(String),
    /// The check failed.
    #[error("the copy of the table {0} differs from the original")]
    Differs(String),
    /// One table could not be read or written.
    #[error("the table {0}: {1}")]
    Table(String, StoreError),
    /// Either database failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<sqlx::Error> for CopyError {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(error.into())
    }
}

#[derive(PartialEq)]
enum Value {
    Boolean(Option<bool>),
    Number(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

struct Table {
    name: String,
    /// Each with the type that SQLite's schema declares.
    columns: Vec<(String, String)>,
    /// The columns of the primary key.
    key: Vec<String>,
}

impl Store {
    /// Copies every table of this SQLite database, which nobody may write to meanwhile, and adds
    /// `secrets`. It commits once it has read all of the copy back and found each value equal.
    /// `report` is called for each table that has been copied, with its number of rows.
    pub async fn copy_to(
        &self,
        url: &DatabaseUrl,
        secrets: &[(String, String)],
        mut report: impl FnMut(&str, u64),
    ) -> Result<(), CopyError> {
        let Database::Sqlite(pool) = &self.database else {
            return Err(StoreError::Damaged("only SQLite can be copied".into()).into());
        };
        let mut source = pool.acquire().await?;
        let tables = Table::all(&mut source).await?;
        let mut connection = connect_checked(url).await?;
        postgres::migrate(&mut connection).await?;

        let mut target = connection.begin().await?;
        for name in tables.iter().map(|table| table.name.as_str()).chain(["secrets"]) {
            // A node that starts meanwhile waits, rather than make keys of its own.
            let lock = format!("LOCK TABLE {name}");
            sqlx::query(AssertSqlSafe(lock)).execute(&mut *target).await?;
            let any_row = sqlx::query(AssertSqlSafe(format!("SELECT 1 FROM {name} LIMIT 1")));
            if any_row.fetch_optional(&mut *target).await?.is_some() {
                return Err(CopyError::NotEmpty(name.into()));
            }
        }
        for table in &tables {
            let failed = |error: sqlx::Error| CopyError::Table(table.name.clone(), error.into());
            table.copy(&mut source, &mut target).await.map_err(failed)?;
            let rows = table.compare(&mut source, &mut target).await.map_err(failed)?;
            report(&table.name, rows.ok_or_else(|| CopyError::Differs(table.name.clone()))?);
        }
        for (name, value) in secrets {
            let insert = "INSERT INTO secrets (name, value) VALUES ($1, $2) RETURNING value";
            let insert = sqlx::query_scalar::<_, String>(insert).bind(name).bind(value);
            if insert.fetch_one(&mut *target).await? != *value {
                return Err(CopyError::Differs("secrets".into()));
            }
        }
        report("secrets", secrets.len() as u64);
        target.commit().await?;
        // The copy is committed, so an error in closing does not matter.
        if let Err(error) = connection.close().await {
            StoreError::from(error).log("close the connection after the copy");
        }
        Ok(())
    }
}

impl Table {
    /// Those that refer to another come last.
    async fn all(db: &mut SqliteConnection) -> sqlx::Result<Vec<Self>> {
        let names = sqlx::query_scalar::<_, String>(
            "SELECT name FROM sqlite_schema AS tables
             WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '_*'
             ORDER BY EXISTS (SELECT 1 FROM pragma_foreign_key_list(tables.name)), name",
        );
        let mut tables = Vec::new();
        for name in names.fetch_all(&mut *db).await? {
            let columns = sqlx::query_as("SELECT name, type FROM pragma_table_info($1)");
            let columns = columns.bind(&name).fetch_all(&mut *db).await?;
            let key = sqlx::query_scalar::<_, String>(
                "SELECT name FROM pragma_table_info($1) WHERE pk > 0 ORDER BY pk",
            );
            let key = key.bind(&name).fetch_all(&mut *db).await?;
            tables.push(Self { name, columns, key });
        }
        Ok(tables)
    }

    /// The same rows in the same order from either database, given its collation by bytes.
    fn select(&self, by_bytes: &str) -> AssertSqlSafe<String> {
        let is_text =
            |name| self.columns.iter().any(|column| (&column.0, &*column.1) == (name, "TEXT"));
        let order = self.key.iter().map(|name| match is_text(name) {
            true => format!("{name} COLLATE {by_bytes}"),
            false => name.clone(),
        });
        let order = order.collect::<Vec<_>>().join(", ");
        let columns = self.columns.iter().map(|(name, kind)| match kind.as_str() {
            "INTEGER" => format!("CAST({name} AS BIGINT)"),
            _ => name.clone(),
        });
        let columns = columns.collect::<Vec<_>>().join(", ");
        AssertSqlSafe(format!("SELECT {columns} FROM {} ORDER BY {order}", self.name))
    }

    fn values<'r, R: Row>(&self, row: &'r R) -> sqlx::Result<Vec<Value>>
    where
        usize: sqlx::ColumnIndex<R>,
        bool: sqlx::Decode<'r, R::Database> + sqlx::Type<R::Database>,
        i64: sqlx::Decode<'r, R::Database> + sqlx::Type<R::Database>,
        String: sqlx::Decode<'r, R::Database> + sqlx::Type<R::Database>,
        Vec<u8>: sqlx::Decode<'r, R::Database> + sqlx::Type<R::Database>,
    {
        let value = |(index, (_, kind)): (usize, &(String, String))| match kind.as_str() {
            "BOOLEAN" => row.try_get(index).map(Value::Boolean),
            "TEXT" => row.try_get(index).map(Value::Text),
            "BLOB" => row.try_get(index).map(Value::Bytes),
            _ => row.try_get(index).map(Value::Number),
        };
        self.columns.iter().enumerate().map(value).collect()
    }

    async fn copy(
        &self,
        source: &mut SqliteConnection,
        target: &mut PgConnection,
    ) -> sqlx::Result<()> {
        let mut rows = sqlx::query(self.select("BINARY")).fetch(source);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while let Some(row) = rows.try_next().await? {
            let values = self.values(&row)?;
            bytes += values.iter().map(Value::size).sum::<usize>();
            batch.push(values);
            if batch.len() >= ROWS_PER_STATEMENT || bytes >= BYTES_PER_STATEMENT {
                self.insert(std::mem::take(&mut batch), target).await?;
                bytes = 0;
            }
        }
        if batch.is_empty() { Ok(()) } else { self.insert(batch, target).await }
    }

    async fn insert(&self, rows: Vec<Vec<Value>>, target: &mut PgConnection) -> sqlx::Result<()> {
        let columns: Vec<_> = self.columns.iter().map(|(name, _)| name.as_str()).collect();
        let mut query =
            QueryBuilder::new(format!("INSERT INTO {} ({}) ", self.name, columns.join(", ")));
        query.push_values(rows, |mut row, values| {
            for value in values {
                match value {
                    Value::Boolean(value) => row.push_bind(value),
                    Value::Number(value) => row.push_bind(value),
                    Value::Text(value) => row.push_bind(value),
                    Value::Bytes(value) => row.push_bind(value),
                };
            }
        });
        query.build().execute(target).await.map(drop)
    }

    /// The number of rows, if they are the same.
    async fn compare(
        &self,
        source: &mut SqliteConnection,
        target: &mut PgConnection,
    ) -> sqlx::Result<Option<u64>> {
        let originals =
            sqlx::query(self.select("BINARY")).try_map(|row: SqliteRow| self.values(&row));
        let copies = sqlx::query(self.select(r#""C""#)).try_map(|row: PgRow| self.values(&row));
        let (mut originals, mut copies) = (originals.fetch(source), copies.fetch(target));
        let mut count = 0;
        loop {
            match (originals.try_next().await?, copies.try_next().await?) {
                (None, None) => return Ok(Some(count)),
                (original, copy) if original == copy => count += 1,
                _ => return Ok(None),
            }
        }
    }
}

impl Value {
    fn size(&self) -> usize {
        match self {
            Self::Text(Some(text)) => text.len(),
            Self::Bytes(Some(bytes)) => bytes.len(),
            _ => size_of::<i64>(),
        }
    }
}

//! What a node relies on from its database, asked of PostgreSQL and of its stand-in alike.

use std::sync::Arc;
use std::time::Duration;

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tickseal_games::Games;
use tickseal_replays::{Keys, PackedLog, ReplaySettings, Replays};
use tickseal_sim::Hex;
use tickseal_sim::format::MatchId;
use tickseal_store::{
    Holder, LogPart, MatchLeases, RoomRow, RoomTable, StartedMatch, Store, StoreError,
};
use tickseal_tasks::Supervisor;

use super::database::MemoryDatabase;
use crate::log_store::{DatabaseLogs, LogStore};

const HOUR: Duration = Duration::from_secs(3600);
const NO_TIME: Duration = Duration::ZERO;

#[tokio::test]
async fn leases_fence_in_memory() {
    let database = MemoryDatabase::new();
    leases_fence(&database, &database, async |started| database.start_match(started)).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn leases_fence_on_postgres() {
    let server = std::env::var("TEST_DATABASE_URL").expect("with-postgres.mjs sets it");
    let name = format!("leases_{}", std::process::id());
    let create = sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}")));
    create.execute(&mut PgConnection::connect(&server).await.unwrap()).await.unwrap();
    let url = format!("{}/{name}", server.rsplit_once('/').unwrap().0);
    let store = Store::connect(&url.parse().unwrap()).await.unwrap();
    let cluster = store.cluster().unwrap();

    let (games, keys) =
        (Arc::new(Games::new(Vec::new())), Keys::open(store.clone(), [9; 32]).await);
    let settings = ReplaySettings { max_bytes: u64::MAX, retention: None, webhook: None };
    let supervisor = Supervisor::default();
    let replays = Replays::start(store.clone(), games, keys.unwrap(), settings, &supervisor).await;
    let start = async |started: StartedMatch| {
        let (code, room) = (&started.match_id, RoomRow::default());
        let version = cluster.add_room(code, &room, false).await.unwrap().unwrap();
        cluster.replace_room(code, version, &room, Some(&started)).await.unwrap().unwrap();
    };
    leases_fence(&cluster, &DatabaseLogs { store, replays: replays.unwrap() }, start).await;
    supervisor.stop();
}

async fn leases_fence(
    db: &dyn MatchLeases,
    logs: &dyn LogStore,
    start: impl AsyncFn(StartedMatch),
) {
    let [sealed, offered, unclaimed, stray] = [1, 2, 3, 4].map(|byte| Hex([byte; 16]));
    let start = async |id: MatchId, lease| {
        start(StartedMatch { match_id: id.to_string(), lease, header: "header\n".into() }).await;
    };
    let holder = async |id: &str| db.holder_of(id).await.unwrap();
    let append = async |id: MatchId, lease, number, lines: &str| {
        let part = LogPart { match_id: id.to_string(), lease, number, lines: lines.into() };
        let fenced = logs.append(&[part]).await.unwrap();
        let stored = String::from_utf8(logs.read(id).await.unwrap()).unwrap();
        assert_eq!(fenced.contains(&id.to_string()), !stored.contains(lines), "{lines}");
        stored
    };
    let end = async |lease, text: &str| {
        let replay = PackedLog::of_text(text.as_bytes());
        match logs.replace(sealed, Some(lease), replay).await {
            Err(StoreError::Fenced) => false,
            stored => stored.map(|()| true).unwrap(),
        }
    };
    let adopt = async |lease, running: &[MatchId], max_wait| {
        let running: Vec<_> = running.iter().map(MatchId::to_string).collect();
        let adopted = db.adopt_matches(lease, &running, max_wait).await.unwrap();
        adopted.iter().map(|id| id.parse().unwrap()).collect::<Vec<MatchId>>()
    };
    let let_time_pass = async || {
        let before = db.now().await.unwrap();
        while db.now().await.unwrap() == before {}
    };
    let (a, b) = (db.take_lease(1, NO_TIME).await.unwrap(), db.take_lease(2, HOUR).await.unwrap());

    // A lease that has run out keeps its matches, and can be renewed, until it is revoked.
    start(sealed, Some(a)).await;
    let claim = db.claim_mesh("mesh", a).await.unwrap().unwrap();
    assert_eq!(claim.granted_until_ms, 0);
    assert!(db.renew_lease(a, NO_TIME, 500).await.unwrap());
    assert!(db.renew_lease(a, NO_TIME, 400).await.unwrap());
    assert_eq!([holder(&sealed.to_string()).await, holder("mesh").await], [Holder::Node(1); 2]);
    assert_eq!(holder("unknown").await, Holder::Nobody);
    assert!(db.claim_mesh("mesh", b).await.unwrap().is_none());
    assert_eq!(adopt(b, &[], NO_TIME).await, []);
    assert_eq!(append(sealed, Some(a), 1, "a\n").await, "header\na\n");
    assert_eq!(append(sealed, Some(b), 2, "b\n").await, "header\na\n");

    let_time_pass().await;
    assert_eq!(db.revoke_expired_leases().await.unwrap(), [1]);
    assert!(db.revoke_expired_leases().await.unwrap().is_empty());
    assert!(!db.renew_lease(a, HOUR, 900).await.unwrap());
    assert_eq!(holder(&sealed.to_string()).await, Holder::Nobody);

    // Once its match is adopted, the old lease can neither add to the log nor end it.
    assert_eq!(adopt(b, &[sealed], HOUR).await, []);
    assert_eq!(adopt(b, &[], HOUR).await, [sealed]);
    assert_eq!(append(sealed, Some(a), 2, "late\n").await, "header\na\n");
    assert!(!end(a, "late").await && db.is_sealing(&sealed.to_string()).await.unwrap());
    assert_eq!(
        [end(b, "first").await, end(b, "first").await, end(b, "other").await],
        [true, true, false]
    );
    assert_eq!(append(sealed, Some(b), 2, "b\n").await, "");
    assert_eq!(holder(&sealed.to_string()).await, Holder::Ended(2));
    assert!(!db.is_sealing(&sealed.to_string()).await.unwrap());
    assert!(db.claim_mesh(&sealed.to_string(), b).await.unwrap().is_none());

    // Each holder of a `mesh` match learns until when the earlier ones may have granted terms.
    let second = db.claim_mesh("mesh", b).await.unwrap().unwrap();
    assert_eq!(second.granted_until_ms, 500);
    db.release_mesh("mesh", claim, 9999).await.unwrap();
    assert_eq!(holder("mesh").await, Holder::Node(2));
    db.release_mesh("mesh", second, 600).await.unwrap();
    assert_eq!(holder("mesh").await, Holder::Nobody);
    let c = db.take_lease(3, HOUR).await.unwrap();
    assert_eq!(db.claim_mesh("mesh", c).await.unwrap().unwrap().granted_until_ms, 600);
    assert!(db.renew_lease(c, HOUR, 800).await.unwrap());
    db.give_up_lease(c, 700).await.unwrap();
    db.delete_old_leases().await.unwrap();
    assert_eq!(db.claim_mesh("mesh", b).await.unwrap().unwrap().granted_until_ms, 700);

    // An offer is claimed once. One that nobody claims in time is adopted.
    start(offered, None).await;
    start(unclaimed, None).await;
    assert_eq!(holder(&offered.to_string()).await, Holder::Offered);
    assert!(db.claim_offered(&offered.to_string(), b).await.unwrap());
    assert!(!db.claim_offered(&offered.to_string(), b).await.unwrap());
    let_time_pass().await;
    assert_eq!(adopt(b, &[offered], HOUR).await, []);
    assert_eq!(adopt(b, &[offered], NO_TIME).await, [unclaimed]);

    // The log that a single server left is adopted without a wait.
    assert_eq!(append(stray, None, 0, "header\n").await, "header\n");
    db.lease_unleased_logs(b).await.unwrap();
    assert_eq!(adopt(b, &[], HOUR).await, [stray]);
}

//! Redis as the bus. Nodes of different versions share its keys and channels.

use std::sync::Arc;

use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, Client, Cmd, IntoConnectionInfo, Pipeline, ProtocolVersion, PushInfo,
    PushKind, Value,
};
use tickseal_tasks::Supervisor;

use crate::bus::{Bus, BusError, Connection};
use crate::command::{Command, Query, QueryKind};
use crate::inbound::Inbound;
use crate::limits::{LEASE, NAMES_AT_ONCE, TIMEOUT};
use crate::{Capacity, Cluster, NodeId};

/// The sorted set of when each lease ends.
const LEASES: &str = "leases";
/// The hash of each node's last heartbeat.
const HEARTBEATS: &str = "nodes";
/// Followed by a node's id, the sorted set of that node's directory entries.
const ENTRIES: &str = "listed:";

/// Why a node cannot join. It never holds the password.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// The URL is not one of Redis.
    #[error(
        "expected a URL such as redis://:PASSWORD@HOST:6379, or rediss:// for TLS, with any / ? # \
         in the password written as %2F %3F %23"
    )]
    Url,
    /// Redis cannot be reached, or refuses.
    #[error("cannot use Redis at {address}: {cause}")]
    Redis {
        /// The host and the port.
        address: String,
        /// What went wrong.
        cause: String,
    },
    /// The system has no randomness for the node's id.
    #[error("cannot draw an id: {0}")]
    Random(getrandom::Error),
}

impl Cluster {
    /// Joins the cluster at a `redis://` or `rediss://` URL, and from then on keeps the link up.
    pub async fn connect(url: &str, supervisor: &Supervisor) -> Result<Self, ConnectError> {
        // Such a character would make part of the password the host, which errors name.
        let login = url.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
        if login.is_some_and(|(login, _)| login.contains(['/', '?', '#'])) {
            return Err(ConnectError::Url);
        }
        let info = url.into_connection_info().map_err(|_| ConnectError::Url)?;
        // RESP3 lets one connection both publish and subscribe, which gives them one order.
        let settings = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        let (address, prefix) = (info.addr().to_string(), format!("tickseal:{}:", settings.db()));
        let tcp = TcpSettings::default().set_nodelay(true);
        let info = info.set_redis_settings(settings).set_tcp_settings(tcp);
        let client = Client::open(info).map_err(|_| ConnectError::Url)?;
        let id = NodeId(getrandom::u64().map_err(ConnectError::Random)?);
        let joined = Self::join(RedisBus { client, prefix }, id, supervisor).await;
        joined.map_err(|cause| ConnectError::Redis { address, cause: cause.to_string() })
    }
}

struct RedisBus {
    client: Client,
    /// Starts every key and channel. It has the database's number, which channels would ignore.
    prefix: String,
}

struct RedisConnection {
    connection: MultiplexedConnection,
    prefix: String,
    node: String,
    /// The client library holds it only weakly, so that a dropped connection delivers no more.
    _inbound: Arc<Inbound>,
}

impl Bus for RedisBus {
    type Connection = RedisConnection;

    async fn connect(&self, inbound: Inbound) -> Result<RedisConnection, BusError> {
        let (node, inbound) = (inbound.node().to_string(), Arc::new(inbound));
        let (weak, prefix) = (Arc::downgrade(&inbound), self.prefix.clone());
        let on_push = move |push| weak.upgrade().map(|to| deliver(push, &prefix, &to)).ok_or(());
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT))
            .set_push_sender(on_push);
        let connection = self.client.get_multiplexed_async_connection_with_config(&config).await?;
        Ok(RedisConnection { connection, prefix: self.prefix.clone(), node, _inbound: inbound })
    }
}

fn deliver(PushInfo { kind, data }: PushInfo, prefix: &str, inbound: &Inbound) {
    match (kind, <[Value; 2]>::try_from(data)) {
        (PushKind::Message, Ok([Value::BulkString(channel), Value::BulkString(message)])) => {
            if let Some(name) = str::from_utf8(&channel).ok().and_then(|c| c.strip_prefix(prefix)) {
                inbound.receive(name, message.into());
            }
        }
        (PushKind::Disconnection, _) => inbound.disconnect(),
        _ => {}
    }
}

impl RedisConnection {
    fn key(&self, name: &str) -> String {
        [&self.prefix, name].concat()
    }

    fn entries_key(&self) -> String {
        [&self.prefix, ENTRIES, &self.node].concat()
    }

    fn encode_query(&self, query: Query) -> Cmd {
        let mut eval = redis::cmd("EVAL");
        eval.arg((include_str!("directory.lua"), 1, self.key(LEASES)))
            .arg((self.key(ENTRIES), &self.node, self.key(&query.answer_channel)))
            .arg((query.token, query.list, query.entry_prefix));
        match query.kind {
            QueryKind::All => eval.arg("all"),
            QueryKind::Only(members) => eval.arg("some").arg(members),
            QueryKind::TryAdd(new, Capacity::AtMost(size)) => eval.arg(("at-most", new, size)),
            QueryKind::TryAdd(new, Capacity::Groups(size)) => eval.arg(("groups", new, size)),
        };
        eval
    }
}

impl Connection for RedisConnection {
    async fn execute(&mut self, commands: Vec<Command>) -> Result<(), BusError> {
        let mut pipe = Pipeline::with_capacity(commands.len());
        for command in commands {
            match command {
                Command::Subscribe(channel) => pipe.cmd("SUBSCRIBE").arg(self.key(&channel)),
                Command::Unsubscribe(channel) => pipe.cmd("UNSUBSCRIBE").arg(self.key(&channel)),
                Command::Publish { channel, message } => pipe.publish(self.key(&channel), message),
                Command::AddEntry(entry) => pipe.zadd(self.entries_key(), entry, 0),
                Command::RemoveEntry(entry) => pipe.zrem(self.entries_key(), entry),
                Command::Query(query) => pipe.add_command(self.encode_query(*query)),
                Command::ReleaseLease => {
                    pipe.zrem(self.key(LEASES), &self.node).hdel(self.key(HEARTBEATS), &self.node)
                }
            };
        }
        Ok(pipe.exec_async(&mut self.connection).await?)
    }

    async fn replace_entries(&mut self, entries: Vec<String>) -> Result<(), BusError> {
        let (key, mut pipe) = (self.entries_key(), Pipeline::new());
        // The empty entry keeps the set in existence, and with it its time to live.
        pipe.atomic().unlink(&key).zadd(&key, "", 0).pexpire(&key, LEASE.as_millis() as i64);
        let entries: Vec<_> = entries.into_iter().map(|entry| (0, entry)).collect();
        for entries in entries.chunks(NAMES_AT_ONCE) {
            pipe.zadd_multiple(&key, entries);
        }
        Ok(pipe.exec_async(&mut self.connection).await?)
    }

    async fn heartbeat(
        &mut self,
        heartbeat: String,
        is_first: bool,
    ) -> Result<Vec<(String, String)>, BusError> {
        let mut eval = redis::cmd("EVAL");
        eval.arg((include_str!("heartbeat.lua"), 3))
            .arg((self.key(LEASES), self.key(HEARTBEATS), self.entries_key()))
            .arg((&self.node, heartbeat, LEASE.as_millis() as u64, is_first));
        Ok(eval.query_async(&mut self.connection).await?)
    }
}

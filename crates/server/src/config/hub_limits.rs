//! The flags for the hub's limits. Their defaults are the hub's own.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::time::Duration;

use bytesize::ByteSize;
use tickseal_hub::Limits;

const DEFAULT: Limits = Limits::DEFAULT;
/// Longer than anybody needs, and short enough not to overflow an `Instant`.
const MAX_TIME: Duration = Duration::from_secs(100 * 366 * 24 * 3600);

#[derive(Clone, clap::Args)]
pub(crate) struct HubLimitsConfig {
    /// WebSockets and HTTP API requests at one time
    #[arg(long, value_name = "N", default_value = DEFAULT.connections.to_string())]
    max_connections: NonZeroUsize,

    /// The same, from one IPv4 address or IPv6 /64
    #[arg(long, value_name = "N", default_value = DEFAULT.connections_per_address.to_string())]
    max_connections_per_address: NonZeroUsize,

    /// Messages a second on one connection, and HTTP API items a second from one address
    #[arg(long, value_name = "N", default_value = DEFAULT.messages_per_second.to_string())]
    max_messages_per_second: NonZeroU32,

    /// How long a connection may wait before it tries to log in
    #[arg(long, value_name = "TIME", default_value = time(DEFAULT.login_timeout), value_parser = parse_time)]
    login_timeout: Duration,

    /// Failed logins on one connection
    #[arg(long, value_name = "N", default_value = DEFAULT.login_attempts.to_string())]
    max_login_attempts: NonZeroU32,

    /// Items in one HTTP API request
    #[arg(long, value_name = "N", default_value = DEFAULT.api_items.to_string())]
    max_api_items: NonZeroUsize,

    /// The size of a message, or of an HTTP API request
    #[arg(long, value_name = "SIZE", default_value = size(DEFAULT.message_bytes as u64), value_parser = parse_size)]
    max_message_size: u64,

    /// One connection's events, records, watched users and provided RPCs, each counted apart
    #[arg(long, value_name = "N", default_value = DEFAULT.subscriptions.to_string())]
    max_subscriptions: NonZeroUsize,

    /// The size of one record
    #[arg(long, value_name = "SIZE", default_value = size(DEFAULT.record_bytes as u64), value_parser = parse_size)]
    max_record_size: u64,

    /// How many records there can be
    #[arg(long, value_name = "N", default_value = DEFAULT.records.to_string())]
    max_records: NonZeroU64,

    /// The size of all records
    #[arg(long, value_name = "SIZE", default_value = size(DEFAULT.stored_bytes), value_parser = parse_size)]
    max_record_storage: u64,

    /// The size of the records that are subscribed to, or kept off the disk
    #[arg(long, value_name = "SIZE", default_value = size(DEFAULT.resident_bytes), value_parser = parse_size)]
    max_record_memory: u64,

    /// The memory for all hub clients' subscriptions, messages and unanswered requests
    #[arg(long, value_name = "SIZE", default_value = size(DEFAULT.client_bytes as u64), value_parser = parse_size)]
    max_client_memory: u64,

    /// How long a client that provides an RPC has to answer
    #[arg(long, value_name = "TIME", default_value = time(DEFAULT.rpc_timeout), value_parser = parse_time)]
    rpc_timeout: Duration,
}

impl HubLimitsConfig {
    pub(crate) fn limits(&self) -> Limits {
        let in_memory = |bytes| usize::try_from(bytes).unwrap_or(usize::MAX);
        Limits {
            connections: self.max_connections.get(),
            connections_per_address: self.max_connections_per_address.get(),
            messages_per_second: self.max_messages_per_second.get(),
            login_timeout: self.login_timeout,
            login_attempts: self.max_login_attempts.get(),
            api_items: self.max_api_items.get(),
            message_bytes: in_memory(self.max_message_size),
            subscriptions: self.max_subscriptions.get(),
            record_bytes: in_memory(self.max_record_size),
            records: self.max_records.get(),
            stored_bytes: self.max_record_storage,
            resident_bytes: self.max_record_memory,
            client_bytes: in_memory(self.max_client_memory),
            rpc_timeout: self.rpc_timeout,
            ..DEFAULT
        }
    }
}

fn size(bytes: u64) -> String {
    ByteSize(bytes).to_string().replace(".0 ", "")
}

fn time(duration: Duration) -> String {
    humantime::format_duration(duration).to_string()
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let size = text.parse().ok().map(|ByteSize(bytes)| bytes);
    size.filter(|bytes| *bytes > 0).ok_or("expected a size, such as 64KiB or 2GiB")
}

pub(super) fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let time = humantime::parse_duration(text).ok();
    time.filter(|time| !time.is_zero() && *time <= MAX_TIME)
        .ok_or("expected a time, such as 30s, 2h or 7d")
}

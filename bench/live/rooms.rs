//! Starts a match as players do: through a room on the hub.

use std::net::SocketAddr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use futures_util::{SinkExt, StreamExt};
use prost::Message as _;
use rand::random;
use serde_json::{Value, json};
use tickseal_sim::Hex;
use tickseal_sim::format::{Header, Rules, SecretKey, Share, Signature, Signed};
use tokio::net::TcpStream;
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

pub(crate) type Socket = WebSocketStream<TcpStream>;

/// deepstream's topics, each with an action.
const CHALLENGE: (i32, i32) = (2, 5);
const LOG_IN: (i32, i32) = (3, 2);
const LOGGED_IN: (i32, i32) = (3, 3);
const EMIT: (i32, i32) = (4, 2);
const REQUEST: (i32, i32) = (6, 2);
const RESPONSE: (i32, i32) = (6, 5);
const REQUEST_ERROR: (i32, i32) = (6, 7);

#[derive(prost::Message)]
struct Envelope {
    #[prost(int32, tag = "2")]
    topic: i32,
    #[prost(message, required, tag = "3")]
    body: Body,
}

/// The fields that those messages need, whose numbers do not clash.
#[derive(prost::Message)]
struct Body {
    #[prost(int32, tag = "1")]
    action: i32,
    #[prost(string, tag = "2")]
    data: String,
    #[prost(string, tag = "3")]
    correlation_id: String,
    #[prost(string, tag = "7")]
    name: String,
}

/// A client of the hub.
pub(crate) struct Visitor {
    socket: Socket,
    /// From the last event.
    state: Value,
}

pub(crate) async fn open(server: SocketAddr, path: &str) -> Result<Socket> {
    let stream = TcpStream::connect(server).await?;
    stream.set_nodelay(true)?;
    let config = WebSocketConfig::default().read_buffer_size(2048);
    Ok(client_async_with_config(format!("ws://{server}{path}"), stream, Some(config)).await?.0)
}

pub(crate) fn prove(key: &SecretKey, challenge: &str) -> Signature {
    key.sign(format!("tickseal/1/seat\n{challenge}").as_bytes())
}

/// The header of a round between `keys`, and when it starts.
pub(crate) async fn start_round(
    server: SocketAddr,
    rules: &Rules,
    keys: &[SecretKey],
) -> Result<(Signed<Header>, Instant)> {
    let (header, start, _) = start_round_and_stay(server, rules, keys).await?;
    Ok((header, start))
}

/// The same, with the players' connections to the hub.
pub(crate) async fn start_round_and_stay(
    server: SocketAddr,
    rules: &Rules,
    keys: &[SecretKey],
) -> Result<(Signed<Header>, Instant, Vec<Visitor>)> {
    let mut visitors = Vec::new();
    let (code, room) = (keys[0].public(), json!({ "size": keys.len(), "rules": rules }));
    for key in keys {
        let mut visitor = Visitor::log_in(server).await?;
        let challenge = visitor.call("challenge", Value::Null).await?;
        let proof = prove(key, challenge.as_str().context("no challenge")?);
        let player = json!({ "key": key.public(), "proof": proof });
        let entry = json!({
            "protocol": 1,
            "features": ["hosted-scripts", "format-2"],
            "game": "arena",
            "code": code,
            "room": room,
            "player": player,
        });
        let mut joined = visitor.call("join", entry).await?;
        let mut ready = json!({ "ready": true });
        if let Some(commitment) = serde_json::from_value(joined["room"]["commitment"].take())? {
            ready["share"] = json!(Share::new(Hex(random()), commitment, key));
        }
        visitor.call("ready", ready).await?;
        visitors.push(visitor);
    }
    let last = visitors.last_mut().context("no players")?;
    let header: Signed<Header> = serde_json::from_value(last.state["round"]["header"].take())?;
    // The server's clock is the system's as of its start, so on one machine there is nothing to sync.
    let start = UNIX_EPOCH + Duration::from_millis(header.body.start_ms);
    Ok((header, Instant::now() + start.duration_since(SystemTime::now())?, visitors))
}

impl Visitor {
    pub(crate) async fn log_in(server: SocketAddr) -> Result<Self> {
        let mut visitor = Self { socket: open(server, "/deepstream").await?, state: Value::Null };
        visitor.send(CHALLENGE, Body::default()).await?;
        visitor.send(LOG_IN, Body { data: "{}".into(), ..Body::default() }).await?;
        visitor.wait_for(LOGGED_IN).await?;
        Ok(visitor)
    }

    pub(crate) async fn call(&mut self, verb: &str, argument: Value) -> Result<Value> {
        let (name, data) = (format!("tickseal/rooms/{verb}"), argument.to_string());
        self.send(REQUEST, Body { name, data, correlation_id: "1".into(), action: 0 }).await?;
        Ok(self.wait_for(RESPONSE).await?.parse()?)
    }

    async fn send(&mut self, (topic, action): (i32, i32), body: Body) -> Result<()> {
        let bytes =
            Envelope { topic, body: Body { action, ..body } }.encode_length_delimited_to_vec();
        Ok(self.socket.send(Message::binary(bytes)).await?)
    }

    async fn wait_for(&mut self, wanted: (i32, i32)) -> Result<String> {
        loop {
            let message = self.socket.next().await.context("the hub hung up")??;
            let Message::Binary(bytes) = message else { continue };
            let Envelope { topic, body } = Envelope::decode_length_delimited(bytes)?;
            match (topic, body.action) {
                kind if kind == wanted => return Ok(body.data),
                EMIT => self.state = body.data.parse()?,
                REQUEST_ERROR => bail!("the room refused: {}", body.data),
                _ => {}
            }
        }
    }
}

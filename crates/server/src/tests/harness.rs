//! A server on SQLite in a temporary folder, and requests to it.

use axum::body::{Body, Bytes, to_bytes};
use axum::http::header::{AUTHORIZATION, HOST};
use axum::http::request::Builder;
use axum::http::{HeaderMap, Request};
use clap::Parser;
use serde_json::Value;
use tempfile::TempDir;
use tower::ServiceExt;

use crate::{Config, Server};

pub(super) const TOKEN: &str = "a-token-that-was-chosen";
/// The address that every request comes from.
pub(super) const PEER: &str = "192.0.2.1:4711";

pub(super) struct TestServer {
    pub(super) server: Server,
    pub(super) folder: TempDir,
}

pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
}

/// Starts a server on free ports of loopback.
pub(super) async fn start_in(folder: &TempDir, flags: &[&str]) -> anyhow::Result<Server> {
    let data = folder.path().to_str().unwrap();
    let ports = ["--http-port", "0", "--turn-port", "0"];
    let args = [&["tickseal", "--data-dir", data, "--operator-token", TOKEN], &ports[..], flags];
    let mut config = Config::try_parse_from(args.concat())?;
    config.built_in_games = tickseal_built_in::modules();
    Server::start(config).await
}

/// A request such as `GET /v1/keys`, from anybody.
pub(super) fn request(line: &str) -> Builder {
    let (method, path) = line.split_once(' ').unwrap();
    Request::builder().method(method).uri(path).header(HOST, "game.example")
}

/// The same, with the operator's token.
pub(super) fn operator(line: &str) -> Builder {
    request(line).header(AUTHORIZATION, format!("Bearer {TOKEN}"))
}

impl TestServer {
    pub(super) async fn start(flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        Self { server: start_in(&folder, flags).await.unwrap(), folder }
    }

    pub(super) async fn call(&self, request: Builder) -> Answer {
        self.send(request, Body::empty()).await
    }

    pub(super) async fn send(&self, request: Builder, body: impl Into<Body>) -> Answer {
        let router = self.server.router(PEER.parse().unwrap());
        let response = router.oneshot(request.body(body.into()).unwrap()).await.unwrap();
        let (head, body) = response.into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap();
        Answer { status: head.status.as_u16(), headers: head.headers, body }
    }
}

impl Answer {
    pub(super) fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub(super) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    #[track_caller]
    pub(super) fn assert_refused(&self, status: u16, words: &str) {
        assert_eq!(self.status, status, "{}", self.text());
        assert!(self.json()["error"].as_str().unwrap().contains(words), "{}", self.text());
    }
}

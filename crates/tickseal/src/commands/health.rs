//! `tickseal health`: a container's health check, for an image that has no other program.

use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use axum::body::Body;
use axum::http::Request;
use tickseal_https::Client;

const TIMEOUT: Duration = Duration::from_secs(4);

#[derive(clap::Args)]
pub(crate) struct HealthArgs {
    /// The server's port for plain HTTP. It is healthy if any of these answers
    #[arg(long, value_name = "PORT", env = "TICKSEAL_HTTP_PORT", default_values_t = [8080, 80])]
    #[arg(value_parser = |text: &str| text.trim().parse::<u16>())]
    http_port: Vec<u16>,
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(args: HealthArgs) -> Result<ExitCode> {
    let client = Client::http();
    for port in &args.http_port {
        let url = format!("http://{}:{port}/health-check", Ipv4Addr::LOCALHOST);
        let request = Request::get(url).body(Body::empty())?;
        let answer = tokio::time::timeout(TIMEOUT, client.send(request)).await;
        if matches!(answer, Ok(Ok(response)) if response.status().is_success()) {
            return Ok(ExitCode::SUCCESS);
        }
    }
    let ports: Vec<_> = args.http_port.iter().map(u16::to_string).collect();
    bail!("no server answers /health-check on port {}: check --http-port", ports.join(" or "))
}

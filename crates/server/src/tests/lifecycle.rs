//! Starting, draining and stopping, and what a failed task does.

use std::future::pending;
use std::io::ErrorKind;
use std::net::TcpListener;

use tempfile::{NamedTempFile, TempDir};

use super::harness::{TestServer, request, start_in};

#[tokio::test]
async fn a_failed_task_fails_both_probes_and_stops_the_server_in_order_with_an_error() {
    let test = TestServer::start(&[]).await;
    for probe in ["GET /health-check", "GET /v1/ready"] {
        assert_eq!(test.call(request(probe)).await.status, 200);
    }
    test.server.supervisor().spawn("doomed", async { panic!("a bug") });
    test.server.supervisor().failed().await;
    for probe in ["GET /health-check", "GET /v1/ready"] {
        test.call(request(probe)).await.assert_refused(503, "the task `doomed` ended");
    }

    let log = NamedTempFile::new().unwrap();
    let logger = tracing_subscriber::fmt().with_writer(log.reopen().unwrap()).finish();
    let _logging = tracing::subscriber::set_default(logger);
    let error = test.server.run_until(async |_| pending().await).await.unwrap_err();
    assert_eq!(error.to_string(), "the task `doomed` ended unexpectedly");
    let log = std::fs::read_to_string(log.path()).unwrap();
    assert!(log.contains("stopping, since the task `doomed` ended"), "{log}");
    assert!(!log.contains("cut short"), "{log}");
}

#[tokio::test]
async fn a_draining_server_is_alive_but_not_ready_and_stops_without_an_error() {
    let test = TestServer::start(&[]).await;
    test.server.drain().await;
    assert_eq!(test.call(request("GET /health-check")).await.status, 200);
    test.call(request("GET /v1/ready")).await.assert_refused(503, "this node is draining");
    test.server.run_until(async |_| ()).await.unwrap();
}

#[tokio::test]
async fn a_data_folder_takes_a_second_server_only_once_the_first_has_stopped() {
    let TestServer { server, folder } = TestServer::start(&[]).await;
    let error = start_in(&folder, &[]).await.err().unwrap();
    assert!(error.to_string().starts_with("another tickseal is running"), "{error}");
    server.run_until(async |_| ()).await.unwrap();
    start_in(&folder, &[]).await.unwrap();
}

#[tokio::test]
async fn a_role_that_lacks_a_setting_names_it() {
    let relay = ["--role", "relay", "--turn-host", "localhost", "--turn-secret", "word"];
    for (flags, expected) in [
        (&["--role", "verifier"][..], "--role verifier needs --database-url"),
        (&relay[..2], "--role relay needs --public-ip or --domain"),
        (&relay[..4], "--role relay needs --turn-secret"),
        (&relay[..], "--role relay needs --redis-url"),
    ] {
        let error = start_in(&TempDir::new().unwrap(), flags).await.err().unwrap();
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}

#[tokio::test]
async fn a_node_whose_certificate_is_unusable_fails_before_it_connects_to_redis() {
    let redis = TcpListener::bind("127.0.0.1:0").unwrap();
    redis.set_nonblocking(true).unwrap();
    let url = format!("redis://{}", redis.local_addr().unwrap());
    let node = ["--role", "relay", "--turn-host", "127.0.0.1", "--turn-secret", "word"];
    let rest = ["--redis-url", &url, "--tls-cert", "absent.pem", "--tls-key", "absent.key"];
    let error = start_in(&TempDir::new().unwrap(), &[node, rest].concat()).await.err().unwrap();
    assert!(error.to_string().starts_with("cannot read absent.pem"), "{error}");
    assert_eq!(redis.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

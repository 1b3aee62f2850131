//! Device logins, beside the other ways to log in.

use std::num::NonZeroU32;

use axum::http::HeaderMap;
use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};
use tempfile::TempDir;
use tickseal_store::Store;

use super::{Accepted, Authenticator, Caller, Devices, Login, Refused, Users};
use crate::limits::Limits;

struct Server(Authenticator, TempDir);

fn key(number: u8) -> String {
    hex::encode(SigningKey::from_bytes(&[number; 32]).verifying_key().as_bytes())
}

fn proof(number: u8, challenge: &str) -> Value {
    let message = format!("tickseal/1/device\n{challenge}");
    let proof = SigningKey::from_bytes(&[number; 32]).sign(message.as_bytes());
    json!({ "key": key(number), "proof": hex::encode(proof.to_bytes()) })
}

impl Server {
    /// An address may bring two new devices.
    async fn start(folder: TempDir, login: Login) -> Self {
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        let devices = Some(Devices::new(store, NonZeroU32::new(2)));
        Self(Authenticator::new(Login { devices, ..login }, &Limits::DEFAULT), folder)
    }

    async fn open() -> Self {
        Self::start(tempfile::tempdir().unwrap(), Login::default()).await
    }

    fn connect(&self, address: u8) -> Caller {
        self.0.caller([192, 0, 2, address].into(), &HeaderMap::new())
    }

    async fn claim(&self, caller: &Caller, claim: Value) -> Result<Accepted, Refused> {
        self.0.check(&json!({ "ticksealDevice": claim }).to_string(), caller).await
    }

    async fn challenge(&self, caller: &Caller) -> String {
        let Err(Refused::Challenged(data)) = self.claim(caller, json!({ "key": key(1) })).await
        else {
            panic!("there is no challenge")
        };
        data.parse::<Value>().unwrap()["challenge"].as_str().unwrap().into()
    }

    async fn log_in(&self, address: u8, number: u8) -> Result<Accepted, Refused> {
        let caller = self.connect(address);
        self.claim(&caller, proof(number, &self.challenge(&caller).await)).await
    }

    async fn denies(&self, caller: &Caller, claim: Value) -> bool {
        matches!(self.claim(caller, claim).await, Err(Refused::Denied(Some(_))))
    }
}

#[tokio::test]
async fn a_device_gets_its_key_as_an_id_for_which_nothing_vouches() {
    let users = Some(Users::parse("ann: {password: right}", None).unwrap());
    for login in [Login::default(), Login { users, ..Login::default() }] {
        let server = Server::start(tempfile::tempdir().unwrap(), login).await;
        let Accepted { user, is_verified, .. } = server.log_in(1, 1).await.unwrap();
        assert_eq!(user.id, format!("device:{}", key(1)));
        assert!(!user.authenticated && !is_verified);
    }
}

#[tokio::test]
async fn a_proof_is_good_once_and_only_on_its_own_connection() {
    let server = Server::open().await;
    let [own, challenged, unchallenged] = [1, 1, 1].map(|address| server.connect(address));
    let proof = proof(1, &server.challenge(&own).await);
    server.challenge(&challenged).await;
    assert!(server.denies(&challenged, proof.clone()).await);
    assert!(server.denies(&unchallenged, proof.clone()).await);
    assert!(server.claim(&own, proof.clone()).await.is_ok());
    assert!(server.denies(&own, proof).await);
    assert!(server.denies(&own, json!({ "key": key(1) })).await);
}

#[tokio::test]
async fn a_claim_that_is_malformed_or_for_another_key_is_denied() {
    let server = Server::open().await;
    // The neutral point, for which this signature fits any message unless the check is strict.
    let neutral = format!("01{}", "00".repeat(31));
    let weak = json!({ "key": neutral, "proof": format!("{neutral}{}", "00".repeat(32)) });
    let short = json!({ "key": key(1), "proof": "00" });
    for claim in [json!(null), json!({}), json!({ "key": "é" }), json!({ "key": 7 }), short, weak]
    {
        let caller = server.connect(1);
        server.challenge(&caller).await;
        assert!(server.denies(&caller, claim.clone()).await, "{claim}");
    }
    let caller = server.connect(1);
    let mut stolen = proof(2, &server.challenge(&caller).await);
    stolen["key"] = key(1).into();
    assert!(server.denies(&caller, stolen).await);
}

#[tokio::test]
async fn only_new_devices_count_against_an_address_also_after_a_restart() {
    let server = Server::open().await;
    for number in [1, 2, 1, 2] {
        assert!(server.log_in(1, number).await.is_ok());
    }
    assert_eq!(server.log_in(1, 3).await.err(), Some(Refused::TooManyDevices));
    assert!(server.log_in(2, 3).await.is_ok());

    let server = Server::start(server.1, Login::default()).await;
    for number in 1..=5 {
        assert!(server.log_in(1, number).await.is_ok());
    }
}

#[tokio::test]
async fn they_are_off_by_default() {
    let server = Authenticator::new(Login::default(), &Limits::DEFAULT);
    let data = json!({ "ticksealDevice": { "key": key(1) } }).to_string();
    let answer =
        server.check(&data, &server.caller([192, 0, 2, 1].into(), &HeaderMap::new())).await;
    assert!(matches!(answer, Err(Refused::Denied(Some(text))) if text.contains("--device-logins")));
}

#[tokio::test]
async fn no_other_login_gets_a_devices_id_nor_its_prefix_where_devices_are_taken() {
    let (device, kiosk) = (format!("device:{}", key(1)), "device:kiosk");
    let file = format!("'{device}': {{password: right}}\n'{kiosk}': {{password: right}}");
    for has_users in [false, true] {
        let login = || {
            let users = has_users.then(|| Users::parse(&file, None).unwrap());
            Login { users, ..Login::default() }
        };
        let without = Authenticator::new(login(), &Limits::DEFAULT);
        let with = Server::start(tempfile::tempdir().unwrap(), login()).await;
        let accepts = async |server: &Authenticator, name: &str| {
            let data = json!({ "username": name, "password": "right" }).to_string();
            server.check(&data, &with.connect(1)).await.is_ok()
        };
        assert!(!accepts(&without, &device).await && !accepts(&with.0, &device).await);
        assert!(accepts(&without, kiosk).await && !accepts(&with.0, kiosk).await);
    }
}

//! Clients that enter as today's SDK does: with a key, and with every feature.

use serde_json::{Value, json};
use tickseal_sim::format::{Header, Signed};

use super::client::{Answer, Client};
use super::deployment::{BUILT_IN_ABI_2, Deployment, rules};

/// The fields of an entry that opens a room for matches of two to four, with further `settings`.
pub(super) fn open_room(settings: Value) -> Value {
    let mut room = json!({ "size": 4, "minSize": 2, "rules": rules("mesh", BUILT_IN_ABI_2) });
    room.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    json!({ "room": room })
}

pub(super) async fn all_ready(pages: impl IntoIterator<Item = &Client>) {
    for page in pages {
        page.ready().await;
    }
}

impl Deployment {
    /// A page with the key `number` that has joined the room "X".
    pub(super) async fn page(&self, number: u8, fields: Value) -> Result<Client, String> {
        self.page_by("join", number, fields).await
    }

    pub(super) async fn page_by(
        &self,
        verb: &str,
        number: u8,
        fields: Value,
    ) -> Result<Client, String> {
        let client = self.client();
        client.enter_as_page(verb, number, fields).await.map(|_| client)
    }

    /// With the keys 1 to `N`.
    pub(super) async fn pages<const N: usize>(&self, fields: Value) -> [Client; N] {
        let clients = self.clients();
        for (client, number) in clients.iter().zip(1..) {
            client.enter_as_page("join", number, fields.clone()).await.unwrap();
        }
        clients
    }
}

impl Client {
    pub(super) async fn enter_as_page(&self, verb: &str, number: u8, mut fields: Value) -> Answer {
        fields["features"] = json!(["hosted-scripts", "format-2"]);
        fields["player"] = self.proof(number).await;
        if verb == "join" && fields["code"].is_null() {
            fields["code"] = json!("X");
        }
        self.enter(verb, fields).await
    }

    pub(super) async fn finish(&self, round: u32) {
        self.call("finish", json!({ "round": round })).await.unwrap();
    }

    pub(super) fn round(&self) -> Value {
        self.state()["round"].take()
    }

    pub(super) fn header(&self) -> Header {
        serde_json::from_value::<Signed<Header>>(self.round()["header"].take()).unwrap().body
    }

    /// The seats in the round's header.
    pub(super) fn starters(&self) -> Vec<u8> {
        self.header().starters.iter().map(|starter| starter.seat.0).collect()
    }
}

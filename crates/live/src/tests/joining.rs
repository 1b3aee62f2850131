//! Hellos with admissions.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tickseal_sim::Seat;
use tickseal_sim::format::{Header, Mode, Occupant, OccupantId, Signed};
use tokio_tungstenite::tungstenite::Message;

use super::{Client, LIMITS, LOCALHOST, Rig, address, assert_closed, key, open, player};
use crate::Busy;
use crate::close_reason::CloseReason;

const OPEN_SEAT: Seat = Seat(2);

/// A match with a third seat, which is empty.
fn launch(rig: &Rig, mode: Mode, from: u8) -> Result<Signed<Header>, Busy> {
    let header = Header { size: 3, join_in_progress: true, ..open(rig.header(mode)) };
    rig.launch(header, [address(from)])
}

/// The occupant `id`, whose key has that number too.
fn occupant(id: u8) -> Occupant {
    Occupant { id: OccupantId(id.into()), ..Occupant::starter(OPEN_SEAT, player(id)) }
}

/// Asks for the open seat with the key `signer`. `fields` go into the hello last.
async fn hello(rig: &Rig, header: &Signed<Header>, signer: u8, fields: Value) -> Client {
    let (mut client, challenge) = rig.connect(header).await;
    let proof = key(signer).sign(format!("tickseal/1/seat\n{challenge}").as_bytes());
    let mut hello = json!({ "version": 2, "header": header, "seat": OPEN_SEAT, "proof": proof });
    hello.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    client.send(Message::text(hello.to_string())).await.unwrap();
    client
}

async fn join(rig: &Rig, header: &Signed<Header>, id: u8) -> Client {
    let admission = rig.live.admit(&header.body, occupant(id)).unwrap();
    hello(rig, header, id, json!({ "admission": admission })).await
}

/// The pong comes from the match's thread.
async fn assert_seated(client: &mut Client) {
    client.send(Message::Ping(Vec::new().into())).await.unwrap();
    assert!(client.next().await.unwrap().unwrap().is_pong());
}

#[tokio::test]
async fn an_admission_counts_only_for_its_own_match_seat_and_key() {
    let rig = Rig::new().await;
    let [header, other] = [1, 1].map(|from| launch(&rig, Mode::Refereed, from).unwrap());
    let closed = rig.launch(open(rig.header(Mode::Refereed)), [LOCALHOST]).unwrap();
    let admit = |header: &Signed<Header>| rig.live.admit(&header.body, occupant(3)).unwrap();
    let mut seated = join(&rig, &header, 3).await;
    assert_seated(&mut seated).await;

    let forged = Signed::new(occupant(3), header.body.match_id, &key(3));
    let doubled = Occupant { player: player(4), ..occupant(3) };
    let doubled = rig.live.admit(&header.body, doubled).unwrap();
    let cases = [
        (&header, 3, json!({}), CloseReason::NoSuchSeat),
        (&header, 3, json!({ "admission": forged }), CloseReason::BadAdmission),
        (&header, 3, json!({ "admission": admit(&other) }), CloseReason::BadAdmission),
        (&header, 3, json!({ "admission": admit(&header), "seat": 0 }), CloseReason::BadAdmission),
        (&closed, 3, json!({ "admission": admit(&closed) }), CloseReason::BadAdmission),
        (&header, 4, json!({ "admission": doubled }), CloseReason::BadAdmission),
        (&header, 4, json!({ "admission": admit(&header) }), CloseReason::BadProof),
        (&header, 0, json!({ "seat": 0, "version": null }), CloseReason::UnsupportedVersion),
        (&header, 0, json!({ "seat": 0, "version": 3 }), CloseReason::UnsupportedVersion),
    ];
    for (header, signer, fields, reason) in cases {
        assert_closed(hello(&rig, header, signer, fields).await, reason).await;
    }
    assert_seated(&mut seated).await;

    let foreign = Header { issuer: key(7).public(), ..header.body };
    assert_eq!(rig.live.admit(&foreign, occupant(5)).err(), Some(Busy::KeyGone));
}

#[tokio::test]
async fn a_later_occupant_replaces_an_earlier_one_and_never_the_reverse() {
    let rig = Rig::new().await;
    for mode in [Mode::Mesh, Mode::Refereed, Mode::Hosted] {
        let header = launch(&rig, mode, 1).unwrap();
        let mut earlier = join(&rig, &header, 3).await;
        assert_seated(&mut earlier).await;
        let mut later = join(&rig, &header, 5).await;
        assert_closed(earlier, CloseReason::SeatGivenAway).await;
        assert_closed(join(&rig, &header, 3).await, CloseReason::SeatGivenAway).await;
        assert_seated(&mut later).await;
    }
}

#[tokio::test]
async fn a_match_counts_for_the_address_of_a_joiner() {
    let rig = Rig::with(u64::MAX, Some(crate::LiveLimits { matches: 3, ..LIMITS })).await;
    let [first, second] = [1, 2].map(|from| launch(&rig, Mode::Refereed, from).unwrap());
    for id in [3, 4] {
        assert_seated(&mut join(&rig, &first, id).await).await;
    }
    assert_closed(join(&rig, &second, 3).await, CloseReason::Busy).await;
    assert_eq!(rig.launch(rig.header(Mode::Hosted), [LOCALHOST]).err(), Some(Busy::AddressFull));
    assert_seated(&mut join(&rig, &launch(&rig, Mode::Mesh, 1).unwrap(), 3).await).await;
}

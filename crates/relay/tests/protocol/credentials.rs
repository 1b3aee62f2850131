//! Who is let in.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;
use tickseal_relay::{Credentials, Dropped};
use tickseal_relay_testkit::attributes::*;
use tickseal_relay_testkit::methods::METHOD_CREATE_PERMISSION;
use tickseal_relay_testkit::{NO_REPLY, Request, SECRET, World};

use crate::{ADA, BOB, peer};

fn allocate_as(world: &World, login: Credentials) -> Result<(), u16> {
    let mut client = world.client(ADA);
    client.login = login;
    client.allocate()?;
    client.refresh(0).map(drop)
}

fn login(username: &str, password: &str) -> Credentials {
    Credentials { username: username.into(), password: password.into() }
}

/// The passwords are from `printf USERNAME | openssl sha1 -hmac 'north wind' -binary | base64`.
#[test]
fn usernames_work_in_every_form_that_coturn_takes() {
    let world = World::default();
    for (username, password) in [
        ("1900000000:ada", "y17y+DQ1A2EKQXT55A/diBtcnHg="),
        ("1900000000", "neGt10n/jFMBk8y02+v19w8XTlU="),
        ("ada:1900000000", "9OmX9j50lsYRqoYVjDbNrIweF/c="),
    ] {
        assert_eq!(allocate_as(&world, login(username, password)), Ok(()), "{username}");
    }
    assert_eq!(allocate_as(&world, login("ada", "h5LU8IaTKnrfGDKfzs9y1eQPLfA=")), Err(401));
}

/// The user that an Allocate with this username counts against, in the year 2027.
fn user_of(username: &str) -> Result<String, u16> {
    let mac = Hmac::<Sha1>::new_from_slice(SECRET.as_bytes()).expect("any key will do");
    let password = BASE64_STANDARD.encode(mac.chain_update(username).finalize().into_bytes());
    let world = World::default();
    let mut client = world.client(ADA);
    client.login = login(username, &password);
    client.allocate()?;
    Ok(world.allocations().remove(0).user)
}

#[test]
fn text_after_the_expiry_is_allowed_and_a_fraction_names_no_user() {
    for (username, user) in [
        ("1900000000.123", ""),
        ("+1900000000", ""),
        ("1900000000-ada", "-ada"),
        (":1900000000:ada", "ada"),
        ("ada:1900000000.5", "ada"),
        ("ada: 1900000000:phone", "ada"),
        ("1900000000:ada:phone", "ada:phone"),
        ("+1900000000:ada", "ada"),
    ] {
        assert_eq!(user_of(username), Ok(user.into()), "{username}");
    }
}

#[test]
fn no_form_of_username_outlasts_its_expiry() {
    for username in [
        "1700000000.1900000000",
        "1700000000:1900000000",
        "+4915112345678:1700000000",
        "1900000000.5:1700000000",
        "ada:1700000000:1900000000",
        "-1900000000",
        "99999999999999999999999",
    ] {
        assert_eq!(user_of(username), Err(401), "{username}");
    }
}

#[test]
fn every_secret_of_a_rotation_works_and_no_other() {
    let world = World::with(|config| config.secrets = vec!["new".into(), "old".into()]);
    let outcomes = ["new", "old", "older"].map(|s| allocate_as(&world, world.login(s, "ada")));
    assert_eq!(outcomes, [Ok(()), Ok(()), Err(401)]);
}

#[test]
fn a_fixed_user_needs_its_password_and_never_expires() {
    let world = World::with(|config| config.users = vec![login("ada", "pass:word")]);
    world.wait(10 * 365 * 86_400);
    assert_eq!(allocate_as(&world, login("ada", "pass:word")), Ok(()));
    assert_eq!(allocate_as(&world, login("ada", "pass")), Err(401));
    assert_eq!(allocate_as(&world, login("bob", "pass:word")), Err(401));
}

#[test]
fn a_stale_made_up_or_borrowed_nonce_gets_438_and_a_good_one() {
    let world = World::default();
    let (mut ada, mut bob) = (world.client(ADA), world.client(BOB));
    ada.allocate().unwrap();
    ada.refresh(3600).unwrap();
    bob.reply_to(&Request::allocate());
    for nonce in [b"made up".to_vec(), vec![b'0'; 40], ada.nonce.clone()] {
        bob.nonce = nonce;
        let request = bob.sign(Request::allocate());
        assert_eq!(bob.exchange(&request), Err(438));
    }
    world.wait(3600);
    bob.login = world.login(SECRET, "bob");
    for outcome in [Err(438), Ok(())] {
        let request = bob.sign(Request::allocate());
        assert_eq!(bob.exchange(&request).map(drop), outcome);
    }
}

#[test]
fn expiry_counts_at_allocate_only() {
    let world = World::default();
    let (mut ada, mut bob) = (world.client(ADA), world.client(BOB));
    world.wait(3599);
    ada.allocate().unwrap();
    world.wait(1);
    assert_eq!(bob.allocate(), Err(401));
    assert_eq!(ada.refresh(600), Ok(600));
    assert_eq!(ada.permit(&[peer()]), Ok(()));
}

#[test]
fn another_users_credentials_on_an_allocation_get_441() {
    let world = World::default();
    let mut ada = world.client(ADA);
    ada.allocate().unwrap();
    ada.login = world.login(SECRET, "eve");
    assert_eq!(ada.refresh(0), Err(441));
    assert_eq!(ada.permit(&[peer()]), Err(441));
    assert_eq!(ada.bind(0x4000, peer()), Err(441));
    assert_eq!(world.stats().allocations, 1);
}

#[test]
fn attributes_after_the_signature_are_ignored_but_for_the_fingerprint() {
    let world = World::default();
    let mut ada = world.client(ADA);
    let request = ada.sign(Request::allocate()).with(ATTR_LIFETIME, &3000_u32.to_be_bytes());
    let reply = ada.exchange(&request.with(AttrType(0x7777), &[]).fingerprint()).unwrap();
    assert_eq!(reply.lifetime(), 600);
    assert!(reply.get(ATTR_FINGERPRINT).is_some());

    let request = ada.sign(Request::new(METHOD_CREATE_PERMISSION)).peer(peer());
    assert_eq!(ada.exchange(&request), Err(400));
    let request = ada.sign(Request::allocate()).with(ATTR_FINGERPRINT, &[0; 4]);
    assert_eq!(ada.exchange(&request), Err(NO_REPLY));
}

#[test]
fn guessing_passwords_is_slowed_without_harm_to_running_allocations() {
    let world = World::default();
    let (mut ada, mut eve) = (world.client(ADA), world.client("192.0.2.1:666"));
    ada.allocate().unwrap();
    let right = std::mem::replace(&mut eve.login, login("ada", "guess"));
    assert_eq!((0..1000).filter(|_| eve.allocate() == Err(401)).count(), 256);
    assert_eq!(world.stats().dropped[Dropped::GuessRate], 1000 - 256);

    eve.login = right;
    assert_eq!(eve.allocate(), Err(NO_REPLY), "the right guess does not stand out");
    assert_eq!(ada.refresh(600), Ok(600));
    world.wait(1);
    assert!(eve.allocate().is_ok());
}

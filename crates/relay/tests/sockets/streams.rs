//! TCP and TLS clients.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::num::NonZero;
use std::sync::Arc;

use rustls::pki_types::PrivateKeyDer;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tickseal_relay::{Config, Dropped, Relay, Tls};
use tickseal_relay_testkit::methods::METHOD_BINDING;
use tickseal_relay_testkit::{Data, Link, Reply, Request, SECRET, TurnClient, channel_data};
use tickseal_tasks::Supervisor;

use crate::{CHANNEL, at, eventually, start, talk};

/// A server's settings, and those of a client that trusts it.
fn tls_configs() -> (ServerConfig, Arc<ClientConfig>) {
    let issued = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(issued.signing_key.serialize_der().into());
    #[allow(deprecated, reason = "the binary uses ring too")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let server = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![issued.cert.der().clone()], key)
        .unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(issued.cert.der().clone()).unwrap();
    let client = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    (server, Arc::new(client))
}

/// A relay without a byte rate, and the settings of a client that trusts it.
fn start_with_tls() -> (Relay, Arc<ClientConfig>) {
    let (server, client) = tls_configs();
    let relay = start(|config| {
        config.tls = Some(Tls { port: 0, config: Arc::new(server) });
        config.rate_limits = false;
    });
    (relay, client)
}

#[track_caller]
fn assert_closed(socket: &mut TcpStream) {
    let outcome = socket.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
    assert!(matches!(outcome, Ok(_) | Err(ErrorKind::ConnectionReset)), "{outcome:?}");
}

#[test]
fn udp_tcp_and_tls_clients_of_both_families_meet() {
    let (relay, trust) = start_with_tls();
    for ip in ["127.0.0.1", "::1"] {
        let tcp = || TurnClient::tcp(at(ip, relay.local_addr().port()), "tcp");
        let tls = || TurnClient::tls(at(ip, relay.tls_port().unwrap()), trust.clone(), "tls");
        let (mut one, mut other) = (tcp(), tls());
        one.pair_with(&mut other, CHANNEL);
        talk(&mut one, &mut other);
        let (mut one, mut other) = (tls(), TurnClient::udp(relay.local_addr(), "udp"));
        one.pair_with(&mut other, CHANNEL);
        talk(&mut one, &mut other);
    }
    eventually(|| relay.stats().allocations == 2);
    assert_eq!(relay.stats().waiting_connections, 0);
}

#[test]
fn messages_sent_right_behind_the_allocate_or_byte_by_byte_are_answered_in_order() {
    let relay = start(|_| {});
    let mut ada = TurnClient::tcp(relay.local_addr(), "ada");
    let mut requests = vec![ada.sign(Request::allocate())];
    requests.extend((0..1000).map(|_| Request::new(METHOD_BINDING)));
    let stream: Vec<u8> = requests.iter().flat_map(Request::bytes).copied().collect();
    let (at_once, slowly) = stream.split_at(stream.len() - 30);
    ada.link.transmit(at_once);
    slowly.chunks(1).for_each(|byte| ada.link.transmit(byte));
    for request in requests {
        let reply = Reply::parse(&ada.link.receive().unwrap());
        assert_eq!((reply.error(), &reply.bytes()[8..20]), (None, &request.bytes()[8..20]));
    }
}

#[test]
fn channel_data_too_long_for_a_datagram_is_dropped_and_the_stream_goes_on() {
    let relay = start(|_| {});
    let [mut ada, mut bob] = ["ada", "bob"].map(|user| TurnClient::tcp(relay.local_addr(), user));
    ada.pair_with(&mut bob, CHANNEL);
    (0xFFFD..=0xFFFF).for_each(|length| ada.send_on(CHANNEL, &vec![0x40; length]));
    talk(&mut ada, &mut bob);
    assert_eq!(relay.stats().dropped[Dropped::TooLarge], 3);
}

fn stall(relay: &Relay, mut stalled: TurnClient<impl Link>) {
    let mut sender = TurnClient::tcp(relay.local_addr(), "sender");
    sender.pair_with(&mut stalled, CHANNEL);
    let [mut ada, mut bob] = ["ada", "bob"].map(|user| TurnClient::udp(relay.local_addr(), user));
    ada.pair_with(&mut bob, CHANNEL);

    let burst = channel_data(CHANNEL, &[7; 1001]).repeat(100);
    let before = relay.stats().dropped[Dropped::StalledClient];
    eventually(|| {
        sender.link.transmit(&burst);
        relay.stats().dropped[Dropped::StalledClient] > before + 1000
    });
    talk(&mut ada, &mut bob);
    assert_eq!(sender.refresh(600), Ok(600));

    // Its request is answered behind the data, of which only whole messages are missing.
    stalled.link.transmit(Request::new(METHOD_BINDING).bytes());
    let messages = std::iter::repeat_with(|| stalled.link.receive().unwrap());
    for message in messages.take_while(|message| message[0] == 0x40) {
        assert!(Data::parse(&message) == Data::Channel(CHANNEL, vec![7; 1001]));
    }
}

#[test]
fn a_stalled_client_loses_its_own_packets_and_holds_up_nobody() {
    let (relay, trust) = start_with_tls();
    stall(&relay, TurnClient::tcp(relay.local_addr(), "stalled"));
    stall(&relay, TurnClient::tls(at("127.0.0.1", relay.tls_port().unwrap()), trust, "stalled"));
}

#[test]
fn unfinished_messages_from_one_address_are_limited_in_all_and_ordinary_packets_still_pass() {
    let relay = start(|_| {});
    let [mut ada, mut bob] = ["ada", "bob"].map(|user| TurnClient::tcp(relay.local_addr(), user));
    ada.pair_with(&mut bob, CHANNEL);
    let message = channel_data(CHANNEL, &[0; 65_000]);
    let hoard = |_| {
        let mut eve = TurnClient::tcp(relay.local_addr(), "eve");
        eve.allocate().unwrap();
        // The relay may close the connection before it has taken all.
        eve.link.0.write_all(&message[..64_000]).ok();
        eve
    };
    let hoarders: Vec<_> = (0..50).map(hoard).collect();
    // 33 of them fit into 2 MiB.
    eventually(|| relay.stats().dropped[Dropped::BufferQuota] >= 17);
    eventually(|| relay.stats().allocations <= 2 + 33);
    ada.send_on(CHANNEL, &[7; 1500]);
    assert!(bob.receive() == Some(Data::Channel(CHANNEL, vec![7; 1500])));

    drop(hoarders);
    eventually(|| relay.stats().allocations == 2);
    talk(&mut ada, &mut bob);
}

#[test]
fn the_backlogs_of_stalled_clients_at_one_address_are_limited_in_all() {
    let relay = start(|config| config.quotas.bytes_per_second = NonZero::<u64>::MAX);
    let mut sender = TurnClient::tcp(at("::1", relay.local_addr().port()), "from another address");
    let at_sender = sender.allocate().unwrap();
    let connect = |channel| {
        let mut client = TurnClient::tcp(relay.local_addr(), "stalled");
        sender.bind(channel, client.allocate().unwrap()).unwrap();
        client.bind(channel, at_sender).unwrap();
        // Sizes vary, so that the backlogs do not all end just past their limit.
        let length = 40_000 + 150 * usize::from(channel - CHANNEL);
        (channel_data(channel, &vec![7; length]), client)
    };
    let stalled: Vec<_> = (CHANNEL..CHANNEL + 120).map(connect).collect();
    eventually(|| {
        stalled.iter().for_each(|(message, _)| sender.link.transmit(message));
        relay.stats().dropped[Dropped::StalledClient] > 0
            && relay.stats().dropped[Dropped::BufferQuota] > 0
    });
}

#[test]
fn a_client_that_asks_and_never_reads_is_closed() {
    let relay = start(|_| {});
    let mut eve = TurnClient::tcp(relay.local_addr(), "eve");
    eve.allocate().unwrap();
    let requests = Request::new(METHOD_BINDING).bytes().repeat(2000);
    eventually(|| eve.link.0.write_all(&requests).is_err());
    eventually(|| relay.stats().allocations == 0);
}

#[test]
fn other_protocols_and_long_messages_from_unauthenticated_clients_end_the_connection() {
    let (relay, _) = start_with_tls();
    let (tcp, tls) = (relay.local_addr().port(), relay.tls_port().unwrap());
    let unfinished = &channel_data(CHANNEL, &[0; 9000])[..4000];
    for (port, bytes) in
        [(tcp, &[0xFF; 8][..]), (tcp, unfinished), (tls, b"GET / HTTP/1.1\r\n\r\n")]
    {
        let mut eve = TurnClient::tcp(at("127.0.0.1", port), "eve").link;
        eve.transmit(bytes);
        assert_closed(&mut eve.0);
    }
    let stats = relay.stats();
    assert_eq!((stats.dropped[Dropped::Malformed], stats.dropped[Dropped::TlsFailed]), (2, 1));
    assert_eq!(stats.waiting_connections, 0);
}

#[test]
fn a_connection_that_never_shakes_hands_is_closed_by_an_idle_relay() {
    let (relay, _) = start_with_tls();
    let mut eve = TurnClient::tcp(at("127.0.0.1", relay.tls_port().unwrap()), "eve").link;
    assert_closed(&mut eve.0);
    assert_eq!(relay.stats().dropped[Dropped::ConnectionTimeout], 1);
}

#[test]
fn stopping_the_relay_closes_its_connections() {
    let relay = start(|_| {});
    let mut ada = TurnClient::tcp(relay.local_addr(), "ada");
    ada.allocate().unwrap();
    drop(relay);
    assert_closed(&mut ada.link.0);
}

#[test]
fn a_thread_that_panics_is_reported_and_an_orderly_stop_is_not() {
    #[derive(Debug)]
    struct Buggy;
    impl ResolvesServerCert for Buggy {
        fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
            panic!("a bug")
        }
    }

    let (supervisor, (mut server, client)) = (Supervisor::default(), tls_configs());
    server.cert_resolver = Arc::new(Buggy);
    let tls = Some(Tls { port: 0, config: server.into() });
    let config = Config { tls, ..Config::new(at("127.0.0.1", 0), SECRET) };
    drop(Relay::start(config.clone(), &supervisor).unwrap());
    assert_eq!(supervisor.failure(), None);

    let relay = Relay::start(config, &supervisor).unwrap();
    let mut client = TurnClient::tls(at("127.0.0.1", relay.tls_port().unwrap()), client, "ada");
    let stream = &mut client.link.0;
    stream.conn.write_tls(&mut stream.sock).unwrap();
    eventually(|| supervisor.failure().is_some());
    assert_eq!(supervisor.failure().unwrap().name, "relay-accept");
}

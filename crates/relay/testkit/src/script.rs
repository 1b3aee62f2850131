//! What must hold for any bytes at all. The property tests and the fuzzer supply them.

use std::net::SocketAddr;

use rtc_stun::attributes::*;
use rtc_stun::message::*;
use tickseal_relay::server::Framer;

use crate::{Data, Link, Reply, Request, SimulatedLink, TurnClient, World, addr};

const METHODS: [Method; 6] = [
    METHOD_BINDING,
    METHOD_ALLOCATE,
    METHOD_REFRESH,
    METHOD_CREATE_PERMISSION,
    METHOD_CHANNEL_BIND,
    METHOD_CONNECT,
];
/// Peers that may be sent to, and then some that may not.
const PEERS: [&str; 6] = [
    "198.51.100.9:9",
    "198.51.100.9:10",
    "[2001:db8:9::9]:9",
    "10.0.0.1:9",
    "203.0.113.1:22",
    "[::ffff:127.0.0.1]:9",
];

/// Checks that a stream gives the same messages however it is cut, and that they make it up.
pub fn check_framing(stream: &[u8], piece: usize) {
    let frame = |piece| {
        let (mut framer, mut messages) = (Framer::default(), Vec::new());
        let mut pieces = stream.chunks(piece);
        let outcome = pieces.try_for_each(|p| framer.feed(p, |m| messages.push(m.to_vec())));
        (messages, outcome.map(|()| framer.unfinished()))
    };
    let (messages, outcome) = frame(piece);
    assert!(stream.starts_with(&messages.concat()));
    if let Ok(unfinished) = outcome {
        assert_eq!(messages.concat().len() + unfinished, stream.len());
    }
    assert_eq!((messages, outcome), frame(usize::MAX));
}

/// Reads `bytes` as what four clients and their peers do, sound and unsound, and checks that the
/// server keeps its rules throughout and forgets everybody afterwards.
pub fn run_script(bytes: &[u8]) {
    let world = World::with(|config| {
        config.relay_ports = 50_000..=50_003;
        config.quotas.total = 3;
    });
    let connect = || world.connect("192.0.2.4:4").expect("room for a connection");
    let mut clients = [
        world.client("192.0.2.1:1"),
        world.client("192.0.2.1:2"),
        world.client_of("[2001:db8:5::1]:3478", "[2001:db8:3::3]:3"),
        connect(),
    ];
    let mut script = Script(bytes);
    while !script.0.is_empty() {
        let step = script.byte();
        let client = &mut clients[usize::from(step & 3)];
        match step >> 2 & 15 {
            0 | 1 => _ = client.allocate(),
            2 => _ = client.refresh(u32::from(script.byte() & 15) * 300),
            3 => _ = client.permit(&[script.peer(), script.peer()]),
            4 | 5 => _ = client.bind(script.channel(), script.peer()),
            6 => client.send_to(script.peer(), script.bytes()),
            7 => client.send_on(script.channel(), script.bytes()),
            8 => world.peer_sends(script.peer(), script.peer(), script.bytes()),
            9 => world.wait(u64::from(script.byte()).pow(2) / 64),
            10 => {
                clients[3].link.close_connection();
                clients[3] = connect();
            }
            11 | 12 => {
                let request = client.sign(script.request());
                client.reply_to(&request);
            }
            13 => client.link.transmit(script.attributes(Request::send()).bytes()),
            14 => send_unauthenticated(&world, script.request().fingerprint().bytes()),
            _ => send_unauthenticated(&world, script.bytes()),
        }
        check_outputs(&world, &mut clients);
    }
    world.wait(3600);
    world.wait(60);
    assert!(world.is_empty());
}

fn send_unauthenticated(world: &World, bytes: &[u8]) {
    let before = world.stats().allocations;
    let mut link = world.client("192.0.2.66:66").link;
    link.transmit(bytes);
    if let Some(reply) = link.receive() {
        assert!(reply.len() <= 128);
        assert_eq!(reply[4..20], bytes[4..20], "the cookie and the transaction id");
        // `rtc-stun` cannot read a reply to an RFC 3489 client.
        if reply[4..8] == MAGIC_COOKIE.to_be_bytes() {
            Reply::parse(&reply);
        }
    }
    assert_eq!((link.receive(), world.stats().allocations), (None, before));
}

fn check_outputs(world: &World, clients: &mut [TurnClient<SimulatedLink>]) {
    for client in clients {
        while let Some(data) = client.receive() {
            assert!(!matches!(data, Data::From(peer, _) if peer.ip() == addr(PEERS[3]).ip()));
        }
    }
    for (from, to, _) in world.sent_to_peers() {
        assert_eq!(from.is_ipv4(), to.is_ipv4());
        assert!(
            PEERS[3..].iter().all(|&forbidden| addr(forbidden).ip() != to.ip()),
            "sent to {to}"
        );
    }
    let allocations = world.stats().allocations;
    assert!(allocations <= 3);
    assert_eq!(world.open_ports().len(), allocations);
}

/// Gives zeros once it has run out.
struct Script<'a>(&'a [u8]);

impl<'a> Script<'a> {
    fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    fn take(&mut self, most: u8) -> &'a [u8] {
        self.0.split_off(..self.0.len().min(most.into())).unwrap_or_default()
    }

    fn bytes(&mut self) -> &'a [u8] {
        let length = self.byte();
        self.take(length / 2)
    }

    fn channel(&mut self) -> u16 {
        0x3FFF + u16::from(self.byte() & 3)
    }

    /// One of [`PEERS`], or of the server's relayed addresses.
    fn peer(&mut self) -> SocketAddr {
        let choice = self.byte() % 10;
        match PEERS.get(usize::from(choice)) {
            Some(peer) => addr(peer),
            None => (addr(crate::SERVER).ip(), 50_000 + u16::from(choice & 3)).into(),
        }
    }

    fn request(&mut self) -> Request {
        let method = METHODS[usize::from(self.byte()) % METHODS.len()];
        self.attributes(Request::new(method))
    }

    /// Attributes of the types that STUN and TURN define, with any value.
    fn attributes(&mut self, mut request: Request) -> Request {
        for _ in 0..self.byte() % 5 {
            let (code, length) = (self.byte(), self.byte());
            request = match AttrType(u16::from_be_bytes([code & 0x80, code & 0x3F])) {
                // These would spoil the signature, so that nothing else was looked at.
                ATTR_MESSAGE_INTEGRITY | ATTR_FINGERPRINT => request.peer(self.peer()),
                ATTR_USERNAME | ATTR_NONCE => request.ipv6(),
                kind => request.with(kind, self.take(length % 24)),
            };
        }
        request
    }
}

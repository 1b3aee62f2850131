//! A server on a simulated network, in virtual time.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

use tickseal_relay::server::{Client, ConnectionId, Network, Now, RelayPort, Server};
use tickseal_relay::{AllocationSummary, Config, Credentials, Stats};

use crate::{Link, SECRET, TurnClient, addr};

/// Where clients find the server, unless a test says otherwise.
pub const SERVER: &str = "203.0.113.1:3478";
const INTERFACES: [&str; 5] = ["127.0.0.1", "::1", "fe80::1", "203.0.113.1", "2001:db8:5::1"];
const START: u64 = 1_800_000_000;

/// Panics if the server misuses it.
#[derive(Default)]
struct SimulatedNetwork {
    ports: BTreeMap<RelayPort, IpAddr>,
    taken_ports: BTreeSet<u16>,
    connections: BTreeSet<ConnectionId>,
    to_clients: HashMap<Client, VecDeque<Vec<u8>>>,
    to_peers: Vec<(SocketAddr, SocketAddr, Vec<u8>)>,
}

impl Network for SimulatedNetwork {
    fn open_port(&mut self, ip: IpAddr, port: RelayPort) -> io::Result<()> {
        if self.taken_ports.contains(&port.0) {
            return Err(ErrorKind::AddrInUse.into());
        }
        assert_eq!(self.ports.insert(port, ip), None, "opened twice");
        Ok(())
    }

    fn close_port(&mut self, port: RelayPort) {
        self.ports.remove(&port).expect("an open port");
    }

    fn close_connection(&mut self, id: ConnectionId) {
        assert!(self.connections.remove(&id), "closed twice");
    }

    fn reply(&mut self, client: Client, message: &[u8]) {
        self.send_to_client(client, &[message]);
    }

    fn send_to_client(&mut self, client: Client, pieces: &[&[u8]]) {
        let message = pieces.concat();
        if let Some(id) = client.connection {
            assert!(self.connections.contains(&id), "sent on a closed connection");
            assert!(message.len().is_multiple_of(4), "not padded");
        }
        self.to_clients.entry(client).or_default().push_back(message);
    }

    fn send_to_peer(&mut self, from: RelayPort, peer: SocketAddr, payload: &[u8]) {
        self.to_peers.push(((self.ports[&from], from.0).into(), peer, payload.to_vec()));
    }
}

struct State {
    server: Server,
    network: SimulatedNetwork,
    uptime: Duration,
    connections_made: usize,
}

/// A server, the time, and all that has been sent. Clones are the same world.
#[derive(Clone)]
pub struct World(Rc<RefCell<State>>);

impl Default for World {
    fn default() -> Self {
        Self::with(|_| {})
    }
}

impl World {
    /// A server on every interface of a host with one public address of each family.
    pub fn with(change: impl FnOnce(&mut Config)) -> Self {
        let mut config = Config::new(addr("0.0.0.0:3478"), SECRET);
        change(&mut config);
        let server = Server::new(&config, &[7; 16]);
        let state = State {
            server,
            network: SimulatedNetwork::default(),
            uptime: Duration::ZERO,
            connections_made: 0,
        };
        let world = Self(Rc::new(RefCell::new(state)));
        world.set_interfaces(&INTERFACES);
        world.pass(Duration::ZERO);
        world
    }

    /// Replaces the other relays of its cluster.
    pub fn set_cluster_relays(&self, cluster_relays: Vec<tickseal_relay::ClusterRelay>) {
        self.0.borrow_mut().server.set_cluster_relays(cluster_relays);
    }

    /// Replaces the host's addresses.
    pub fn set_interfaces(&self, addresses: &[&str]) {
        let addresses = addresses.iter().map(|ip| ip.parse().expect("an IP")).collect();
        self.0.borrow_mut().server.set_host_addresses(addresses);
    }

    /// As [`Server::set_traffic_limit`].
    pub fn set_traffic_limit(&self, bytes: u64) {
        self.0.borrow_mut().server.set_traffic_limit(bytes);
    }

    /// Lets another program have a port.
    pub fn occupy_port(&self, port: u16) {
        self.0.borrow_mut().network.taken_ports.insert(port);
    }

    /// Lets time go by.
    pub fn pass(&self, time: Duration) {
        let State { server, network, uptime, .. } = &mut *self.0.borrow_mut();
        *uptime += time;
        server.advance(Now { uptime: *uptime, unix: START + uptime.as_secs() }, network);
    }

    /// Lets whole seconds go by.
    pub fn wait(&self, seconds: u64) {
        self.pass(Duration::from_secs(seconds));
    }

    /// Credentials that are good for an hour from now.
    pub fn login(&self, secret: &str, user: &str) -> Credentials {
        let expiry = Duration::from_secs(START + 3600) + self.0.borrow().uptime;
        Credentials::mint(secret, user, UNIX_EPOCH + expiry)
    }

    /// A UDP client of [`SERVER`], whose user is named after its address.
    pub fn client(&self, remote: &str) -> TurnClient<SimulatedLink> {
        self.client_of(SERVER, remote)
    }

    /// A UDP client of another of the server's addresses.
    pub fn client_of(&self, local: &str, remote: &str) -> TurnClient<SimulatedLink> {
        let client = Client { remote: addr(remote), local: addr(local), connection: None };
        TurnClient::new(SimulatedLink { world: self.clone(), client }, self.login(SECRET, remote))
    }

    /// A TCP client of [`SERVER`], unless the server turns it away.
    pub fn connect(&self, remote: &str) -> Option<TurnClient<SimulatedLink>> {
        let mut turn = self.client(remote);
        let state = &mut *self.0.borrow_mut();
        state.connections_made += 1;
        let id = ConnectionId(state.connections_made);
        turn.link.client.connection = Some(id);
        state.server.admit(id, turn.link.client.remote.ip()).then(|| {
            state.network.connections.insert(id);
            turn
        })
    }

    /// Delivers a datagram to a relay port, if that is open.
    pub fn peer_sends(&self, from: SocketAddr, to: SocketAddr, payload: &[u8]) {
        let State { server, network, .. } = &mut *self.0.borrow_mut();
        if network.ports.contains_key(&RelayPort(to.port())) {
            server.handle_peer(RelayPort(to.port()), from, payload, network);
        }
    }

    /// Takes what has left through relay ports: from where, to where, and what.
    pub fn sent_to_peers(&self) -> Vec<(SocketAddr, SocketAddr, Vec<u8>)> {
        std::mem::take(&mut self.0.borrow_mut().network.to_peers)
    }

    /// What the relay ports' sockets are bound to.
    pub fn open_ports(&self) -> Vec<SocketAddr> {
        self.0.borrow().network.ports.iter().map(|(port, &ip)| (ip, port.0).into()).collect()
    }

    /// The server's counters.
    pub fn stats(&self) -> Stats {
        self.0.borrow().server.stats()
    }

    /// The live allocations.
    pub fn allocations(&self) -> Vec<AllocationSummary> {
        self.0.borrow().server.allocations(usize::MAX)
    }

    /// Whether the server remembers nobody and holds no socket.
    pub fn is_empty(&self) -> bool {
        let State { server, network, .. } = &*self.0.borrow();
        server.is_empty() && network.ports.is_empty() && network.connections.is_empty()
    }
}

/// A client's path through a [`World`].
pub struct SimulatedLink {
    world: World,
    client: Client,
}

impl SimulatedLink {
    /// False once either side has ended the connection.
    pub fn is_open(&self) -> bool {
        self.client
            .connection
            .is_none_or(|id| self.world.0.borrow().network.connections.contains(&id))
    }

    /// Ends the connection, if there is one.
    pub fn close_connection(&self) {
        let State { server, network, .. } = &mut *self.world.0.borrow_mut();
        if self.client.connection.is_some_and(|id| network.connections.remove(&id)) {
            server.handle_disconnect(self.client, network);
        }
    }
}

impl Link for SimulatedLink {
    fn transmit(&mut self, message: &[u8]) {
        if self.is_open() {
            let State { server, network, .. } = &mut *self.world.0.borrow_mut();
            server.handle_client(self.client, message, network);
        }
    }

    fn receive(&mut self) -> Option<Vec<u8>> {
        self.world.0.borrow_mut().network.to_clients.get_mut(&self.client)?.pop_front()
    }
}

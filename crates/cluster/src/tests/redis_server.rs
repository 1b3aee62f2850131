//! A real `redis-server` on a Unix socket, with the faults of a `MemoryBus`.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;
use tickseal_tasks::Supervisor;

use crate::{Cluster, NodeId};

pub(super) struct RedisServer {
    dir: TempDir,
    process: Option<Child>,
    /// Each node logs in as a user of its own, so that it can be locked out alone.
    nodes: HashMap<NodeId, (&'static str, Supervisor)>,
}

const USERS: [&str; 3] = ["a", "b", "c"];

impl Default for RedisServer {
    fn default() -> Self {
        let mut server =
            Self { dir: TempDir::new().unwrap(), process: None, nodes: HashMap::new() };
        server.start();
        server
    }
}

impl RedisServer {
    fn url(&self) -> String {
        format!("redis+unix://{}/socket", self.dir.path().display())
    }

    fn run(&self, command: &str, args: impl redis::ToRedisArgs) {
        let mut connection = redis::Client::open(self.url()).unwrap().get_connection().unwrap();
        redis::cmd(command).arg(args).exec(&mut connection).unwrap();
    }

    pub(super) async fn join(&mut self, supervisor: &Supervisor) -> Cluster {
        let user = USERS[self.nodes.len()];
        let url = format!("{}?user={user}&pass=any", self.url());
        let cluster = Cluster::connect(&url, supervisor).await.unwrap();
        self.nodes.insert(cluster.id(), (user, supervisor.clone()));
        cluster
    }

    pub(super) fn cut(&self, node: NodeId) {
        self.run("ACL", ("SETUSER", self.nodes[&node].0, "off"));
        self.run("CLIENT", ("KILL", "USER", self.nodes[&node].0));
    }

    pub(super) fn restore(&self, node: NodeId) {
        self.run("ACL", ("SETUSER", self.nodes[&node].0, "on"));
    }

    pub(super) fn kill(&self, node: NodeId) {
        self.nodes[&node].1.stop();
    }

    pub(super) fn expire_lease(&self, node: NodeId) {
        self.run("ZADD", ("tickseal:0:leases", 0, node.to_string()));
    }

    pub(super) fn clear(&self) {
        self.run("FLUSHALL", "SYNC");
    }

    pub(super) fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    pub(super) fn start(&mut self) {
        let mut command = Command::new("redis-server");
        command.args(["--port", "0", "--save", "", "--unixsocket", "socket"]);
        for user in USERS {
            command.args(["--user", user, "on", "nopass", "~*", "&*", "+@all"]);
        }
        let process = command.current_dir(&self.dir).stdout(Stdio::piped()).spawn();
        let process = self.process.insert(process.expect("redis-server is installed"));
        let mut log = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        let is_ready = log.any(|line| line.unwrap().to_lowercase().contains("ready to accept"));
        assert!(is_ready, "redis-server exited");
    }
}

impl Drop for RedisServer {
    fn drop(&mut self) {
        self.stop();
    }
}

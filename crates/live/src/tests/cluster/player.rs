//! Players whose sockets are channels.

use std::task::{Context, Poll};
use std::time::Duration;

use tickseal_netcode::{Client, MatchTime, Notice, Settings, Via};
use tickseal_sim::v2::Native;
use tickseal_sim::{Command, Seat};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep};
use tokio_util::task::TaskTracker;

use super::{Match, Node, Timer};
use crate::close_reason::CloseReason;
use crate::connection::Connection;
use crate::placement::JoinRequest;
use crate::tests::{LOCALHOST, PATIENCE, key};

/// The client's end.
pub(super) struct Player {
    to_server: UnboundedSender<Vec<u8>>,
    from_server: UnboundedReceiver<Result<Vec<u8>, CloseReason>>,
    close_code: Option<u16>,
}

/// The server's end.
struct Channel {
    from_player: UnboundedReceiver<Vec<u8>>,
    to_player: UnboundedSender<Result<Vec<u8>, CloseReason>>,
}

impl Connection for Channel {
    fn receive(
        &mut self,
        cx: &mut Context<'_>,
        take: &mut dyn FnMut(&[u8]),
    ) -> Result<(), CloseReason> {
        while let Poll::Ready(frame) = self.from_player.poll_recv(cx) {
            take(&frame.ok_or(CloseReason::PeerClosed)?);
        }
        Ok(())
    }

    fn send(&mut self, frame: Vec<u8>) {
        _ = self.to_player.send(Ok(frame));
    }

    fn close(self: Box<Self>, reason: CloseReason, _: &TaskTracker) {
        _ = self.to_player.send(Err(reason));
    }
}

impl Player {
    /// A connection to `node` whose hello has been checked.
    pub(super) fn join(node: &Node, header: &Match, seat: u8) -> Self {
        let (to_server, from_player) = unbounded_channel();
        let (to_player, from_server) = unbounded_channel();
        let request = JoinRequest {
            header: header.clone(),
            seat: Seat(seat),
            admission: None,
            address: LOCALHOST,
        };
        let channel = Box::new(Channel { from_player, to_player });
        tokio::spawn(node.live.clone().join(request, channel, None));
        Self { to_server, from_server, close_code: None }
    }

    /// Waits a moment, and returns the frames that have arrived.
    async fn read(&mut self) -> Vec<Vec<u8>> {
        sleep(Duration::from_millis(20)).await;
        let mut frames = Vec::new();
        while let Ok(message) = self.from_server.try_recv() {
            match message {
                Ok(frame) => frames.push(frame),
                Err(reason) => self.close_code = Some(reason.frame().0),
            }
        }
        frames
    }

    /// Waits a moment, and passes frames to and from `client`.
    pub(super) async fn take_turn(
        &mut self,
        node: &Node,
        header: &Match,
        client: &mut dyn Client,
    ) -> Vec<Notice> {
        let frames = self.read().await;
        let now = match_time(node, header);
        for frame in frames {
            client.receive(Via::Socket, &frame, now).unwrap();
        }
        let notices = client.update(now, Some(Command::NEUTRAL));
        for (_, frame) in client.transmit(now).into_iter().filter(|sent| sent.0 == Via::Socket) {
            _ = self.to_server.send(frame);
        }
        notices
    }

    /// Waits for the server to close the connection, and returns the code.
    pub(super) async fn closed(&mut self) -> u16 {
        for () in patiently() {
            self.read().await;
            if let Some(code) = self.close_code {
                return code;
            }
        }
        unreachable!()
    }
}

pub(super) fn match_time(node: &Node, header: &Match) -> MatchTime {
    MatchTime::default() + node.live.clock().now() - Duration::from_millis(header.body.start_ms)
}

/// Repeats until the test has waited too long, and then panics.
fn patiently() -> impl Iterator<Item = ()> {
    let deadline = Instant::now() + PATIENCE;
    std::iter::repeat_with(move || assert!(Instant::now() < deadline, "timed out"))
}

/// Whether a frame gets from seat 0 to seat 1 before either connection closes.
pub(super) async fn frames_pass([from, to]: &mut [Player; 2]) -> bool {
    to.read().await;
    for () in patiently() {
        _ = from.to_server.send(vec![1, 42]);
        let (_, frames) = (from.read().await, to.read().await);
        if from.close_code.or(to.close_code).is_some() {
            break;
        }
        if frames.contains(&vec![0, 42]) {
            return true;
        }
    }
    false
}

/// Connects seat 0 and seat 1 to a node each, again and again until a frame passes between them.
pub(super) async fn connect(header: &Match, nodes: [&Node; 2]) -> [Player; 2] {
    for () in patiently() {
        let mut first = Player::join(nodes[0], header, 0);
        // So that the first node is the one to claim a match that is free.
        first.read().await;
        let mut players = [first, Player::join(nodes[1], header, 1)];
        if frames_pass(&mut players).await {
            return players;
        }
    }
    unreachable!()
}

/// Connects as the SDK does, until a close code is final.
pub(super) async fn final_close(node: &Node, header: &Match) -> u16 {
    for () in patiently() {
        if let code @ 4000.. = Player::join(node, header, 0).closed().await {
            return code;
        }
    }
    unreachable!()
}

/// Plays a match with the real netcode, through the server alone. Returns the game's result, or the
/// code with which the connection closed before that.
pub(super) async fn play(node: &Node, header: &Match, seat: u8) -> Result<String, u16> {
    let mut player = Player::join(node, header, seat);
    let (game, settings) = (Some(Native::<Timer>::boxed()), Settings::default());
    let mut client =
        tickseal_netcode::join(header.clone(), None, key(seat), game, settings).unwrap();
    let mut ended_at = None;
    for () in patiently() {
        player.take_turn(node, header, &mut *client).await;
        let now = match_time(node, header);
        // The other seat may still lack the close.
        if let Some((result, _)) = client.result().filter(|_| client.outcome().is_some())
            && now >= *ended_at.get_or_insert(now) + Duration::from_secs(1)
        {
            return Ok(result.into());
        }
        if let Some(code) = player.close_code {
            return Err(code);
        }
    }
    unreachable!()
}

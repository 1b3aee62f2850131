//! Carries a seat's frames between the node that has its socket and the node that has its match.
//!
//! Messages may be lost, as the netcode expects of any frame. Both ends send a pulse, and give up
//! one that is silent. The player then connects again, and learns where the match is by then.

use std::collections::HashMap;
use std::future::poll_fn;
use std::net::IpAddr;
use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;
use rand::random;
use serde::{Deserialize, Serialize};
use tickseal_cluster::{NodeId, Port};
use tickseal_sim::Seat;
use tickseal_sim::replay::{Header, Signed};
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::time::{Instant, interval_at};

use super::goodbye::Goodbye;
use super::limits::{MAX_BRIDGED_FRAMES, MAX_FRAMES_PER_TURN, MISSED_PULSES, PING_INTERVAL};
use super::socket::Socket;

/// A message is one of these, the number of its [`End`], and a payload.
const OPEN: u8 = 0;
const FRAME: u8 = 1;
const PULSE: u8 = 2;
const CLOSE: u8 = 3;

/// The node at the other end, and a number that both know.
type Name = (NodeId, [u8; 8]);

/// A hello that another node has checked.
#[derive(Serialize, Deserialize)]
pub(super) struct Guest {
    pub(super) header: Signed<Header>,
    pub(super) seat: Seat,
    pub(super) address: IpAddr,
}

pub(super) struct Bridge {
    pub(super) port: Port,
    ends: Mutex<HashMap<Name, Inlet>>,
}

struct Inlet {
    frames: Sender<Result<Vec<u8>, Goodbye>>,
    silences: u8,
}

/// This node's end of one seat's way. Dropping it closes the other.
pub(super) struct End {
    bridge: Arc<Bridge>,
    name: Name,
    frames: Receiver<Result<Vec<u8>, Goodbye>>,
    goodbye: Goodbye,
}

impl Bridge {
    pub(super) fn new(port: Port) -> Arc<Self> {
        Arc::new(Self { port, ends: Mutex::default() })
    }

    /// Seats `guest` at its match on `node`.
    pub(super) fn open(self: &Arc<Self>, node: NodeId, guest: &Guest) -> End {
        let end = self.end((node, random()));
        self.send(end.name, OPEN, &serde_json::to_vec(guest).expect("it has no map"));
        end
    }

    fn end(self: &Arc<Self>, name: Name) -> End {
        let (inlet, frames) = mpsc::channel(MAX_BRIDGED_FRAMES);
        self.ends.lock().insert(name, Inlet { frames: inlet, silences: 0 });
        End { bridge: self.clone(), name, frames, goodbye: Goodbye::ELSEWHERE }
    }

    fn send(&self, (node, number): Name, kind: u8, payload: &[u8]) {
        self.port.send(node, &[&[kind], &number[..], payload].concat());
    }

    /// Takes a message from another node, and returns whom that brings.
    pub(super) fn hear(self: &Arc<Self>, from: NodeId, message: &[u8]) -> Option<(Guest, End)> {
        let (&kind, rest) = message.split_first()?;
        let (&number, payload) = rest.split_first_chunk()?;
        let name = (from, number);
        match kind {
            OPEN => return Some((serde_json::from_slice(payload).ok()?, self.end(name))),
            CLOSE => {
                let goodbye = Goodbye::passed_on(u16::from_be_bytes(*payload.first_chunk()?));
                _ = self.ends.lock().remove(&name)?.frames.try_send(Err(goodbye));
            }
            _ => {
                let mut ends = self.ends.lock();
                let inlet = ends.get_mut(&name)?;
                inlet.silences = 0;
                if kind == FRAME {
                    _ = inlet.frames.try_send(Ok(payload.to_vec()));
                }
            }
        }
        None
    }

    /// To be called once in each pulse interval.
    pub(super) fn pulse(&self) {
        self.ends.lock().retain(|&name, inlet| {
            self.send(name, PULSE, &[]);
            inlet.silences += 1;
            inlet.silences <= MISSED_PULSES
        });
    }
}

impl End {
    /// As [`Socket::receive`].
    pub(super) fn receive(
        &mut self,
        cx: &mut Context<'_>,
        mut take: impl FnMut(&[u8]),
    ) -> Result<(), Goodbye> {
        for _ in 0..MAX_FRAMES_PER_TURN {
            let Poll::Ready(frame) = self.frames.poll_recv(cx) else { return Ok(()) };
            take(&frame.ok_or(Goodbye::ELSEWHERE)??);
        }
        cx.waker().wake_by_ref();
        Ok(())
    }

    pub(super) fn is_closed(&self) -> bool {
        self.frames.is_closed()
    }

    pub(super) fn send(&self, frame: &[u8]) {
        self.bridge.send(self.name, FRAME, frame);
    }

    pub(super) fn close(mut self, goodbye: Goodbye) {
        self.goodbye = goodbye;
    }

    /// Passes frames both ways, until the socket must close.
    pub(super) async fn carry(mut self, socket: &mut Socket) -> Goodbye {
        let mut pings = interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
        pings.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut turn = |cx: &mut Context<'_>| {
            while pings.poll_tick(cx).is_ready() {
                socket.check_pulse()?;
            }
            socket.flush(cx);
            socket.receive(cx, |frame| self.send(frame))?;
            self.receive(cx, |frame| socket.send(frame.to_vec()))?;
            socket.flush(cx);
            Ok(())
        };
        poll_fn(|cx| turn(cx).err().map_or(Poll::Pending, Poll::Ready)).await
    }
}

impl Drop for End {
    fn drop(&mut self) {
        self.bridge.ends.lock().remove(&self.name);
        self.bridge.send(self.name, CLOSE, &self.goodbye.0.to_be_bytes());
    }
}

//! `matchbox-peer ROOM_URL STUN_URL GREETING`: greets each peer of a room over WebRTC, and prints
//! what it hears and who leaves. It gives up after two minutes.

use std::thread;
use std::time::{Duration, Instant};

use matchbox_socket::{PeerState, RtcIceServerConfig, WebRtcSocket};

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [room, stun, greeting] = &arguments[..] else { panic!("expected three arguments") };
    // The default names public STUN servers.
    let ice = RtcIceServerConfig { urls: vec![stun.clone()], username: None, credential: None };
    let (mut socket, driver) =
        WebRtcSocket::builder(room).ice_server(ice).add_reliable_channel().build();
    thread::spawn(|| futures_executor::block_on(driver).expect("signaling failed"));

    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(120) {
        for (peer, state) in socket.update_peers() {
            match state {
                PeerState::Connected => {
                    socket.channel_mut(0).send(greeting.clone().into_bytes().into(), peer)
                }
                PeerState::Disconnected => println!("a peer left"),
            }
        }
        for (_, packet) in socket.channel_mut(0).receive() {
            println!("heard {}", String::from_utf8_lossy(&packet));
        }
        thread::sleep(Duration::from_millis(10));
    }
}

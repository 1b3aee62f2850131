//! The client is tungstenite. Whatever depends on time runs on a paused clock.

mod frames;
mod realtime;
mod receiver;
mod upgrade;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tungstenite::protocol::frame::Frame;
use tungstenite::protocol::frame::coding::{Data, OpCode};

/// A client's and the server's end. The client's kernel takes little that the client does not read.
async fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = TcpSocket::new_v4().unwrap();
    client.set_recv_buffer_size(16 * 1024).unwrap();
    let client = client.connect(listener.local_addr().unwrap()).await.unwrap();
    (client, listener.accept().await.unwrap().0)
}

/// A frame as a client sends it.
fn masked(mut frame: Frame) -> Vec<u8> {
    let mut bytes = Vec::new();
    frame.header_mut().mask.get_or_insert([1, 2, 3, 4]);
    frame.format(&mut bytes).unwrap();
    bytes
}

fn data(kind: Data, length: usize, is_final: bool) -> Vec<u8> {
    masked(Frame::message(vec![7; length], OpCode::Data(kind), is_final))
}

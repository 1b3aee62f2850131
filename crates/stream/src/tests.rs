//! A stream against `tokio-rustls` as the client, on loopback.

use std::future::poll_fn;
use std::io::{ErrorKind, IoSlice, Write};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Waker};

use rustls::pki_types::PrivateKeyDer;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};

use crate::Stream;

const KERNEL_BUFFER_BYTES: u32 = 32 * 1024;
/// Far more than the kernel's buffers hold.
const LONG_BYTES: usize = 2 << 20;

type Client = client::TlsStream<TcpStream>;

async fn tcp_pair() -> (TcpStream, TcpStream) {
    let [client, server] = [(); 2].map(|()| TcpSocket::new_v4().unwrap());
    client.set_recv_buffer_size(KERNEL_BUFFER_BYTES).unwrap();
    server.set_send_buffer_size(KERNEL_BUFFER_BYTES).unwrap();
    server.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = server.listen(1).unwrap();
    let client = client.connect(listener.local_addr().unwrap()).await.unwrap();
    client.set_nodelay(true).unwrap();
    (client, listener.accept().await.unwrap().0)
}

async fn handshake() -> (Client, server::TlsStream<TcpStream>) {
    #[expect(deprecated, reason = "the other provider, aws-lc, adds minutes to a build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let certificate = identity.cert.der().clone();
    let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    let mut roots = RootCertStore::empty();
    roots.add(certificate.clone()).unwrap();
    let client_config = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let server_config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)
        .unwrap();
    let (client, server) = tcp_pair().await;
    let name = "localhost".try_into().unwrap();
    let client = TlsConnector::from(Arc::new(client_config)).connect(name, client);
    tokio::try_join!(client, TlsAcceptor::from(Arc::new(server_config)).accept(server)).unwrap()
}

fn take_over(server: server::TlsStream<TcpStream>) -> Stream {
    let (socket, tls) = server.into_inner();
    Stream::secure(socket, tls)
}

async fn tls_pair() -> (Client, Stream) {
    let (client, server) = handshake().await;
    (client, take_over(server))
}

/// The client's next record, which is not sent.
fn encrypt(client: &mut Client, plain: &[u8]) -> Vec<u8> {
    let (tls, mut record) = (client.get_mut().1, Vec::new());
    tls.writer().write_all(plain).unwrap();
    tls.write_tls(&mut record).unwrap();
    record
}

async fn send_raw(client: &mut Client, bytes: &[u8]) {
    client.get_mut().0.write_all(bytes).await.unwrap();
}

/// Fails unless the input ends cleanly, which for TLS means with `close_notify`.
async fn read_all(mut input: impl AsyncRead + Unpin) -> Vec<u8> {
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes).await.unwrap();
    bytes
}

fn long_message() -> Vec<u8> {
    (0..LONG_BYTES).map(|index| (index % 251) as u8).collect()
}

fn no_waker() -> Context<'static> {
    Context::from_waker(Waker::noop())
}

#[tokio::test]
async fn a_record_gives_nothing_until_its_last_byte_has_come() {
    let (mut client, mut stream) = tls_pair().await;
    let record = encrypt(&mut client, b"hello");
    let (start, last) = record.split_at(record.len() - 1);
    let mut plain = [0; 5];
    for byte in start.chunks(1) {
        send_raw(&mut client, byte).await;
        stream.socket().peek(&mut [0]).await.unwrap();
        assert!(pin!(stream.read(&mut plain)).poll(&mut no_waker()).is_pending());
    }
    send_raw(&mut client, last).await;
    stream.read_exact(&mut plain).await.unwrap();
    assert_eq!(&plain, b"hello");
}

#[tokio::test]
async fn bytes_that_are_decrypted_already_are_read_without_the_socket() {
    let (mut client, mut server) = handshake().await;
    client.write_all(b"ab").await.unwrap();
    server.fill_buf().await.unwrap();
    let (mut reader, _writer) = take_over(server).split();
    for &expected in b"ab" {
        assert!(reader.poll_readable(&mut no_waker()).is_ready());
        assert_eq!(reader.read_u8().await.unwrap(), expected);
    }
    assert!(pin!(reader.read_u8()).poll(&mut no_waker()).is_pending());
    assert!(reader.poll_readable(&mut no_waker()).is_pending());
}

#[tokio::test]
async fn close_notify_ends_the_input_cleanly() {
    let (mut client, stream) = tls_pair().await;
    client.write_all(b"all").await.unwrap();
    client.shutdown().await.unwrap();
    assert_eq!(read_all(stream).await, b"all");
}

#[tokio::test]
async fn input_that_is_cut_off_between_records_or_within_one_is_an_error() {
    for cut in [0, 10] {
        let (mut client, mut stream) = tls_pair().await;
        client.write_all(b"some").await.unwrap();
        let record = encrypt(&mut client, b"more");
        send_raw(&mut client, &record[..cut]).await;
        client.get_mut().0.shutdown().await.unwrap();
        let mut plain = Vec::new();
        let error = stream.read_to_end(&mut plain).await.unwrap_err();
        assert_eq!((error.kind(), &plain[..]), (ErrorKind::UnexpectedEof, &b"some"[..]));
    }
}

#[tokio::test]
async fn a_damaged_record_is_an_error() {
    let (mut client, mut stream) = tls_pair().await;
    let mut record = encrypt(&mut client, b"hello");
    record[6] ^= 1;
    send_raw(&mut client, &record).await;
    let error = stream.read_u8().await.unwrap_err();
    assert_eq!(error.downcast::<rustls::Error>().unwrap(), rustls::Error::DecryptError);
}

#[tokio::test]
async fn a_shutdown_sends_all_that_was_written_and_then_close_notify() {
    let ((client, mut stream), message) = (tls_pair().await, long_message());
    let write = async {
        stream.write_all(&message).await.unwrap();
        stream.shutdown().await.unwrap();
    };
    assert!(tokio::join!(read_all(client), write).0 == message);
}

#[tokio::test]
async fn a_writer_refuses_bytes_while_its_peer_does_not_read_and_loses_none_that_it_took() {
    let ((client, stream), message) = (tls_pair().await, long_message());
    let (_reader, writer) = stream.split();
    let mut taken = 0;
    let refusal = loop {
        match writer.try_write(&[IoSlice::new(&message[taken..])]) {
            Ok(count) => taken += count,
            Err(error) => break error.kind(),
        }
        assert!(taken < 8 * KERNEL_BUFFER_BYTES as usize, "it buffers without a bound");
    };
    assert_eq!(refusal, ErrorKind::WouldBlock);
    assert_eq!(writer.try_flush().unwrap_err().kind(), ErrorKind::WouldBlock);

    let flush = async {
        while writer.try_flush().is_err() {
            poll_fn(|cx| writer.poll_writable(cx)).await;
        }
    };
    let (received, ()) = tokio::join!(read_all(client.take(taken as u64)), flush);
    assert!(taken > 0 && received == message[..taken]);
}

#[tokio::test]
async fn dropping_the_writer_ends_the_output_cleanly_and_leaves_the_input_open() {
    async fn check(mut client: impl AsyncRead + AsyncWriteExt + Unpin, stream: Stream) {
        let (mut reader, writer) = stream.split();
        poll_fn(|cx| writer.poll_writable(cx)).await;
        let write = move || writer.try_write(&[IoSlice::new(b"by"), IoSlice::new(b"e")]).unwrap();
        assert_eq!(std::thread::spawn(write).join().unwrap(), 3);
        assert_eq!(read_all(&mut client).await, b"bye");
        client.write_u8(7).await.unwrap();
        assert_eq!(reader.read_u8().await.unwrap(), 7);
    }
    let (client, stream) = tls_pair().await;
    check(client, stream).await;
    let (client, socket) = tcp_pair().await;
    check(client, socket.into()).await;
}

#[test]
fn a_stream_that_has_moved_outlives_its_first_runtime() {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let (first, second) = (runtime(), runtime());
    let (mut client, stream) = first.block_on(tls_pair());
    first.block_on(client.write_u8(7)).unwrap();
    let mut stream = second.block_on(async { stream.move_here().unwrap() });
    drop(first);
    assert_eq!(second.block_on(stream.read_u8()).unwrap(), 7);
}

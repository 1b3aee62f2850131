//! Options of UDP sockets that differ between systems.

use std::io;
use std::sync::atomic::{AtomicU32, Ordering};

use mio::net::UdpSocket;
use socket2::SockRef;

pub(super) use self::system::allow_fragmentation;
use self::system::dropped_datagrams;
use crate::limits::LISTENER_BUFFER;

/// The sizes of the kernel's buffers for a socket that UDP clients share, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct UdpBuffers {
    /// For receiving. Linux caps it at `net.core.rmem_max`.
    pub receive: usize,
    /// For sending. Linux caps it at `net.core.wmem_max`.
    pub send: usize,
}

impl UdpBuffers {
    /// What the relay asks for, each way.
    pub const WANTED: usize = LISTENER_BUFFER;

    pub(super) fn of(socket: SockRef) -> io::Result<Self> {
        // Linux reports twice the size that it granted (socket(7)).
        let factor = if cfg!(target_os = "linux") { 2 } else { 1 };
        Ok(Self {
            receive: socket.recv_buffer_size()? / factor,
            send: socket.send_buffer_size()? / factor,
        })
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::io;

    use mio::net::UdpSocket;
    use nix::libc;
    use nix::sys::socket::{getsockopt, setsockopt};

    use self::options::{MemInfo, MtuDiscover};

    /// Options that `nix` has no names for.
    #[allow(unreachable_pub, reason = "the macro declares them `pub`")]
    mod options {
        use nix::{getsockopt_impl, libc, setsockopt_impl, sockopt_impl};

        sockopt_impl!(MtuDiscover, SetOnly, libc::IPPROTO_IP, libc::IP_MTU_DISCOVER, libc::c_int);
        sockopt_impl!(MemInfo, GetOnly, libc::SOL_SOCKET, libc::SO_MEMINFO, [u32; 9]);
    }

    /// Clears Don't Fragment, which Linux sets by default. A relay must not set it unasked
    /// (RFC 8656 §14): the sender never hears that a packet was too large for the path.
    pub(in crate::driver) fn allow_fragmentation(socket: &UdpSocket) -> io::Result<()> {
        if socket.local_addr()?.is_ipv4() {
            setsockopt(socket, MtuDiscover, &libc::IP_PMTUDISC_DONT)?;
        }
        Ok(())
    }

    /// How many datagrams the kernel has dropped at this socket. The count wraps around.
    pub(in crate::driver) fn dropped_datagrams(socket: &UdpSocket) -> Option<u32> {
        Some(getsockopt(socket, MemInfo).ok()?[libc::SK_MEMINFO_DROPS as usize])
    }
}

/// Other systems leave Don't Fragment clear, and count no drops for a socket.
#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;

    use mio::net::UdpSocket;

    pub(in crate::driver) fn allow_fragmentation(_: &UdpSocket) -> io::Result<()> {
        Ok(())
    }

    pub(in crate::driver) fn dropped_datagrams(_: &UdpSocket) -> Option<u32> {
        None
    }
}

/// Follows the kernel's count of drops at one socket, which one thread reads.
#[derive(Default)]
pub(super) struct KernelDrops(AtomicU32);

impl KernelDrops {
    /// The drops since the last call.
    pub(super) fn take_new(&self, socket: &UdpSocket) -> u64 {
        let Some(total) = dropped_datagrams(socket) else { return 0 };
        total.wrapping_sub(self.0.swap(total, Ordering::Relaxed)).into()
    }
}

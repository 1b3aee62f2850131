//! The value of XOR-PEER-ADDRESS (RFC 8489 §14.2).

use std::array;
use std::net::{IpAddr, SocketAddr};

use enum_map::Enum;
use rtc_stun::message::{MAGIC_COOKIE, TransactionId};

/// The length of the value for an IPv6 address.
pub(super) const MAX_LEN: usize = 20;

/// IPv4 or IPv6, as STUN numbers them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Enum)]
pub(crate) enum Family {
    V4 = 1,
    V6 = 2,
}

impl Family {
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        [Self::V4, Self::V6].into_iter().find(|&family| family as u8 == code)
    }

    pub(crate) fn of(ip: IpAddr) -> Self {
        if ip.is_ipv4() { Self::V4 } else { Self::V6 }
    }
}

/// Refuses a value whose length is not exactly that of its family.
pub(super) fn decode(value: &[u8], id: TransactionId) -> Option<SocketAddr> {
    let (&[_, family, high, low], ip) = value.split_first_chunk()?;
    let ip = match Family::from_code(family)? {
        Family::V4 => IpAddr::from(mask::<4>(ip.try_into().ok()?, id)),
        Family::V6 => IpAddr::from(mask::<16>(ip.try_into().ok()?, id)),
    };
    Some(SocketAddr::new(ip, u16::from_be_bytes(mask([high, low], id))))
}

/// Returns how much of `out` the value takes.
pub(super) fn encode(address: SocketAddr, id: TransactionId, out: &mut [u8; MAX_LEN]) -> usize {
    let ip: &[u8] = match address.ip() {
        IpAddr::V4(ip) => &mask(ip.octets(), id),
        IpAddr::V6(ip) => &mask(ip.octets(), id),
    };
    let [high, low] = mask(address.port().to_be_bytes(), id);
    out[..4].copy_from_slice(&[0, Family::of(address.ip()) as u8, high, low]);
    out[4..4 + ip.len()].copy_from_slice(ip);
    4 + ip.len()
}

fn mask<const N: usize>(bytes: [u8; N], id: TransactionId) -> [u8; N] {
    let cookie = MAGIC_COOKIE.to_be_bytes();
    array::from_fn(|i| bytes[i] ^ if i < 4 { cookie[i] } else { id.0[i - 4] })
}

//! The names of channels. A port has three kinds, told apart by the sign after the port's name.

/// `PORT/CHANNEL` has what is published.
pub(crate) const PUBLISHED: char = '/';
/// `PORT@NODE` has what is sent to one node.
pub(crate) const SENT: char = '@';
/// `PORT?NODE` has the directory's answers to one node.
pub(crate) const ANSWERS: char = '?';

/// The channel on which nodes say [`HELLO`] and [`GOODBYE`].
pub(crate) const NODES: &str = "nodes";
/// Asks every node for a heartbeat, by which it reads the list of nodes again.
pub(crate) const HELLO: &[u8] = b"hello";
pub(crate) const GOODBYE: &[u8] = b"goodbye";

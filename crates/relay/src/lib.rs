//! A STUN and TURN relay.

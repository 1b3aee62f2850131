//! The server's HTTP and HTTPS ports: listeners, TLS, certificates from ACME, static files, and the
//! limits that hold for every route.
//!
//! It knows nothing of the relay, the hub, matches or databases. An [`Edge`] serves any axum router,
//! keeps certificates in a [`tls::AcmeStorage`], and passes TLS connections that are not HTTP to a
//! [`Handoff`].

mod client_address;
mod connection_limit;
pub mod gzip;
mod handler;
mod http;
mod https;
mod listener;
mod origins;
mod refusal;
pub mod tls;
pub mod transfer;
pub mod web_root;

pub use handler::{Handler, HandlerConfig};
pub use http::Edge;
pub use https::{Handoff, Https, https_authority};
pub use listener::{Listener, claim_low_ports};
pub use origins::{OriginPattern, Origins};
pub use refusal::Refusal;

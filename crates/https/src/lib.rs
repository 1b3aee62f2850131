//! Requests to other servers: webhooks, identity providers and certificate authorities.
//!
//! It knows nothing of what they answer. It follows no redirects, and leaves time limits to its
//! callers. TLS trusts the system's root certificates, or those in `SSL_CERT_FILE`.

mod client;
mod endpoint;

pub use client::{Client, NoRootCertificates, USER_AGENT, read_body, tls_config};
pub use endpoint::{Endpoint, EndpointError, Unanswered};

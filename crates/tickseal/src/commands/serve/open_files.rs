//! The limit on open files. Every connection and every allocation takes one.

/// About what 3,000 relayed players need, each with a hub socket, a match socket and three
/// allocations. Below it, the limit is reached before a small server's memory or core is used up.
const AMPLE: u64 = 16_384;

/// Raises the limit as far as the system allows, and warns if that is not far.
pub(super) fn raise_limit() {
    match rlimit::increase_nofile_limit(u64::MAX) {
        Ok(AMPLE..) => {}
        Ok(limit) => tracing::warn!(
            "only {limit} files may be open, and each player takes several: raise the hard limit \
             to {AMPLE} or more, with LimitNOFILE in systemd or --ulimit nofile in Docker"
        ),
        Err(error) => tracing::warn!("cannot raise the limit on open files: {error}"),
    }
}

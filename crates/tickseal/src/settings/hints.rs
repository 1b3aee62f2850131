//! What a refused value was probably meant to be. A wrong guess is worse than none.

use std::time::Duration;

use clap::Arg;

use super::{name, value_name};

/// A bare number gets the unit that brings it within this factor of the setting's default.
const MAX_FACTOR: u32 = 10;

/// What `value` would be without each typing mistake that is usual for this kind of setting. The caller
/// checks which of them the flag takes.
pub(super) fn repairs(flag: &Arg, value: &str) -> Vec<String> {
    let bare = value.split(" #").next().unwrap_or(value).trim().trim_matches(['"', '\'']);
    let (scheme, rest) = bare.split_once("://").unwrap_or(("", bare));
    let authority = rest.split('/').next().unwrap_or(rest);
    let with_port = authority.rsplit_once(':').filter(|(_, port)| is_number(port));
    let host = with_port.map_or(authority, |(host, _)| host);
    let specific = match value_name(flag) {
        "N" | "MIB" | "SIZE" | "BYTES" => without_separators(bare),
        "TIME" => with_unit(flag, bare),
        "PORT" => with_port.filter(|(host, _)| !is_number(host)).map(|(_, port)| port.to_owned()),
        "A-B" => Some(bare.replace("..", "-").replace(':', "-").replace(' ', "")),
        "IP" | "CIDR" if host == "localhost" && name(flag) != "public-ip" => {
            Some("127.0.0.1".to_owned())
        }
        "IP" => Some(host.replace(['[', ']'], "")),
        "NAME" | "HOST" => host.contains('.').then(|| host.to_owned()),
        "ORIGIN" => origin(scheme, authority, host),
        "URL" => {
            scheme.is_empty().then(|| format!("https://{bare}")).filter(|_| host.contains('.'))
        }
        _ => None,
    };
    let repairs = [bare.to_owned(), bare.to_lowercase()].into_iter().chain(specific);
    repairs.filter(|repair| !repair.is_empty() && repair != value).collect()
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `10,000` is ten thousand, but `1,5` is not fifteen.
fn without_separators(text: &str) -> Option<String> {
    let mut groups = text.split([',', '_', ' ']).skip(1);
    let has_three_digits = |group: &str| group.bytes().take_while(u8::is_ascii_digit).count() == 3;
    groups.all(has_three_digits).then(|| text.replace([',', '_', ' '], ""))
}

/// deepstream counts in milliseconds, and coturn and Docker in seconds.
fn with_unit(flag: &Arg, text: &str) -> Option<String> {
    let default = humantime::parse_duration(flag.get_default_values().first()?.to_str()?).ok()?;
    let number = text.parse().ok()?;
    let readings = [(Duration::from_secs(number), "s"), (Duration::from_millis(number), "ms")];
    let plausible = default / MAX_FACTOR..=default * MAX_FACTOR;
    let (_, unit) = readings.into_iter().find(|(time, _)| plausible.contains(time))?;
    Some(format!("{number}{unit}"))
}

fn origin(scheme: &str, authority: &str, host: &str) -> Option<String> {
    let is_local = host == "localhost" || host.parse::<std::net::Ipv4Addr>().is_ok();
    let scheme = match scheme {
        "" if is_local => "http",
        "" if host.contains('.') => "https",
        "http" | "https" => scheme,
        _ => return None,
    };
    Some(format!("{scheme}://{authority}"))
}

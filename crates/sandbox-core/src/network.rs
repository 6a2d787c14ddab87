//! Which hosts a command may reach. The Linux backends' proxy and the virtual `curl` both ask this module.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Outbound network rights.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Network {
    /// Nothing goes out.
    #[default]
    Deny,
    /// Only to these hosts.
    Hosts(Vec<HostPattern>),
    /// Anywhere, the host's own services included.
    Any,
}

impl Network {
    /// Whether `host`, a name or an address, is allowed on `port`. A wildcard allows only its public addresses.
    pub fn allows(&self, host: &str, port: u16) -> bool {
        self.grant(host, port).is_some()
    }

    /// The right to connect to `host` (a name or an address) on `port`, if there
    /// is one. Every address that the name resolves to must then pass
    /// [`Grant::covers`].
    pub fn grant(&self, host: &str, port: u16) -> Option<Grant> {
        if *self == Self::Any {
            return Some(Grant { public_only: false });
        }
        let public_only = self.widest_match(host, port)?.public_only;
        Some(Grant { public_only })
    }

    /// What approving `host` gives, where these hosts are permitted. A command chose the name, and
    /// whoever approves it cannot see where it leads. So it covers private addresses only if it
    /// plainly is one, or is permitted outright.
    pub(crate) fn grant_on_approval(&self, host: &str, port: u16) -> Option<Grant> {
        if *self != Self::Any {
            return self.grant(host, port);
        }
        let public_only = matches!(Host::parse(host)?, Host::Name(name) if name != "localhost");
        Some(Grant { public_only })
    }

    /// Of the patterns that match, one that covers the most addresses.
    pub(crate) fn widest_match(&self, host: &str, port: u16) -> Option<&HostPattern> {
        let Self::Hosts(patterns) = self else {
            return None;
        };
        let host = Host::parse(host)?;
        let matching = patterns
            .iter()
            .filter(|pattern| pattern.matches(&host, port));
        matching.min_by_key(|pattern| pattern.public_only)
    }
}

/// The right to connect to one host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grant {
    public_only: bool,
}

impl Grant {
    /// Whether the host may be reached at `address`. A wildcard covers public addresses only, since whoever
    /// controls a subdomain could point it at this machine or its network.
    pub fn covers(self, address: IpAddr) -> bool {
        !self.public_only || is_public(address)
    }
}

/// `HOST[:PORT]`, where the host is a name, `*.name` for its subdomains, or an address.
/// Names match by whole labels, ignoring case. Without a port, every port matches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostPattern {
    host: Host,
    subdomains: bool,
    port: Option<u16>,
    /// True of every wildcard, and of a name that only a wildcard permitted.
    public_only: bool,
}

impl HostPattern {
    /// The port, if it names one.
    pub fn port(&self) -> Option<u16> {
        self.port
    }

    /// Whether it stands for the subdomains of a name.
    pub fn is_wildcard(&self) -> bool {
        self.subdomains
    }

    /// Whether it covers public addresses only.
    pub fn is_public_only(&self) -> bool {
        self.public_only
    }

    /// Whether it matches `host`, a name or an address, on `port`.
    pub fn covers(&self, host: &str, port: u16) -> bool {
        Host::parse(host).is_some_and(|host| self.matches(&host, port))
    }

    /// The name or the address alone. Of a wildcard, it is the name after `*.`.
    pub fn bare_host(&self) -> String {
        match &self.host {
            Host::Name(name) => name.clone(),
            Host::Address(address) => address.to_string(),
        }
    }

    /// This pattern as `permitted` allows it, or `None` if it matches anything
    /// that `permitted` does not. A name under a wildcard stays limited to
    /// public addresses: naming it outright must not open the private ones.
    pub fn within(&self, permitted: &Self) -> Option<Self> {
        let is_port_within = permitted.port.is_none() || permitted.port == self.port;
        let is_host_within = if self.host == permitted.host {
            // `*.name` does not match `name`, nor the other way round.
            self.subdomains == permitted.subdomains
        } else {
            permitted.matches_host(&self.host)
        };
        if !is_port_within || !is_host_within {
            return None;
        }
        let mut narrowed = self.clone();
        narrowed.public_only |= permitted.public_only;
        Some(narrowed)
    }

    /// The one spelling of a name or an address, or `None` if `text` is neither.
    pub(crate) fn canonical_host(text: &str) -> Option<String> {
        const LONGEST_NAME: usize = 255;
        if text.len() > LONGEST_NAME {
            return None;
        }
        let pattern = Self {
            host: Host::parse(text)?,
            subdomains: false,
            port: None,
            public_only: false,
        };
        Some(pattern.to_string())
    }

    /// The patterns as a list in a sentence.
    pub(crate) fn join(patterns: &[Self]) -> String {
        let texts: Vec<String> = patterns.iter().map(Self::to_string).collect();
        texts.join(", ")
    }

    fn matches(&self, host: &Host, port: u16) -> bool {
        let matches_port = self.port.is_none() || self.port == Some(port);
        matches_port && self.matches_host(host)
    }

    fn matches_host(&self, host: &Host) -> bool {
        if !self.subdomains {
            return self.host == *host;
        }
        let (Host::Name(parent), Host::Name(name)) = (&self.host, host) else {
            return false;
        };
        // The dot keeps `*.example.com` from matching `badexample.com`.
        name.strip_suffix(parent)
            .is_some_and(|labels| labels.ends_with('.'))
    }
}

impl FromStr for HostPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_pattern(text.trim())
            .map_err(|why| Error::InvalidPolicy(format!("`{text}` is not a host pattern: {why}")))
    }
}

fn parse_pattern(text: &str) -> Result<HostPattern, &'static str> {
    if text.contains('/') {
        return Err("give HOST or HOST:PORT, with no scheme or path");
    }
    let (host, port) = split_port(text)?;
    let (name, subdomains) = match host.strip_prefix("*.") {
        Some(parent) => (parent, true),
        None => (host, false),
    };
    match Host::parse(name) {
        Some(Host::Address(_)) if subdomains => Err("an address has no subdomains"),
        Some(host) => Ok(HostPattern {
            host,
            subdomains,
            port,
            public_only: subdomains,
        }),
        None if name.is_ascii() => Err("give a name, *.name or an address"),
        None => Err("give an international name in its xn-- form"),
    }
}

fn split_port(text: &str) -> Result<(&str, Option<u16>), &'static str> {
    let Some((host, port)) = text.rsplit_once(':') else {
        return Ok((text, None));
    };
    // Without brackets, the last colon of an IPv6 address starts no port.
    if host.contains(':') && !host.ends_with(']') {
        return Ok((text, None));
    }
    match port.parse() {
        Ok(0) | Err(_) => Err("the port must be from 1 to 65535"),
        Ok(port) => Ok((host, Some(port))),
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.host {
            Host::Name(name) if self.subdomains => write!(f, "*.{name}")?,
            Host::Name(name) => f.write_str(name)?,
            Host::Address(IpAddr::V4(address)) => write!(f, "{address}")?,
            Host::Address(IpAddr::V6(address)) => write!(f, "[{address}]")?,
        }
        if let Some(port) = self.port {
            write!(f, ":{port}")?;
        }
        Ok(())
    }
}

impl TryFrom<String> for HostPattern {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<HostPattern> for String {
    fn from(pattern: HostPattern) -> Self {
        pattern.to_string()
    }
}

/// In one canonical spelling, so that equal hosts compare equal.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Host {
    Name(String),
    Address(IpAddr),
}

impl Host {
    fn parse(text: &str) -> Option<Self> {
        let bracketed = text
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        if let Ok(address) = bracketed.unwrap_or(text).parse::<IpAddr>() {
            return Some(Self::Address(address.to_canonical()));
        }
        // With a final dot, it is the same name to DNS.
        let name = text.strip_suffix('.').unwrap_or(text);
        if !name.split('.').all(is_label) {
            return None;
        }
        Some(Self::Name(name.to_ascii_lowercase()))
    }
}

fn is_label(label: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    !label.is_empty() && label.bytes().all(is_allowed)
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    // "This network", carrier-grade NAT, protocol assignments, benchmarking, then multicast and reserved.
    let special = matches!(
        address.octets(),
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..]
    );
    !(special || address.is_private() || address.is_loopback() || address.is_link_local())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address inside them.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(embedded(high, low))
        }
        // Global unicast is 2000::/3.
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(patterns: &[&str]) -> Network {
        Network::Hosts(
            patterns
                .iter()
                .map(|pattern| pattern.parse().unwrap())
                .collect(),
        )
    }

    #[test]
    fn names_match_by_whole_labels_in_any_case() {
        let network = hosts(&["Example.com", "*.pkg.test:443"]);
        for (host, port) in [
            ("example.com", 80),
            ("EXAMPLE.COM.", 1),
            ("a.pkg.test", 443),
            ("a.b.pkg.test", 443),
        ] {
            assert!(network.grant(host, port).is_some(), "{host}");
        }
        for host in [
            "a.example.com",
            "badexample.com",
            "example.com.evil.test",
            "pkg.test",
            "apkg.test",
            ".pkg.test",
        ] {
            assert!(network.grant(host, 443).is_none(), "{host}");
        }
        assert!(network.grant("a.pkg.test", 80).is_none());
        assert!(network.grant("evil.test\0.pkg.test", 443).is_none());
    }

    #[test]
    fn addresses_match_however_they_are_written() {
        let network = hosts(&["127.0.0.1:8080", "::1"]);
        assert!(network.grant("[::ffff:127.0.0.1]", 8080).is_some());
        assert!(network.grant("[0:0::1]", 9).is_some());
        assert!(network.grant("127.0.0.2", 8080).is_none());
    }

    #[test]
    fn only_a_host_named_outright_may_resolve_to_a_private_address() {
        let network = hosts(&["*.corp.test", "git.corp.test"]);
        let (wildcard, outright) = (
            network.grant("a.corp.test", 1).unwrap(),
            network.grant("git.corp.test", 1).unwrap(),
        );
        for private in [
            "127.0.0.1",
            "10.1.2.3",
            "169.254.1.1",
            "0.0.0.0",
            "100.64.0.1",
            "::1",
            "fe80::1",
            "fd00::1",
        ]
        .into_iter()
        .chain(["::ffff:192.168.0.1", "64:ff9b::a00:1", "2002:7f00:1::"])
        {
            assert!(!wildcard.covers(private.parse().unwrap()), "{private}");
            assert!(outright.covers(private.parse().unwrap()), "{private}");
        }
        assert!(wildcard.covers("203.0.113.7".parse().unwrap()));
        assert!(wildcard.covers("2001:db8::7".parse().unwrap()));
    }

    #[test]
    fn a_pattern_is_within_another_only_if_it_matches_no_more() {
        for (asked, permitted, is_within) in [
            ("a.test:443", "a.test", true),
            ("A.test.", "a.test", true),
            ("x.a.test", "*.a.test", true),
            ("*.x.a.test:1", "*.a.test:1", true),
            ("*.a.test", "*.a.test", true),
            ("a.test", "a.test:443", false),
            ("a.test:80", "a.test:443", false),
            ("a.test", "*.a.test", false),
            ("*.a.test", "a.test", false),
            ("*.a.test", "x.a.test", false),
            ("*.test", "*.a.test", false),
            ("xa.test", "*.a.test", false),
        ] {
            let pattern: HostPattern = asked.parse().unwrap();
            let narrowed = pattern.within(&permitted.parse().unwrap());
            assert_eq!(narrowed.is_some(), is_within, "{asked} in {permitted}");
        }
    }

    #[test]
    fn naming_a_host_under_a_permitted_wildcard_opens_no_private_address() {
        let asked: HostPattern = "db.corp.test".parse().unwrap();
        for (permitted, is_open) in [("*.corp.test", false), ("db.corp.test", true)] {
            let narrowed = asked.within(&permitted.parse().unwrap()).unwrap();
            let grant = Network::Hosts(vec![narrowed])
                .grant("db.corp.test", 1)
                .unwrap();
            assert_eq!(grant.covers("10.0.0.1".parse().unwrap()), is_open);
        }
    }

    #[test]
    fn a_bad_pattern_is_refused_with_the_cause() {
        for (pattern, cause) in [
            ("https://example.com", "no scheme"),
            ("example.com:http", "port"),
            ("*", "give a name"),
            ("a.*.com", "give a name"),
            ("*.10.0.0.1", "no subdomains"),
            ("bücher.test", "xn--"),
        ] {
            let message = pattern.parse::<HostPattern>().unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}

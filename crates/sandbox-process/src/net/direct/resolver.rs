//! The sandbox's name server. It asks nobody, so a lookup cannot carry data out.
//!
//! A granted name gets a stand-in address, which tells later what a connection is meant for. Only
//! then is the name really looked up.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use sandbox_core::{Denial, Grant, HostPattern, Network};

use super::dns::{self, Answer, Query};
use crate::net::Denials;

/// 198.18.0.0/15 is set aside for benchmarks, so no real server has these.
const FIRST_STAND_IN: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
/// A wildcard grants any number of names.
const MOST_NAMES: usize = 4096;
/// A list that blocks advertisements can make `/etc/hosts` huge. The user's own names come first.
const LONGEST_READ: u64 = 64 << 10;

/// Answers DNS queries by the policy alone.
pub struct Resolver {
    network: Network,
    /// The names that have a stand-in, in the order of those.
    names: Mutex<Vec<String>>,
    search_domains: OnceLock<Vec<String>>,
    hosts_file: OnceLock<Vec<(IpAddr, String)>>,
}

impl Resolver {
    /// One for a sandbox that has these rights.
    pub fn new(network: Network) -> Self {
        Self {
            network,
            names: Mutex::default(),
            search_domains: OnceLock::new(),
            hosts_file: OnceLock::new(),
        }
    }

    /// Answers the queries on a TCP connection, until it ends.
    pub fn serve(&self, mut client: TcpStream, denials: &Denials) -> io::Result<()> {
        client.set_nodelay(true)?;
        loop {
            let mut length = [0; 2];
            client.read_exact(&mut length)?;
            let mut query = vec![0; u16::from_be_bytes(length).into()];
            client.read_exact(&mut query)?;
            let reply = self.reply(&query, denials);
            let reply = reply.ok_or(io::ErrorKind::InvalidData)?;
            let length = (reply.len() as u16).to_be_bytes();
            client.write_all(&[&length[..], &reply].concat())?;
        }
    }

    /// `None` if `message` is no query.
    pub(super) fn reply(&self, message: &[u8], denials: &Denials) -> Option<Vec<u8>> {
        let query = Query::parse(message)?;
        Some(query.reply(&self.answer(&query, denials)))
    }

    fn answer(&self, query: &Query<'_>, denials: &Denials) -> Answer {
        let name = query.name.as_str();
        // Many a machine has its own name from a service that a sandbox cannot reach.
        let is_own = is_own_name(name) && self.grants(name).next().is_none();
        if is_own || name == "localhost" || name.ends_with(".localhost") {
            return match query.record {
                dns::A => Answer::Address(Ipv4Addr::LOCALHOST),
                _ => Answer::Empty,
            };
        }
        // A resolver that fails tries the name again with each search domain.
        let mut stems = self.stems_of(name);
        let is_retry = stems.any(|it| denials.has_lookup(it) || is_own_name(it) || is_invalid(it));
        let is_named = |grant: Grant| grant.covers(Ipv4Addr::LOCALHOST.into());
        if is_retry && !self.grants(name).any(is_named) {
            return Answer::NoSuchName;
        }
        let wants_address = matches!(query.record, dns::A | dns::AAAA | dns::HTTPS);
        let is_granted = self.grants(name).next().is_some();
        if is_granted && wants_address {
            self.forget_searches_for(name, denials);
            return match query.record {
                dns::A => self.stand_in(name).map_or(Answer::Empty, Answer::Address),
                _ => Answer::Empty,
            };
        }
        // Programs ask for these in passing, or to see a lookup fail.
        let is_incidental = query.record == dns::PTR || name.is_empty() || is_invalid(name);
        if !is_incidental {
            self.forget_searches_for(name, denials);
            let host = name.to_owned();
            denials.add(Denial::Lookup {
                host,
                wants_address,
            });
        }
        if is_granted {
            Answer::Empty
        } else {
            Answer::NoSuchName
        }
    }

    /// A short name is tried with the search domains first.
    fn forget_searches_for(&self, name: &str, denials: &Denials) {
        denials.retain(|denial| match denial {
            Denial::Lookup { host, .. } => self.stems_of(host).all(|stem| stem != name),
            _ => true,
        });
    }

    /// `name`, less each search domain that it ends with.
    fn stems_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let domains = self.search_domains.get_or_init(read_search_domains).iter();
        domains.filter_map(|domain| name.strip_suffix(domain.as_str())?.strip_suffix('.'))
    }

    fn patterns(&self) -> &[HostPattern] {
        match &self.network {
            Network::Hosts(patterns) => patterns,
            _ => &[],
        }
    }

    /// The rights to connect to `name`, on any port.
    fn grants(&self, name: &str) -> impl Iterator<Item = Grant> {
        let ports = self.patterns().iter().map(|it| it.port().unwrap_or(1));
        ports.filter_map(|port| self.network.grant(name, port))
    }

    fn stand_in(&self, name: &str) -> Option<Ipv4Addr> {
        let mut names = self.names();
        let known = names.iter().position(|other| other == name);
        let index = known.unwrap_or(names.len());
        if index == MOST_NAMES {
            return None;
        }
        if known.is_none() {
            names.push(name.into());
        }
        Some((FIRST_STAND_IN.to_bits() + index as u32).into())
    }

    /// The name that a connection to `target` is meant for: that of a stand-in, or a granted one
    /// that `/etc/hosts` gives the address.
    pub fn name_at(&self, target: SocketAddr) -> Option<String> {
        if let IpAddr::V4(address) = target.ip() {
            let index = address.to_bits().wrapping_sub(FIRST_STAND_IN.to_bits());
            if let Some(name) = self.names().get(index as usize) {
                return Some(name.clone());
            }
        }
        let (_, name) = self.hosts_file().iter().find(|(address, name)| {
            *address == target.ip() && self.network.allows(name, target.port())
        })?;
        Some(name.clone())
    }

    /// The granted names and ports that `/etc/hosts` puts on the loopback.
    pub(in crate::net) fn loopback_aliases(&self) -> Vec<(String, SocketAddr)> {
        let mut aliases = Vec::new();
        for port in self.patterns().iter().filter_map(HostPattern::port) {
            for (address, name) in self.hosts_file() {
                let grant = self.network.grant(name, port);
                if address.is_loopback() && grant.is_some_and(|grant| grant.covers(*address)) {
                    aliases.push((name.clone(), SocketAddr::new(*address, port)));
                }
            }
        }
        aliases
    }

    fn hosts_file(&self) -> &[(IpAddr, String)] {
        self.hosts_file.get_or_init(read_hosts_file)
    }

    fn names(&self) -> MutexGuard<'_, Vec<String>> {
        self.names.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_own_name(name: &str) -> bool {
    let own = std::fs::read_to_string("/proc/sys/kernel/hostname");
    let names = [name, name.trim_end_matches(".local")];
    own.is_ok_and(|own| names.contains(&own.trim_end().to_ascii_lowercase().as_str()))
}

/// No such name exists anywhere (RFC 6761), so no grant would help.
fn is_invalid(name: &str) -> bool {
    name.ends_with(".invalid")
}

/// The words of each line, in lower case and without comments.
fn read_lines(path: &str) -> Vec<Vec<String>> {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(LONGEST_READ).read_to_end(&mut bytes));
    let mut text = String::from_utf8_lossy(&bytes).to_ascii_lowercase();
    // Half a name would be another name.
    if bytes.len() as u64 == LONGEST_READ {
        text.truncate(text.rfind('\n').unwrap_or(0));
    }
    let words_of = |line: &str| {
        let words = line.split_whitespace();
        let words = words.take_while(|word| !word.starts_with('#'));
        words
            .map(|word| word.trim_end_matches('.').into())
            .collect()
    };
    text.lines().map(words_of).collect()
}

fn read_search_domains() -> Vec<String> {
    let mut domains = Vec::new();
    for words in read_lines("/etc/resolv.conf") {
        if let [key, values @ ..] = &words[..]
            && (key == "search" || key == "domain")
        {
            domains.extend_from_slice(values);
        }
    }
    domains
}

fn read_hosts_file() -> Vec<(IpAddr, String)> {
    let mut entries = Vec::new();
    for words in read_lines("/etc/hosts") {
        if let [address, names @ ..] = &words[..]
            && let Ok(address) = address.parse()
        {
            entries.extend(names.iter().map(|name| (address, name.clone())));
        }
    }
    entries
}

//! What the policy blocked.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::{Error, Guard, HostPattern, Intent, Key, Remedy, Wording};

/// Something that a command tried and the policy blocked.
///
/// As JSON it has a `kind`, the fields of that kind, and its `remedy`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Denial {
    /// An outbound connection.
    Network {
        /// The name or address that the command asked for.
        host: String,
        /// The port.
        port: u16,
    },
    /// A request that would change something went without the host's token, which is for
    /// reading only.
    ReadOnlyToken {
        /// The server's name or address.
        host: String,
        /// The port.
        port: u16,
    },
    /// A server wanted a login for a path that the host's token does not read.
    TokenPath {
        /// The server's name or address.
        host: String,
        /// The port.
        port: u16,
    },
    /// A server's answer held the token for reading, which the proxy blanked out.
    TokenEcho {
        /// The server's name or address.
        host: String,
        /// The port.
        port: u16,
    },
    /// The proxy sent nothing to a server that has a secret header, since its certificate did
    /// not pass.
    Certificate {
        /// The server's name or address.
        host: String,
        /// The port.
        port: u16,
        /// What is wrong with it.
        reason: String,
    },
    /// A DNS lookup.
    Lookup {
        /// The name that the command asked about.
        host: String,
        /// Whether it wanted an address. No grant of a host gives any other record, such as SRV.
        wants_address: bool,
    },
    /// A UDP datagram to another machine. No grant of a host carries one.
    Datagram {
        /// The name or address.
        host: String,
        /// The port.
        port: u16,
    },
    /// A connection to the unix socket of a server on the host.
    Socket {
        /// The host's path.
        path: PathBuf,
    },
    /// A command read a masked path, and did not get what the host has there.
    Read {
        /// The host's path.
        path: PathBuf,
        /// Why it is masked.
        guard: Guard,
    },
    /// A command could not change a masked or protected path.
    Write {
        /// The host's path.
        path: PathBuf,
        /// Why not.
        guard: Guard,
    },
    /// A command made something that the host would run, where the kernel could
    /// not refuse it. It was renamed afterwards.
    SetAside {
        /// The host's path.
        path: PathBuf,
        /// Where it is now.
        moved_to: PathBuf,
    },
    /// A command made a change for the user, such as a global install, that did not reach the host.
    NoEffect {
        /// The host's path that it was meant for.
        path: PathBuf,
        /// What kind of change it was.
        intent: Intent,
    },
}

impl Denial {
    /// How many denials of reading and writing a call keeps.
    pub const MOST_KEPT: usize = 100;

    /// Whether a list of denials should take it too. What was set aside must always be told.
    #[doc(hidden)]
    pub fn belongs_after(&self, earlier: &[Self]) -> bool {
        let has_room = earlier.len() < Self::MOST_KEPT || matches!(self, Self::SetAside { .. });
        has_room && !earlier.contains(self)
    }

    /// One word for its variant, such as `network`, `lookup`, `read` or `write`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Network { .. } => "network",
            Self::ReadOnlyToken { .. } => "read-only-token",
            Self::TokenPath { .. } => "token-path",
            Self::TokenEcho { .. } => "token-echo",
            Self::Certificate { .. } => "certificate",
            Self::Lookup { .. } => "lookup",
            Self::Datagram { .. } => "datagram",
            Self::Socket { .. } => "socket",
            Self::Read { .. } => "read",
            Self::Write { .. } => "write",
            Self::SetAside { .. } => "set-aside",
            Self::NoEffect { .. } => "no-effect",
        }
    }

    /// What was refused, such as `example.com:443`. It is safe to print.
    pub fn subject(&self) -> String {
        match self {
            Self::Lookup { host, .. } => host.escape_debug().to_string(),
            Self::Socket { path } => printable(path),
            Self::Network { host, port }
            | Self::Datagram { host, port }
            | Self::ReadOnlyToken { host, port }
            | Self::TokenPath { host, port }
            | Self::TokenEcho { host, port }
            | Self::Certificate { host, port, .. } => {
                // The command chose the name, so it may hold a terminal's codes.
                let host = host.escape_debug().to_string();
                let is_bare_ipv6 = host.contains(':') && !host.starts_with('[');
                if is_bare_ipv6 {
                    format!("[{host}]:{port}")
                } else {
                    format!("{host}:{port}")
                }
            }
            Self::NoEffect { path, .. } => printable(path),
            Self::Read { path, .. } | Self::Write { path, .. } | Self::SetAside { path, .. } => {
                printable(path)
            }
        }
    }

    /// The grant that would allow this and no more, if there is one.
    pub fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::Datagram { .. }
            | Self::Lookup {
                wants_address: false,
                ..
            } => Some(Remedy::Allow {
                key: Key::AllowNetOut,
                value: None,
            }),
            Self::Socket { path } => Guard::HostRun.remedy(Key::AllowWrite, path),
            Self::Network { .. } | Self::Lookup { .. } => {
                // People paste a remedy. So a command must not get a wildcard,
                // a second host or shell syntax into it by asking for one.
                let subject = self.subject();
                let pattern: HostPattern = subject.parse().ok()?;
                let has_own_port = matches!(self, Self::Lookup { .. }) && pattern.port().is_some();
                if pattern.is_wildcard() || has_own_port {
                    return None;
                }
                Some(Remedy::allow(Key::AllowNetOut, pattern))
            }
            Self::ReadOnlyToken { .. } => Some(Remedy::RunOutside),
            Self::Certificate { .. } | Self::TokenPath { .. } | Self::TokenEcho { .. } => None,
            Self::Read { path, guard } => guard.remedy(Key::AllowRead, path),
            Self::Write { path, guard } => guard.remedy(Key::AllowWrite, path),
            Self::NoEffect { path, intent } => intent.remedy(path),
            Self::SetAside { path, .. } => Guard::HostRun.remedy(Key::AllowWrite, path),
        }
    }

    /// Whether a file operation that met it did not do its job. A file that only
    /// lost its token still has its settings.
    pub fn is_failure(&self) -> bool {
        !matches!(
            self,
            Self::Read {
                guard: Guard::Token,
                ..
            }
        )
    }

    /// It, as the error of a file operation.
    pub fn to_error(&self) -> Error {
        match self.remedy() {
            Some(remedy) => Error::refused(format!("the policy {self}"), remedy),
            None => Error::InvalidRequest(format!("the policy {self}")),
        }
    }

    /// What was blocked and how to allow it, in one line.
    pub fn worded(&self, wording: Wording) -> String {
        match self.remedy() {
            Some(remedy) => format!("{self}; {}", wording(&remedy)),
            None => self.to_string(),
        }
    }
}

/// A command may have chosen the name, so it may hold a terminal's codes.
fn printable(path: &Path) -> String {
    let mut text = String::new();
    for letter in path.to_string_lossy().chars() {
        if letter.is_control() {
            text.extend(letter.escape_debug());
        } else {
            text.push(letter);
        }
    }
    text
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = self.subject();
        match self {
            Self::Network { .. } => write!(f, "blocked a connection to {subject}"),
            Self::Lookup {
                wants_address: true,
                ..
            } => write!(f, "blocked a DNS lookup of {subject}"),
            Self::Lookup { .. } => write!(
                f,
                "blocked a DNS lookup of other records than addresses for {subject}, which needs the whole network"
            ),
            Self::Datagram { .. } => {
                write!(f, "blocked UDP to {subject}, which needs the whole network")
            }
            Self::Socket { .. } => write!(
                f,
                "blocked a connection to the socket {subject}, whose server acts outside the sandbox"
            ),
            Self::ReadOnlyToken { .. } => write!(
                f,
                "sent a write to {subject} without your token, which is for reading only"
            ),
            Self::TokenPath { .. } => write!(
                f,
                "kept your token from a path on {subject} that lies outside its registry, and the server wants a login there: give that path a login in your own settings too"
            ),
            Self::TokenEcho { .. } => {
                write!(f, "blanked your token out of an answer from {subject}")
            }
            Self::Certificate { reason, .. } => write!(
                f,
                "sent nothing to {subject}, since its certificate did not pass: {reason}"
            ),
            Self::Read {
                guard: Guard::Token,
                ..
            } => write!(f, "showed {subject} without its token"),
            Self::Read { guard, .. } => {
                write!(f, "showed {subject} as empty: it is {}", guard.describe())
            }
            Self::Write { guard, .. } => write!(
                f,
                "blocked a change to {subject}: it is {}",
                guard.describe()
            ),
            Self::NoEffect { intent, .. } => f.write_str(&intent.outcome(&subject)),
            Self::SetAside { moved_to, .. } => write!(
                f,
                "set {subject} aside, since the host would run or obey it: to keep it, rename {} back",
                printable(moved_to)
            ),
        }
    }
}

impl Serialize for Denial {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("kind", self.kind())?;
        match self {
            Self::Network { host, port } => {
                object.serialize_entry("host", host)?;
                object.serialize_entry("port", port)?;
            }
            Self::ReadOnlyToken { host, port }
            | Self::TokenPath { host, port }
            | Self::TokenEcho { host, port }
            | Self::Certificate { host, port, .. } => {
                object.serialize_entry("host", host)?;
                object.serialize_entry("port", port)?;
            }
            Self::Read { path, guard } | Self::Write { path, guard } => {
                object.serialize_entry("path", &path.to_string_lossy())?;
                object.serialize_entry("guard", guard)?;
            }
            Self::NoEffect { path, intent } => {
                object.serialize_entry("path", &path.to_string_lossy())?;
                object.serialize_entry("intent", intent)?;
            }
            Self::Lookup { host, .. } => object.serialize_entry("host", host)?,
            Self::Datagram { host, port } => {
                object.serialize_entry("host", host)?;
                object.serialize_entry("port", port)?;
            }
            Self::Socket { path } => object.serialize_entry("path", &path.to_string_lossy())?,
            Self::SetAside { path, moved_to } => {
                object.serialize_entry("path", &path.to_string_lossy())?;
                object.serialize_entry("moved_to", &moved_to.to_string_lossy())?;
            }
        }
        object.serialize_entry("remedy", &self.remedy())?;
        object.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocked(host: &str) -> Denial {
        let host = host.into();
        Denial::Network { host, port: 443 }
    }

    #[test]
    fn the_remedy_grants_that_host_and_port() {
        for (host, grant) in [
            ("Example.com", "example.com:443"),
            ("::1", "[::1]:443"),
            ("[::1]", "[::1]:443"),
        ] {
            let remedy = Remedy::allow(Key::AllowNetOut, grant);
            assert_eq!(blocked(host).remedy(), Some(remedy));
        }
    }

    #[test]
    fn a_file_name_cannot_write_to_the_terminal() {
        let denial = Denial::Read {
            path: "/p/\x1b[2J/.env".into(),
            guard: Guard::SecretFile,
        };
        assert_eq!(denial.remedy(), None);
        assert!(!denial.worded(Remedy::to_string).contains('\x1b'));
    }

    #[test]
    fn a_command_cannot_write_the_remedy() {
        for host in ["*.com", "a.test,b.test", "a.test;id", "$(id)", "\x1b[2J"] {
            assert_eq!(blocked(host).remedy(), None, "{host}");
            assert!(!blocked(host).worded(Remedy::to_string).contains('\x1b'));
            let lookup = Denial::Lookup {
                host: host.into(),
                wants_address: true,
            };
            assert_eq!(lookup.remedy(), None, "{host}");
            assert!(!lookup.to_string().contains('\x1b'));
        }
    }
}

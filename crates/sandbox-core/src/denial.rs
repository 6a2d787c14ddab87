//! What the policy blocked.

use std::fmt;

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::{HostPattern, Key, Remedy, Wording};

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
}

impl Denial {
    /// One word for its variant, such as `network`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Network { .. } => "network",
        }
    }

    /// What was refused, such as `example.com:443`. It is safe to print.
    pub fn subject(&self) -> String {
        match self {
            Self::Network { host, port } => {
                // The command chose the name, so it may hold a terminal's codes.
                let host = host.escape_debug().to_string();
                let is_bare_ipv6 = host.contains(':') && !host.starts_with('[');
                if is_bare_ipv6 {
                    format!("[{host}]:{port}")
                } else {
                    format!("{host}:{port}")
                }
            }
        }
    }

    /// The grant that would allow this and no more, if there is one.
    pub fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::Network { .. } => {
                // People paste a remedy. So a command must not get a wildcard,
                // a second host or shell syntax into it by asking for one.
                let subject = self.subject();
                let pattern: HostPattern = subject.parse().ok()?;
                if pattern.is_wildcard() {
                    return None;
                }
                Some(Remedy::allow(Key::AllowNetOut, pattern))
            }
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

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Network { .. } => write!(f, "blocked a connection to {}", self.subject()),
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
    fn a_command_cannot_write_the_remedy() {
        for host in ["*.com", "a.test,b.test", "a.test;id", "$(id)", "\x1b[2J"] {
            assert_eq!(blocked(host).remedy(), None, "{host}");
            assert!(!blocked(host).worded(Remedy::to_string).contains('\x1b'));
        }
    }
}

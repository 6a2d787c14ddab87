//! One grant, and the words for it.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use sandbox_core::{Error, HostPattern, Result};

/// Every gap that a Linux backend can have.
const GAPS: &[&str] = &[
    "isolation",
    "secret-files",
    "git-protection",
    "credentials",
    "read-only-mounts",
    "dependency-caches",
    "landlock",
    "max-commands",
];

/// What a grant is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the `Grant` with that name")]
pub enum Kind {
    Net,
    Read,
    Write,
    Env,
    Gap,
    Token,
    GitWrite,
}

impl Kind {
    const ALL: [Self; 7] = [
        Self::Net,
        Self::Read,
        Self::Write,
        Self::Env,
        Self::Gap,
        Self::Token,
        Self::GitWrite,
    ];

    /// The word for it, as it is typed and stored.
    pub fn name(self) -> &'static str {
        match self {
            Self::Net => "net",
            Self::Read => "read",
            Self::Write => "write",
            Self::Env => "env",
            Self::Gap => "gap",
            Self::Token => "token",
            Self::GitWrite => "git-write",
        }
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|kind| kind.name() == name);
        found.ok_or_else(|| invalid(format!("{name:?} is not a kind of grant")))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One thing that commands may do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grant {
    /// Connect to these hosts.
    Net(HostPattern),
    /// Read this path. It was canonical when it was saved.
    Read(PathBuf),
    /// Change this path. It was canonical when it was saved.
    Write(PathBuf),
    /// Get the host's variable of this name.
    Env(String),
    /// Run in spite of the gap of this name.
    Gap(String),
    /// Read this registry with the user's token, which they never see.
    Token(HostPattern),
    /// Commit.
    GitWrite,
}

impl Grant {
    /// Checks the form of a value. A path must be absolute, and `git-write` has an empty value.
    pub fn new(kind: Kind, value: &OsStr) -> Result<Self> {
        let text = value.to_string_lossy();
        match kind {
            Kind::Net => Ok(Self::Net(host(&text)?)),
            Kind::Read => Ok(Self::Read(path(value.as_ref())?)),
            Kind::Write => Ok(Self::Write(path(value.as_ref())?)),
            Kind::Env => Ok(Self::Env(variable(&text)?)),
            Kind::Gap => Ok(Self::Gap(gap(&text)?)),
            Kind::Token => Ok(Self::Token(registry(&text)?)),
            Kind::GitWrite if value.is_empty() => Ok(Self::GitWrite),
            Kind::GitWrite => Err(invalid("git-write takes no value".into())),
        }
    }

    /// What it is about.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Net(_) => Kind::Net,
            Self::Read(_) => Kind::Read,
            Self::Write(_) => Kind::Write,
            Self::Env(_) => Kind::Env,
            Self::Gap(_) => Kind::Gap,
            Self::Token(_) => Kind::Token,
            Self::GitWrite => Kind::GitWrite,
        }
    }

    /// Its value, as [`new`](Self::new) takes it.
    pub fn value(&self) -> OsString {
        match self {
            Self::Net(host) | Self::Token(host) => host.to_string().into(),
            Self::Read(path) | Self::Write(path) => path.into(),
            Self::Env(name) | Self::Gap(name) => name.into(),
            Self::GitWrite => OsString::new(),
        }
    }

    /// Its path, if it has one.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Read(path) | Self::Write(path) => Some(path),
            _ => None,
        }
    }
}

fn invalid(message: String) -> Error {
    Error::InvalidPolicy(message)
}

fn host(text: &str) -> Result<HostPattern> {
    // No message repeats a URL, which may hold a password.
    if let Some((_, rest)) = text.split_once("://") {
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        let host = authority.rsplit('@').next().unwrap_or_default();
        let advice = match host.parse::<HostPattern>() {
            Ok(host) => format!("give its host alone: {host}"),
            Err(_) => "give HOST or HOST:PORT".into(),
        };
        return Err(invalid(format!("a URL is not a host; {advice}")));
    }
    let pattern: HostPattern = text.escape_debug().to_string().parse()?;
    // `5432` and `10.0.0.256` would pass for names, and match nothing.
    let name = text.trim().split(':').next().unwrap_or_default();
    let is_numeric = !name.is_empty() && name.bytes().all(|byte| b"0123456789.".contains(&byte));
    let is_address = name.parse::<std::net::Ipv4Addr>().is_ok() || text.matches(':').count() > 1;
    if is_numeric && !is_address {
        return Err(invalid(format!(
            "`{text}` is neither a name nor an address; for a port of this machine, give localhost:PORT"
        )));
    }
    Ok(pattern)
}

fn registry(text: &str) -> Result<HostPattern> {
    let pattern = host(text)?;
    if pattern.is_wildcard() {
        let advice = "a token is for one registry, so give its host";
        return Err(invalid(format!("`{pattern}` is a wildcard; {advice}")));
    }
    Ok(pattern)
}

fn path(path: &Path) -> Result<PathBuf> {
    if path.to_string_lossy().contains(char::is_control) {
        return Err(invalid(format!("{path:?} holds a control character")));
    }
    let has_dots = path.iter().any(|name| name == "..");
    if !path.is_absolute() || path.parent().is_none() || has_dots {
        let path = path.display();
        return Err(invalid(format!("{path} must lead to a place below `/`")));
    }
    Ok(path.to_owned())
}

fn variable(text: &str) -> Result<String> {
    // No message repeats what may be a secret's value.
    if text.contains('=') {
        let message = "give a variable's name alone: its value is never saved, and comes from your environment at each run";
        return Err(invalid(message.into()));
    }
    let is_name_letter = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
    let starts_well =
        text.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_');
    if !starts_well || !text.chars().all(is_name_letter) {
        return Err(invalid(format!(
            "{text:?} is not a variable's name; give each whole name, with no `$` or wildcard"
        )));
    }
    Ok(text.into())
}

fn gap(text: &str) -> Result<String> {
    if !GAPS.contains(&text) {
        let known = GAPS.join(", ");
        return Err(invalid(format!(
            "{text:?} is not a gap; the gaps are {known}"
        )));
    }
    Ok(text.into())
}

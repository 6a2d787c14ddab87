//! What the settings of one kind of package manager say.

use std::collections::BTreeMap;
use std::path::PathBuf;

use data_encoding::BASE64;
use sandbox_process::read_small;
use sandbox_settings::{netrc, without_url_credentials};

use super::address::Address;
use super::source::{Owner, Source, Value};

/// What a command finds in the place of a token. Some tools send no request without one.
pub(super) const STAND_IN: &str = "added-outside-the-sandbox";

/// A registry that a setting names.
#[derive(Clone)]
pub(super) struct Registry {
    pub(super) address: Address,
    pub(super) owner: Owner,
    /// The file that names it.
    pub(super) file: Option<PathBuf>,
    /// Whether a variable went into its address.
    pub(super) has_variables: bool,
    /// Whether it takes the public registry's place.
    pub(super) is_main: bool,
}

/// What proves to a registry who asks.
#[derive(Clone)]
pub(super) struct Login {
    pub(super) header: String,
    pub(super) value: Value,
}

/// A login, and where it goes.
pub(super) struct Token {
    pub(super) address: Address,
    pub(super) login: Login,
    pub(super) tie: Tie,
}

/// What ties a login to its address.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Tie {
    /// Whoever has the secret chose both the host and the path.
    Whole,
    /// The user chose the host, and this file of the project's the path.
    HostOnly(PathBuf),
    /// This file of the project's chose where the user's secret goes.
    Project(PathBuf),
}

/// Readers add what takes precedence first.
pub(super) struct Found<'a> {
    /// Settings that it does not read do not change its main registry.
    pub(super) tool: &'a str,
    /// From where the command stands up to the project's root.
    pub(super) folders: &'a [PathBuf],
    pub(super) registries: Vec<Registry>,
    pub(super) tokens: Vec<Token>,
    pub(super) certificates: Vec<PathBuf>,
    pub(super) stand_ins: BTreeMap<String, String>,
    /// Why a login cannot be used.
    pub(super) problems: Vec<String>,
}

impl Login {
    pub(super) fn authorization(value: Value) -> Self {
        let header = "Authorization".to_owned();
        Self { header, value }
    }

    pub(super) fn with_scheme(scheme: &str, mut value: Value) -> Self {
        value.text = format!("{scheme} {}", value.text);
        Self::authorization(value)
    }

    pub(super) fn bearer(token: Value) -> Self {
        Self::with_scheme("Bearer", token)
    }

    pub(super) fn basic(name: &str, mut password: Value) -> Self {
        password.text = BASE64.encode(format!("{name}:{}", password.text).as_bytes());
        Self::with_scheme("Basic", password)
    }
}

impl<'a> Found<'a> {
    pub(super) fn new(tool: &'a str, folders: &'a [PathBuf]) -> Self {
        Self {
            tool,
            folders,
            registries: Vec::new(),
            tokens: Vec::new(),
            certificates: Vec::new(),
            stand_ins: BTreeMap::new(),
            problems: Vec::new(),
        }
    }

    /// The project's files with the first names, then the user's with the second.
    pub(super) fn sources(&self, in_project: &[&str], of_user: &[&str]) -> Vec<Source> {
        let mut sources = Source::in_project(self.folders, in_project);
        sources.extend(Source::of_user(of_user));
        sources
    }

    /// Notes the registry at `url`, and the login within that.
    pub(super) fn registry(
        &mut self,
        source: &Source,
        url: &Value,
        is_main: bool,
    ) -> Option<Registry> {
        let registry = Registry {
            address: Address::parse(&url.text)?,
            owner: source.owner,
            file: source.path.clone(),
            has_variables: !url.variables.is_empty(),
            is_main,
        };
        self.registries.push(registry.clone());
        if let Some((name, text)) = registry.address.login() {
            let variables = url.variables.clone();
            let login = Login::basic(&name, Value { text, variables });
            self.token(&registry, source, login);
        }
        Some(registry)
    }

    /// The same, for a value as it is written in a file.
    pub(super) fn written_registry(
        &mut self,
        source: &Source,
        url: &str,
        is_main: bool,
    ) -> Option<Registry> {
        self.registry(source, &Value::expand(url)?, is_main)
    }

    /// Notes that `source` has a login for `registry`.
    pub(super) fn token(&mut self, registry: &Registry, source: &Source, login: Login) {
        // Another file may be a link to one of the user's. And the proxy's authority shows each token's host.
        let has_variables = registry.has_variables || !login.value.variables.is_empty();
        let is_files_own = source.path == registry.file && !has_variables;
        let tie = match (&registry.file, registry.owner) {
            (Some(file), Owner::Project) if !is_files_own => Tie::Project(file.clone()),
            _ => Tie::Whole,
        };
        self.tied_token(registry.address.clone(), login, tie);
    }

    /// Notes a login that the user keeps for the whole host of `registry`.
    pub(super) fn token_of_host(&mut self, registry: Registry, login: Login) {
        let tie = match (registry.file, registry.owner) {
            (Some(file), Owner::Project) => Tie::HostOnly(file),
            _ => Tie::Whole,
        };
        self.tied_token(registry.address, login, tie);
    }

    pub(super) fn tied_token(&mut self, address: Address, login: Login, tie: Tie) {
        for name in &login.value.variables {
            self.stand_in_for(name);
        }
        self.tokens.push(Token {
            address,
            login,
            tie,
        });
    }

    /// A variable that holds registries with their logins keeps the URLs, or its tool would turn to the public
    /// registry. Any other URL may be a secret itself, as a webhook's is.
    fn stand_in_for(&mut self, name: &str) {
        let has_login = |text: &str| {
            let mut starts = text.match_indices("http").map(|(at, _)| &text[at..]);
            starts.any(|rest| {
                let url = rest.split([' ', '\t', '\n', ',', '|']).next();
                let address = url.and_then(Address::parse);
                address.is_some_and(|address| {
                    let is_it = |known: &Registry| known.address.is_within(&address);
                    address.login().is_some() && self.registries.iter().any(is_it)
                })
            })
        };
        let stand_in = match Value::of_variable(name) {
            Some(value) if has_login(&value.text) => without_url_credentials(&value.text),
            _ => STAND_IN.to_owned(),
        };
        self.stand_ins.insert(name.to_owned(), stand_in);
    }

    /// Notes the logins that the user's `.netrc` has for the registries.
    pub(super) fn netrc(&mut self) {
        let path = sandbox_process::home::configured("NETRC", ".netrc");
        let Some(text) = path.and_then(|path| read_small(&path)) else {
            return;
        };
        for registry in self.registries.clone() {
            let address = &registry.address;
            let with_port = netrc::login(&text, &address.authority());
            let Some((name, password)) = with_port.or_else(|| netrc::login(&text, address.name()))
            else {
                continue;
            };
            self.token_of_host(registry, Login::basic(&name, Value::literal(&password)));
        }
    }

    /// Notes a file of certificates that the tool trusts.
    pub(super) fn certificate(&mut self, source: &Source, written: &str) {
        if let Some(path) = Value::expand(written).filter(|path| !path.text.is_empty()) {
            self.certificates.push(source.resolve(&path.text));
        }
    }
}

//! The registries that each package manager is set up to use, and its tokens for them.
//!
//! One module for each ecosystem reads its tools' settings into a `Found`. This one decides what of that counts,
//! since a project's settings are not the user's word: `trust` guards the hosts that they name, and a `Tie` tells
//! whether they chose where a token goes. `scope` limits each token to its registry's paths.

mod address;
mod cargo;
mod composer;
mod ecosystem;
mod found;
mod go;
mod jvm;
mod node;
mod python;
mod ruby;
mod scope;
mod source;
mod trust;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sandbox_core::{HostPattern, Network, Result, SecretHeader};

use self::ecosystem::{ECOSYSTEMS, Ecosystem, WELL_KNOWN, download_hosts};
use self::found::{Found, Tie, Token};
use self::source::Owner;

/// The folders whose settings apply to a command.
#[derive(Clone, Debug, Default)]
pub struct Place(Vec<PathBuf>);

/// What package managers may reach.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Hosts {
    /// Their registries, and the hosts that those download from.
    pub granted: Vec<HostPattern>,
    /// What the project's settings have come to name since they were last trusted. These are not granted.
    pub untrusted: Vec<HostPattern>,
}

/// What lets package managers read their private registries.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Tokens {
    /// What the proxy adds. The last takes precedence.
    pub headers: Vec<SecretHeader>,
    /// The variables that commands get in the place of those that hold a token.
    pub stand_ins: BTreeMap<String, String>,
    /// Each host to which only a file of the project's would send a secret of the user's, with that file.
    pub unconfirmed: BTreeMap<String, PathBuf>,
    /// Why any other login cannot be used.
    pub problems: Vec<String>,
}

/// Whether the command `name` is a package manager.
pub fn is_package_manager(name: &str) -> bool {
    ecosystem::manager(name).is_some()
}

impl Place {
    /// From `here` up to the canonical `root`. The default is outside any project.
    pub fn new(root: &Path, here: &Path) -> Self {
        let here = if here.starts_with(root) { here } else { root };
        let folders = here.ancestors().take_while(|above| above.starts_with(root));
        Self(folders.map(Path::to_owned).collect())
    }

    /// Records the registries that the project names, unless that has been done. It must precede the first command.
    pub fn record_registries(&self) -> Result<()> {
        trust::trusted(&self.0).map(drop)
    }

    /// Trusts the registries that the project names now, and gives them as `HOST:PORT`.
    pub fn trust_registries(&self) -> Result<BTreeSet<String>> {
        trust::trust(&self.0)
    }

    /// What the command `tool` may reach. An interpreter has no registries.
    pub fn hosts(&self, tool: &str) -> Result<Hosts> {
        let trusted = trust::trusted(&self.0)?;
        let Some((manager, ecosystem)) = ecosystem::manager(tool) else {
            return Ok(Hosts::default());
        };
        let mut granted = BTreeSet::new();
        let mut untrusted = BTreeSet::new();
        let mut is_replaced = false;
        for registry in self.read(manager, ecosystem).registries {
            let host = registry.address.host.to_string();
            if registry.owner == Owner::Project && !trusted.contains(&host) {
                untrusted.insert(host);
                continue;
            }
            granted.insert(host);
            granted.extend(over_https(download_hosts(registry.address.name())));
            is_replaced |= registry.is_main && !ecosystem.public.contains(&registry.address.name());
        }
        if !is_replaced {
            granted.extend(over_https(ecosystem.public));
            for name in ecosystem.public {
                granted.extend(over_https(download_hosts(name)));
            }
        }
        granted.extend(over_https(ecosystem.always));
        Ok(Hosts {
            untrusted: patterns(untrusted.difference(&granted)),
            granted: patterns(granted.iter()),
        })
    }

    /// The tokens of the commands `tools`. At the hosts in `confirmed`, every package manager's token goes along,
    /// and the project's settings may choose it.
    pub fn tokens(&self, tools: &[&str], confirmed: &[HostPattern]) -> Tokens {
        let mut tokens = Tokens::default();
        let is_any_confirmed = !confirmed.is_empty();
        let confirmed = Network::Hosts(confirmed.to_vec());
        let managers = Vec::from_iter(tools.iter().filter_map(|tool| ecosystem::manager(tool)));
        for ecosystem in ECOSYSTEMS {
            match managers
                .iter()
                .find(|(_, its)| std::ptr::eq(*its, ecosystem))
            {
                Some((manager, _)) => {
                    tokens.add(self.read(manager, ecosystem), ecosystem, &confirmed)
                }
                None if is_any_confirmed => {
                    let mut found = self.read("", ecosystem);
                    found
                        .tokens
                        .retain(|token| token.address.is_among(&confirmed));
                    found.problems.clear();
                    if !found.tokens.is_empty() {
                        tokens.add(found, ecosystem, &confirmed);
                    }
                }
                None => {}
            }
        }
        tokens
    }

    fn read<'a>(&'a self, manager: &'a str, ecosystem: &Ecosystem) -> Found<'a> {
        let mut found = Found::new(manager, &self.0);
        (ecosystem.read)(&mut found);
        found
    }
}

impl Tokens {
    fn add(&mut self, mut found: Found<'_>, ecosystem: &Ecosystem, confirmed: &Network) {
        let mut certificates = std::mem::take(&mut found.certificates);
        // Its tool reports one that is missing.
        certificates.retain(|file| file.is_file());
        for mut token in std::mem::take(&mut found.tokens).into_iter().rev() {
            if token.address.is_among(confirmed) || is_vouched_for(&token, &found) {
                token.tie = Tie::Whole;
            }
            let host = token.address.host.to_string();
            let headers = match scope::headers(&token, ecosystem.layout) {
                Ok(headers) => headers,
                Err(error) => {
                    self.problems.push(error.to_string());
                    continue;
                }
            };
            match token.tie {
                Tie::Project(file) => drop(self.unconfirmed.insert(host, file)),
                Tie::HostOnly(file) if headers.is_empty() => {
                    drop(self.unconfirmed.insert(host, file))
                }
                _ => {
                    let trusting =
                        |header| certificates.iter().fold(header, SecretHeader::trusting);
                    self.headers.extend(headers.into_iter().map(trusting));
                }
            }
        }
        self.stand_ins.append(&mut found.stand_ins);
        self.problems.append(&mut found.problems);
    }
}

/// Whether the user's own settings name that very registry, or it is one that all can trust.
fn is_vouched_for(token: &Token, found: &Found<'_>) -> bool {
    let address = &token.address;
    let mut of_user = found
        .registries
        .iter()
        .filter(|registry| registry.owner == Owner::User);
    let is_well_known =
        address.is_encrypted() && WELL_KNOWN.contains(&address.authority().as_str());
    is_well_known || of_user.any(|registry| address.is_within(&registry.address))
}

fn over_https(names: &[&str]) -> impl Iterator<Item = String> {
    names.iter().map(|name| format!("{name}:443"))
}

fn patterns<'a>(hosts: impl Iterator<Item = &'a String>) -> Vec<HostPattern> {
    hosts.filter_map(|host| host.parse().ok()).collect()
}

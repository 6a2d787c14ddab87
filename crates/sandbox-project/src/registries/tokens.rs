//! Which of the logins that settings hold may be used.

use std::collections::BTreeMap;
use std::path::PathBuf;

use sandbox_core::{Network, SecretHeader};

use super::ecosystem::{Ecosystem, WELL_KNOWN};
use super::found::{Found, Tie, Token};
use super::scope;
use super::source::Owner;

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

impl Tokens {
    pub(super) fn add(&mut self, mut found: Found<'_>, ecosystem: &Ecosystem, confirmed: &Network) {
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

//! The registries that each package manager is set up to use, and its tokens for them.
//!
//! One module for each ecosystem reads its tools' settings into a `Found`. `hosts` and `tokens` decide what of
//! that counts, since a project's settings are not the user's word: `trust` guards the hosts that they name, and a
//! `Tie` tells whether they chose where a token goes. `scope` limits each token to its registry's paths.

mod address;
mod cargo;
mod composer;
mod ecosystem;
mod found;
mod go;
mod hosts;
mod jvm;
mod node;
mod python;
mod ruby;
mod scope;
mod source;
mod tokens;
mod trust;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sandbox_core::{HostPattern, Network, Result};

use self::ecosystem::{ECOSYSTEMS, Ecosystem};
pub use self::ecosystem::{every_manager, managers_for};
use self::found::Found;
pub use self::hosts::Hosts;
pub use self::tokens::Tokens;

/// The folders whose settings apply to a command.
#[derive(Clone, Debug, Default)]
pub struct Place(Vec<PathBuf>);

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
        let registries = self.read(manager, ecosystem).registries;
        Ok(Hosts::new(ecosystem, &registries, &trusted))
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

//! The user's package registries, and the tokens for reading them.
//!
//! No sandbox gets a token unasked. [`Place::tokens`] finds them, [`add_stand_ins`] keeps
//! their variables from commands, and [`Builder::secret`](crate::Builder::secret) takes each.

use sandbox_core::resolve_host_path;
pub use sandbox_project::registries::{Hosts, Place, Tokens, every_manager, managers_for};

use crate::{Allowed, Config};

/// The folders whose settings apply to the commands of `config`.
pub fn place_of(config: &Config) -> Place {
    let Some(workspace) = &config.workspace else {
        return Place::default();
    };
    let root = resolve_host_path(&workspace.path);
    let start = root.join(config.start_folder().unwrap_or(&root));
    Place::new(&root, &resolve_host_path(&start))
}

/// Sets the variables that stand in for `tokens`, but for those that `config` sets or passes itself.
pub fn add_stand_ins(config: &mut Config, tokens: &Tokens) {
    for (name, stand_in) in &tokens.stand_ins {
        let is_allowed = |allowed: &Allowed<String>| allowed.contains(name);
        let is_passed = config.allow_env.as_ref().is_some_and(is_allowed);
        if !is_passed || std::env::var_os(name).is_none() {
            config.env.entry(name.clone()).or_insert(stand_in.clone());
        }
    }
}

//! Saved grants: the subcommands that change them, and their use in a run.

pub mod advice;
pub mod allow;
pub mod origins;
pub mod question;
mod terminal;
pub mod words;

use std::sync::OnceLock;

use sandbox::grants::{Hindrance, Saved};
use sandbox::{Config, Result};

use crate::report;

/// A `Wording` is a plain function, and a process opens one sandbox.
static SAVED: OnceLock<Saved> = OnceLock::new();

/// Adds the saved grants to `config`, if they apply to it. Remedies then name them.
pub fn add_saved(mut config: Config) -> Result<Config> {
    let Some(saved) = Saved::for_config(&config)? else {
        return Ok(config);
    };
    saved.add_to(&mut config);
    for entry in saved.entries() {
        // The others follow from what the user has just asked for, or has removed.
        if let Some(why @ (Hindrance::Link(_) | Hindrance::OpensState)) = &entry.hindrance {
            let grants = std::slice::from_ref(&entry.grant);
            report::say(format_args!(
                "warning: held back the saved grant `{}`, since {why}; forget it with: {}",
                words::of(&entry.grant),
                words::line("revoke", &entry.scope, grants),
            ));
        }
    }
    SAVED.get_or_init(|| saved);
    Ok(config)
}

/// What [`add_saved`] has found, if saved grants apply to this process's sandbox.
pub fn saved() -> Option<&'static Saved> {
    SAVED.get()
}

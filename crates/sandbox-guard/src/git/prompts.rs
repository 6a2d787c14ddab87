//! The settings that make a commit wait for the user, or for a key that no sandbox has.

use sandbox_core::Access;

use super::user::config_files;
use super::{Config, Repository, is_true};
use crate::Guards;

/// Each makes git sign.
pub const SIGNING_KEYS: [&str; 3] = ["commit.gpgsign", "tag.gpgsign", "tag.forcesignannotated"];

/// What real git would read about that in a sandbox's overlays.
pub struct Prompts {
    /// Whether any setting makes it sign.
    pub signs: bool,
    /// The values of `core.editor`.
    pub editors: Vec<Vec<u8>>,
}

impl Prompts {
    /// Reads the overlaid repositories' settings, and those of the user's that commands can see.
    pub fn read(guards: &Guards) -> Self {
        let mut config = Config::default();
        for file in config_files() {
            let real = file.canonicalize().unwrap_or_default();
            if file.starts_with("/etc") || guards.is_granted(&real) {
                config.read(&file);
            }
        }
        for (root, access) in guards.policy().mounted_paths() {
            if access == Access::Overlay
                && let Some(repository) = Repository::behind(&root.join(".git"))
            {
                config.read(&repository.common.join("config"));
                config.read(&repository.own.join("config.worktree"));
            }
        }
        let signs = SIGNING_KEYS
            .iter()
            .any(|key| config.values(key).any(is_true));
        Self {
            signs,
            editors: config.values("core.editor").map(<[u8]>::to_vec).collect(),
        }
    }
}

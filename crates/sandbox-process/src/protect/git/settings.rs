//! The settings that real git gets in a sandbox.
//!
//! They take the place of the system's file, which they include. That is git's weakest level, so
//! what a repository or a command sets still wins.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use sandbox_core::Access;
use sandbox_guard::Guards;
use sandbox_guard::git::{UserSettings, is_true};

use super::config_text::{ConfigText, bytes, pattern, script_command};
use super::identities;
use super::system_config::without_lfs;
use super::{trace, unattended};
use crate::Layout;
use crate::environment::{Variables, variable};

const LFS: &str = "lfs";
pub(super) const MASK_FILTER: &str = "sandbox-mask";

/// The files that each call writes anew.
const CALL_FOLDER: &str = "call";

/// More rules for one repository.
pub(super) struct Rules {
    /// As commands see it.
    pub(super) git_folder: PathBuf,
    pub(super) ignore: Vec<u8>,
    pub(super) attributes: Vec<u8>,
}

/// A folder of settings, which commands can only read.
pub(in crate::protect) struct Settings {
    folder: Dir,
    guest: PathBuf,
    pub(in crate::protect) user: UserSettings,
    /// The filters that `absent.sh` stands in for.
    pub(super) absent_filters: BTreeSet<String>,
    /// What an overlay's commits need on top of the sandbox's variables.
    unattended: Variables,
}

/// What decides the settings.
pub(in crate::protect) struct Surroundings<'a> {
    pub(in crate::protect) layout: &'a Layout,
    pub(in crate::protect) guards: &'a Guards,
    pub(in crate::protect) variables: &'a Variables,
    pub(in crate::protect) can_write_history: bool,
}

impl Surroundings<'_> {
    pub(super) fn variable(&self, name: &str) -> Option<&[u8]> {
        self.variables.get(name.as_bytes()).map(Vec::as_slice)
    }

    /// The host's file for a program on the sandbox's `PATH`.
    fn program(&self, name: &str) -> Option<PathBuf> {
        let search_path = OsStr::from_bytes(self.variable("PATH")?);
        std::env::split_paths(search_path)
            .filter_map(|folder| self.layout.host_path(&folder.join(name)))
            .find(|program| program.is_file())
    }

    /// The file that git would otherwise read as the system's.
    fn system_file(&self) -> Option<PathBuf> {
        if self.variable("GIT_CONFIG_NOSYSTEM").is_some_and(is_true) {
            return None;
        }
        if let Some(named) = self.variable("GIT_CONFIG_SYSTEM") {
            return Some(PathBuf::from(OsStr::from_bytes(named))).filter(|file| file.is_absolute());
        }
        // A git that was built for a prefix of its own has its file there.
        let own = self.program("git").and_then(|git| {
            let git = git.canonicalize().ok()?;
            Some(git.parent()?.parent()?.join("etc/gitconfig"))
        });
        let own = own.filter(|file| file.is_file());
        Some(own.unwrap_or("/etc/gitconfig".into()))
    }
}

impl Settings {
    /// Fills the host's `folder`, which commands will see at `guest`.
    pub(in crate::protect) fn write(
        folder: &Path,
        guest: &Path,
        user: UserSettings,
        surroundings: &Surroundings<'_>,
    ) -> io::Result<Self> {
        let mut settings = Self {
            folder: Dir::open_ambient_dir(folder, ambient_authority())?,
            guest: guest.into(),
            user,
            absent_filters: BTreeSet::new(),
            unattended: Variables::new(),
        };
        settings.unattended = unattended::variables(&settings, surroundings)?;
        let mut config = ConfigText::default();
        settings.define_filters(&mut config, surroundings)?;
        if let Some(mut file) = surroundings.system_file() {
            if let Some(copy) = without_lfs(&file, surroundings.layout, surroundings.guards) {
                file = settings.create("system", &copy.0)?;
            }
            config.set("include.path", bytes(&file));
        }
        for (key, value) in &settings.user.values {
            config.set(key, value);
        }
        clone_without_links(&mut config, surroundings);
        trace::configure(&mut config);
        settings.add_rules(&mut config, "user", [b"", b""])?;
        config.set("include.path", bytes(&guest.join(identities::FILE)));
        let of_call = guest.join(CALL_FOLDER).join("config");
        config.set("include.path", bytes(&of_call));
        settings.create("config", &config.0)?;
        Ok(settings)
    }

    /// What makes git read them, on top of the sandbox's `variables`.
    pub(in crate::protect) fn variables(&self, variables: &Variables) -> Variables {
        let mut added = Variables::from([variable("GIT_CONFIG_SYSTEM", self.guest.join("config"))]);
        if variables.contains_key(&b"GIT_CONFIG_NOSYSTEM"[..]) {
            added.extend([variable("GIT_CONFIG_NOSYSTEM", "0")]);
        }
        added.extend(self.unattended.clone());
        added
    }

    /// Git stores a file raw if it does not know its filter, so each one is defined and required.
    fn define_filters(
        &mut self,
        config: &mut ConfigText,
        surroundings: &Surroundings<'_>,
    ) -> io::Result<()> {
        let mask = self.create("mask.sh", include_bytes!("mask.sh"))?;
        define_filter(config, MASK_FILTER, &script_command(&mask, ""), b"cat");

        let absent = self.create("absent.sh", include_bytes!("absent.sh"))?;
        let uses_lfs = self.user.filters.contains_key(LFS);
        let skips = self.user.skips_lfs_downloads;
        let mut filters = self.user.filters.clone();
        filters.insert(LFS.into(), true);
        // It keeps its objects in the git folder.
        if uses_lfs && surroundings.can_write_history && surroundings.program("git-lfs").is_some() {
            let skip = if skips { " --skip" } else { "" };
            let smudge = format!("git-lfs smudge{skip} -- %f");
            let process = format!("git-lfs filter-process{skip}");
            define_filter(config, LFS, b"git-lfs clean -- %f", smudge.as_bytes());
            config.add("process", process.as_bytes());
            filters.remove(LFS);
        }
        for (name, smudges) in filters {
            let kind = match name.as_str() {
                LFS if uses_lfs && skips => "skipping-lfs",
                LFS if uses_lfs => "lfs",
                LFS => "unused-lfs",
                _ => "other",
            };
            let clean = script_command(&absent, &format!("clean {kind}"));
            let smudge = script_command(&absent, &format!("smudge {kind}"));
            define_filter(
                config,
                &name,
                &clean,
                if smudges { &smudge } else { b"cat" },
            );
            self.absent_filters.insert(name);
        }
        Ok(())
    }

    /// Replaces the rules of the last call. A job's git may be reading them, so each file is named
    /// after its content, and the one that names them is replaced at once.
    pub(super) fn set_for_call(&self, all_rules: &[Rules]) -> io::Result<()> {
        if all_rules.is_empty() && !self.folder.exists(CALL_FOLDER) {
            return Ok(());
        }
        self.folder.create_dir_all(CALL_FOLDER)?;
        let mut config = ConfigText::default();
        for rules in all_rules {
            let hasher = BuildHasherDefault::<DefaultHasher>::default();
            let digest = hasher.hash_one((&rules.ignore, &rules.attributes));
            let name = format!("{CALL_FOLDER}/{digest:016x}");
            let mut own = ConfigText::default();
            self.add_rules(&mut own, &name, [&rules.ignore, &rules.attributes])?;
            let condition = [b"gitdir:", &pattern(&rules.git_folder)[..]].concat();
            config.start("includeIf", &condition);
            config.add("path", bytes(&self.create(&name, &own.0)?));
        }
        self.create(&format!("{CALL_FOLDER}/config"), &config.0)?;
        Ok(())
    }

    /// Git takes one file of each kind, so that holds the user's rules and then the further ones.
    fn add_rules(
        &self,
        config: &mut ConfigText,
        name: &str,
        [ignore, attributes]: [&[u8]; 2],
    ) -> io::Result<()> {
        for (kind, of_user, further) in [
            ("excludes", &self.user.ignore, ignore),
            ("attributes", &self.user.attributes, attributes),
        ] {
            let rules = [of_user, further].concat();
            if !rules.is_empty() {
                let file = self.create(&format!("{name}.{kind}"), &rules)?;
                config.set(&format!("core.{kind}File"), bytes(&file));
            }
        }
        Ok(())
    }

    /// Gives the file's path, as commands see it.
    pub(super) fn create(&self, name: &str, content: &[u8]) -> io::Result<PathBuf> {
        if !self.folder.read(name).is_ok_and(|found| found == content) {
            let temporary = format!("{name}.{:016x}", fastrand::u64(..));
            let mut options = OpenOptions::new();
            options.write(true).create_new(true);
            let mut file = self.folder.open_with(&temporary, &options)?;
            file.write_all(content)?;
            self.folder.rename(&temporary, &self.folder, name)?;
        }
        Ok(self.guest.join(name))
    }
}

/// A clone of a path links its objects. Overlayfs gives a linked file of the host's a new inode, on
/// which git fails. A clone of a `file://` URL links nothing, and the remote keeps its path.
fn clone_without_links(config: &mut ConfigText, surroundings: &Surroundings<'_>) {
    for (root, access) in surroundings.guards.policy().mounted_paths() {
        if access != Access::Overlay {
            continue;
        }
        for guest in surroundings.layout.guest_paths(root) {
            // Git would decode the first, and a section's name cannot hold the second.
            if !bytes(&guest).iter().any(|byte| b"%\n".contains(byte)) {
                config.start("url", &[b"file://", bytes(&guest)].concat());
                config.add("insteadOf", bytes(&guest));
            }
        }
    }
}

fn define_filter(config: &mut ConfigText, name: &str, clean: &[u8], smudge: &[u8]) {
    config.start("filter", name.as_bytes());
    config.add("clean", clean);
    config.add("smudge", smudge);
    config.add("required", b"true");
}

//! Scratch folders, and the profiles that are built on them.

use std::fs;
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use bwrap::blocking::build_command_wrap;
use bwrap::{Builder, Profile};

/// The test that counts this process's descriptors must run alone.
pub static ALONE: RwLock<()> = RwLock::new(());

pub struct Folders {
    pub root: tempfile::TempDir,
    pub _not_alone: Option<RwLockReadGuard<'static, ()>>,
}

impl Folders {
    pub fn new() -> Self {
        let guard = ALONE.read().unwrap_or_else(PoisonError::into_inner);
        Self {
            root: tempfile::tempdir().unwrap(),
            _not_alone: Some(guard),
        }
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        fs::create_dir_all(self.root.path().join(name)).unwrap();
        self.root.path().join(name).canonicalize().unwrap()
    }

    pub fn file(&self, name: &str, content: &str) -> PathBuf {
        fs::write(self.root.path().join(name), content).unwrap();
        self.root.path().join(name)
    }

    pub fn public_bot(&self) -> Builder {
        Builder::public_bot(
            self.folder("workspace"),
            self.folder("home"),
            self.folder("cache"),
            None,
        )
    }

    pub fn trusted_maintenance(&self) -> Builder {
        Builder::trusted_maintenance(
            self.folder("workspace"),
            self.folder("home"),
            self.folder("cache"),
            None,
        )
    }

    pub fn both(&self) -> [Profile; 2] {
        [self.public_bot(), self.trusted_maintenance()].map(|builder| builder.build().unwrap())
    }
}

/// What a command that succeeds prints.
#[track_caller]
pub fn printed(profile: &Profile, command: &str) -> String {
    let output = build_command_wrap(profile, command, None)
        .unwrap()
        .output()
        .unwrap();
    assert!(output.status.success(), "{command}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

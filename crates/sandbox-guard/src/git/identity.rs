//! The name and the address under which the user's own git would commit.

use std::env;
use std::path::Path;

use bstr::ByteSlice;
use sandbox_settings::git_config::{self, Item};

use super::Repository;
use super::condition::Conditions;
use super::config::{DEEPEST_INCLUDE, MOST_FILES, as_path};
use super::user::config_files;
use crate::{Guards, read_small};

/// Each with the host's variable that wins over it.
const ROLE_KEYS: [(&str, &str); 4] = [
    ("author.name", "GIT_AUTHOR_NAME"),
    ("author.email", "GIT_AUTHOR_EMAIL"),
    ("committer.name", "GIT_COMMITTER_NAME"),
    ("committer.email", "GIT_COMMITTER_EMAIL"),
];

/// One setting, such as `user.name`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdentityValue {
    /// `section.name`, in lower case.
    pub key: String,
    /// It holds no NUL.
    pub value: Vec<u8>,
    /// It counts while the branch matches each of these `onbranch` patterns. Those are left to
    /// the sandbox's git, since a command can switch branches.
    pub branches: Vec<Vec<u8>>,
}

/// What a sandbox's git cannot find out for itself: all but the repository's own config files.
/// It is empty unless the policy shares it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// Weakest first.
    pub values: Vec<IdentityValue>,
}

impl Identity {
    /// What holds where no condition about a repository is met.
    pub fn anywhere(guards: &Guards) -> Self {
        Reader::run(guards, None).identity()
    }

    /// What holds for a repository that a command makes within the canonical host `folder`.
    pub fn within(guards: &Guards, folder: &Path) -> Self {
        Reader::run(guards, Some(Conditions::new(None, folder))).identity()
    }

    /// What holds for the checkout at the canonical host `folder`, which may not be one yet.
    pub fn of_checkout(guards: &Guards, folder: &Path) -> Self {
        Reader::of_checkout(guards, folder).identity()
    }

    /// Whether the policy shares it, and no included file has a say in it for this checkout.
    pub fn is_without_includes(guards: &Guards, folder: &Path) -> bool {
        guards.policy().shares_git_identity() && !Reader::of_checkout(guards, folder).has_includes
    }
}

#[derive(Default)]
struct Reader {
    conditions: Option<Conditions>,
    /// The `onbranch` patterns on the way to the file that is being read.
    branches: Vec<Vec<u8>>,
    files_read: usize,
    has_includes: bool,
    values: Vec<IdentityValue>,
    /// From the host's variables, which win over every file.
    overrides: Vec<IdentityValue>,
}

impl Reader {
    fn run(guards: &Guards, conditions: Option<Conditions>) -> Self {
        let mut reader = Self {
            conditions,
            ..Self::default()
        };
        if !guards.policy().shares_git_identity() {
            return reader;
        }
        reader.values.extend(from_variable("user.email", "EMAIL"));
        for file in config_files() {
            reader.read(&file, 0, true);
        }
        for (key, variable) in ROLE_KEYS {
            reader.overrides.extend(from_variable(key, variable));
        }
        reader
    }

    fn of_checkout(guards: &Guards, folder: &Path) -> Self {
        let repository = Repository::behind(&folder.join(".git"));
        let own_files = repository.as_ref().map(|repository| {
            let of_worktree = repository.own.join("config.worktree");
            [repository.common.join("config"), of_worktree]
        });
        let mut reader = Self::run(guards, Some(Conditions::new(repository, folder)));
        if guards.policy().shares_git_identity() {
            // Commands see these files, but perhaps not what they include.
            for file in own_files.iter().flatten() {
                reader.read(file, 0, false);
            }
        }
        reader
    }

    fn identity(mut self) -> Identity {
        self.values.append(&mut self.overrides);
        let mut values: Vec<IdentityValue> = Vec::new();
        for value in self.values {
            // A name that is replaced on every branch is none of the sandbox's business.
            if value.branches.is_empty() {
                values.retain(|earlier| earlier.key != value.key);
            }
            values.push(value);
        }
        Identity { values }
    }

    fn read(&mut self, file: &Path, depth: usize, takes_values: bool) {
        if depth > DEEPEST_INCLUDE || self.files_read == MOST_FILES {
            return;
        }
        self.files_read += 1;
        let text = read_small(file).unwrap_or_default();
        for Item {
            section,
            name,
            value,
            ..
        } in git_config::items(&text).flatten()
        {
            let (Some(name), Some(value)) = (name, value) else {
                continue;
            };
            if name == b"path" && section.starts_with(b"include") {
                let included = file.with_file_name("").join(as_path(&value));
                self.include(&section, file, &included, depth + 1);
                continue;
            }
            let is_person = matches!(&*section, b"user" | b"author" | b"committer");
            let is_identity = is_person && matches!(&name[..], b"name" | b"email");
            if takes_values && is_identity && !value.contains(&0) {
                self.values.push(IdentityValue {
                    key: format!("{}.{}", section.as_bstr(), name.as_bstr()),
                    value,
                    branches: self.branches.clone(),
                });
            }
        }
    }

    fn include(&mut self, section: &[u8], file: &Path, included: &Path, depth: usize) {
        self.has_includes = true;
        if let Some(pattern) = section.strip_prefix(b"includeif.onbranch:") {
            self.branches.push(pattern.into());
            self.read(included, depth, true);
            self.branches.pop();
            return;
        }
        let holds = match (section.strip_prefix(b"includeif."), &self.conditions) {
            (Some(condition), Some(place)) => place.holds(&condition.to_str_lossy(), file),
            _ => section == b"include",
        };
        if holds {
            self.read(included, depth, true);
        }
    }
}

fn from_variable(key: &str, variable: &str) -> Option<IdentityValue> {
    let value = env::var_os(variable).filter(|value| !value.is_empty())?;
    Some(IdentityValue {
        key: key.into(),
        value: value.into_encoded_bytes(),
        branches: Vec::new(),
    })
}

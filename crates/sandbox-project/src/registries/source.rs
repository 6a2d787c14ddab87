//! The files and variables that hold settings, and who could have written each.

use std::env;
use std::path::{Path, PathBuf};

use sandbox_process::{home, read_small};
use sandbox_settings::{Format, Settings};

/// Who decides what a source says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    User,
    /// Whoever wrote the repository, or any command that ran in it.
    Project,
}

/// One file of settings, or the host's variables.
pub(super) struct Source {
    /// The variables have none.
    pub(super) path: Option<PathBuf>,
    pub(super) owner: Owner,
    pub(super) text: Vec<u8>,
}

/// A setting's value, with the variables in it filled in.
#[derive(Clone, Default)]
pub(super) struct Value {
    pub(super) text: String,
    /// The host's variables that it took.
    pub(super) variables: Vec<String>,
}

impl Source {
    pub(super) fn variables() -> Self {
        Self {
            path: None,
            owner: Owner::User,
            text: Vec::new(),
        }
    }

    /// The files with these names in the project's `folders`.
    pub(super) fn in_project(folders: &[PathBuf], names: &[&str]) -> Vec<Self> {
        let in_folder =
            |folder: &PathBuf| Vec::from_iter(names.iter().map(|name| folder.join(name)));
        let paths = folders.iter().flat_map(in_folder);
        paths
            .filter_map(|path| Self::file(path, Owner::Project))
            .collect()
    }

    /// The user's files with these names, which are absolute or lie within home.
    pub(super) fn of_user(names: &[&str]) -> Vec<Self> {
        let paths = names.iter().filter_map(|name| home::settings_file(name));
        paths
            .filter_map(|path| Self::file(path, Owner::User))
            .collect()
    }

    fn file(path: PathBuf, owner: Owner) -> Option<Self> {
        let text = read_small(&path)?;
        let path = Some(path);
        Some(Self { path, owner, text })
    }

    /// A file that does not parse has none. Its tool, or the copy into the private home, reports it.
    pub(super) fn settings(&self, format: Format) -> Settings {
        Settings::read(format, &self.text).unwrap_or_default()
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let text = String::from_utf8_lossy(&self.text);
        let lines = text.trim_start_matches('\u{feff}').lines();
        lines.map(|line| line.trim().to_owned()).collect()
    }

    /// A path that it names.
    pub(super) fn resolve(&self, named: &str) -> PathBuf {
        let folder = self.path.as_deref().and_then(Path::parent);
        let named = sandbox_core::expand_home(named.as_ref());
        folder.unwrap_or("".as_ref()).join(named)
    }
}

impl Value {
    pub(super) fn literal(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            variables: Vec::new(),
        }
    }

    /// The host's variable `name`, unless it is unset or empty.
    pub(super) fn of_variable(name: &str) -> Option<Self> {
        let text = env::var(name).ok().filter(|text| !text.is_empty())?;
        let variables = vec![name.to_owned()];
        Some(Self { text, variables })
    }

    /// Fills in `${NAME}`, with npm's `?`, Yarn's `:-DEFAULT` and Maven's `env.`. Gives nothing if a variable
    /// is missing.
    pub(super) fn expand(written: &str) -> Option<Self> {
        let mut value = Self::default();
        let mut rest = written;
        while let Some((before, after)) = rest.split_once("${")
            && let Some((inside, after)) = after.split_once('}')
        {
            let (name, default) = match inside.split_once('-') {
                Some((name, default)) => (name.trim_end_matches(':'), Some(default)),
                None if inside.ends_with('?') => (inside.trim_end_matches('?'), Some("")),
                None => (inside, None),
            };
            let name = name.strip_prefix("env.").unwrap_or(name);
            let part = Self::of_variable(name).or(default.map(Self::literal))?;
            value.text.push_str(before);
            value.text.push_str(&part.text);
            value.variables.extend(part.variables);
            rest = after;
        }
        value.text.push_str(rest);
        Some(value)
    }
}

/// The host's variables whose names start with `prefix` in any letter case, by the rest of their names.
pub(super) fn variables_with(prefix: &str) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    for (name, _) in env::vars_os() {
        if let Some(name) = name.to_str()
            && let Some((start, rest)) = name.split_at_checked(prefix.len())
            && start.eq_ignore_ascii_case(prefix)
            && let Some(value) = Value::of_variable(name)
        {
            found.push((rest.to_owned(), value));
        }
    }
    found
}

/// `name` as a part of a variable's name.
pub(super) fn in_variable(name: &str) -> String {
    let is_other = |letter: char| !letter.is_ascii_alphanumeric();
    name.replace(is_other, "_").to_ascii_uppercase()
}

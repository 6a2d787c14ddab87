//! What a failed command may have lacked, where no denial can tell.
//!
//! A bounded `walk` reads the project's files. `variables` finds the host's that they mention, and
//! `paths` those outside that a manifest names. The sandbox then says which its commands do not get.

mod paths;
mod variables;
mod walk;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use sandbox_core::explain::Subject;
use sandbox_core::{Denial, Job, Key, Remedy, Request, Sandbox, Wording};
use serde::ser::{Serialize, SerializeMap, Serializer};

use self::variables::Unmentioned;

/// Of variables, and of paths. The nearest files come first.
const MOST_OF_A_KIND: usize = 8;

/// They read no manifest and run none of a project's code, and often answer with a status.
const PLAIN_TOOLS: &[&str] = &[
    "[", "cat", "cmp", "cp", "diff", "git", "grep", "ls", "mkdir", "mv", "rg", "rm", "test",
    "touch", "which",
];

/// Something of the host's that a failed command did not get, and may have needed.
///
/// As JSON it has a `kind`, a `name` or a `path`, where it is `named_in`, and its `remedy`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    /// What it is.
    pub lack: Lack,
    /// The file that names it, from the project's root. `None` if the command itself does.
    pub named_in: Option<PathBuf>,
}

/// What a [`Hint`] is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lack {
    /// A variable that is withheld.
    Variable(String),
    /// A file or folder outside the project.
    Path(PathBuf),
    /// The socket of the server that the command is a client of.
    Socket(PathBuf),
}

impl Lack {
    fn subject(&self) -> Subject {
        match self {
            Self::Variable(name) => Subject::Variable(name.clone()),
            Self::Path(path) | Self::Socket(path) => Subject::Path(path.clone()),
        }
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Variable(_) => "variable",
            Self::Path(_) => "path",
            Self::Socket(_) => "socket",
        }
    }
}

impl Hint {
    /// The grant that would give it.
    pub fn remedy(&self) -> Remedy {
        match &self.lack {
            Lack::Variable(name) => Remedy::allow(Key::AllowEnv, name),
            Lack::Path(path) => Remedy::allow(Key::AllowRead, path.to_string_lossy()),
            Lack::Socket(path) => Remedy::allow(Key::AllowWrite, path.to_string_lossy()),
        }
    }

    /// It and its remedy, in one line.
    pub fn worded(&self, wording: Wording) -> String {
        format!("{self}; if it is needed, {}", wording(&self.remedy()))
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = match &self.named_in {
            // A command may have chosen the name.
            Some(file) => file.to_string_lossy().escape_debug().to_string(),
            None => "the command".into(),
        };
        match &self.lack {
            Lack::Variable(name) => write!(f, "{source} mentions {name}, which is withheld"),
            Lack::Path(path) => {
                write!(
                    f,
                    "{source} names {}, which is out of reach",
                    path.display()
                )
            }
            Lack::Socket(path) => write!(
                f,
                "the socket {} is out of reach, since its server acts outside the sandbox",
                path.display()
            ),
        }
    }
}

impl Serialize for Hint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("kind", self.lack.kind())?;
        match &self.lack {
            Lack::Variable(name) => object.serialize_entry("name", name)?,
            Lack::Path(path) | Lack::Socket(path) => object.serialize_entry("path", path)?,
        }
        let named_in = self.named_in.as_deref().map(Path::to_string_lossy);
        object.serialize_entry("named_in", &named_in)?;
        object.serialize_entry("remedy", &self.remedy())?;
        object.end()
    }
}

/// The hints for a `request` that has just failed in `sandbox`, where it started in the host's
/// `folder`. They tell what the host has, so they are for its owner, and not for a tenant.
pub fn after_failure(sandbox: &dyn Sandbox, request: &Request, folder: &Path) -> Vec<Hint> {
    // bwrap passes no variable unasked. The virtual shell runs none of a project's tools.
    let withholds_all = match sandbox.enforcement().backend {
        "bwrap" => true,
        "landlock" => false,
        _ => return Vec::new(),
    };
    let workspace = sandbox.policy().workspace.as_ref();
    let root = workspace.map(|workspace| workspace.path.as_path());
    let mut unmentioned = Unmentioned::new(withholds_all);
    let mut hints: Vec<Hint> = Vec::new();
    let mut add = |lack: Lack, named_in: Option<&Path>| {
        if hints.iter().all(|hint| hint.lack != lack) {
            let named_in = named_in.map(Path::to_owned);
            hints.push(Hint { lack, named_in });
        }
    };

    let command = command_text(request);
    for name in unmentioned.take_from(&command) {
        add(Lack::Variable(name), None);
    }
    for path in paths::in_command(&command, folder, root) {
        add(Lack::Path(path), None);
    }
    for path in paths::sockets_of_clients(&command) {
        let denial = Denial::Socket { path: path.clone() };
        if !sandbox.denials().contains(&denial) {
            add(Lack::Socket(path), None);
        }
    }
    if let Some(root) = root.filter(|_| !is_plain_tool(request)) {
        let wants_sources = !unmentioned.is_empty();
        walk::read(root, folder, wants_sources, |file, text| {
            let named_in = file.strip_prefix(root).ok();
            for name in unmentioned.take_from(text) {
                add(Lack::Variable(name), named_in);
            }
            for path in paths::in_manifest(file, text, root) {
                add(Lack::Path(path), named_in);
            }
        });
    }
    still_lacking(sandbox, hints)
}

fn is_plain_tool(request: &Request) -> bool {
    let Job::Program(program) = &request.job else {
        return false;
    };
    PLAIN_TOOLS
        .iter()
        .any(|tool| tool.as_bytes() == &program[..])
}

fn command_text(request: &Request) -> String {
    let mut text = match &request.job {
        Job::Script { text, .. } | Job::Program(text) => String::from_utf8_lossy(text).into_owned(),
    };
    for argument in &request.args {
        text += "\n";
        text += &String::from_utf8_lossy(argument);
    }
    text
}

fn still_lacking(sandbox: &dyn Sandbox, mut hints: Vec<Hint>) -> Vec<Hint> {
    if hints.is_empty() {
        return hints;
    }
    let subjects = hints.iter().map(|hint| hint.lack.subject()).collect();
    let lacking = sandbox.out_of_reach(subjects).unwrap_or_default();
    hints.retain(|hint| lacking.contains(&hint.lack.subject()));

    // The grant of a folder covers what lies in it.
    let mut folders = BTreeSet::new();
    for hint in &hints {
        if let Lack::Path(path) = &hint.lack {
            folders.insert(path.clone());
        }
    }
    let mut kept: Vec<Hint> = Vec::new();
    for hint in hints {
        let is_covered = match &hint.lack {
            Lack::Path(path) => path.ancestors().skip(1).any(|it| folders.contains(it)),
            _ => false,
        };
        let alike = kept.iter().filter(|it| it.lack.kind() == hint.lack.kind());
        if !is_covered && alike.count() < MOST_OF_A_KIND {
            kept.push(hint);
        }
    }
    kept
}

//! The commands whose whole purpose is a change outside the project.

use std::ffi::OsString;

use sandbox_core::{Denial, Intent, Job, Request};

use super::hooks::INSTALLERS;

/// Where a change goes, for when the private home does not show it.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// The private home always shows it.
    Shown,
    /// This folder of the private home, which does not change if it has the package already.
    Home(&'static str),
    /// The read-only folder that has this program.
    BesideProgram(&'static str),
    /// The read-only folder that this variable names.
    Variable(&'static str),
    /// The active virtual environment, if there is one.
    Environment,
}

/// Each tool, the words that it must be given, and the place. `|` parts alternatives. The first match counts.
const INSTALLS: &[(&str, &str, Place)] = &[
    (
        "npm",
        "install|i|add|update|up|uninstall|remove|rm -g|--global|--location=global",
        Place::BesideProgram("node"),
    ),
    ("npm", "link|ln", Place::BesideProgram("node")),
    (
        "corepack",
        "enable|disable",
        Place::BesideProgram("corepack"),
    ),
    (
        "pnpm",
        "add|install|i|link -g|--global",
        Place::Home(".local/share/pnpm/global"),
    ),
    (
        "bun",
        "add|install|i -g|--global",
        Place::Home(".bun/install/global"),
    ),
    ("yarn", "global add", Place::Home(".config/yarn/global")),
    ("pip", "install --user", Place::Home(".local/lib")),
    (
        "pip|poetry|pipenv",
        "install|uninstall|add|remove|sync",
        Place::Environment,
    ),
    ("uv", "pip install|uninstall|sync", Place::Environment),
    ("uv", "tool install|upgrade", Place::Home(".local/bin")),
    (
        "uv",
        "python install",
        Place::Variable("UV_PYTHON_INSTALL_DIR"),
    ),
    (
        "pipx",
        "install|upgrade|reinstall",
        Place::Home(".local/bin"),
    ),
    ("cargo", "install|binstall", Place::Home(".cargo/bin")),
    ("go", "install", Place::Shown),
    (
        "gem",
        "install|update|uninstall",
        Place::BesideProgram("gem"),
    ),
    ("composer", "global require", Place::Shown),
];

const SETTINGS: &[(&str, &str)] = &[
    ("npm|pnpm|yarn|pip|poetry|bundle|composer|git", "config"),
    ("npm|pnpm|yarn|cargo", "set|login|adduser|logout"),
    ("pnpm", "setup"),
    ("pipx", "ensurepath"),
    ("uv", "tool update-shell"),
    ("go", "env -w|-u"),
    ("gem", "sources|signin"),
];

/// With one of these, a command installs nothing, or installs where the user says.
const ELSEWHERE: &[&str] = &[
    "--dry-run",
    "--help",
    "--install-dir",
    "--list",
    "--prefix",
    "--root",
    "--target",
    "-h",
];

pub(super) struct Purpose {
    pub(super) intent: Intent,
    pub(super) place: Place,
}

impl Purpose {
    pub(super) fn of(words: &[String]) -> Option<Self> {
        let (tool, arguments) = match words {
            // As in `python -m pip`.
            [_, flag, rest @ ..] if flag == "-m" => rest.split_first()?,
            _ => words.split_first()?,
        };
        let tool = tool.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        let arguments: Vec<&str> = arguments
            .iter()
            .map(String::as_str)
            .take_while(|word| *word != "--")
            .collect();
        let is_elsewhere =
            |word: &&str| ELSEWHERE.contains(&word.split('=').next().unwrap_or(word));
        if arguments.iter().any(is_elsewhere) {
            return None;
        }
        let fits =
            |tools: &str, wanted: &str| is_one_of(tool, tools) && has_words(&arguments, wanted);
        let (intent, place) = if let Some((_, _, place)) = INSTALLS
            .iter()
            .find(|(tools, wanted, _)| fits(tools, wanted))
        {
            (Intent::Install, *place)
        } else if SETTINGS.iter().any(|(tools, wanted)| fits(tools, wanted)) {
            (Intent::Settings, Place::Shown)
        } else if runs_hook_installer(tool, &arguments) {
            (Intent::GitHooks, Place::Shown)
        } else {
            return None;
        };
        Some(Self { intent, place })
    }

    pub(super) fn is_missed_by(&self, denial: &Denial) -> bool {
        matches!(denial, Denial::NoEffect { intent, .. } if *intent == self.intent)
    }
}

fn is_one_of(word: &str, alternatives: &str) -> bool {
    alternatives
        .split('|')
        .any(|alternative| alternative == word)
}

/// The first of `wanted` is the subcommand. The others may stand anywhere.
fn has_words(arguments: &[&str], wanted: &str) -> bool {
    let subcommand = arguments.iter().find(|word| !word.starts_with(['-', '+']));
    let (first, others) = wanted.split_once(' ').unwrap_or((wanted, ""));
    let is_given = |alternatives: &str| arguments.iter().any(|word| is_one_of(word, alternatives));
    subcommand.is_some_and(|word| is_one_of(word, first)) && others.split_whitespace().all(is_given)
}

fn runs_hook_installer(tool: &str, arguments: &[&str]) -> bool {
    let is_runner_word = |word: &&&str| word.starts_with('-') || is_one_of(word, "exec|dlx|run|x");
    let package = arguments.iter().find(|word| !is_runner_word(word));
    let is_installer = |package: &&str| INSTALLERS.iter().any(|(name, _)| name == package);
    is_one_of(tool, "npx|pnpx|bunx|npm|pnpm|yarn|bun") && package.is_some_and(is_installer)
}

/// Whether `denials` show that the change which was this command's whole purpose did not take effect.
pub fn missed_its_purpose(tool: &str, arguments: &[OsString], denials: &[Denial]) -> bool {
    let mut words = vec![tool.to_owned()];
    words.extend(
        arguments
            .iter()
            .map(|word| word.to_string_lossy().into_owned()),
    );
    Purpose::of(&words)
        .is_some_and(|purpose| denials.iter().any(|denial| purpose.is_missed_by(denial)))
}

/// The words of each command in a request, with no folder before the program. For a script they are only a guess.
pub(super) fn commands(request: &Request) -> Vec<Vec<String>> {
    let text = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).into_owned();
    let mut commands: Vec<Vec<String>> = match &request.job {
        Job::Program(program) => vec![
            [program]
                .into_iter()
                .chain(&request.args)
                .map(text)
                .collect(),
        ],
        Job::Script { text: script, .. } => text(script)
            .split([';', '&', '|', '\n'])
            .map(|command| command.split_whitespace().map(String::from).collect())
            .collect(),
    };
    for program in commands.iter_mut().filter_map(|words| words.first_mut()) {
        program.drain(..program.rfind('/').map_or(0, |slash| slash + 1));
    }
    commands
}

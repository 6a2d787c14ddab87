//! The `git` command: its own options, aliases, and how failures are reported.

mod group;
mod subcommand;

use vbash_kernel::Failure;

pub use self::group::Group;
pub use self::subcommand::{Args, Row, Subcommand};
use crate::commands;
use crate::config::Config;
use crate::prelude::*;

const MAX_ALIASES: usize = 10;
/// Scripts load git's shell library from there. It exists only if it is mounted.
const USUAL_EXEC_PATH: &[u8] = b"/usr/lib/git-core";
const NEED_NETWORK: [&str; 2] = ["request-pull", "send-email"];

/// A mistake in the operands of a subcommand.
pub fn wrong_usage(name: &str) -> Error {
    Error::usage(format_args!(
        "wrong arguments\nTry 'git {name} --help' for more information."
    ))
}

#[derive(Default)]
pub struct Settings {
    folders: Vec<Vec<u8>>,
    overrides: Vec<Vec<u8>>,
    /// Each is a key, and the variable that holds its value.
    overrides_from_variables: Vec<Vec<u8>>,
    variables: Vec<(&'static str, Vec<u8>)>,
    query: Option<Query>,
}

/// What an option asks for in place of a command.
#[derive(Clone, Copy)]
enum Query {
    Version,
    ExecPath,
}

pub const GIT: Tool<Settings> = Tool::new(
    "git",
    "[OPTION]... COMMAND [ARG]...",
    "Read and change git repositories",
    OPTIONS,
    run,
)
.options_first()
.usage_status(129)
.notes("'git help' lists the commands, and 'git COMMAND --help' their options.");

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("-C", "DIR", "run in DIR", |s, folder| {
        push(&mut s.folders, folder)
    }),
    Opt::value(
        "-c",
        "NAME=VALUE",
        "set a configuration value for this command",
        |s, setting| push(&mut s.overrides, setting),
    ),
    Opt::value(
        "--config-env",
        "NAME=VARIABLE",
        "the same, with a variable's value",
        |s, setting| push(&mut s.overrides_from_variables, setting),
    ),
    Opt::flag("-v", "show the version", |s| s.query = Some(Query::Version)),
    Opt::flag("--exec-path", "show where real git has its helpers", |s| {
        s.query = Some(Query::ExecPath)
    }),
    Opt::value("--git-dir", "DIR", "the repository", |s, dir| {
        push(&mut s.variables, ("GIT_DIR", dir.to_vec()))
    }),
    Opt::value("--work-tree", "DIR", "its work tree", |s, dir| {
        push(&mut s.variables, ("GIT_WORK_TREE", dir.to_vec()))
    }),
    Opt::flag("--literal-pathspecs", "paths are no patterns", |s| {
        s.variables.push(("GIT_LITERAL_PATHSPECS", b"1".into()))
    }),
    Opt::flag("--glob-pathspecs", "a * in a path matches no slash", |s| {
        s.variables.push(("GIT_GLOB_PATHSPECS", b"1".into()))
    }),
    Opt::flag("--noglob-pathspecs", "only :(glob) makes a pattern", |s| {
        s.variables.push(("GIT_NOGLOB_PATHSPECS", b"1".into()))
    }),
    Opt::flag("--icase-pathspecs", "paths match in any case", |s| {
        s.variables.push(("GIT_ICASE_PATHSPECS", b"1".into()))
    }),
    Opt::flag("--no-replace-objects", "ignore replaced commits", |s| {
        s.variables.push(("GIT_NO_REPLACE_OBJECTS", b"1".into()))
    }),
    Opt::flag(
        "-P --no-pager -p --paginate",
        "there is never a pager",
        |_| {},
    ),
    Opt::flag(
        "--no-optional-locks",
        "commands that read never take a lock",
        |_| {},
    ),
];

fn run(cx: &Context, settings: Settings, args: Operands) -> Result<()> {
    let outcome = match settings.query {
        Some(Query::Version) => vbash_toolkit::framework::write_version("git", &cx.out),
        Some(Query::ExecPath) => {
            let folder = cx.var("GIT_EXEC_PATH");
            cx.out.line(folder.as_deref().unwrap_or(USUAL_EXEC_PATH))
        }
        None => settings.apply(cx).and_then(|()| dispatch(cx, args)),
    };
    let Err(error) = outcome else {
        return Ok(());
    };
    let (prefix, status) = match &error {
        Error::Stopped => return Err(error),
        Error::Failure(failure) => match **failure {
            Failure { is_usage: true, .. } => ("error", 129),
            Failure {
                status: Some(status),
                ..
            } => ("error", status),
            _ => ("fatal", 128),
        },
        Error::Os(_) => ("fatal", 128),
    };
    cx.set_status(status);
    cx.write_stderr(format!("{prefix}: {error}\n").as_bytes())
}

impl Settings {
    fn apply(self, cx: &Context) -> Result<()> {
        for folder in self.folders.iter().filter(|folder| !folder.is_empty()) {
            cx.chdir(folder)
                .context(|| format!("cannot change to '{}'", folder.as_bstr()))?;
        }
        let mut environment = cx.environment();
        self.variables
            .iter()
            .for_each(|(name, value)| environment.set(name.as_bytes(), value));
        cx.set_environment(environment);
        self.overrides.iter().try_for_each(|setting| {
            let (key, value) = setting.split_once_str("=").unwrap_or((setting, b"true"));
            tick().and(Config::export(cx, key, value))
        })?;
        for setting in &self.overrides_from_variables {
            tick()?;
            let (key, variable) = setting
                .rsplit_once_str("=")
                .ok_or_else(|| fatal!("invalid config format: {}", setting.as_bstr()))?;
            let variable = variable.to_str_lossy();
            let value = cx
                .var(&variable)
                .ok_or_else(|| fatal!("missing environment variable '{variable}'"))?;
            Config::export(cx, key, &value)?;
        }
        Ok(())
    }
}

fn dispatch(cx: &Context, mut args: Operands) -> Result<()> {
    for _ in 0..MAX_ALIASES {
        let Some((name, rest)) = args.split_first() else {
            cx.set_status(1);
            return list_commands(cx);
        };
        if let Some(command) = commands::all().find(|command| command.name().as_bytes() == name) {
            return command.run(cx, args.split_off(1));
        }
        args = match (&name[..], rest) {
            (b"version", _) => return vbash_toolkit::framework::write_version("git", &cx.out),
            (b"help", []) => return list_commands(cx),
            (b"help", [topic, ..]) => vec![topic.clone(), b"--help".into()],
            _ => match run_extension(cx, name, rest)? {
                Some(status) => return exit(cx, status),
                None => [expand_alias(cx, name)?, rest.to_vec()].concat(),
            },
        };
    }
    Err(fatal!("alias loop detected"))
}

/// Runs `git-NAME` from `PATH`, if it is there, and gives its status. It is an ordinary command,
/// without git's right to write in `.git`.
fn run_extension(cx: &Context, name: &[u8], args: &[Vec<u8>]) -> Result<Option<u8>> {
    if name.contains(&b'/') {
        return Ok(None);
    }
    let program = bytes!["git-", name];
    match cx.run([std::slice::from_ref(&program), args].concat()) {
        Ok(status) => Ok(Some(status.code())),
        Err(Error::Os(Errno::NotFound | Errno::PermissionDenied)) => Ok(None),
        Err(error) => Err(error).context(|| format!("cannot run {}", program.as_bstr())),
    }
}

fn expand_alias(cx: &Context, name: &[u8]) -> Result<Operands> {
    let config = Repo::find(cx)?.map_or_else(|| Config::load(cx, None), |repo| Ok(repo.config))?;
    let shown = name.as_bstr();
    match config.get(bytes!["alias.", name.to_ascii_lowercase()]) {
        _ if NEED_NETWORK.iter().any(|known| known.as_bytes() == name) => Err(fatal!(
            "'git {shown}' is not supported: this git only fetches over the network"
        )),
        Some([b'!', ..]) => Err(fatal!(
            "alias '{shown}' is a shell command, and configured programs are never run"
        )),
        Some(text) => Ok(split_words(text)),
        None => Err(error!(
            "'git {shown}' is not implemented here. 'git help' lists the commands that are."
        )),
    }
}

/// Splits at blanks, except inside quotes or after a backslash.
pub fn split_words(text: &[u8]) -> Operands {
    let (mut words, mut word, mut quote, mut bytes) =
        (Vec::new(), None::<Vec<u8>>, None, text.iter().copied());
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b' ' | b'\t' | b'\n', None) => words.extend(word.take()),
            (b'"' | b'\'', None) => (quote, word) = (Some(byte), Some(word.unwrap_or_default())),
            _ if quote == Some(byte) => quote = None,
            (b'\\', None | Some(b'"')) => word.get_or_insert_default().extend(bytes.next()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    words
}

fn list_commands(cx: &Context) -> Result<()> {
    writeln!(cx.out, "Usage: git [OPTION]... COMMAND [ARG]...\n")?;
    let mut sorted: Vec<_> = commands::all().collect();
    sorted.sort_unstable_by_key(|command| command.name());
    for command in sorted {
        writeln!(cx.out, "  {:18}{}", command.name(), command.summary())?;
    }
    Ok(())
}

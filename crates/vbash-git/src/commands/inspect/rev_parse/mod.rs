//! `git rev-parse`

mod answers;
mod parseopt;
mod places;

use self::answers::Answers;
use self::places::{from_here, git_path, nearby, print_place, superproject};
use crate::cli::{Args, Row, Subcommand};
use crate::paths::is_within;
use crate::prelude::*;
use crate::refs::listing::Language;

#[derive(Clone, Copy, Default, PartialEq)]
enum Form {
    #[default]
    Id,
    Short(Option<usize>),
    ShortName,
    FullName,
    AsTyped,
}

enum Request {
    Word(Vec<u8>, Form),
    Fact(fn(&Repo) -> Result<Vec<u8>>),
    Place(fn(&Repo) -> Result<Vec<u8>>),
    GitPath(Vec<u8>),
    /// Whether the places that follow are absolute.
    Absolute(bool),
    Not,
    /// A date, with the option of `rev-list` that it is for.
    Date(&'static str, Vec<u8>),
}

#[derive(Default)]
pub struct Settings {
    requests: Vec<Request>,
    form: Form,
    verifies: bool,
    is_quiet: bool,
    hides_revisions: bool,
    hides_paths: bool,
    hides_flags: bool,
    quotes: bool,
    default: Option<Vec<u8>>,
}

/// `--sq-quote` and `--parseopt` read what follows in their own ways, and need no repository.
pub struct RevParse;

impl Subcommand for RevParse {
    fn name(&self) -> &'static str {
        ROW.name()
    }

    fn summary(&self) -> &'static str {
        ROW.summary()
    }

    fn run(&self, cx: &Context, args: Vec<Vec<u8>>) -> Result<()> {
        match &args[..] {
            [mode, words @ ..] if mode == b"--sq-quote" => {
                for word in words {
                    cx.out.write(&bytes![" ", Language::Shell.quote(word)])?;
                }
                cx.out.byte(b'\n')
            }
            [mode, rest @ ..] if mode == b"--parseopt" => parseopt::PARSEOPT.run(cx, rest.to_vec()),
            [only] if only == b"--local-env-vars" => cx.out.line(&local_variables()),
            _ => ROW.run(cx, args),
        }
    }
}

static ROW: Row<Settings> = Row::new(
    "git rev-parse",
    "[OPTION]... [NAME]...\n--sq-quote [WORD]...\n--parseopt [OPTION]... -- [ARG]...",
    "Resolve names, and describe the repository",
    &[OPTIONS],
    run,
);

macro_rules! fact {
    ($name:literal, $help:literal, $answer:expr) => {
        Opt::flag($name, $help, |s| s.requests.push(Request::Fact($answer)))
    };
}

macro_rules! place {
    ($name:literal, $help:literal, $answer:expr) => {
        Opt::flag($name, $help, |s| s.requests.push(Request::Place($answer)))
    };
}

/// The variables that are about one repository, which a script unsets before it works in another.
const LOCAL_VARIABLES: &str = "ALTERNATE_OBJECT_DIRECTORIES CONFIG CONFIG_PARAMETERS CONFIG_COUNT OBJECT_DIRECTORY DIR \
    WORK_TREE IMPLICIT_WORK_TREE GRAFT_FILE INDEX_FILE NO_REPLACE_OBJECTS REPLACE_REF_BASE PREFIX \
    INTERNAL_SUPER_PREFIX SHALLOW_FILE COMMON_DIR";

fn local_variables() -> Vec<u8> {
    let names = LOCAL_VARIABLES.split(' ');
    bstr::join("\n", names.map(|name| format!("GIT_{name}")))
}

const OPTIONS: OptTable<Settings> = opt_table![
    fact!(
        "--local-env-vars",
        "the variables that name a repository",
        |_| Ok(local_variables())
    ),
    Opt::operand(|s, word| push(&mut s.requests, Request::Word(word.to_vec(), s.form))),
    Opt::flag("--verify", "require exactly one valid name", |s| {
        s.verifies = true
    }),
    Opt::flag("-q --quiet", "with --verify, fail silently", |s| {
        s.is_quiet = true
    }),
    Opt::optional("--short", "DIGITS", "shorten the id", |s, digits| {
        digits
            .map(count)
            .transpose()
            .map(|digits| (s.form, s.verifies) = (Form::Short(digits), true))
    }),
    Opt::optional(
        "--abbrev-ref",
        "strict",
        "show short names of references",
        |s, mode| {
            s.form = choose(
                "--abbrev-ref",
                mode.unwrap_or(b"strict"),
                &[("strict", Form::ShortName)],
            )?;
            Ok(())
        },
    ),
    Opt::flag("--symbolic", "show names as they are typed", |s| {
        s.form = Form::AsTyped
    }),
    Opt::flag("--not", "toggle the ^ of the revisions that follow", |s| {
        s.requests.push(Request::Not)
    }),
    Opt::value(
        "--since --after",
        "DATE",
        "show DATE as --max-age",
        |s, date| push(&mut s.requests, Request::Date("--max-age", date.into())),
    ),
    Opt::value(
        "--until --before",
        "DATE",
        "show it as --min-age",
        |s, date| push(&mut s.requests, Request::Date("--min-age", date.into())),
    ),
    Opt::flag("--revs-only", "leave out paths", |s| s.hides_paths = true),
    Opt::flag("--no-revs", "leave out revisions", |s| {
        s.hides_revisions = true
    }),
    Opt::flag("--no-flags", "", |s| s.hides_flags = true),
    Opt::flag("--end-of-options", "", |_| {}),
    Opt::flag("--sq", "quote for the shell, on one line", |s| {
        s.quotes = true
    }),
    Opt::value(
        "--default",
        "NAME",
        "use NAME if no revision is given",
        |s, name| set(&mut s.default, name),
    ),
    Opt::optional("--branches", "PATTERN", "every branch", |s, pattern| {
        s.list("--branches", pattern)
    }),
    Opt::optional("--tags", "PATTERN", "every tag", |s, pattern| {
        s.list("--tags", pattern)
    }),
    Opt::optional(
        "--remotes",
        "PATTERN",
        "every remote branch",
        |s, pattern| s.list("--remotes", pattern),
    ),
    Opt::value(
        "--glob",
        "PATTERN",
        "the references that match",
        |s, pattern| s.list("--glob", Some(pattern)),
    ),
    Opt::value(
        "--path-format",
        "absolute|relative",
        "for the paths that follow",
        |s, form| {
            push(
                &mut s.requests,
                Request::Absolute(choose(
                    "--path-format",
                    form,
                    &[("absolute", true), ("relative", false)],
                )?),
            )
        },
    ),
    fact!("--show-object-format", "sha1", |_| Ok(b"sha1".into())),
    Opt::flag(
        "--show-superproject-working-tree",
        "the work tree that has this one as a submodule",
        |s| s.requests.push(Request::Place(superproject)),
    ),
    Opt::flag("--symbolic-full-name", "show their full names", |s| {
        s.form = if s.form == Form::Id {
            Form::FullName
        } else {
            s.form
        }
    }),
    Opt::flag("--all", "every reference", |s| {
        s.requests.push(Request::Word("--all".into(), s.form))
    }),
    place!("--show-toplevel", "the top of the work tree", |repo| repo
        .top()
        .map(<[u8]>::to_vec)),
    fact!("--show-prefix", "the path from there to here", |repo| Ok(
        repo.prefix.clone()
    )),
    fact!("--show-cdup", "the path back", |repo| Ok(
        b"../".repeat(path::components(&repo.prefix).count())
    )),
    place!("--git-dir", "the repository", |repo| Ok(nearby(
        repo,
        &repo.git_dir
    ))),
    fact!("--absolute-git-dir", "its absolute path", |repo| Ok(repo
        .git_dir
        .clone())),
    place!("--git-common-dir", "what linked work trees share", |repo| {
        Ok(from_here(repo, &repo.common_dir))
    }),
    fact!("--is-inside-work-tree", "true or false", |repo| truth(
        repo.work_tree
            .as_ref()
            .is_some_and(|top| is_within(&repo.cx.cwd(), top))
    )),
    fact!("--is-inside-git-dir", "true or false", |repo| truth(
        is_within(&repo.cx.cwd(), &repo.git_dir)
    )),
    fact!("--is-bare-repository", "true or false", |repo| truth(
        repo.config.is_on("core.bare")
    )),
    fact!("--is-shallow-repository", "true or false", |repo| truth(
        !repo.shallow.is_empty()
    )),
    Opt::value(
        "--git-path",
        "PATH",
        "a path in the repository",
        |s, path| push(&mut s.requests, Request::GitPath(path.into())),
    ),
];

impl Settings {
    fn list(&mut self, option: &str, pattern: Option<&[u8]>) -> Result<()> {
        let word = pattern.map_or(option.into(), |pattern| bytes![option, "=", pattern]);
        push(&mut self.requests, Request::Word(word, self.form))
    }
}

fn truth(value: bool) -> Result<Vec<u8>> {
    Ok(value.to_string().into())
}

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    let has_words = settings
        .requests
        .iter()
        .any(|request| matches!(request, Request::Word(..)));
    if let Some(name) = settings.default.take().filter(|_| !has_words) {
        settings.requests.push(Request::Word(name, settings.form));
    }
    let mut answers = Answers {
        repo,
        settings: &settings,
        is_negated: false,
    };
    let mut is_absolute = None;
    let mut verified = Vec::new();
    for request in &settings.requests {
        match request {
            Request::Fact(answer) => repo.cx.out.line(&answer(repo)?)?,
            Request::Place(answer) => print_place(repo, &answer(repo)?, is_absolute)?,
            Request::GitPath(name) => print_place(repo, &git_path(repo, name), is_absolute)?,
            Request::Absolute(is_asked) => is_absolute = Some(*is_asked),
            Request::Date(option, date) => {
                let limit = crate::pretty::date::parse_limit(repo.cx, date)?;
                answers.print("", format!("{option}={limit}").as_bytes())?
            }
            Request::Not => answers.is_negated = !answers.is_negated,
            Request::Word(word, _) if settings.verifies => verified.push(&word[..]),
            Request::Word(word, form) => answers.word(word, *form, args.paths.is_some())?,
        }
    }
    match &args.paths {
        _ if settings.verifies => answers.verify(&verified),
        Some(paths) if !settings.hides_paths => answers.paths(paths),
        _ => Ok(()),
    }
}

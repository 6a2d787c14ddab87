//! `git rev-parse`

mod places;

use self::places::{from_here, git_path, nearby, print_place, superproject};
use crate::cli::{Args, Row, Subcommand};
use crate::paths::is_within;
use crate::prelude::*;
use crate::refs::listing::Language;
use crate::revision::unknown_argument;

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
    default: Option<Vec<u8>>,
}

/// `--sq-quote` takes all that follows as text, and needs no repository.
pub struct RevParse;

impl Subcommand for RevParse {
    fn name(&self) -> &'static str {
        ROW.name()
    }

    fn summary(&self) -> &'static str {
        ROW.summary()
    }

    fn run(&self, cx: &Context, args: Vec<Vec<u8>>) -> Result<()> {
        let Some((_, words)) = args
            .split_first()
            .filter(|(first, _)| *first == b"--sq-quote")
        else {
            return ROW.run(cx, args);
        };
        words
            .iter()
            .try_for_each(|word| cx.out.write(&bytes![" ", Language::Shell.quote(word)]))?;
        cx.out.byte(b'\n')
    }
}

static ROW: Row<Settings> = Row::new(
    "git rev-parse",
    "[OPTION]... [NAME]...\n--sq-quote [WORD]...",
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

const OPTIONS: &[Opt<Settings>] = &[
    fact!(
        "--local-env-vars",
        "the variables that name a repository",
        |_| Ok(bstr::join(
            "\n",
            LOCAL_VARIABLES.split(' ').map(|name| format!("GIT_{name}"))
        ))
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
    Opt::flag("--no-flags --end-of-options", "", |_| {}),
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
    let mut is_absolute = None;
    let mut is_negated = false;
    let (out, mut verified) = (&repo.cx.out, Vec::new());
    for request in &settings.requests {
        match request {
            Request::Fact(answer) => out.line(&answer(repo)?)?,
            Request::Place(answer) => print_place(repo, &answer(repo)?, is_absolute)?,
            Request::GitPath(name) => print_place(repo, &git_path(repo, name), is_absolute)?,
            Request::Absolute(is_asked) => is_absolute = Some(*is_asked),
            Request::Date(option, date) => writeln!(
                out,
                "{option}={}",
                crate::pretty::date::parse_limit(repo.cx, date)?
            )?,
            Request::Not => is_negated = !is_negated,
            Request::Word(word, _) if settings.verifies => verified.push(word),
            Request::Word(word, form) => match repo.tips(word)? {
                Some(_) if settings.hides_revisions => {}
                // A range is shown from its end.
                Some(mut tips) => {
                    tips.sort_by_key(|tip| (tip.is_hidden, tip.is_left));
                    tips.retain(|tip| word != b"--all" || tip.name != b"HEAD");
                    tips.iter().try_for_each(|tip| {
                        print(
                            repo,
                            if tip.is_hidden != is_negated { "^" } else { "" },
                            tip.id,
                            &tip.name,
                            *form,
                        )
                    })?
                }
                None if settings.hides_paths => {}
                None if args.paths.is_some() => {
                    return Err(fatal!("bad revision '{}'", word.as_bstr()));
                }
                None if repo.is_existing_path(word)? => out.line(word)?,
                None => return out.line(word).and(Err(unknown_argument(word))),
            },
        }
    }
    if !settings.verifies {
        return args
            .paths
            .iter()
            .flat_map(|paths| {
                [&b"--"[..]]
                    .into_iter()
                    .chain(paths.iter().map(Vec::as_slice))
            })
            .try_for_each(|word| out.line(word));
    }
    let found = if let [word] = verified[..] {
        repo.resolve(word).optional()?.flatten().zip(Some(word))
    } else {
        None
    };
    match found {
        Some((id, word)) => print(repo, "", id, word, settings.form),
        None if settings.is_quiet => exit(repo.cx, 1),
        None => Err(fatal!("Needed a single revision")),
    }
}

fn print(repo: &Repo, mark: &str, id: Id, name: &[u8], form: Form) -> Result<()> {
    let text = match form {
        Form::Id => id.to_string().into(),
        Form::AsTyped => name.to_vec(),
        Form::Short(digits) => repo.abbreviate(id, digits)?.into(),
        Form::ShortName | Form::FullName => {
            let Some(full) = repo.full_name(name)? else {
                return Ok(());
            };
            let full = repo.refs.follow(&full)?.0;
            if form == Form::ShortName {
                repo.refs.shorten(&full)?
            } else {
                full
            }
        }
    };
    repo.cx.out.line(&bytes![mark, text])
}

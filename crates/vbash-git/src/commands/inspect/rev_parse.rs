//! `git rev-parse`

use crate::cli::{Args, Row};
use crate::paths::is_within;
use crate::prelude::*;
use crate::revision::unknown_argument;

#[derive(Clone, Copy, Default, PartialEq)]
enum Form {
    #[default]
    Id,
    Short(Option<usize>),
    ShortName,
    FullName,
}

enum Request {
    Word(Vec<u8>, Form),
    Fact(fn(&Repo) -> Result<Vec<u8>>),
    GitPath(Vec<u8>),
}

#[derive(Default)]
pub struct Settings {
    requests: Vec<Request>,
    form: Form,
    verifies: bool,
    is_quiet: bool,
}

pub static REV_PARSE: Row<Settings> = Row::new(
    "git rev-parse",
    "[OPTION]... [NAME]...",
    "Resolve names, and describe the repository",
    &[OPTIONS],
    run,
);

macro_rules! fact {
    ($name:literal, $help:literal, $answer:expr) => {
        Opt::flag($name, $help, |s| s.requests.push(Request::Fact($answer)))
    };
}

const OPTIONS: &[Opt<Settings>] = &[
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
    Opt::flag("--abbrev-ref", "show short names of references", |s| {
        s.form = Form::ShortName
    }),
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
    fact!("--show-toplevel", "the top of the work tree", |repo| repo
        .top()
        .map(<[u8]>::to_vec)),
    fact!("--show-prefix", "the path from there to here", |repo| Ok(
        repo.prefix.clone()
    )),
    fact!("--show-cdup", "the path back", |repo| Ok(
        b"../".repeat(path::components(&repo.prefix).count())
    )),
    fact!("--git-dir", "the repository", |repo| Ok(nearby(
        repo,
        &repo.git_dir
    ))),
    fact!("--absolute-git-dir", "its absolute path", |repo| Ok(repo
        .git_dir
        .clone())),
    fact!("--git-common-dir", "what linked work trees share", |repo| {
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

fn truth(value: bool) -> Result<Vec<u8>> {
    Ok(value.to_string().into())
}

/// `.git` or `.` where that names the folder, and else its absolute path.
fn nearby(repo: &Repo, dir: &[u8]) -> Vec<u8> {
    let cwd = repo.cx.cwd();
    [(&cwd[..], &b"."[..]), (&path::join(&cwd, b".git"), b".git")]
        .iter()
        .find(|(place, _)| *place == dir)
        .map_or(dir, |(_, name)| name)
        .to_vec()
}

fn from_here(repo: &Repo, dir: &[u8]) -> Vec<u8> {
    let is_usual = repo.work_path(b".git").is_ok_and(|usual| usual == dir);
    if is_usual {
        crate::paths::relative(b".git", &repo.prefix).into()
    } else {
        nearby(repo, dir)
    }
}

/// Linked work trees share most of the repository's folder.
fn git_path(repo: &Repo, name: &[u8]) -> Vec<u8> {
    let is_any = |folders: &str| {
        folders
            .split(' ')
            .any(|folder| is_within(name, folder.as_bytes()))
    };
    if let Some(hooks) = repo
        .config
        .get("core.hookspath")
        .filter(|_| is_any("hooks"))
    {
        let hooks = bytes![
            crate::config::expand_home(repo.cx, hooks),
            &name["hooks".len()..]
        ];
        return if hooks.starts_with(b"/") {
            hooks
        } else {
            crate::paths::relative(&hooks, &repo.prefix).into()
        };
    }
    let is_shared = is_any(
        "config hooks info logs objects packed-refs refs remotes rr-cache shallow worktrees",
    ) && !is_any(
        "info/sparse-checkout logs/HEAD logs/refs/bisect refs/bisect refs/rewritten refs/worktree",
    );
    path::join(
        &from_here(
            repo,
            if is_shared {
                &repo.common_dir
            } else {
                &repo.git_dir
            },
        ),
        name,
    )
}

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let (out, mut verified) = (&repo.cx.out, Vec::new());
    for request in &settings.requests {
        match request {
            Request::Fact(answer) => out.line(&answer(repo)?)?,
            Request::GitPath(name) => out.line(&git_path(repo, name))?,
            Request::Word(word, _) if settings.verifies => verified.push(word),
            Request::Word(word, form) => match repo.tips(word)? {
                // A range is shown from its end.
                Some(mut tips) => {
                    tips.sort_by_key(|tip| (tip.is_hidden, tip.is_left));
                    tips.retain(|tip| word != b"--all" || tip.name != b"HEAD");
                    tips.iter().try_for_each(|tip| {
                        print(
                            repo,
                            if tip.is_hidden { "^" } else { "" },
                            tip.id,
                            &tip.name,
                            *form,
                        )
                    })?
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

//! `git check-attr`, `git check-mailmap`, `git check-ref-format` and `git var`

use crate::cli::{Args, Row, wrong_usage};
use crate::identity::Role;
use crate::object::Signature;
use crate::paths::{Attribute, Quoting};
use crate::prelude::*;
use crate::pretty::Mailmap;

#[derive(Default)]
pub struct Settings {
    reads_stdin: bool,
    is_nul_terminated: bool,
    shows_all: bool,
    is_branch: bool,
    allows_one_level: bool,
    allows_pattern: bool,
    normalizes: bool,
}

const STDIN: Opt<Settings> = Opt::flag("--stdin", "read more from standard input", |s| {
    s.reads_stdin = true
});
const ATTRIBUTES: OptTable<Settings> = opt_table![
    Opt::flag("-a --all", "show all that are set", |s| s.shows_all = true),
    Opt::flag("-z", "end fields with NUL", |s| s.is_nul_terminated = true),
    STDIN,
];
const NAMES: OptTable<Settings> = opt_table![
    Opt::flag(
        "--branch",
        "check and print the short name of a branch",
        |s| s.is_branch = true,
    ),
    Opt::flag("--allow-onelevel", "accept a name without a slash", |s| {
        s.allows_one_level = true
    }),
    Opt::flag("--no-allow-onelevel", "", |s| s.allows_one_level = false),
    Opt::flag("--refspec-pattern", "accept one *", |s| {
        s.allows_pattern = true
    }),
    Opt::flag(
        "--normalize --print",
        "drop spare slashes, and print the name",
        |s| s.normalizes = true,
    ),
];

pub static CHECK_ATTR: Row<Settings> = Row::new(
    "git check-attr",
    "[OPTION]... ATTRIBUTE... [--] PATH...",
    "Show the attributes of paths",
    &[ATTRIBUTES],
    attributes,
);
pub static CHECK_MAILMAP: Row<Settings> = Row::new(
    "git check-mailmap",
    "[--stdin] 'NAME <ADDRESS>'...",
    "Show people's proper names",
    &[opt_table![STDIN]],
    people,
);
pub static CHECK_REF_FORMAT: Row<Settings> = Row::anywhere(
    "git check-ref-format",
    "[OPTION]... NAME",
    "Tell whether a reference may have this name",
    &[NAMES],
    name,
);
pub static VAR: Row<()> = Row::new(
    "git var",
    "GIT_AUTHOR_IDENT|GIT_COMMITTER_IDENT|GIT_DEFAULT_BRANCH|GIT_EDITOR",
    "Show who would commit",
    &[],
    variable,
);

impl Settings {
    /// Visits the operands, and then the records of standard input if that is asked for.
    fn each(
        &self,
        repo: &Repo,
        operands: &[Vec<u8>],
        visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let input = if self.reads_stdin {
            repo.cx.input(b"-")?.read_all()?
        } else {
            Buffer::new()
        };
        let records = input
            .split_str(if self.is_nul_terminated { "\0" } else { "\n" })
            .filter(|record| !record.is_empty());
        operands
            .iter()
            .map(Vec::as_slice)
            .chain(records)
            .try_for_each(visit)
    }
}

fn attributes(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let mut names = args.words;
    let paths = match args.paths {
        Some(paths) => paths,
        None if settings.shows_all => std::mem::take(&mut names),
        None if settings.reads_stdin => Vec::new(),
        None => names.split_off(names.len().min(1)),
    };
    if names.is_empty() != settings.shows_all || paths.is_empty() != settings.reads_stdin {
        return Err(wrong_usage("check-attr"));
    }
    let quoting = Quoting::of(&repo.config, settings.is_nul_terminated)?;
    let separator = if settings.is_nul_terminated {
        "\0"
    } else {
        ": "
    };
    settings.each(repo, &paths, |typed| {
        let path = repo.resolve_path(typed)?;
        let names = if settings.shows_all {
            repo.attribute_names(&path)?
        } else {
            names
                .iter()
                .map(|name| name.to_str_lossy().into_owned())
                .collect()
        };
        for name in names {
            let state = match repo.attributes_of(&path, [&name])? {
                [Attribute::Unspecified] if settings.shows_all => continue,
                [Attribute::Unspecified] => b"unspecified".to_vec(),
                [Attribute::Set] => b"set".to_vec(),
                [Attribute::Unset] => b"unset".to_vec(),
                [Attribute::Value(value)] => value,
            };
            repo.cx.out.write(&bytes![
                quoting.apply(typed),
                separator,
                name,
                separator,
                state,
                quoting.terminator()
            ])?;
        }
        Ok(())
    })
}

fn people(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let contacts = args.all();
    if contacts.is_empty() && !settings.reads_stdin {
        return Err(fatal!("no contacts specified"));
    }
    let mailmap = Mailmap::load(repo)?;
    settings.each(repo, &contacts, |contact| {
        if !contact.contains(&b'<') || !contact.contains(&b'>') {
            return Err(fatal!("unable to parse contact: {}", contact.as_bstr()));
        }
        repo.cx.out.line(
            mailmap
                .apply(Signature::parse(contact))
                .person()
                .trim_ascii_start(),
        )
    })
}

fn name(cx: &Context, settings: Settings, args: Args) -> Result<()> {
    let [name] = &args.all()[..] else {
        return Err(wrong_usage("check-ref-format"));
    };
    let is_valid = |name: &[u8]| crate::refs::is_valid(&bytes!["refs/heads/", name]);
    let mut name = name.clone();
    if settings.is_branch {
        if let Some(back) = name
            .strip_prefix(b"@{-")
            .and_then(|rest| rest.strip_suffix(b"}"))
        {
            name = Repo::discover(cx)?.earlier_checkout(back)?.unwrap_or(name);
        }
        if !is_valid(&name) || name == b"HEAD" {
            return Err(fatal!("'{}' is not a valid branch name", name.as_bstr()));
        }
        return cx.out.line(&name);
    }
    if settings.normalizes {
        name.dedup_by(|a, b| a == b && *a == b'/');
        name = name.trim_start_with(|c| c == '/').to_vec();
    }
    let plain = name.replacen("*", "x", usize::from(settings.allows_pattern));
    if !is_valid(&plain) || name == b"@" || !settings.allows_one_level && !name.contains(&b'/') {
        return exit(cx, 1);
    }
    if settings.normalizes {
        cx.out.line(&name)
    } else {
        Ok(())
    }
}

fn variable(repo: &Repo, (): (), args: Args) -> Result<()> {
    let [name] = &args.all()[..] else {
        return Err(wrong_usage("var"));
    };
    repo.cx.out.line(&match &name[..] {
        b"GIT_AUTHOR_IDENT" => repo.identity(Role::Author)?.encode(),
        b"GIT_COMMITTER_IDENT" => repo.identity(Role::Committer)?.encode(),
        b"GIT_DEFAULT_BRANCH" => repo
            .config
            .get("init.defaultbranch")
            .unwrap_or(b"master")
            .to_vec(),
        b"GIT_EDITOR" => editor(repo)?,
        _ => return Err(wrong_usage("var")),
    })
}

fn editor(repo: &Repo) -> Result<Vec<u8>> {
    let cx = repo.cx;
    let has_screen = cx.var("TERM").is_some_and(|terminal| terminal != b"dumb");
    let choices = [
        cx.var("GIT_EDITOR"),
        repo.config.get("core.editor").map(Vec::from),
        cx.var("VISUAL").filter(|_| has_screen),
        cx.var("EDITOR"),
        has_screen.then(|| b"vi".to_vec()),
    ];
    let chosen = choices.into_iter().flatten().next();
    chosen.ok_or_else(|| fatal!("Terminal is dumb, but EDITOR unset"))
}

//! `git init`

use crate::cli::{Args, Row, wrong_usage};
use crate::config::Config;
use crate::paths::absolute;
use crate::prelude::*;
use crate::refs;

#[derive(Default)]
pub struct Settings {
    is_quiet: bool,
    is_bare: bool,
    branch: Option<Vec<u8>>,
}

pub static INIT: Row<Settings> = Row::anywhere(
    "git init",
    "[OPTION]... [DIR]",
    "Create an empty repository",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-q --quiet", "print nothing", |s| s.is_quiet = true),
    Opt::flag("--bare", "make no work tree", |s| s.is_bare = true),
    Opt::value(
        "-b --initial-branch",
        "NAME",
        "name the first branch",
        |s, name| set(&mut s.branch, name),
    ),
];

fn run(cx: &Context, settings: Settings, args: Args) -> Result<()> {
    let top = match &args.all()[..] {
        [] => cx.cwd().to_vec(),
        [folder] => absolute(&cx.cwd(), folder),
        _ => return Err(wrong_usage("init")),
    };
    let mut config = Config::load(cx, None)?;
    // The new folder may not exist yet.
    config.add_from_host(cx, &cx.cwd(), None)?;
    let name = settings
        .branch
        .as_deref()
        .or(config.get("init.defaultbranch"))
        .unwrap_or(b"master");
    if !refs::is_valid(&bytes!["refs/heads/", name]) {
        return Err(fatal!("invalid initial branch name: '{}'", name.as_bstr()));
    }
    let dir = absolute(
        &top,
        &cx.var("GIT_DIR").unwrap_or(if settings.is_bare {
            ".".into()
        } else {
            ".git".into()
        }),
    );
    let existing = crate::repository::git_dir_at(cx, &dir)?;
    if existing.is_none() {
        create(cx, &dir, settings.is_bare, b"")?;
        // Last, since it is what makes the folder a repository.
        cx.write_file(
            &bytes![dir, "/HEAD"],
            &bytes!["ref: refs/heads/", name, "\n"],
        )?;
    }
    let verb = if existing.is_some() {
        "Reinitialized existing"
    } else {
        "Initialized empty"
    };
    let dir = existing.map_or_else(|| cx.canonicalize(&dir), Ok)?;
    if settings.is_quiet {
        Ok(())
    } else {
        cx.out.line(&bytes![verb, " Git repository in ", dir, "/"])
    }
}

/// Makes the git folder `dir`, all but its `HEAD`. `more_config` follows the usual settings.
pub(super) fn create(cx: &Context, dir: &[u8], is_bare: bool, more_config: &[u8]) -> Result<()> {
    let cannot_create = || format!("cannot mkdir {}", dir.as_bstr());
    let parent = path::dir_name(dir);
    cx.create_dir_all(parent, 0o777).context(cannot_create)?;
    let canonical = match cx.canonicalize(dir).or_absent()? {
        Some(canonical) => canonical,
        None => path::join(&cx.canonicalize(parent)?, path::base_name(dir)),
    };
    cx.act_as_git_in(&canonical);
    for folder in [
        "hooks",
        "info",
        "objects/info",
        "objects/pack",
        "refs/heads",
        "refs/tags",
    ] {
        cx.create_dir_all(&bytes![dir, "/", folder], 0o777)
            .context(cannot_create)?;
    }
    let logs = if is_bare {
        ""
    } else {
        "\tlogallrefupdates = true\n"
    };
    let text = format!(
        "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = {is_bare}\n{logs}"
    );
    let (config, _) = cx.edit_git_config(&bytes![dir, "/config"])?;
    config.commit(&bytes![text, more_config])
}

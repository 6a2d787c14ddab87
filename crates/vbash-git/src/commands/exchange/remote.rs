//! `git remote`

use crate::cli::{Args, Row};
use crate::config::Key;
use crate::prelude::*;

pub static REMOTE: Row<bool> = Row::new(
    "git remote",
    "[-v]\nadd|set-url NAME URL\nget-url|remove NAME",
    "List and change remotes",
    &[&[Opt::flag(
        "-v --verbose",
        "show their addresses",
        |is_verbose| *is_verbose = true,
    )]],
    run,
);

fn run(repo: &Repo, is_verbose: bool, args: Args) -> Result<()> {
    let (words, out, remotes) = (args.all(), &repo.cx.out, repo.remotes());
    let key = |name: &[u8], part: &str| bytes!["remote.", name, ".", part];
    let url = |name: &[u8]| repo.config.all(key(name, "url")).next().unwrap_or_default();
    match &words.iter().map(Vec::as_slice).collect::<Vec<_>>()[..] {
        [] | [b"show"] if is_verbose => remotes.iter().try_for_each(|name| {
            out.line(&bytes![name, "\t", url(name), " (fetch)"])?;
            out.line(&bytes![
                name,
                "\t",
                repo.config.get(key(name, "pushurl")).unwrap_or(url(name)),
                " (push)"
            ])
        }),
        [] | [b"show"] => remotes.iter().try_for_each(|name| out.line(name)),
        [b"add", name, _] if remotes.contains(name) => {
            Err(error!("remote {} already exists.", name.as_bstr()).with_status(3))
        }
        [b"add", name, _] if !crate::refs::is_valid(&bytes!["refs/remotes/", name, "/x"]) => {
            Err(fatal!("'{}' is not a valid remote name", name.as_bstr()))
        }
        [b"add", name, address] => {
            repo.set_config(&key(name, "url"), address)?;
            repo.set_config(
                &key(name, "fetch"),
                &bytes!["+refs/heads/*:refs/remotes/", name, "/*"],
            )
        }
        [b"get-url" | b"set-url" | b"remove" | b"rm", name, ..] if !remotes.contains(name) => {
            Err(error!("No such remote '{}'", name.as_bstr()).with_status(2))
        }
        [b"get-url", name] => out.line(url(name)),
        [b"set-url", name, address] => repo.set_config(&key(name, "url"), address),
        [b"remove" | b"rm", name] => remove(repo, name),
        _ => Err(fatal!(
            "of 'git remote', only listing, add, get-url, set-url and remove are implemented"
        )),
    }
}

fn remove(repo: &Repo, name: &[u8]) -> Result<()> {
    for setting in repo.config.settings.iter().filter(|setting| {
        setting.key.starts_with(b"branch.") && setting.value.as_deref() == Some(name)
    }) {
        if let Some(section) = setting.key.strip_suffix(b"remote") {
            ["remote", "merge"].iter().try_for_each(|part| {
                repo.edit_config()?
                    .unset(&Key::parse(&bytes![section, part])?)
            })?;
        }
    }
    let folder = bytes!["refs/remotes/", name, "/"];
    repo.refs
        .list(&folder)?
        .iter()
        .try_for_each(|reference| repo.refs.delete(&reference.name))?;
    repo.edit_config()?
        .replace_section(&bytes!["remote.", name], None)
        .map(drop)
}

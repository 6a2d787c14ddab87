//! `git remote`

mod show;

use super::transport::Address;
use super::{Logged, fetch, ls_remote};
use crate::cli::{Args, Row, Subcommand, wrong_usage};
use crate::config::{Key, Scope, names_remote};
use crate::prelude::*;
use crate::refs::{self, Target, without_category};

#[derive(Default)]
pub struct Settings {
    is_verbose: bool,
    fetches: bool,
    tracked: Vec<Vec<u8>>,
    tag_option: Option<&'static str>,
    is_for_push: bool,
    adds: bool,
    asks_remote: bool,
    deletes: bool,
    prunes: bool,
    is_dry_run: bool,
}

pub static REMOTE: Row<Settings> = Row::new(
    "git remote",
    "[-v]\nadd|set-url NAME URL\nget-url|remove|prune|show NAME\nrename OLD NEW\n\
     set-head NAME -a|-d|BRANCH\nset-branches NAME BRANCH...\nupdate [NAME]...",
    "List and change remotes",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-v --verbose", "show their addresses", |s| {
        s.is_verbose = true
    }),
    Opt::flag("-f --fetch", "add: fetch at once", |s| s.fetches = true),
    Opt::value(
        "-t --track",
        "BRANCH",
        "add: fetch only this branch",
        |s, name| push(&mut s.tracked, name),
    ),
    Opt::flag("--tags", "add: fetch every tag", |s| {
        s.tag_option = Some("--tags")
    }),
    Opt::flag("--no-tags", "add: fetch no tag", |s| {
        s.tag_option = Some("--no-tags")
    }),
    Opt::flag("--push", "get-url, set-url: the address for pushing", |s| {
        s.is_for_push = true
    }),
    Opt::flag(
        "--add",
        "set-url, set-branches: keep the present ones",
        |s| s.adds = true,
    ),
    Opt::flag("-a --auto", "set-head: ask the remote", |s| {
        s.asks_remote = true
    }),
    Opt::flag("-d", "set-head: remove it", |s| s.deletes = true),
    Opt::flag(
        "-p --prune",
        "update: delete what the remote no longer has",
        |s| s.prunes = true,
    ),
    Opt::flag("-n --dry-run", "prune: only list", |s| s.is_dry_run = true),
];

impl Settings {
    /// Each option belongs to some of the verbs.
    fn suit(&self, verb: &[u8]) -> bool {
        let options = [
            (
                self.fetches || !self.tracked.is_empty() || self.tag_option.is_some(),
                "add",
            ),
            (self.is_for_push, "get-url set-url"),
            (self.adds, "set-url set-branches"),
            (self.asks_remote || self.deletes, "set-head"),
            (self.prunes, "update"),
            (self.is_dry_run, "prune"),
        ];
        let mut given = options.iter().filter(|(is_given, _)| *is_given);
        given.all(|(_, verbs)| verbs.split(' ').any(|known| known.as_bytes() == verb))
    }
}

fn key(name: &[u8], part: &str) -> Vec<u8> {
    bytes!["remote.", name, ".", part]
}

fn folder_of(name: &[u8]) -> Vec<u8> {
    bytes!["refs/remotes/", name, "/"]
}

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let words = args.all();
    let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
    if !settings.suit(words.first().copied().unwrap_or_default()) {
        return Err(wrong_usage("remote"));
    }
    match words[..] {
        [] | [b"show"] => list(repo, &settings),
        [b"show", ref names @ ..] => names.iter().try_for_each(|name| show::show(repo, name)),
        [b"add", name, url] => add(repo, &settings, name, url),
        [b"update", ref names @ ..] => update(repo, &settings, names),
        [
            b"get-url" | b"set-url" | b"remove" | b"rm" | b"rename" | b"prune" | b"set-head"
            | b"set-branches",
            name,
            ..,
        ] if !repo.remotes().contains(name) => {
            Err(error!("No such remote '{}'", name.as_bstr()).with_status(2))
        }
        [b"get-url", name] if settings.is_for_push => repo
            .cx
            .out
            .line(&Address::for_pushing(&repo.config, name)[0].url),
        [b"get-url", name] => repo
            .cx
            .out
            .line(&Address::of_remote(&repo.config, name).url),
        [b"set-url", name, url] => {
            let key = key(
                name,
                if settings.is_for_push {
                    "pushurl"
                } else {
                    "url"
                },
            );
            match settings.adds {
                true => repo.edit_config()?.add(&Key::parse(&key)?, url),
                false => repo.set_config(&key, url),
            }
        }
        [b"remove" | b"rm", name] => remove(repo, name),
        [b"rename", old, new] => rename(repo, old, new),
        [b"prune", name] => prune(repo, &settings, name),
        [b"set-head", name, ref branch @ ..] => set_head(repo, &settings, name, branch),
        [b"set-branches", name, ref branches @ ..] => {
            if !settings.adds {
                repo.edit_config()?
                    .unset(&Key::parse(&key(name, "fetch"))?)?;
            }
            branches
                .iter()
                .try_for_each(|branch| track(repo, name, branch))
        }
        _ => Err(wrong_usage("remote")),
    }
}

fn list(repo: &Repo, settings: &Settings) -> Result<()> {
    let out = &repo.cx.out;
    for name in repo.remotes() {
        if settings.is_verbose {
            out.line(&bytes![
                name,
                "\t",
                Address::of_remote(&repo.config, name).url,
                " (fetch)"
            ])?;
            for address in Address::for_pushing(&repo.config, name) {
                out.line(&bytes![name, "\t", address.url, " (push)"])?;
            }
        } else {
            out.line(name)?;
        }
    }
    Ok(())
}

fn require_free(repo: &Repo, name: &[u8]) -> Result<()> {
    if repo.remotes().contains(name) {
        return Err(error!("remote {} already exists.", name.as_bstr()).with_status(3));
    }
    if !refs::is_valid(&bytes![folder_of(name), "x"]) {
        return Err(fatal!("'{}' is not a valid remote name", name.as_bstr()));
    }
    Ok(())
}

fn track(repo: &Repo, name: &[u8], branch: &[u8]) -> Result<()> {
    let refspec = bytes!["+refs/heads/", branch, ":", folder_of(name), branch];
    repo.edit_config()?
        .add(&Key::parse(&key(name, "fetch"))?, &refspec)
}

fn add(repo: &Repo, settings: &Settings, name: &[u8], url: &[u8]) -> Result<()> {
    require_free(repo, name)?;
    repo.set_config(&key(name, "url"), url)?;
    if settings.tracked.is_empty() {
        track(repo, name, b"*")?;
    }
    for branch in &settings.tracked {
        track(repo, name, branch)?;
    }
    if let Some(option) = settings.tag_option {
        repo.set_config(&key(name, "tagOpt"), option.as_bytes())?;
    }
    if !settings.fetches {
        return Ok(());
    }
    repo.cx.out.line(&bytes!["Updating ", name])?;
    repo.cx.out.flush()?;
    Logged(&fetch::FETCH).run(repo.cx, vec![name.to_vec()])
}

fn update(repo: &Repo, settings: &Settings, names: &[&[u8]]) -> Result<()> {
    let options = [
        (settings.prunes, "--prune"),
        (settings.is_verbose, "-v"),
        (true, "--multiple"),
        (names.is_empty(), "--all"),
    ];
    let given = options.iter().filter(|(is_given, _)| *is_given);
    let mut args: Vec<_> = given
        .map(|(_, option)| option.as_bytes().to_vec())
        .collect();
    args.extend(names.iter().map(|name| name.to_vec()));
    Logged(&fetch::FETCH).run(repo.cx, args)
}

fn prune(repo: &Repo, settings: &Settings, name: &[u8]) -> Result<()> {
    let listing = ls_remote::list(repo, name, &[Vec::new()])?;
    let stale = fetch::stale_references(repo, name, &listing)?;
    if stale.is_empty() {
        return Ok(());
    }
    let out = &repo.cx.out;
    out.line(&bytes!["Pruning ", name])?;
    out.line(&bytes![
        "URL: ",
        Address::of_remote(&repo.config, name).shown()
    ])?;
    for reference in stale.iter() {
        if settings.is_dry_run {
            out.line(&bytes![" * [would prune] ", without_category(reference)])?;
        } else {
            repo.refs.delete(reference)?;
            out.line(&bytes![" * [pruned] ", without_category(reference)])?;
        }
    }
    Ok(())
}

fn set_head(repo: &Repo, settings: &Settings, name: &[u8], words: &[&[u8]]) -> Result<()> {
    let head = bytes![folder_of(name), "HEAD"];
    let branch = match (words, settings.asks_remote, settings.deletes) {
        ([], false, true) => return repo.refs.delete(&head),
        ([], true, false) => {
            let listing = ls_remote::list(repo, name, &[])?;
            let branch = listing.head_branch().map(without_category);
            branch
                .ok_or_else(|| error!("Cannot determine remote HEAD"))?
                .to_vec()
        }
        ([branch], false, false) => branch.to_vec(),
        _ => return Err(wrong_usage("remote")),
    };
    let target = bytes![folder_of(name), branch];
    let Some(id) = repo.refs.get(&target)? else {
        return Err(error!("Not a valid ref: {}", target.as_bstr()));
    };
    let old = repo.refs.get(&head)?;
    repo.refs.set_symbolic(&head, &target)?;
    repo.append_log(&head, old, id, b"remote set-head")?;
    if settings.asks_remote {
        repo.cx.out.line(&bytes![name, "/HEAD set to ", branch])?;
    }
    Ok(())
}

/// The keys whose value is this remote's name.
fn keys_naming<'a>(repo: &'a Repo, name: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let own = repo.config.settings.iter().filter(move |setting| {
        setting.scope == Scope::Local && setting.value.as_deref() == Some(name)
    });
    own.map(|setting| &setting.key[..])
        .filter(|key| names_remote(key))
}

fn rename(repo: &Repo, old: &[u8], new: &[u8]) -> Result<()> {
    require_free(repo, new)?;
    let (from, to) = (folder_of(old), folder_of(new));
    if let Some(taken) = repo.refs.list(&to)?.first() {
        return Err(fatal!("'{}' exists already", taken.name.as_bstr()));
    }
    repo.edit_config()?.rename_remote(old, new)?;
    let references = repo.refs.list(&from)?;
    for reference in references.iter() {
        let name = reference.name.replacen(&from, &to, 1);
        let mut old_id = Some(reference.id);
        if let Some(Target::Symbolic(target)) = repo.refs.read(&reference.name)? {
            repo.refs
                .set_symbolic(&name, &target.replacen(&from, &to, 1))?;
            repo.refs.delete(&reference.name)?;
            old_id = None;
        } else {
            repo.refs.rename(&reference.name, &name, reference.id)?;
        }
        let reason = bytes!["remote: renamed ", reference.name, " to ", name];
        repo.append_log(&name, old_id, reference.id, &reason)?;
    }
    Ok(())
}

fn remove(repo: &Repo, name: &[u8]) -> Result<()> {
    for key in keys_naming(repo, name) {
        repo.edit_config()?.unset(&Key::parse(key)?)?;
        if let Some(section) = key.strip_suffix(b".remote") {
            repo.edit_config()?
                .unset(&Key::parse(&bytes![section, ".merge"])?)?;
        }
    }
    for reference in repo.refs.list(&folder_of(name))?.iter() {
        repo.refs.delete(&reference.name)?;
    }
    repo.edit_config()?
        .replace_section(&bytes!["remote.", name], None)
        .map(drop)
}

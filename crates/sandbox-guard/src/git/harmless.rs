//! The settings of git that make it run nothing. Any other key may.

use std::path::Path;

use bstr::ByteSlice;
use sandbox_settings::git_config::{self, Item};

use super::config::general_key;
use crate::files::normalise;
use crate::names::{fold, is_dot_git};

/// Every key in these is a matter of taste.
const SECTIONS: &str = "advice apply author blame checkout clean color column committer grep index log pack pretty \
    rerere stash status user";

const KEYS: &str = "branch.autosetupmerge branch.autosetuprebase branch.sort branch.*.description branch.*.merge \
    branch.*.rebase commit.cleanup commit.gpgsign commit.status commit.verbose core.abbrev core.autocrlf core.bare \
    core.commentchar core.compression core.eol core.excludesfile core.filemode core.ignorecase core.logallrefupdates \
    core.longpaths core.precomposeunicode core.quotepath core.repositoryformatversion core.safecrlf \
    core.sharedrepository core.sparsecheckout core.sparsecheckoutcone core.symlinks core.trustctime \
    core.untrackedcache core.whitespace diff.algorithm diff.colormoved diff.context diff.indentheuristic \
    diff.mnemonicprefix diff.noprefix diff.renamelimit diff.renames extensions.objectformat extensions.partialclone \
    extensions.refstorage extensions.relativeworktrees extensions.worktreeconfig fetch.prune format.pretty gc.auto \
    init.defaultbranch lfs.repositoryformatversion maintenance.auto merge.conflictstyle merge.ff merge.log \
    merge.renames merge.stat pull.ff pull.rebase push.autosetupremote push.default push.followtags rebase.autosquash \
    rebase.autostash remote.*.fetch remote.*.mirror remote.*.partialclonefilter remote.*.promisor remote.*.prune \
    remote.*.push remote.*.tagopt submodule.active submodule.*.active tag.gpgsign tag.sort";

/// These hold where to fetch or push: a URL, a path or a remote's name.
const ADDRESS_KEYS: &str = "branch.*.pushremote branch.*.remote remote.pushdefault remote.*.pushurl remote.*.url submodule.*.url";

/// Whether a repository's config, `None` if it is new, may go from `old` to `new`.
pub fn is_harmless_change(git_folder: &Path, old: Option<&[u8]>, new: &[u8]) -> bool {
    let Some(after) = settings(new) else {
        return false;
    };
    let before = settings(old.unwrap_or_default()).unwrap_or_default();
    let risky = |items: &[Item]| -> Vec<_> {
        let risky = items.iter().filter(|item| !is_harmless(item, git_folder));
        risky
            .map(|item| (item.section.clone(), item.name.clone(), item.value.clone()))
            .collect()
    };
    // To remove such a setting is a change too: it may be what turns a hook off.
    if risky(&before) != risky(&after) {
        return false;
    }
    // A push to a local path runs that repository's hooks. A fresh clone names its
    // source, but the user's own remotes must not be pointed at one.
    let was_there = |item: &Item| {
        before
            .iter()
            .any(|old| old.section == item.section && old.value == item.value)
    };
    let mut local = after.iter().filter(|item| is_local_address(item, &after));
    old.is_none() || local.all(was_there)
}

/// `text` without its other settings, or `None` if it has no others.
pub(super) fn harmless_part(git_folder: &Path, text: &[u8]) -> Option<Vec<u8>> {
    let mut kept = Vec::new();
    let mut is_whole = true;
    for item in git_config::items(text) {
        match item {
            Ok(item) if item.name.is_none() || is_harmless(&item, git_folder) => {
                kept.extend_from_slice(&text[item.span]);
                if !kept.ends_with(b"\n") {
                    kept.push(b'\n');
                }
            }
            _ => is_whole = false,
        }
    }
    (!is_whole).then_some(kept)
}

/// `None` if git would refuse the text.
fn settings(text: &[u8]) -> Option<Vec<Item>> {
    let mut items: Vec<Item> = git_config::items(text).collect::<Result<_, _>>().ok()?;
    items.retain(|item| item.name.is_some());
    Some(items)
}

fn key(item: &Item) -> String {
    general_key(&item.section, item.name.as_deref().unwrap_or_default())
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn is_harmless(item: &Item, git_folder: &Path) -> bool {
    let value = item.value.as_deref().unwrap_or_default();
    // Git would read the key or the value only up to there.
    if item.section.contains(&0) || value.contains(&0) {
        return false;
    }
    let key = key(item);
    let section = key.split('.').next().unwrap_or_default();
    if is_listed(ADDRESS_KEYS, &key) {
        is_plain_address(value)
    } else if key == "core.worktree" {
        is_submodule_checkout(git_folder, value)
    } else {
        is_listed(SECTIONS, section) || is_listed(KEYS, &key)
    }
}

/// `NAME::` and an unknown `NAME://` run the program `git-remote-NAME`.
fn is_plain_address(address: &[u8]) -> bool {
    if address.starts_with(b"-") {
        return false;
    }
    match address.split_once_str(":") {
        Some((scheme, rest)) if rest.starts_with(b"//") => {
            matches!(scheme, b"https" | b"http" | b"ssh" | b"git" | b"file")
        }
        Some((_, rest)) => !rest.starts_with(b":"),
        None => true,
    }
}

fn is_local_address(item: &Item, all: &[Item]) -> bool {
    let key = key(item);
    let address = item.value.as_deref().unwrap_or_default();
    if !is_listed(ADDRESS_KEYS, &key) {
        return false;
    }
    match address.find_byteset(":/").map(|at| address[at]) {
        Some(b':') => address.starts_with(b"file:"),
        Some(_) => true,
        None if key.ends_with("url") => true,
        // Git takes a word that names no remote for a path. A dot is this repository.
        None => {
            let remote = [b"remote.", address].concat();
            address != b"."
                && !all
                    .iter()
                    .any(|other| *other.section == remote && other.name.as_deref() == Some(b"url"))
        }
    }
}

/// A submodule's git folder points back at its place in the project. Any other
/// work tree would let a checkout write there.
fn is_submodule_checkout(git_folder: &Path, value: &[u8]) -> bool {
    let is_git = |name: &std::ffi::OsStr| is_dot_git(&fold(name));
    let mut above = git_folder.ancestors().skip(1);
    let dot_git = above.find(|folder| folder.file_name().is_some_and(is_git));
    let Some(project) = dot_git.and_then(Path::parent) else {
        return false;
    };
    let checkout = normalise(&git_folder.join(value.to_path_lossy()));
    let Ok(below) = checkout.strip_prefix(project) else {
        return false;
    };
    checkout != project && !below.iter().any(is_git) && !checkout.ancestors().any(Path::is_symlink)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "[core]\n\tbare = false\n\thooksPath = .husky/_\n";

    fn may_add(text: &str) -> bool {
        let new = format!("{OLD}{text}");
        is_harmless_change("/p/.git".as_ref(), Some(OLD.as_bytes()), new.as_bytes())
    }

    #[test]
    fn everyday_settings_are_harmless() {
        for text in [
            "[user]\nname = A\n",
            "[remote \"up\"]\nurl = git@host.test:a/b\nfetch = +refs/heads/*:refs/remotes/up/*\n",
            "[remote \"origin\"]\nurl = https://host.test\n[branch \"fix/x\"]\nremote = origin\nmerge = refs/heads/fix/x\n",
        ] {
            assert!(may_add(text), "{text}");
        }
    }

    #[test]
    fn whatever_can_run_a_program_is_not() {
        for text in [
            "[CORE] FSMonitor = x\n",
            "[include]\npath = ../x\n",
            "[alias]\nst = rebase -x id\n",
            "[filter \"a\"]\nclean = x\n",
            "[remote \"up\"]\nurl = ext::sh -c id\n",
            "[remote \"up\"]\nurl = node_modules/x\n",
            "[branch \"main\"]\nremote = vendor\n",
            "[remote \"up\"]\nuploadpack = x\n",
            "[submodule \"a\"]\nupdate = !id\n",
            "[core]\nworktree = /home\n",
            "[user\n",
        ] {
            assert!(!may_add(text), "{text}");
        }
        assert!(!is_harmless_change(
            "/p/.git".as_ref(),
            Some(OLD.as_bytes()),
            b"[core]\nbare = false\n"
        ));
    }

    #[test]
    fn a_new_config_keeps_its_harmless_part() {
        let part = |text: &str| harmless_part("/p/.git/modules/a".as_ref(), text.as_bytes());
        assert_eq!(
            part("[core]\n\tbare = false\n\tworktree = ../../../a\n"),
            None
        );
        assert_eq!(part(OLD).unwrap(), b"[core]\n\tbare = false\n");
    }
}

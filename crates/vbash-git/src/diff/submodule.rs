//! What has changed inside submodules.

use super::report::Report;
use super::{Change, Changes, DiffOptions};
use crate::config::{Config, Scope};
use crate::index::Index;
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::revision::{Walk, WalkOptions};
use crate::worktree::Scan;

#[derive(Clone, Copy, Default)]
pub struct Dirt {
    pub is_modified: bool,
    pub has_untracked: bool,
}

/// The changes of a submodule that do not count. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Ignored {
    Nothing,
    Untracked,
    Dirty,
    All,
}

impl Ignored {
    pub fn named(name: &[u8]) -> Result<Self> {
        match name {
            b"none" => Ok(Self::Nothing),
            b"untracked" => Ok(Self::Untracked),
            b"dirty" => Ok(Self::Dirty),
            b"all" => Ok(Self::All),
            _ => Err(fatal!(
                "bad --ignore-submodules argument: {}",
                name.as_bstr()
            )),
        }
    }
}

impl Dirt {
    pub fn is_any(self) -> bool {
        self.is_modified || self.has_untracked
    }

    /// Adds `-dirty` to the line that stands for a submodule.
    pub(super) fn mark(self, content: Rc<Buffer>) -> Result<Rc<Buffer>> {
        if !self.is_any() {
            return Ok(content);
        }
        Buffer::adopt(bytes![content.trim_ascii_end(), "-dirty\n"]).map(Rc::new)
    }
}

fn is_submodule(change: &Change) -> bool {
    change
        .new
        .or(change.old)
        .is_some_and(|version| version.mode == Mode::Submodule)
}

impl Repo<'_> {
    /// What the settings and `.gitmodules` say about one submodule.
    fn ignored_in(&self, path: &[u8]) -> Result<Option<Ignored>> {
        let modules = match self.work_path(b".gitmodules") {
            Ok(file) => Config::of_file(self.cx, &file, Scope::Local)?,
            Err(_) => Config::default(),
        };
        let naming = modules
            .settings
            .iter()
            .filter(|setting| setting.value.as_deref() == Some(path));
        let key = naming
            .filter_map(|setting| setting.key.strip_suffix(b".path"))
            .next_back()
            .map(|section| bytes![section, ".ignore"]);
        let own = key.and_then(|key| self.config.get(&key).or(modules.get(&key)));
        own.or(self.config.get("diff.ignoresubmodules"))
            .map(Ignored::named)
            .transpose()
    }

    /// Adds to the `changes` of the work tree what has changed inside its submodules.
    pub fn add_dirt(
        &self,
        index: &Index,
        paths: &Pathspec,
        [chosen, usual]: [Option<Ignored>; 2],
        changes: &mut Changes,
    ) -> Result<()> {
        let count = changes.len();
        for (path, entry) in index
            .iter()
            .filter(|(_, entry)| entry.version.mode == Mode::Submodule)
        {
            if !paths.matches(path)?
                || !self.probe().stat(path)?.is_some_and(|found| found.is_dir())
            {
                continue;
            }
            let ignored = chosen
                .or(self.ignored_in(path)?)
                .or(usual)
                .unwrap_or(Ignored::Nothing);
            let Some(nested) = self.nested(path)?.filter(|_| ignored < Ignored::Dirty) else {
                continue;
            };
            let dirt = nested.own_dirt(ignored)?;
            if !dirt.is_any() {
                continue;
            }
            match changes.iter_mut().find(|change| change.path == path) {
                Some(change) => change.dirt[1] = dirt,
                None => {
                    let mut change = Change::new(path, [self.probe().version(path, entry)?; 2]);
                    change.dirt[1] = dirt;
                    change.add_to(changes)?;
                }
            }
        }
        if changes.len() > count {
            sort_by(changes, |a, b| a.path.cmp(&b.path))?;
        }
        Ok(())
    }

    fn own_dirt(&self, ignored: Ignored) -> Result<Dirt> {
        let index = self.index()?;
        let all = Pathspec::default();
        let mut changes = self.unstaged_changes(&index, &all)?;
        self.add_dirt(&index, &all, [None, Some(ignored)], &mut changes)?;
        let is_modified = changes.iter().any(|change| {
            change.old != change.new || change.is_unmerged || change.dirt[1].is_modified
        });
        let mut scan = Scan::new(self, &index, &all)?;
        scan.collapses = true;
        Ok(Dirt {
            is_modified: is_modified
                || !self
                    .staged_changes(self.head_tree()?, &index, &all)?
                    .is_empty(),
            has_untracked: ignored == Ignored::Nothing
                && (changes.iter().any(|change| change.dirt[1].has_untracked)
                    || !scan.run()?.untracked.is_empty()),
        })
    }
}

impl DiffOptions {
    /// As [`Repo::add_dirt`], where untracked files count only on request.
    pub fn add_dirty_submodules(
        &self,
        repo: &Repo,
        index: &Index,
        paths: &Pathspec,
        changes: &mut Changes,
    ) -> Result<()> {
        repo.add_dirt(
            index,
            paths,
            [self.ignored_in_submodules, Some(Ignored::Untracked)],
            changes,
        )
    }

    pub(super) fn drop_ignored_submodules(&self, repo: &Repo, changes: &mut Changes) -> Result<()> {
        let mut dropped = HashSet::default();
        for change in changes.iter().filter(|change| is_submodule(change)) {
            if self
                .ignored_in_submodules
                .or(repo.ignored_in(&change.path)?)
                == Some(Ignored::All)
            {
                dropped.insert(change.path.clone());
            }
        }
        if !dropped.is_empty() {
            changes.retain(|change| !dropped.contains(&change.path));
        }
        Ok(())
    }
}

impl Report<'_> {
    pub(super) fn lists_commits_of(&self, change: &Change) -> bool {
        let is_configured = self.repo.config.get("diff.submodule") == Some(b"log");
        is_submodule(change)
            && self
                .options
                .lists_submodule_commits
                .unwrap_or(is_configured)
    }

    pub(super) fn submodule_log(&self, change: &Change) -> Result<()> {
        let start = bytes!["Submodule ", self.shown(&change.path), " "];
        for (is_found, kind) in [
            (change.dirt[1].has_untracked, "untracked"),
            (change.dirt[1].is_modified, "modified"),
        ] {
            if is_found {
                self.line(bytes![start, "contains ", kind, " content"])?;
            }
        }
        let [old, new] = [change.old, change.new].map(|version| Version::columns(version).1);
        if old == new {
            return Ok(());
        }
        let range = |dots: &str| {
            Ok::<_, Error>(bytes![
                start,
                self.repo.short(old)?,
                dots,
                self.repo.short(new)?
            ])
        };
        let nested = if self.repo.work_tree.is_some() {
            self.repo.nested(&change.path)?
        } else {
            None
        };
        let nested = match nested {
            _ if change.old.is_none() => {
                return self.line(bytes![range("...")?, " (new submodule)"]);
            }
            _ if change.new.is_none() => {
                return self.line(bytes![range("...")?, " (submodule deleted)"]);
            }
            Some(nested) if nested.store.contains(old)? && nested.store.contains(new)? => nested,
            _ => return self.line(bytes![range("...")?, " (commits not present)"]),
        };
        self.line(match nested.merge_bases(old, &[new])?.first() {
            Some(&base) if base == old => bytes![range("..")?, ":"],
            Some(&base) if base == new => bytes![range("..")?, " (rewind):"],
            _ => bytes![range("...")?, ":"],
        })?;
        let tips = nested
            .tips(format!("{old}...{new}").as_bytes())?
            .unwrap_or_default();
        let mut options = WalkOptions::default();
        options.first_parent = true;
        Walk::new(&nested, &tips, options, Pathspec::default())?.each(|_, step| {
            let (color, sign) = if step.is_left {
                (&self.colors.old, "  < ")
            } else {
                (&self.colors.new, "  > ")
            };
            self.line(color.paint(bytes![sign, step.commit.subject()]))
                .map(|()| true)
        })
    }
}

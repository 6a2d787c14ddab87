//! What a search of the granted folders has found, and what follows from that.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use sandbox_guard::git::{self, Repository};
use sandbox_guard::{Anchors, Area, Secrecy};

use super::listing::Finding;
use super::sockets;

/// What a search found. Every path is canonical.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) anchors: Anchors,
    pub(super) secrets: BTreeMap<PathBuf, Secrecy>,
    /// What is protected by its name, and lies in nothing else that is.
    pub(super) protected: BTreeSet<PathBuf>,
    /// Ordinary paths within those.
    pub(super) exempt: BTreeSet<PathBuf>,
    /// Protected folders that hold a granted path, so that their entries are judged one by one.
    pub(super) opened: BTreeSet<PathBuf>,
    /// Links that show a dependency folder under an ordinary name.
    pub(super) dependency_links: BTreeSet<PathBuf>,
    /// Those that lead to a single file there.
    pub(super) dependency_file_links: BTreeSet<PathBuf>,
    pub(super) dot_gits: BTreeSet<PathBuf>,
    pub(super) bare_repositories: BTreeSet<PathBuf>,
    pub(super) live_sockets: BTreeSet<PathBuf>,
    pub(super) pipes: BTreeSet<PathBuf>,
    /// The dependency folders and `.git`s, which the search passes by.
    pub(super) unentered: Vec<PathBuf>,
    /// A command could have locked such a folder to keep its secrets from this search.
    pub(super) unsearchable: BTreeSet<PathBuf>,
}

impl Survey {
    pub(super) fn add(&mut self, area: &Area, findings: Vec<(Finding, PathBuf)>) {
        let mut has_dependencies = false;
        for (finding, path) in findings {
            let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
                continue;
            };
            let is_left_alone = area.is_among_dependencies(folder);
            if matches!(finding, Finding::DotGit | Finding::Dependencies) && !path.is_symlink() {
                self.unentered.push(path.clone());
            }
            match finding {
                Finding::Secret(secrecy) => {
                    self.secrets.insert(path, secrecy);
                }
                Finding::Protected => {
                    self.protected.insert(path);
                }
                Finding::Exempt => {
                    self.exempt.insert(path);
                }
                Finding::Opened => {
                    self.opened.insert(path);
                }
                Finding::Link => {
                    self.anchors.add_entry(area, folder, name, true);
                    self.add_if_dependency_link(area, path);
                }
                Finding::SeveralNames => self.anchors.add_hard_links(area),
                Finding::DotGit if !is_left_alone => self.add_dot_git(path),
                Finding::Head if !is_left_alone && git::is_bare_repository(folder) => {
                    self.anchors.add_git_folder(folder);
                    self.bare_repositories.insert(folder.into());
                }
                Finding::DotGit | Finding::Head => {}
                Finding::Dependencies => has_dependencies = true,
                Finding::Socket => {
                    if sockets::is_live(&path) {
                        self.live_sockets.insert(path);
                    }
                }
                Finding::Pipe => {
                    self.pipes.insert(path);
                }
                Finding::Unsearchable => {
                    self.unsearchable.insert(path);
                }
            }
        }
        if has_dependencies {
            self.add_submodules_among_dependencies(area);
        }
    }

    fn add_if_dependency_link(&mut self, area: &Area, link: PathBuf) {
        let target = link.read_link().unwrap_or_default();
        let Some(reached) = area.dependency_behind(&link, &target) else {
            return;
        };
        if reached.is_file() {
            self.dependency_file_links.insert(link);
        } else {
            self.dependency_links.insert(link);
        }
    }

    fn add_dot_git(&mut self, path: PathBuf) {
        self.anchors.add_repository(&path);
        self.dot_gits.insert(path);
    }

    /// A `git status` enters each folder that the index calls a submodule, `vendor/x` too.
    fn add_submodules_among_dependencies(&mut self, area: &Area) {
        let mut pending: Vec<PathBuf> = self.dot_gits.iter().cloned().collect();
        let above = area.root().ancestors().skip(1);
        pending.extend(above.map(|folder| folder.join(".git")));
        while let Some(dot_git) = pending.pop() {
            let Some(repository) = Repository::behind(&dot_git) else {
                continue;
            };
            repository.for_each_tracked(|entry| {
                if !entry.is_submodule {
                    return;
                }
                let checkout = dot_git.with_file_name(OsStr::from_bytes(entry.path));
                let is_real = checkout
                    .canonicalize()
                    .is_ok_and(|real| real.as_os_str() == checkout.as_os_str());
                let inner = checkout.join(".git");
                let is_new = !self.dot_gits.contains(&inner) && inner.symlink_metadata().is_ok();
                if is_real && is_new && area.is_among_dependencies(&checkout) {
                    self.add_dot_git(inner.clone());
                    pending.push(inner);
                }
            });
        }
    }
}

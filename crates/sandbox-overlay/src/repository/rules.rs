//! Git's ignore rules, as they hold in an overlay.

use std::collections::{BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::{ByteSlice, ByteVec};
use gix_ignore::glob::Pattern;
use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::wildmatch::Mode;
use sandbox_core::{Policy, Result};
use sandbox_guard::git::{Repository, UserSettings, is_true};
use sandbox_guard::{Guards, read_small};

use super::view::View;
use crate::sides::Sides;

/// Its paths are the host's, from the root.
pub(crate) struct Rules<'a> {
    sides: &'a Sides,
    guards: Guards,
    folders: HashMap<PathBuf, Scope>,
}

/// What holds in one folder.
#[derive(Clone, Default)]
struct Scope {
    /// Outside a repository, git ignores nothing.
    checkout: Option<Rc<Checkout>>,
    /// Weakest first.
    lists: Vec<Rc<List>>,
    /// How many names the highest ignored folder around it has.
    ignored_depth: Option<usize>,
}

struct Checkout {
    top: PathBuf,
    /// By the host's index or the overlay's.
    tracked: BTreeSet<Vec<u8>>,
    case: Case,
}

/// The patterns of one file.
struct List {
    folder: PathBuf,
    patterns: Vec<Pattern>,
}

impl<'a> Rules<'a> {
    pub fn new(sides: &'a Sides) -> Result<Self> {
        let mut rules = Self {
            sides,
            guards: Guards::new(&Policy::new().use_git_settings(), None)?,
            folders: HashMap::new(),
        };
        let mut scope = Scope::default();
        for folder in Vec::from_iter(sides.host_path.ancestors())
            .into_iter()
            .rev()
        {
            scope = rules.enter(scope, folder);
        }
        // A project that a repository around it ignores, as one of dotfiles does, is no part of that.
        if scope.ignored_depth.is_some() {
            scope = Scope::default();
        }
        rules.folders.insert(sides.host_path.clone(), scope);
        Ok(rules)
    }

    /// If git ignores a path of the layer, how many names the highest ignored part of it has.
    pub fn ignored_depth(&mut self, path: &Path, is_folder: bool) -> Option<usize> {
        let root = &self.sides.host_path;
        let path = root.join(path);
        let scope = self.scope(path.parent()?);
        let checkout = scope.checkout.as_ref()?;
        let mut names = path.strip_prefix(&checkout.top).ok()?.iter();
        let is_own_git = scope.ignored_depth.is_none() && names.any(|name| name == ".git");
        if is_own_git || checkout.tracked.contains(&relative(&path, &checkout.top)) {
            return None;
        }
        let own_depth = || scope.matches(&path, is_folder).then(|| path.iter().count());
        Some(scope.ignored_depth.or_else(own_depth)? - root.iter().count())
    }

    fn scope(&mut self, folder: &Path) -> &Scope {
        let is_new = |above: &&Path| !self.folders.contains_key(*above);
        let new: Vec<&Path> = folder.ancestors().take_while(is_new).collect();
        for folder in new.into_iter().rev() {
            let outer = folder.parent().and_then(|parent| self.folders.get(parent));
            let scope = self.enter(outer.cloned().unwrap_or_default(), folder);
            self.folders.insert(folder.into(), scope);
        }
        &self.folders[folder]
    }

    fn enter(&self, mut scope: Scope, folder: &Path) -> Scope {
        if folder.ends_with(".git") && scope.ignored_depth.is_none() {
            return Scope::default();
        }
        if scope.ignored_depth.is_none() && scope.matches(folder, true) {
            scope.ignored_depth = Some(folder.iter().count());
        }
        if let Some(repository) = self.repository_in(folder, &scope) {
            scope = self.start(&repository, folder).unwrap_or_default();
        }
        if scope.checkout.is_some()
            && scope.ignored_depth.is_none()
            && let Some(text) = self.read(&folder.join(".gitignore"))
        {
            scope.lists.push(List::parse(folder, &text));
        }
        scope
    }

    /// One that the host has counts wherever it is. One that an installer cloned into an ignored
    /// folder does not.
    fn repository_in(&self, folder: &Path, scope: &Scope) -> Option<Repository> {
        let dot_git = folder.join(".git");
        if let Some(repository) = Repository::behind(&dot_git)
            && repository.own.join("HEAD").exists()
        {
            return Some(repository);
        }
        let within = dot_git.strip_prefix(&self.sides.host_path).ok()?;
        let is_new =
            scope.ignored_depth.is_none() && View::Overlay(self.sides).has(&within.join("HEAD"));
        is_new.then(|| Repository {
            own: dot_git.clone(),
            common: dot_git,
        })
    }

    /// It gives `None` if it cannot tell what is tracked.
    fn start(&self, repository: &Repository, top: &Path) -> Option<Scope> {
        let user = UserSettings::read(&self.guards, top);
        let ignores_case = match repository.setting("core.ignorecase") {
            Some(value) => is_true(&value),
            None => {
                (user.values.get("core.ignorecase")).is_some_and(|value| is_true(value.as_bytes()))
            }
        };
        let global = repository.own_ignore_rules(&self.guards, top);
        let global = global.unwrap_or(user.ignore);
        let exclude = self.read(&repository.common.join("info/exclude"));
        let checkout = Checkout {
            top: top.into(),
            tracked: self.tracked(repository)?,
            case: if ignores_case {
                Case::Fold
            } else {
                Case::Sensitive
            },
        };
        Some(Scope {
            checkout: Some(Rc::new(checkout)),
            lists: vec![
                List::parse(top, &global),
                List::parse(top, &exclude.unwrap_or_default()),
            ],
            ignored_depth: None,
        })
    }

    fn tracked(&self, repository: &Repository) -> Option<BTreeSet<Vec<u8>>> {
        let mut tracked = BTreeSet::new();
        repository.for_each_tracked(|entry| {
            tracked.insert(entry.path.to_vec());
        });
        let Ok(folder) = repository.own.strip_prefix(&self.sides.host_path) else {
            return Some(tracked);
        };
        let view = View::Overlay(self.sides);
        match repository.staged(|name| view.open(&folder.join(name))) {
            Ok(staged) => tracked.extend(staged.into_iter().map(|entry| entry.path)),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(_) => return None,
        }
        Some(tracked)
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        match path.strip_prefix(&self.sides.host_path) {
            Ok(within) => View::Overlay(self.sides).read(within),
            Err(_) => read_small(path),
        }
    }
}

impl Scope {
    /// The last pattern that matches decides.
    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let Some(checkout) = &self.checkout else {
            return false;
        };
        let mut lists = self.lists.iter().rev();
        let found = lists.find_map(|list| list.last_match(path, is_folder, checkout.case));
        found.is_some_and(|pattern| !pattern.is_negative())
    }
}

impl List {
    fn parse(folder: &Path, text: &[u8]) -> Rc<Self> {
        let lines = gix_ignore::parse(text, false);
        Rc::new(Self {
            folder: folder.into(),
            patterns: lines.map(|(pattern, ..)| pattern).collect(),
        })
    }

    fn last_match(&self, path: &Path, is_folder: bool, case: Case) -> Option<&Pattern> {
        let path = relative(path, &self.folder);
        let name_start = path.rfind_byte(b'/').map(|slash| slash + 1);
        self.patterns.iter().rev().find(|pattern| {
            pattern.matches_repo_relative_path(
                path.as_bstr(),
                name_start,
                Some(is_folder),
                case,
                Mode::NO_MATCH_SLASH_LITERAL,
            )
        })
    }
}

/// As git writes it.
pub(super) fn relative(path: &Path, folder: &Path) -> Vec<u8> {
    let names = path.strip_prefix(folder).unwrap_or(path).iter();
    bstr::join("/", names.map(Vec::from_os_str_lossy))
}

//! Telling revisions from paths on a command line, and reading ranges.

use crate::cli::Args;
use crate::paths::matches_any;
use crate::prelude::*;

/// Where a walk starts, or what it leaves out with all its ancestors.
#[derive(Clone)]
pub struct Tip {
    pub id: Id,
    pub name: Vec<u8>,
    pub is_hidden: bool,
    /// It is `A` in `A...B`.
    pub is_left: bool,
}

impl Tip {
    pub fn shown(id: Id, name: &[u8]) -> Self {
        Self {
            id,
            name: name.to_vec(),
            is_hidden: false,
            is_left: false,
        }
    }

    pub fn hidden(id: Id, name: &[u8]) -> Self {
        Self {
            is_hidden: true,
            ..Self::shown(id, name)
        }
    }
}

#[derive(Default)]
pub struct Selection {
    pub tips: Vec<Tip>,
    /// Whether any revision was given, even one such as `--tags` that found nothing.
    pub has_revisions: bool,
    pub paths: Vec<Vec<u8>>,
}

pub fn unknown_argument(argument: &[u8]) -> Error {
    if let Some((revision, _)) = argument
        .split_once_str(":")
        .filter(|(revision, _)| !revision.is_empty())
    {
        return fatal!("invalid object name '{}'.", revision.as_bstr());
    }
    ambiguous(
        argument,
        "unknown revision or path not in the working tree.",
    )
}

fn ambiguous(argument: &[u8], problem: &str) -> Error {
    fatal!(
        "ambiguous argument '{}': {problem}\nUse '--' to separate paths from revisions, like this:\n\
         'git <command> [<revision>...] -- [<file>...]'",
        argument.as_bstr()
    )
}

/// Whether the word is `--all` or another option that stands for references.
fn is_reference_option(word: &[u8]) -> bool {
    let name = word.split_str("=").next().unwrap_or_default();
    matches!(
        name,
        b"--all" | b"--branches" | b"--tags" | b"--remotes" | b"--glob" | b"--reflog"
    )
}

/// Puts the lines of standard input in the place of `--stdin`, and gives what they are charged to.
fn read_more(repo: &Repo, args: &mut Args) -> Result<Option<Lease>> {
    let Some(at) = args.words.iter().position(|word| word == b"--stdin") else {
        return Ok(None);
    };
    let text = repo.cx.input(b"-")?.read_all()?;
    let lease = Lease::new(2 * text.len() + 120 * text.lines().count())?;
    let mut lines = text
        .lines()
        .take_while(|line| !line.is_empty())
        .map(<[u8]>::to_vec);
    args.words
        .splice(at..=at, lines.by_ref().take_while(|line| line != b"--"));
    for path in lines {
        args.paths.get_or_insert_default().push(path);
    }
    Ok(Some(lease))
}

impl Selection {
    /// Among the words, `--all`, `--not` and the like stand in their places.
    pub fn parse(repo: &Repo, mut args: Args) -> Result<Self> {
        let input = read_more(repo, &mut args)?;
        let mut excluded = Vec::new();
        let (mut selection, mut is_negated) = (Self::default(), false);
        selection.has_revisions = input.is_some();
        for (at, word) in args.words.iter().enumerate() {
            if word == b"--not" {
                is_negated = !is_negated;
                continue;
            }
            let may_be_path = args.paths.is_none() && !word.starts_with(b"^");
            if let Some(pattern) = word.strip_prefix(b"--exclude=") {
                excluded.push(pattern.to_vec());
                continue;
            }
            let found = if is_reference_option(word) {
                Some(repo.listed_tips(word, &std::mem::take(&mut excluded))?)
            } else {
                repo.tips(word)?
            };
            match found {
                Some(_) if may_be_path && repo.is_existing_path(word)? => {
                    return Err(ambiguous(word, "both revision and filename"));
                }
                Some(tips) => selection.tips.extend(tips.into_iter().map(|tip| Tip {
                    is_hidden: tip.is_hidden != is_negated,
                    ..tip
                })),
                None if may_be_path => {
                    selection.paths = args.words[at..].to_vec();
                    repo.require_paths(&selection.paths)?;
                    break;
                }
                None => return Err(fatal!("bad revision '{}'", word.as_bstr())),
            }
            selection.has_revisions = true;
        }
        selection.paths.extend(args.paths.unwrap_or_default());
        Ok(selection)
    }

    /// Starts from `HEAD` if no revision was given.
    pub fn or_head(mut self, repo: &Repo) -> Result<Self> {
        if !self.has_revisions {
            let head = repo.refs.head()?;
            let branch = head.branch_name().unwrap_or_default().as_bstr();
            let id = head.id.ok_or_else(|| {
                fatal!("your current branch '{branch}' does not have any commits yet")
            })?;
            self.tips.push(Tip::shown(id, b"HEAD"));
        }
        Ok(self)
    }
}

impl Repo<'_> {
    pub fn is_existing_path(&self, word: &[u8]) -> Result<bool> {
        Ok(self.work_tree.is_some() && self.cx.lstat(word).optional()?.is_some())
    }

    /// Without `--`, the name of a revision must not be that of a file too.
    pub fn require_no_file(&self, word: &[u8]) -> Result<()> {
        if self.is_existing_path(word)? {
            Err(ambiguous(word, "both revision and filename"))
        } else {
            Ok(())
        }
    }

    /// Without `--`, a path must exist or be a pattern, so that a mistyped revision is noticed.
    pub fn require_paths(&self, words: &[Vec<u8>]) -> Result<()> {
        for word in words {
            if word.find_byteset("*?[").is_none()
                && !word.starts_with(b":")
                && !self.is_existing_path(word)?
            {
                return Err(unknown_argument(word));
            }
        }
        Ok(())
    }

    pub fn all_tips(&self) -> Result<Vec<Tip>> {
        let mut tips = self.tips_in(b"refs/")?;
        tips.extend(self.refs.get("HEAD")?.map(|id| Tip::shown(id, b"HEAD")));
        Ok(tips)
    }

    fn tips_in(&self, folder: &[u8]) -> Result<Vec<Tip>> {
        Ok(self
            .refs
            .list(folder)?
            .iter()
            .map(|reference| Tip::shown(reference.id, &reference.name))
            .collect())
    }

    /// The references that an option such as `--tags=v1*` stands for, under their names within its folder.
    pub fn listed_tips(&self, option: &[u8], excluded: &[Vec<u8>]) -> Result<Vec<Tip>> {
        let (name, pattern) = crate::pretty::split_option(option);
        let folder: &[u8] = match name {
            b"--reflog" => return self.logged_tips(),
            b"--branches" => b"refs/heads/",
            b"--tags" => b"refs/tags/",
            b"--remotes" => b"refs/remotes/",
            _ => b"",
        };
        let included = pattern.map(|pattern| {
            let start = if name == b"--glob" && !pattern.starts_with(b"refs/") {
                "refs/"
            } else {
                ""
            };
            let pattern = bytes![start, pattern];
            if pattern.find_byteset("*?[").is_some() {
                pattern
            } else {
                path::join(&pattern, b"*")
            }
        });
        let mut all = self.tips_in(if folder.is_empty() { b"refs/" } else { folder })?;
        if name == b"--all" {
            all.extend(self.refs.get("HEAD")?.map(|id| Tip::shown(id, b"HEAD")));
            let trees = self.work_trees()?;
            let others = trees.iter().filter(|tree| tree.git_dir != self.git_dir);
            all.extend(others.filter_map(|tree| Some(Tip::shown(tree.head.id?, b"HEAD"))));
        }
        let mut tips = Vec::new();
        for tip in all {
            let short = &tip.name[folder.len()..];
            if matches_any(included.as_slice(), short)?
                && (excluded.is_empty() || !matches_any(excluded, short)?)
            {
                tips.push(Tip::shown(tip.id, short));
            }
        }
        Ok(tips)
    }

    fn logged_tips(&self) -> Result<Vec<Tip>> {
        let mut tips = Vec::new();
        let mut seen = HashSet::default();
        for reference in self.all_tips()? {
            for entry in self.refs.log(&reference.name)?.iter().rev() {
                for id in [entry.old, entry.new] {
                    if seen.insert(id) && self.store.contains(id)? {
                        tips.push(Tip::shown(id, b""));
                    }
                }
            }
        }
        Ok(tips)
    }

    /// What one word stands for, if it is a revision or a range. A range's hidden ends come first.
    pub fn tips(&self, word: &[u8]) -> Result<Option<Vec<Tip>>> {
        match word {
            _ if is_reference_option(word) => return self.listed_tips(word, &[]).map(Some),
            [b'^', name @ ..] => {
                return Ok(self.resolve(name)?.map(|id| vec![Tip::hidden(id, name)]));
            }
            [name @ .., b'^', sign @ (b'!' | b'@')] => {
                let Some(id) = self.resolve_as(name, ObjectKind::Commit)? else {
                    return Ok(None);
                };
                let commit = self.commit(id)?;
                let parents = commit.parents.iter().map(|&id| Tip {
                    is_hidden: *sign == b'!',
                    ..Tip::shown(id, name)
                });
                return Ok(Some(
                    parents
                        .chain((*sign == b'!').then(|| Tip::shown(id, name)))
                        .collect(),
                ));
            }
            _ => {}
        }
        // `A^-2` is `A^2..A`.
        if let Some((name, parent)) = word.rsplit_once_str("^-")
            && parent.iter().all(u8::is_ascii_digit)
        {
            return self.range(&bytes![name, "^", parent], name);
        }
        match word
            .split_once_str("..")
            .filter(|_| word != b".." && !word.starts_with(b":"))
        {
            Some((left, right)) if !left.contains(&b':') => self.range(left, right),
            _ => Ok(self.resolve(word)?.map(|id| vec![Tip::shown(id, word)])),
        }
    }

    fn range(&self, left: &[u8], right: &[u8]) -> Result<Option<Vec<Tip>>> {
        let symmetric = right.strip_prefix(b".");
        let [left, right] = [left, symmetric.unwrap_or(right)]
            .map(|name| if name.is_empty() { b"HEAD" } else { name });
        let (Some(from), Some(to)) = (self.resolve(left)?, self.resolve(right)?) else {
            return Ok(None);
        };
        if symmetric.is_none() {
            return Ok(Some(vec![Tip::hidden(from, left), Tip::shown(to, right)]));
        }
        let bases = self.merge_bases(self.peel(from)?.0, &[self.peel(to)?.0])?;
        let bases = bases
            .iter()
            .map(|&base| Tip::hidden(base, base.to_string().as_bytes()));
        Ok(Some(
            bases
                .chain([
                    Tip {
                        is_left: true,
                        ..Tip::shown(from, left)
                    },
                    Tip::shown(to, right),
                ])
                .collect(),
        ))
    }
}

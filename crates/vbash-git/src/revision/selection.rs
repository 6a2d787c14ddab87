//! Telling revisions from paths on a command line, and reading ranges.

use crate::cli::Args;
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

impl Selection {
    /// Among the words, `--all`, `--not` and the like stand in their places.
    pub fn parse(repo: &Repo, args: Args) -> Result<Self> {
        let (mut selection, mut is_negated) = (Self::default(), false);
        for (at, word) in args.words.iter().enumerate() {
            if word == b"--not" {
                is_negated = !is_negated;
                continue;
            }
            let may_be_path = args.paths.is_none() && !word.starts_with(b"^");
            match repo.tips(word)? {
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

    /// What one word stands for, if it is a revision or a range. A range's hidden ends come first.
    pub fn tips(&self, word: &[u8]) -> Result<Option<Vec<Tip>>> {
        match word {
            b"--all" => return self.all_tips().map(Some),
            b"--branches" => return self.tips_in(b"refs/heads/").map(Some),
            b"--tags" => return self.tips_in(b"refs/tags/").map(Some),
            b"--remotes" => return self.tips_in(b"refs/remotes/").map(Some),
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

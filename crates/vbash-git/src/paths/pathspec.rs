//! The paths and patterns that limit a command.

use vbash_toolkit::glob::Pattern;

use super::wildcard::{Wildcard, pattern, splits};
use super::{is_within, normalize, parent};
use crate::prelude::*;

/// With no items, it selects everything.
#[derive(Default)]
pub struct Pathspec {
    pub includes: Vec<Item>,
    excludes: Vec<Item>,
}

pub struct Item {
    pub typed: Vec<u8>,
    /// From the top, with no final slash.
    pub path: Vec<u8>,
    is_for_folders: bool,
    ignores_case: bool,
    matcher: Matcher,
}

enum Matcher {
    Literal,
    Pattern(Pattern),
    Glob(Wildcard),
}

/// The words of `:(exclude,top)path` or `:!/path`, and the path.
fn split_magic(typed: &[u8]) -> Result<(Vec<&[u8]>, &[u8])> {
    let Some(rest) = typed.strip_prefix(b":") else {
        return Ok((Vec::new(), typed));
    };
    if let Some(rest) = rest.strip_prefix(b"(") {
        let (words, path) = rest.split_once_str(")").ok_or_else(|| {
            fatal!(
                "Missing ')' at the end of pathspec magic in '{}'",
                typed.as_bstr()
            )
        })?;
        return Ok((words.split_str(",").collect(), path));
    }
    let (signs, path) = rest.split_at(rest.find_not_byteset("/!^").unwrap_or(rest.len()));
    let words = signs.iter().map(|&sign| {
        if sign == b'/' {
            &b"top"[..]
        } else {
            b"exclude"
        }
    });
    Ok((words.collect(), path.strip_prefix(b":").unwrap_or(path)))
}

/// The part of `path` that comes from the working folder's name is plain text, as in `app/[id]`.
fn as_pattern(path: &[u8], prefix: &[u8]) -> Vec<u8> {
    let plain = splits(path)
        .map(|(folder, _)| folder)
        .filter(|folder| prefix.starts_with(folder))
        .map(<[u8]>::len)
        .max();
    let (plain, rest) = path.split_at(plain.unwrap_or(0));
    let escaped = plain.iter().flat_map(|byte| {
        b"*?[\\"
            .contains(byte)
            .then_some(&b'\\')
            .into_iter()
            .chain([byte])
    });
    escaped.chain(rest).copied().collect()
}

impl Pathspec {
    pub fn parse(repo: &Repo, arguments: &[Vec<u8>]) -> Result<Self> {
        let is_asked = |mode: &str| {
            let value = repo.cx.var(&format!("GIT_{mode}_PATHSPECS"));
            value.is_some_and(|value| !matches!(&value[..], b"" | b"0" | b"false" | b"no" | b"off"))
        };
        let mut spec = Self::default();
        let [is_literal, is_glob, is_no_glob, ignores_case] =
            ["LITERAL", "GLOB", "NOGLOB", "ICASE"].map(is_asked);
        for typed in arguments {
            tick()?;
            if typed.is_empty() {
                return Err(fatal!(
                    "empty string is not a valid pathspec. please use . instead if you meant to match all paths"
                ));
            }
            let (mut magic, text) = if is_literal {
                (vec![&b"literal"[..]], &typed[..])
            } else {
                split_magic(typed)?
            };
            if is_no_glob && !magic.contains(&&b"glob"[..]) {
                magic.push(b"literal");
            }
            magic.extend(is_glob.then_some(&b"glob"[..]));
            magic.extend(ignores_case.then_some(&b"icase"[..]));
            if let Some(word) = magic.iter().find(|word| {
                !matches!(
                    **word,
                    b"top" | b"exclude" | b"literal" | b"glob" | b"icase"
                )
            }) {
                return Err(fatal!(
                    "Invalid pathspec magic '{}' in '{}'",
                    word.as_bstr(),
                    typed.as_bstr()
                ));
            }
            let has = |word: &str| magic.contains(&word.as_bytes());
            let path = if has("top") {
                normalize(text).unwrap_or_default()
            } else {
                repo.resolve_path(text).context(|| typed.as_bstr())?
            };
            let source = as_pattern(&path, if has("top") { b"" } else { &repo.prefix });
            let matcher = match text.find_byteset("*?[\\").filter(|_| !has("literal")) {
                None => Matcher::Literal,
                Some(_) if has("glob") => Matcher::Glob(Wildcard::new(&source, has("icase"))?),
                Some(_) => Matcher::Pattern(pattern(&source, has("icase"))?),
            };
            // Completion adds a slash to a submodule, which is one entry.
            let is_for_folders =
                text.ends_with(b"/") && (path.is_empty() || !repo.holds_repository(&path)?);
            let item = Item {
                typed: typed.clone(),
                path,
                is_for_folders,
                ignores_case: has("icase"),
                matcher,
            };
            if has("exclude") {
                &mut spec.excludes
            } else {
                &mut spec.includes
            }
            .push(item);
        }
        Ok(spec)
    }

    /// As [`parse`](Self::parse), but without a path it selects the working folder.
    pub fn parse_here(repo: &Repo, arguments: &[Vec<u8>]) -> Result<Self> {
        let mut spec = Self::parse(repo, arguments)?;
        if spec.includes.is_empty() && !repo.prefix.is_empty() {
            spec.includes = Self::literal(path::trim_slashes(&repo.prefix)).includes;
        }
        Ok(spec)
    }

    /// One file, or all that is in one folder.
    pub fn literal(path: &[u8]) -> Self {
        let item = Item {
            typed: path.to_vec(),
            path: path.to_vec(),
            is_for_folders: false,
            ignores_case: false,
            matcher: Matcher::Literal,
        };
        Self {
            includes: vec![item],
            excludes: Vec::new(),
        }
    }

    /// The deepest folder that holds all that it selects.
    pub fn common_folder(&self) -> &[u8] {
        let mut stems = self
            .includes
            .iter()
            .map(|item| if item.ignores_case { b"" } else { item.stem() });
        let first = stems.next().unwrap_or_default();
        stems.fold(first, |mut common, stem| {
            while !is_within(stem, common) {
                common = parent(common);
            }
            common
        })
    }

    pub fn has_exclusions(&self) -> bool {
        !self.excludes.is_empty()
    }

    pub fn is_everything(&self) -> bool {
        self.includes.is_empty() && self.excludes.is_empty()
    }

    /// Whether it selects a file, or a whole folder if `path` ends in a slash.
    pub fn matches(&self, path: &[u8]) -> Result<bool> {
        let any = |items: &[Item]| {
            items.iter().try_fold(false, |found, item| {
                Ok::<_, Error>(found || item.matches(path)?)
            })
        };
        tick()?;
        Ok((self.includes.is_empty() || any(&self.includes)?) && !any(&self.excludes)?)
    }

    /// Whether it could select something below `folder`.
    pub fn reaches_into(&self, folder: &[u8]) -> bool {
        self.includes.is_empty()
            || self.includes.iter().any(|item| {
                item.ignores_case
                    || is_within(folder, item.stem())
                    || is_within(item.stem(), folder)
            })
    }

    /// The items that select none of `paths`.
    pub fn unmatched<'p>(&self, paths: impl Iterator<Item = &'p [u8]>) -> Result<Vec<&Item>> {
        let mut items: Vec<_> = self.includes.iter().collect();
        for path in paths {
            if items.is_empty() {
                break;
            }
            for index in (0..items.len()).rev() {
                if items[index].matches(path)? || items[index].path == path {
                    items.remove(index);
                }
            }
        }
        Ok(items)
    }
}

impl Item {
    pub fn is_literal(&self) -> bool {
        matches!(self.matcher, Matcher::Literal)
    }

    /// The start of the path that is free of wildcards.
    fn stem(&self) -> &[u8] {
        self.path
            .find_byteset("*?[\\")
            .filter(|_| !self.is_literal())
            .map_or(&self.path, |at| parent(&self.path[..at]))
    }

    pub fn matches(&self, path: &[u8]) -> Result<bool> {
        tick()?;
        let is_inside = match self.ignores_case {
            true => is_within(&path.to_ascii_lowercase(), &self.path.to_ascii_lowercase()),
            false => is_within(path, &self.path),
        };
        Ok(match &self.matcher {
            _ if is_inside => !self.is_for_folders || path.len() > self.path.len(),
            Matcher::Literal => false,
            Matcher::Pattern(pattern) => !self.is_for_folders && pattern.matches(path)?,
            Matcher::Glob(wildcard) => wildcard.matches(path)?,
        })
    }
}

//! The names of objects: `main~2`, `v1^{tree}`, `HEAD:file`, `@{upstream}` and the rest.

use vbash_toolkit::regex::{self, Options, Syntax};

use super::{Tip, Walk};
use crate::prelude::*;
use crate::refs::without_category;

/// Where the first of `wanted` is, outside braces.
fn find_outside_braces(name: &[u8], wanted: &[u8]) -> Option<usize> {
    let mut depth = 0usize;
    name.iter().position(|byte| {
        match byte {
            b'{' => depth += 1,
            b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && wanted.contains(byte)
    })
}

/// In `main@{N}`, a number of this length is a time and no count.
const TIMESTAMP_DIGITS: usize = 9;

/// `main` and `1` for `main@{1}`.
fn split_selector(name: &[u8]) -> Option<(&[u8], &[u8])> {
    name.strip_suffix(b"}")?.split_once_str("@{")
}

impl Repo<'_> {
    pub fn resolve(&self, name: &[u8]) -> Result<Option<Id>> {
        match (name, find_outside_braces(name, b":")) {
            ([b':', b'/', pattern @ ..], _) => self.search_messages(self.all_tips()?, pattern),
            ([b':', stage @ b'0'..=b'3', b':', path @ ..], _) => {
                self.in_index(path, usize::from(stage - b'0')).map(Some)
            }
            ([b':', path @ ..], _) => self.in_index(path, 0).map(Some),
            (_, Some(colon)) => self.in_tree(&name[..colon], &name[colon + 1..]),
            _ => self.resolve_chain(name),
        }
    }

    /// The object of this kind that `name` is or leads to.
    pub fn resolve_as(&self, name: &[u8], kind: ObjectKind) -> Result<Option<Id>> {
        self.resolve(name)?
            .map_or(Ok(None), |id| self.peel_to(id, kind))
    }

    pub fn require(&self, name: &[u8], kind: ObjectKind) -> Result<Id> {
        self.resolve_as(name, kind)?
            .ok_or_else(|| fatal!("Not a valid object name {}", name.as_bstr()))
    }

    /// After a colon, a path starts at the top unless it starts with a dot.
    fn path_after_colon(&self, path: &[u8]) -> Result<Vec<u8>> {
        if path.starts_with(b"./") || path.starts_with(b"../") {
            self.resolve_path(path)
        } else {
            Ok(path.to_vec())
        }
    }

    fn is_on_disk(&self, path: &[u8]) -> Result<bool> {
        Ok(self.cx.lstat(path).optional()?.is_some())
    }

    fn in_index(&self, typed: &[u8], stage: usize) -> Result<Id> {
        let problem = match self.index()?.get(&self.path_after_colon(typed)?) {
            Some(entry) => match entry.stages().find(|&(number, _)| number == stage) {
                Some((_, version)) => return Ok(version.id),
                None => format!("is in the index, but not at stage {stage}"),
            },
            None if self.is_on_disk(typed)? => "exists on disk, but not in the index".into(),
            None => "does not exist (neither on disk nor in the index)".into(),
        };
        Err(fatal!("path '{}' {problem}", typed.as_bstr()))
    }

    fn in_tree(&self, revision: &[u8], typed: &[u8]) -> Result<Option<Id>> {
        let Some(tree) = self.resolve_as(revision, ObjectKind::Tree)? else {
            return Ok(None);
        };
        if let Some(found) = self.find_path(tree, &self.path_after_colon(typed)?)? {
            return Ok(Some(found.id));
        }
        let problem = if self.is_on_disk(typed)? {
            "exists on disk, but not in"
        } else {
            "does not exist in"
        };
        Err(fatal!(
            "path '{}' {problem} '{}'",
            typed.as_bstr(),
            revision.as_bstr()
        ))
    }

    fn resolve_chain(&self, name: &[u8]) -> Result<Option<Id>> {
        let (base, mut rest) =
            name.split_at(find_outside_braces(name, b"^~").unwrap_or(name.len()));
        let mut found = self.resolve_base(base)?;
        while let (Some(id), [operator, tail @ ..]) = (found, rest) {
            let argument;
            (argument, rest) =
                tail.split_at(find_outside_braces(tail, b"^~").unwrap_or(tail.len()));
            found = match (operator, argument) {
                (b'^', b"{}") => Some(self.peel(id)?.0),
                (b'^', b"{object}") => self.store.find(id)?.map(|_| id),
                (b'^', [b'{', b'/', pattern @ .., b'}']) => {
                    self.search_messages(vec![Tip::shown(id, base)], pattern)?
                }
                (b'^', [b'{', kind @ .., b'}']) => {
                    ObjectKind::from_bytes(kind).map_or(Ok(None), |kind| self.peel_to(id, kind))?
                }
                (_, digits) => match (
                    operator,
                    if digits.is_empty() {
                        Some(1)
                    } else {
                        number(digits)
                    },
                ) {
                    (_, None) => None,
                    (b'^', Some(parent @ 1..)) => self.ancestor(id, 1, parent - 1)?,
                    (_, Some(generations)) => self.ancestor(id, generations, 0)?,
                },
            };
        }
        Ok(found)
    }

    fn ancestor(&self, id: Id, generations: usize, parent: usize) -> Result<Option<Id>> {
        let mut found = self.peel_to(id, ObjectKind::Commit)?;
        for _ in 0..generations {
            let Some(id) = found else { break };
            found = self.commit(id)?.parents.get(parent).copied();
        }
        Ok(found)
    }

    fn search_messages(&self, tips: Vec<Tip>, pattern: &[u8]) -> Result<Option<Id>> {
        let (pattern, must_match) = match pattern {
            [b'!', b'-', rest @ ..] => (rest, false),
            [b'!', rest @ ..] if rest.starts_with(b"!") => (rest, true),
            _ => (pattern, true),
        };
        let regex = regex::compile(
            self.cx,
            pattern,
            Options::new(Syntax::Extended, self.cx.is_utf8()),
        )?;
        let mut walk = Walk::over(self, &tips)?;
        while let Some(step) = walk.next()? {
            if regex.is_match(step.commit.message())? == must_match {
                return Ok(Some(step.commit.id));
            }
        }
        Ok(None)
    }

    fn resolve_base(&self, name: &[u8]) -> Result<Option<Id>> {
        if let Some(id) = Id::from_hex(name).ok().filter(|_| name.len() == 40) {
            return Ok(Some(id));
        }
        if let Some(reference) = self.full_name(name)? {
            return self.refs.get(reference);
        }
        match split_selector(name) {
            Some((b"", [b'-', back @ ..])) => self
                .earlier_checkout(back)?
                .map_or(Ok(None), |name| self.by_prefix(&name)),
            Some((reference, selector)) => self.in_log(reference, selector),
            // `git describe` ends a name in `-g` and an id.
            None => self.by_prefix(name.rsplit_once_str("-g").map_or(name, |(_, hex)| hex)),
        }
    }

    /// The reference that `name` means, if it means one.
    pub fn full_name(&self, name: &[u8]) -> Result<Option<Vec<u8>>> {
        let name = match split_selector(name) {
            Some((b"", [b'-', back @ ..])) => self.earlier_checkout(back)?.unwrap_or_default(),
            Some((branch, word))
                if matches!(&word.to_ascii_lowercase()[..], b"u" | b"upstream") =>
            {
                self.require_upstream(branch)?
            }
            Some((branch, word)) if word.eq_ignore_ascii_case(b"push") => {
                self.require_push_target(branch)?
            }
            _ if name == b"@" => b"HEAD".to_vec(),
            _ => name.to_vec(),
        };
        Ok(self.refs.expand(&name)?.map(|reference| reference.name))
    }

    /// The reference that mirrors where `git push` would send a branch.
    pub fn push_target(&self, branch: &[u8]) -> Option<Vec<u8>> {
        let short = without_category(branch);
        let setting = |name: &str| self.config.get(bytes!["branch.", short, name]);
        let remote = setting(".pushremote")
            .or(self.config.get("remote.pushdefault"))
            .or(setting(".remote"));
        let namesake = bytes!["refs/remotes/", remote.unwrap_or(b"origin"), "/", short];
        match self.config.get("push.default") {
            Some(b"nothing") => None,
            Some(b"current" | b"matching") => Some(namesake),
            Some(b"upstream" | b"tracking") => self.upstream(branch),
            _ => self
                .upstream(branch)
                .filter(|upstream| *upstream == namesake),
        }
    }

    fn require_push_target(&self, branch: &[u8]) -> Result<Vec<u8>> {
        match self.push_target(&self.branch_before_at(branch)?) {
            Some(target) => Ok(target),
            None => self.require_upstream(branch).and(Err(fatal!(
                "cannot resolve 'simple' push to a single destination"
            ))),
        }
    }

    fn branch_before_at(&self, branch: &[u8]) -> Result<Vec<u8>> {
        Ok(match branch {
            b"" | b"@" | b"HEAD" => self
                .refs
                .head()?
                .branch
                .ok_or_else(|| fatal!("HEAD does not point to a branch"))?,
            _ => bytes!["refs/heads/", branch],
        })
    }

    fn require_upstream(&self, branch: &[u8]) -> Result<Vec<u8>> {
        let branch = self.branch_before_at(branch)?;
        let shown = without_category(&branch).as_bstr();
        match self.upstream(&branch) {
            Some(upstream) => Ok(upstream),
            None if self.refs.get(&branch)?.is_none() => Err(fatal!("no such branch: '{shown}'")),
            None => Err(fatal!("no upstream configured for branch '{shown}'")),
        }
    }

    /// The branch or the id that was checked out this many switches ago.
    pub fn earlier_checkout(&self, back: &[u8]) -> Result<Option<Vec<u8>>> {
        let log = self.refs.log(b"HEAD")?;
        let mut moves = log.iter().filter_map(|entry| {
            entry
                .message
                .strip_prefix(b"checkout: moving from ")?
                .split_once_str(" to ")
        });
        Ok(number::<usize>(back)
            .and_then(|back| moves.nth(back.checked_sub(1)?))
            .map(|(from, _)| from.to_vec()))
    }

    fn in_log(&self, reference: &[u8], selector: &[u8]) -> Result<Option<Id>> {
        let name = if reference.is_empty() {
            Some(self.refs.follow(b"HEAD")?.0)
        } else {
            self.full_name(reference)?
        };
        let Some(name) = name else { return Ok(None) };
        let log = self.refs.log(&name)?;
        let entry = match number::<usize>(selector).filter(|_| selector.len() < TIMESTAMP_DIGITS) {
            Some(0) => return self.refs.get(&name),
            Some(back) => log.get(back),
            None => {
                let seconds = crate::pretty::date::parse_limit(self.cx, selector)?;
                let found = log.iter().find(|entry| entry.who.time.seconds <= seconds);
                if let (None, Some(oldest)) = (found, log.last()) {
                    let start = crate::pretty::date::format(self.cx, oldest.who.time, b"rfc")?;
                    self.note(bytes![
                        "warning: log for '",
                        without_category(&name),
                        "' only goes back to ",
                        start
                    ])?;
                    return Ok(Some(if oldest.old.is_null() {
                        oldest.new
                    } else {
                        oldest.old
                    }));
                }
                found
            }
        };
        let too_short = || {
            fatal!(
                "log for '{}' only has {} entries",
                path::base_name(&name).as_bstr(),
                log.len()
            )
        };
        entry.map(|entry| Some(entry.new)).ok_or_else(too_short)
    }

    fn by_prefix(&self, hex: &[u8]) -> Result<Option<Id>> {
        let Some(prefix) = hex
            .to_str()
            .ok()
            .and_then(|hex| gix_hash::Prefix::from_hex(hex).ok())
        else {
            return Ok(None);
        };
        match self.store.matching(prefix)?[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => Err(fatal!("short object ID {} is ambiguous", hex.as_bstr())),
        }
    }
}

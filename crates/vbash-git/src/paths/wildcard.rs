//! Patterns in which `*` stays within one name, and `**` spans folders.

use vbash_toolkit::glob::{Options, Pattern};

use crate::prelude::*;

pub struct Wildcard {
    /// One for each name. `None` stands for any number of names.
    steps: Buffer<Option<Pattern>>,
}

/// A pattern in which `*` also matches slashes.
pub fn pattern(text: &[u8], ignore_case: bool) -> Result<Pattern> {
    Pattern::new(
        text,
        Options {
            ignore_case,
            ..Options::default()
        },
    )
}

/// Whether a branch's or a tag's name matches one of `patterns`, or there is none.
pub fn matches_any(patterns: &[Vec<u8>], name: &[u8]) -> Result<bool> {
    patterns
        .iter()
        .try_fold(patterns.is_empty(), |found, text| {
            Ok(found || pattern(text, false)?.matches(name)?)
        })
}

impl Wildcard {
    pub fn new(text: &[u8], ignore_case: bool) -> Result<Self> {
        let mut steps = Buffer::new();
        for name in text.split_str("/") {
            steps.push_owning(
                32 * name.len(),
                (name != b"**")
                    .then(|| pattern(name, ignore_case))
                    .transpose()?,
            )?;
        }
        // A final `**` needs at least one name.
        if steps.last().is_some_and(Option::is_none) {
            steps.push(Some(pattern(b"*", false)?))?;
        }
        Ok(Self { steps })
    }

    pub fn matches(&self, path: &[u8]) -> Result<bool> {
        let (mut steps, mut names) = (&self.steps[..], path.split(|&byte| byte == b'/'));
        // Where to try again, with one more name given to the latest `**`.
        let mut retry = None;
        loop {
            tick()?;
            if let [None, rest @ ..] = steps {
                (steps, retry) = (rest, Some((rest, names.clone())));
                continue;
            }
            match (steps, names.next(), &mut retry) {
                ([], None, _) => return Ok(true),
                ([Some(step), rest @ ..], Some(name), _) if step.matches(name)? => steps = rest,
                (_, Some(_), Some((after, remaining))) => {
                    remaining.next();
                    (steps, names) = (after, remaining.clone());
                }
                _ => return Ok(false),
            }
        }
    }
}

/// A pattern of an ignore or attributes file.
pub struct FilePattern {
    wildcard: Wildcard,
    is_anchored: bool,
    is_for_folders: bool,
}

impl FilePattern {
    pub fn new(text: &[u8], ignore_case: bool) -> Result<Self> {
        let body = text.strip_suffix(b"/").unwrap_or(text);
        let wildcard = Wildcard::new(body.strip_prefix(b"/").unwrap_or(body), ignore_case)?;
        Ok(Self {
            wildcard,
            is_anchored: body.contains(&b'/'),
            is_for_folders: body.len() < text.len(),
        })
    }

    /// `path` is relative to the folder of the pattern's file.
    pub fn matches(&self, path: &[u8], is_folder: bool) -> Result<bool> {
        let subject = if self.is_anchored {
            path
        } else {
            path::base_name(path)
        };
        Ok((is_folder || !self.is_for_folders) && self.wildcard.matches(subject)?)
    }
}

/// Each folder above `path` with its final slash, deepest first, and the rest of the path.
pub fn splits(path: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    path.slashes()
        .rev()
        .map(|slash| slash + 1)
        .chain([0])
        .map(|at| path.split_at(at))
}

/// The text of an ignore or attributes file. One that is missing or forbidden is empty.
pub fn read_rules(process: &Process, file: &[u8]) -> Result<Buffer> {
    let mut text = process
        .read_file(file)
        .if_present(file)?
        .unwrap_or_default();
    if text.starts_with(b"\xef\xbb\xbf") {
        text.drain(..3);
    }
    Ok(text)
}

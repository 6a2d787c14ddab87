//! Pathname expansion.

use std::ops::Range;

use bstr::ByteSlice;
use vbash_kernel::{DirEntry, Kind, Result, ResultExt, catch_stop, or_unwind, tick};

use super::Matching;
use crate::shell::{Flag, Flow, Outcome, Shell, Words};
use crate::text::{Buffer, ChargedVec, Text, show};

/// Paths laid end to end, so that a search which is stopped has two blocks to free and not millions.
#[derive(Default)]
struct Paths {
    bytes: Buffer,
    spans: ChargedVec<Range<usize>>,
}

impl Paths {
    fn push(&mut self, pieces: &[&[u8]]) -> Result<()> {
        tick()?;
        let start = self.bytes.len();
        self.bytes.put(pieces)?;
        self.spans.push(start..self.bytes.len())
    }

    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.spans.iter().map(|span| &self.bytes[span.clone()])
    }

    fn into_sorted_words(mut self) -> Result<Words> {
        catch_stop(|| {
            self.spans.sort_unstable_by(|left, right| {
                or_unwind(tick());
                self.bytes[left.clone()].cmp(&self.bytes[right.clone()])
            });
        })?;
        let mut words = Words::default();
        self.iter()
            .try_for_each(|path| tick().and_then(|()| words.push(Text::new(path)?)))?;
        Ok(words)
    }
}

fn unescape(pattern: &[u8]) -> Result<Text> {
    let (mut text, mut bytes) = (Text::EMPTY, pattern.iter());
    while let Some(byte) = bytes.next() {
        tick()?;
        text.append(&[*if *byte == b'\\' {
            bytes.next().unwrap_or(byte)
        } else {
            byte
        }])?;
    }
    Ok(text)
}

/// Splits `GLOBIGNORE` at the colons that are not inside brackets.
fn ignore_patterns(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut depth = 0_usize;
    list.split(move |&byte| {
        match byte {
            b'[' | b'(' => depth += 1,
            b']' | b')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        byte == b':' && depth == 0
    })
}

impl Shell<'_> {
    /// Whether a pattern can match anything but its own text.
    pub(super) fn is_glob(&self, pattern: &[u8]) -> bool {
        let (mut bytes, mut in_brackets) = (pattern.iter().peekable(), false);
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => drop(bytes.next()),
                b'*' | b'?' => return true,
                b']' if in_brackets => return true,
                b'[' | b'/' => in_brackets = *byte == b'[',
                b'+' | b'@' | b'!' if bytes.peek() == Some(&&b'(') => return true,
                _ => {}
            }
        }
        false
    }

    /// Appends the paths that match, or if there are none `text`.
    pub(super) fn expand_pathnames(
        &mut self,
        pattern: &[u8],
        text: &[u8],
        output: &mut Words,
    ) -> Outcome<()> {
        let paths = self.glob(pattern)?;
        if !paths.is_empty() {
            output.extend(&paths)?;
        } else if self.is_on(Flag::Failglob) {
            return Err(Flow::complaint(format_args!("no match: {}", show(text))));
        } else if !self.is_on(Flag::Nullglob) {
            output.push(Text::new(text)?)?;
        }
        Ok(())
    }

    /// The paths that match, in order.
    pub(in crate::shell) fn glob(&mut self, pattern: &[u8]) -> Outcome<Words> {
        let mut paths = Paths::default();
        paths.push(&[])?;
        let (mut components, mut follows_glob) = (pattern.split_str("/").peekable(), false);
        while let Some(component) = components.next() {
            // A backslash before a slash quotes it, and it still ends the name.
            let backslashes = component
                .iter()
                .rev()
                .take_while(|&&byte| byte == b'\\')
                .count();
            let quotes_slash =
                backslashes % 2 == 1 && components.peek().is_some() && !self.is_glob(component);
            let component = &component[..component.len() - usize::from(quotes_slash)];
            let is_globstar = component == b"**" && self.is_on(Flag::Globstar);
            if is_globstar && components.peek() == Some(&component) {
                continue;
            }
            let suffix: &[u8] = if components.peek().is_some() {
                b"/"
            } else {
                b""
            };
            let mut found = Paths::default();
            if is_globstar {
                let next = components.peek().copied();
                paths
                    .iter()
                    .try_for_each(|folder| self.descend(folder, next, follows_glob, &mut found))?;
            } else if self.is_glob(component) {
                self.match_component(&paths, component, suffix, &mut found)?;
            } else {
                let name = unescape(component)?;
                for folder in paths.iter() {
                    if !suffix.is_empty() || self.has_name(&Text::concat(&[folder, &name])?)? {
                        found.push(&[folder, &name, suffix])?;
                    }
                }
            }
            paths = found;
            follows_glob |= self.is_glob(component);
        }
        let mut paths = paths.into_sorted_words()?;
        self.remove_ignored(&mut paths)?;
        Ok(paths)
    }

    fn has_name(&self, path: &[u8]) -> Result<bool> {
        let found = self.process.stat_without_size(path, false);
        Ok(found.if_present(path)?.is_some())
    }

    fn entries(&self, folder: &[u8]) -> Result<vbash_kernel::Buffer<DirEntry>> {
        let folder = if folder.is_empty() { b"." } else { folder };
        let entries = self.process.read_dir(folder).if_present(folder)?;
        Ok(entries.unwrap_or_default())
    }

    fn match_component(
        &mut self,
        folders: &Paths,
        component: &[u8],
        suffix: &[u8],
        found: &mut Paths,
    ) -> Outcome<()> {
        let pattern = self.pattern_from_text(Text::new(component)?, Matching::FileName)?;
        let with_dots = !self.is_on(Flag::Globskipdots);
        for folder in folders.iter() {
            let entries = self.entries(folder)?;
            let usable = entries.iter().filter(|entry| {
                suffix.is_empty() || matches!(entry.kind, Kind::Directory | Kind::Symlink)
            });
            for name in usable
                .map(|entry| &entry.name[..])
                .chain([&b"."[..], b".."].into_iter().filter(|_| with_dots))
            {
                tick()?;
                let is_hidden = matches!(name, b"." | b"..") && !pattern.names_leading_dot();
                if !is_hidden && pattern.matches(name)? {
                    found.push(&[folder, name, suffix])?;
                }
            }
        }
        Ok(())
    }

    /// What `**` matches below `folder`: everything if no component follows it, otherwise the folders.
    fn descend(
        &self,
        folder: &[u8],
        next: Option<&[u8]>,
        follows_glob: bool,
        found: &mut Paths,
    ) -> Result<()> {
        if next.is_some() || (!folder.is_empty() && self.has_name(folder)?) {
            found.push(&[&folder[..folder.len() - usize::from(next.is_none() && follows_glob)]])?;
        }
        // A link is never descended into, but it counts as a folder unless `**` starts a longer pattern.
        let counts_links = !folder.is_empty() || next == Some(b"");
        let mut pending = Words::copy_of(&[Text::new(folder)?])?;
        while let Some(folder) = pending.pop() {
            for entry in self
                .entries(&folder)?
                .iter()
                .filter(|entry| self.is_on(Flag::Dotglob) || !entry.name.starts_with(b"."))
            {
                tick()?;
                let inside = Text::concat(&[&folder, &entry.name, b"/"])?;
                match (next, entry.kind) {
                    (None, _) => found.push(&[&folder, &entry.name])?,
                    (Some(_), Kind::Directory) => found.push(&[&inside])?,
                    (Some(_), Kind::Symlink) if counts_links => found.push(&[&inside])?,
                    _ => {}
                }
                if entry.kind == Kind::Directory {
                    pending.push(inside)?;
                }
            }
        }
        Ok(())
    }

    fn remove_ignored(&mut self, paths: &mut Words) -> Outcome<()> {
        let Some(list) = self.setting("GLOBIGNORE")?.filter(|list| !list.is_empty()) else {
            return Ok(());
        };
        paths.retain(|path| !matches!(path.rsplit_str("/").next(), Some(b"." | b"..")));
        for ignored in ignore_patterns(&list) {
            let pattern = self.pattern_from_text(Text::new(ignored)?, Matching::Path)?;
            let mut kept = Words::default();
            for path in paths.drain(..) {
                // Here only a final `*` matches a slash.
                let depth = ignored.find_iter("/").count();
                let end = path
                    .find_iter("/")
                    .nth(depth)
                    .filter(|_| ignored.ends_with(b"*"))
                    .unwrap_or(path.len());
                if path[..end].find_iter("/").count() != depth || !pattern.matches(&path[..end])? {
                    kept.push(path)?;
                }
            }
            *paths = kept;
        }
        Ok(())
    }
}

//! Pairs up the files to compare, and tells of those that cannot be compared.

use std::cmp::Ordering;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::mode;

use super::Differ;

/// One of two things to compare.
pub(super) struct Side {
    pub(super) path: Vec<u8>,
    /// `None` for an absent file that counts as empty.
    pub(super) metadata: Option<Metadata>,
}

/// The folders that are being compared, from the innermost outwards.
struct Folders<'a> {
    sides: &'a [Side; 2],
    parent: Option<&'a Folders<'a>>,
}

impl Side {
    fn is_dir(&self) -> bool {
        self.metadata.as_ref().is_some_and(Metadata::is_dir)
    }

    pub(super) fn is_same_file(&self, other: &Self) -> bool {
        let both = self.metadata.as_ref().zip(other.metadata.as_ref());
        both.is_some_and(|(mine, theirs)| mine.device != 0 && mine.is_same_file(theirs))
    }
}

impl Differ<'_> {
    pub(super) fn compare_operands(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let Some(mut sides) = self.describe([from.into(), to.into()], [true; 2], true)? else {
            return Ok(());
        };
        if sides[0].is_dir() != sides[1].is_dir()
            && sides.iter().all(|side| side.metadata.is_some())
        {
            let folder = usize::from(sides[1].is_dir());
            if sides[1 - folder].path == b"-" {
                return Err(Error::new("cannot compare '-' to a directory"));
            }
            let path = self.find_in(
                &sides[folder].path,
                path::base_name(&sides[1 - folder].path),
            )?;
            let Some(metadata) = self
                .cx
                .attempt(self.stat(&path).context(|| path.as_bstr()))?
            else {
                return Ok(());
            };
            sides[folder] = Side {
                path,
                metadata: Some(metadata),
            };
        }
        self.compare_sides(&sides, None)
    }

    fn find_in(&self, folder: &[u8], name: &[u8]) -> Result<Vec<u8>> {
        let path = path::join(folder, name);
        if !self.settings.ignore_name_case || self.cx.lstat(&path).optional()?.is_some() {
            return Ok(path);
        }
        let entries = self.cx.read_dir(folder).context(|| folder.as_bstr())?;
        let similar = entries
            .iter()
            .find(|entry| entry.name.eq_ignore_ascii_case(name));
        Ok(similar.map_or(path, |entry| path::join(folder, &entry.name)))
    }

    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        match path {
            b"-" => Ok(Metadata {
                modified: self.cx.now(),
                ..self.cx.fd(0)?.metadata()?
            }),
            _ if self.settings.no_dereference => self.cx.lstat(path),
            _ => self.cx.stat(path),
        }
    }

    /// `None` after reporting the files that cannot be looked at.
    fn describe(
        &self,
        paths: [Vec<u8>; 2],
        is_listed: [bool; 2],
        are_operands: bool,
    ) -> Result<Option<[Side; 2]>> {
        let mut found =
            [0, 1].map(|side| is_listed[side].then(|| self.stat(&paths[side])).transpose());
        for side in 0..2 {
            let is_missing = matches!(found[side], Err(Error::Os(Errno::NotFound)));
            let other_exists = matches!(found[1 - side], Ok(Some(_)));
            if are_operands && is_missing && other_exists && self.settings.may_be_absent[side] {
                found[side] = Ok(None);
            }
        }
        let ([first, second], [from, to]) = (found, paths);
        let first = self.cx.attempt(first.context(|| from.as_bstr()))?;
        let second = self.cx.attempt(second.context(|| to.as_bstr()))?;
        let side = |path, metadata| Side { path, metadata };
        Ok(first
            .zip(second)
            .map(|(first, second)| [side(from, first), side(to, second)]))
    }

    fn compare_sides(&self, sides: &[Side; 2], parent: Option<&Folders>) -> Result<()> {
        let [from, to] = sides;
        let (Some(first), Some(second)) = (
            from.metadata.as_ref().or(to.metadata.as_ref()),
            to.metadata.as_ref().or(from.metadata.as_ref()),
        ) else {
            return Ok(());
        };
        let [from_name, to_name] = self.shown_names(sides);
        match (first.kind, second.kind) {
            (Kind::Directory, Kind::Directory) if from.is_same_file(to) => Ok(()),
            (Kind::Directory, Kind::Directory) if parent.is_some() && !self.settings.recursive => {
                self.say(&[b"Common subdirectories: ", &from.path, b" and ", &to.path])
            }
            (Kind::Directory, Kind::Directory) => self.compare_folders(&Folders { sides, parent }),
            (Kind::Symlink, Kind::Symlink) => self.compare_links(sides),
            (Kind::File, Kind::File) => self.compare_contents(sides, parent.is_some()),
            (a, b)
                if parent.is_none()
                    && ![a, b]
                        .iter()
                        .any(|kind| matches!(kind, Kind::Directory | Kind::Symlink)) =>
            {
                self.compare_contents(sides, false)
            }
            _ if from.is_same_file(to) => self.report_identical(sides),
            _ => {
                self.note_difference();
                let [first, second] =
                    [first, second].map(|file| mode::kind_name(file.kind, file.size).as_bytes());
                self.say(&[
                    b"File ",
                    from_name,
                    b" is a ",
                    first,
                    b" while file ",
                    to_name,
                    b" is a ",
                    second,
                ])
            }
        }
    }

    fn compare_links(&self, sides: &[Side; 2]) -> Result<()> {
        let [from, to] = sides.each_ref().map(|side| {
            self.cx
                .read_link(&side.path)
                .context(|| side.path.as_bstr())
        });
        match (self.cx.attempt(from)?, self.cx.attempt(to)?) {
            (Some(from), Some(to)) if from == to => self.report_identical(sides),
            (Some(_), Some(_)) => {
                self.note_difference();
                self.say(&[
                    b"Symbolic links ",
                    &sides[0].path,
                    b" and ",
                    &sides[1].path,
                    b" differ",
                ])
            }
            _ => Ok(()),
        }
    }

    fn compare_folders(&self, folders: &Folders) -> Result<()> {
        let repeats = |side: usize| {
            let mut outer = std::iter::successors(folders.parent, |folders| folders.parent);
            let folder = &folders.sides[side];
            folder.metadata.is_none() || outer.any(|outer| outer.sides[side].is_same_file(folder))
        };
        if repeats(0) && repeats(1) {
            let path = &folders.sides[usize::from(folders.sides[0].metadata.is_none())].path;
            return self.cx.report(Error::new(format_args!(
                "{}: recursive directory loop",
                path.as_bstr()
            )));
        }
        let [from, to] = folders
            .sides
            .each_ref()
            .map(|side| self.list(side, folders.parent.is_none()));
        let (Some(from), Some(to)) = (self.cx.attempt(from)?, self.cx.attempt(to)?) else {
            return Ok(());
        };
        let (mut from, mut to) = (from.iter().peekable(), to.iter().peekable());
        loop {
            let order = from
                .peek()
                .zip(to.peek())
                .map_or(Ordering::Equal, |(from, to)| self.order(from, to));
            match [
                from.next_if(|_| order.is_le()),
                to.next_if(|_| order.is_ge()),
            ] {
                [None, None] => return Ok(()),
                names => self.compare_entries(names, folders)?,
            }
        }
    }

    fn order(&self, a: &[u8], b: &[u8]) -> Ordering {
        if !self.settings.ignore_name_case {
            return a.cmp(b);
        }
        a.iter()
            .map(u8::to_ascii_lowercase)
            .cmp(b.iter().map(u8::to_ascii_lowercase))
    }

    fn list(&self, folder: &Side, is_operand: bool) -> Result<Buffer<Vec<u8>>> {
        let mut names = Buffer::new();
        if folder.metadata.is_none() {
            return Ok(names);
        }
        let (entries, lease) = self
            .cx
            .read_dir(&folder.path)
            .context(|| folder.path.as_bstr())?
            .into_parts();
        names.hold(lease);
        let start = self.settings.starting_file.as_ref().filter(|_| is_operand);
        for entry in entries
            .into_iter()
            .filter(|entry| start.is_none_or(|start| self.order(&entry.name, start).is_ge()))
        {
            tick()?;
            let mut verdicts = self
                .excludes
                .iter()
                .map(|pattern| pattern.matches(&entry.name));
            if verdicts
                .find(|verdict| *verdict != Ok(false))
                .transpose()?
                .is_none()
            {
                names.push(entry.name)?;
            }
        }
        names.sort_by(|a, b| self.order(a, b));
        Ok(names)
    }

    fn compare_entries(&self, names: [Option<&Vec<u8>>; 2], folders: &Folders) -> Result<()> {
        tick()?;
        let Some(name) = names[0].or(names[1]) else {
            return Ok(());
        };
        if let Some(absent) =
            (0..2).find(|&side| names[side].is_none() && !self.settings.may_be_absent[side])
        {
            self.note_difference();
            return self.say(&[b"Only in ", &folders.sides[1 - absent].path, b": ", name]);
        }
        let paths =
            [0, 1].map(|side| path::join(&folders.sides[side].path, names[side].unwrap_or(name)));
        let sides = self.describe(paths, names.map(|name| name.is_some()), false)?;
        sides.map_or(Ok(()), |sides| self.compare_sides(&sides, Some(folders)))
    }
}

//! What a patch says about a file before its hunks: names, times and git's extra lines.

use jiff::tz::TimeZone;
use vbash_kernel::Timestamp;

use crate::clock;
use crate::diff::names::unquote_name;
use crate::framework::prelude::*;

const EMPTY_BLOB: &[u8] = b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";

/// How the hunks are written.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    /// `diff -u`
    #[default]
    Unified,
    /// `diff -c`
    Context,
    /// Plain `diff`.
    Normal,
    /// `diff -e`
    Ed,
    /// `git diff --binary`
    GitBinary,
}

/// How much there is of a file.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Extent {
    /// The header does not tell.
    #[default]
    Unknown,
    /// It has no lines.
    Empty,
    /// It does not exist.
    Absent,
}

/// How the new file comes from an old one of another name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// The old file goes.
    Renamed,
    /// The old file stays.
    Copied,
}

/// The file before or after the patch.
#[derive(Default)]
pub struct Version<'a> {
    /// With its prefix, such as `a/`. `None` for `/dev/null`.
    pub name: Option<Vec<u8>>,
    /// What follows the name on its line.
    pub time: &'a [u8],
    /// git's mode, such as `0o100644`.
    pub mode: Option<u32>,
    /// Whether it is known to be empty or absent.
    pub extent: Extent,
    is_null: bool,
}

/// What comes before the hunks of one file's patch.
#[derive(Default)]
pub struct Header<'a> {
    /// The format of its hunks.
    pub format: Format,
    /// The file before the patch.
    pub old: Version<'a>,
    /// The file after it.
    pub new: Version<'a>,
    /// The name after `Index:`.
    pub index: Option<Vec<u8>>,
    /// The word after `Prereq:`.
    pub prerequisite: Option<&'a [u8]>,
    /// Whether it has a `diff --git` line.
    pub is_git: bool,
    /// Set where git tells of a rename or a copy.
    pub relation: Option<Relation>,
    /// Whether git's lines tell of anything, so that this is a patch even with no hunk.
    pub(super) stands_alone: bool,
    /// Every line between the previous patch and the first hunk.
    pub text: &'a [&'a [u8]],
    /// The columns of blanks before each line.
    pub indent: usize,
    /// Whether the patch itself has CRLF line ends.
    pub has_crlf: bool,
}

impl<'a> Version<'a> {
    /// Reads what follows `--- `. A name may hold spaces if a tab ends it.
    pub(super) fn read_label(&mut self, label: &'a [u8]) {
        let label = label.trim_ascii_start();
        let end = label
            .find_byte(b'\t')
            .or_else(|| label.find_byteset(" \r"))
            .unwrap_or(label.len());
        let name = label[..end].trim_ascii_end();
        let (name, time) =
            unquote_name(label).unwrap_or_else(|| (name.into(), &label[name.len()..]));
        (self.time, self.is_null) = (time, name == b"/dev/null");
        self.name = Some(name).filter(|name| !self.is_null && !name.is_empty());
    }

    /// The first hunk has no lines of this version. `diff -N` dates an absent file at the epoch, in any zone.
    pub(super) fn note_no_lines(&mut self) {
        let time =
            Some(self.time).filter(|time| time.contains_str("1970") || time.contains_str("1969"));
        let time =
            time.and_then(|time| clock::parse_date(time, Timestamp::UNIX_EPOCH, &TimeZone::UTC));
        let is_epoch = time.is_some_and(|time| time.as_second().abs() <= 25 * 3600);
        let is_absent = self.is_null || is_epoch || self.extent == Extent::Absent;
        self.extent = if is_absent {
            Extent::Absent
        } else {
            Extent::Empty
        };
    }

    fn read_hash(&mut self, hash: &[u8]) {
        if hash.iter().all(|&digit| digit == b'0') {
            self.extent = Extent::Absent;
        } else if EMPTY_BLOB.starts_with(hash) {
            self.extent = Extent::Empty;
        }
    }
}

impl Header<'_> {
    /// Makes it the header of the patch that undoes this one.
    pub fn reverse(&mut self) {
        std::mem::swap(&mut self.old, &mut self.new);
    }

    /// Reads what follows `diff --git `. Where names hold spaces, it relies on their being alike.
    pub(super) fn read_git_names(&mut self, names: &[u8]) {
        let name = |text: &[u8]| unquote_name(text).map_or_else(|| text.into(), |(name, _)| name);
        let middle = names.len() / 2;
        let is_symmetric =
            names.get(middle) == Some(&b' ') && names.ends_with(&names[middle.min(2)..middle]);
        let space = match unquote_name(names) {
            Some((_, rest)) => Some(names.len() - rest.len()).filter(|_| !rest.is_empty()),
            None if is_symmetric => Some(middle),
            None => names
                .find(" \"")
                .or_else(|| names.find(" b/"))
                .or_else(|| names.find_byte(b' ')),
        };
        (self.old.name, self.new.name) = space
            .map(|space| (name(&names[..space]), name(&names[space + 1..])))
            .unzip();
        self.is_git = true;
    }

    pub(super) fn read_git_line(&mut self, line: &[u8]) {
        let mode = |text: &[u8]| u32::from_str_radix(text.to_str().ok()?, 8).ok();
        let words: Vec<&[u8]> = line.splitn_str(4, " ").collect();
        match words[..] {
            [b"old", b"mode", bits] => self.old.mode = mode(bits),
            [b"new", b"mode", bits] => self.new.mode = mode(bits),
            [b"deleted", b"file", b"mode", bits] => {
                (self.old.mode, self.new.extent) = (mode(bits), Extent::Absent)
            }
            [b"new", b"file", b"mode", bits] => {
                (self.new.mode, self.old.extent) = (mode(bits), Extent::Absent)
            }
            [b"rename", b"from" | b"to", ..] => self.relation = Some(Relation::Renamed),
            [b"copy", b"from" | b"to", ..] => self.relation = Some(Relation::Copied),
            [b"index", hashes, ref bits @ ..] => {
                let Some((old, new)) = hashes.split_once_str("..") else {
                    return;
                };
                self.old.read_hash(old);
                self.new.read_hash(new);
                if let [bits] = bits {
                    (self.old.mode, self.new.mode) = (mode(bits), mode(bits));
                }
            }
            _ => return,
        }
        self.stands_alone = true;
    }
}

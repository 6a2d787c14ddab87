//! What the options of `tar` ask for.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set};
use vbash_toolkit::mode::Mode;

use super::member::BLOCK;
use super::writer::Dialect;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Create,
    List,
    Extract,
    Compare,
    Append,
    Update,
    Concatenate,
    Delete,
}

/// What becomes of a file that is in a member's way.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Existing {
    #[default]
    Replace,
    Overwrite,
    RemoveTree,
    Refuse,
    Skip,
    KeepNewer,
}

/// How much of a folder that holds a certain file is left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tagged {
    AllButTag,
    Contents,
    Everything,
}

/// The arguments whose order matters.
pub(super) enum Item {
    Name(Vec<u8>),
    NameList(Vec<u8>),
    Folder(Vec<u8>),
    Exclude(Vec<u8>),
    ExcludeList(Vec<u8>),
}

/// The options that apply to the items after them.
#[derive(Clone, Copy, Default)]
pub(super) struct Matching {
    pub(super) wildcards: Option<bool>,
    pub(super) anchored: Option<bool>,
    pub(super) ignore_case: bool,
    pub(super) stops_at_slash: bool,
    pub(super) no_recursion: bool,
    pub(super) null: bool,
    pub(super) verbatim: bool,
}

#[derive(Default)]
pub(in crate::archives) struct Settings {
    pub(super) operations: Vec<Operation>,
    pub(super) file: Option<Vec<u8>>,
    pub(super) items: Vec<(Item, Matching)>,
    pub(super) matching: Matching,
    pub(super) tags: Vec<(Vec<u8>, Tagged)>,
    pub(super) occurrence: Option<u64>,
    pub(super) starting_file: Option<Vec<u8>>,
    /// The date or file of `--newer`, and whether a change of attributes counts.
    pub(super) newer: Option<(Vec<u8>, bool)>,
    pub(super) compressor: Option<Vec<u8>>,
    pub(super) auto_compress: bool,
    pub(super) dialect: Dialect,
    record_size: Option<u64>,
    pub(super) ignore_zeros: bool,
    pub(super) existing: Existing,
    pub(super) keep_folder_links: bool,
    pub(super) keep_folder_attributes: bool,
    pub(super) top_level: Option<Vec<u8>>,
    pub(super) to_stdout: bool,
    pub(super) to_command: Option<Vec<u8>>,
    pub(super) ignores_command_errors: bool,
    /// The method of `--backup`, which is empty if it names none.
    pub(super) backup: Option<Vec<u8>>,
    pub(super) backup_suffix: Option<Vec<u8>>,
    pub(super) touch: bool,
    pub(super) same_permissions: bool,
    pub(super) remove_files: bool,
    pub(super) ignore_failed_read: bool,
    pub(super) dereference: bool,
    pub(super) hard_dereference: bool,
    pub(super) one_file_system: bool,
    pub(super) absolute_names: bool,
    pub(super) strip: usize,
    pub(super) transforms: Vec<Vec<u8>>,
    pub(super) owner: Option<Vec<u8>>,
    pub(super) group: Option<Vec<u8>>,
    pub(super) mode: Option<Mode>,
    pub(super) mtime: Option<Vec<u8>>,
    pub(super) clamp_mtime: bool,
    pub(super) numeric_owner: bool,
    pub(super) verbosity: u8,
    pub(super) full_time: bool,
    pub(super) utc: bool,
    pub(super) show_transformed: bool,
    pub(super) totals: bool,
    pub(super) warnings: Vec<Vec<u8>>,
}

pub(super) const CACHE_TAG: &[u8] = b"CACHEDIR.TAG";

impl Settings {
    pub(super) fn archive(&self) -> &[u8] {
        self.file.as_deref().unwrap_or(b"-")
    }

    pub(super) fn add(&mut self, item: Item) -> Result<()> {
        push(&mut self.items, (item, self.matching))
    }

    pub(super) fn exclude_all(&mut self, patterns: &str) {
        self.items.extend(
            patterns
                .split(' ')
                .map(|pattern| (Item::Exclude(pattern.into()), Matching::default())),
        );
    }

    pub(super) fn tag(&mut self, name: &[u8], effect: Tagged) -> Result<()> {
        push(&mut self.tags, (name.to_vec(), effect))
    }

    pub(super) fn record_size(&self) -> u64 {
        self.record_size.unwrap_or(20 * BLOCK as u64)
    }

    pub(super) fn set_record_size(&mut self, size: u64) -> Result<()> {
        if size == 0 || size > 1 << 40 || !size.is_multiple_of(BLOCK as u64) {
            return Err(Error::usage("Record size must be a multiple of 512."));
        }
        set(&mut self.record_size, size)
    }
}

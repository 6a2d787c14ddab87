//! Patches, and the headers of their files.

use super::Change;
use super::report::Report;
use crate::paths::Quoting;
use crate::prelude::*;

pub const NO_FILE: &[u8] = b"/dev/null";

impl Report<'_> {
    /// A path in a patch's header. `side` is 0 for the old one.
    pub(super) fn label(&self, side: usize, path: &[u8]) -> Result<Vec<u8>> {
        let side = side ^ usize::from(self.options.is_reversed);
        let usual: &[u8] = if self.repo.config.is_on("diff.noprefix") {
            b""
        } else {
            [b"a/", b"b/"][side]
        };
        let path = self.shown(path);
        let label = bytes![
            self.options.prefixes[side].as_deref().unwrap_or(usual),
            path.strip_prefix(b"/").unwrap_or(path)
        ];
        Ok(Quoting::of(&self.repo.config, false)?
            .apply(&label)
            .into_owned())
    }

    pub(super) fn index_id(&self, version: Option<Version>) -> Result<String> {
        self.repo.abbreviate(
            Version::columns(version).1,
            if self.options.has_full_ids {
                Some(40)
            } else {
                // `--no-abbrev` is not about these.
                self.options
                    .abbrev
                    .filter(|_| self.options.has_long_raw_ids != Some(true))
            },
        )
    }

    pub(super) fn patch(&self, change: &Change) -> Result<()> {
        match change.letter() {
            'U' => return self.line(bytes!["* Unmerged path ", self.shown(&change.path)]),
            'T' => {
                self.patch(&Change::new(change.old_path(), [change.old, None]))?;
                return self.patch(&Change::new(&change.path, [None, change.new]));
            }
            _ => {}
        }
        if self.lists_commits_of(change) {
            return self.submodule_log(change);
        }
        // A file that is compared by name with none has its own name on both sides.
        let old_path = if change.old.is_some() {
            change.old_path()
        } else {
            &change.path
        };
        let path = if change.new.is_some() {
            &change.path
        } else {
            old_path
        };
        let labels = [self.label(0, old_path)?, self.label(1, path)?];
        let mut header = vec![bytes!["diff --git ", labels[0], " ", labels[1]]];
        header.extend(self.events(change)?);
        let is_eventful = header.len() > 1;
        let print = |header: &[Vec<u8>]| {
            header
                .iter()
                .try_for_each(|line| self.line(self.colors.meta.paint(line)))
        };
        let has_same_ids = change.old.map(|old| old.id) == change.new.map(|new| new.id);
        if has_same_ids && !change.dirt.iter().any(|dirt| dirt.is_any()) {
            return print(&header);
        }
        let contents = self.contents(change)?;
        let is_binary = contents.is_binary && !self.options.is_text;
        if !has_same_ids {
            header
                .push(self.index_line(change, contents.is_binary && self.options.encodes_binary)?);
        }
        let [old_label, new_label] = [(change.old, &labels[0]), (change.new, &labels[1])]
            .map(|(version, label)| version.map_or(NO_FILE, |_| label));
        if self.options.omits_deleted && change.new.is_none() {
            return print(&header);
        }
        if is_binary {
            print(&header)?;
            if self.options.encodes_binary {
                return self.binary_patch(&contents);
            }
            return self.line(bytes![
                "Binary files ",
                old_label,
                " and ",
                new_label,
                " differ"
            ]);
        }
        let compared = self.compare(&contents)?;
        if compared.edits.is_empty() {
            return if is_eventful { print(&header) } else { Ok(()) };
        }
        print(&header)?;
        for (sign, label) in [("--- ", old_label), ("+++ ", new_label)] {
            // A tab shows `patch` where a name with blanks ends.
            let end = if label.contains(&b' ') { "\t" } else { "" };
            self.line(bytes![self.colors.meta.paint(bytes![sign, label]), end])?;
        }
        self.hunks(path, &compared)
    }

    fn index_line(&self, change: &Change, has_full_ids: bool) -> Result<Vec<u8>> {
        let id = |version| {
            if has_full_ids {
                Ok(Version::columns(version).1.to_string())
            } else {
                self.index_id(version)
            }
        };
        // Standard input has no id.
        let is_file = |path: &[u8]| {
            path != b"-" || change.source.is_none() || change.renamed_from().is_some()
        };
        let old_id = id(change.old.filter(|_| is_file(change.old_path())))?;
        let new_id = id(change.new.filter(|_| is_file(&change.path)))?;
        let mut line = format!("index {old_id}..{new_id}");
        if let (Some(old), Some(new)) = (change.old, change.new)
            && old.mode == new.mode
        {
            line += &format!(" {}", old.mode);
        }
        Ok(line.into())
    }

    /// The header's lines about modes and renames.
    fn events(&self, change: &Change) -> Result<Vec<Vec<u8>>> {
        let mut lines = match (change.old, change.new) {
            (None, Some(new)) => vec![format!("new file mode {}", new.mode).into()],
            (Some(old), None) => vec![format!("deleted file mode {}", old.mode).into()],
            (Some(old), Some(new)) if old.mode != new.mode => {
                vec![
                    format!("old mode {}", old.mode).into(),
                    format!("new mode {}", new.mode).into(),
                ]
            }
            _ => Vec::new(),
        };
        if let Some((source, similarity)) = change.renamed_from() {
            let verb = if change.is_copy { "copy" } else { "rename" };
            let quoting = Quoting::of(&self.repo.config, false)?;
            lines.push(format!("similarity index {similarity}%").into());
            lines.push(bytes![verb, " from ", quoting.apply(self.shown(source))]);
            lines.push(bytes![
                verb,
                " to ",
                quoting.apply(self.shown(&change.path))
            ]);
        }
        Ok(lines)
    }
}

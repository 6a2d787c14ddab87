//! Working out what patches make of each file.

use std::collections::BTreeMap;

use vbash_toolkit::diff::patchfile::{Extent, Format, Header, Hunk, Parser, Relation, Role};

use super::{Settings, binary};
use crate::diff::lines::split_lines;
use crate::index::{Index, require_safe};
use crate::object::hash_object;
use crate::paths::is_within;
use crate::prelude::*;

/// A file's mode and content, if it exists.
pub(super) type State = Option<(Mode, Rc<Buffer>)>;

pub(super) struct Patcher<'a> {
    pub cx: &'a Context<'a>,
    pub settings: &'a Settings,
    pub repo: Option<&'a Repo<'a>>,
    pub index: Index,
    pub results: BTreeMap<Vec<u8>, State>,
    /// If set, each file starts as the blob that its patch names, and is noted here.
    pub originals: Option<Index>,
}

/// What follows a file's header.
enum Body<'a> {
    Hunks(&'a [Hunk<'a>]),
    /// The lines from its first block on. There are none if it only says that the files differ.
    Binary(&'a [&'a [u8]]),
}

impl<'a> Patcher<'a> {
    pub fn new(
        cx: &'a Context<'a>,
        settings: &'a Settings,
        repo: Option<&'a Repo<'a>>,
        index: Index,
    ) -> Self {
        Self {
            cx,
            settings,
            repo,
            index,
            results: BTreeMap::new(),
            originals: None,
        }
    }

    pub fn read_patches(&mut self, text: &[u8]) -> Result<()> {
        let lines = split_lines(text)?;
        let (mut parser, mut is_empty) = (Parser::new(&lines, true), true);
        while let Some(mut header) = parser.next_header(None)? {
            if !matches!(header.format, Format::Unified | Format::GitBinary) {
                return Err(error!("only unified and binary patches are supported"));
            }
            let mut hunks = Buffer::new();
            while let Some(hunk) = parser.next_hunk()? {
                hunks.push(hunk)?;
                if parser.has_run_out() {
                    return Err(error!("corrupt patch at line {}", parser.lines_read() + 1)
                        .with_status(128));
                }
            }
            if [header.old.mode, header.new.mode].contains(&Some(Mode::Submodule as u32)) {
                return Err(error!("patches of submodules are not supported"));
            }
            if self.settings.is_reversed {
                header.reverse();
                hunks.iter_mut().for_each(Hunk::reverse);
            }
            let only_differs = |line: &&[u8]| line.starts_with(b"Binary files ");
            let body = if header.format == Format::GitBinary {
                Body::Binary(&lines[parser.lines_read()..])
            } else if hunks.is_empty() && header.text.iter().any(only_differs) {
                Body::Binary(&[])
            } else {
                Body::Hunks(&hunks)
            };
            self.patch(&header, body)?;
            is_empty = false;
        }
        if is_empty && !self.settings.allows_empty {
            Err(error!("No valid patches in input (allow with \"--allow-empty\")").with_status(128))
        } else {
            Ok(())
        }
    }

    /// git's own patches name paths from the top, and others from the working folder.
    fn path(&self, name: &[u8], is_git: bool) -> Result<Vec<u8>> {
        let stripped = name
            .splitn_str(self.settings.strip.unwrap_or(1) + 1, "/")
            .last()
            .unwrap_or(name);
        let prefix = self
            .repo
            .filter(|_| !is_git)
            .map_or(&[][..], |repo| &repo.prefix);
        let path = bytes![
            prefix,
            path::join(
                self.settings.folder.as_deref().unwrap_or_default(),
                stripped
            )
        ];
        require_safe(&path, Mode::File).map(|()| path)
    }

    fn patch(&mut self, header: &Header, body: Body) -> Result<()> {
        let [old, new] = [&header.old, &header.new]
            .map(|side| side.name.as_ref().filter(|_| side.extent != Extent::Absent));
        let [old, new] =
            [old, new].map(|name| name.map(|name| self.path(name, header.is_git)).transpose());
        let (old, new) = (old?, new?);
        let old = if header.relation.is_some() {
            old
        } else {
            old.map(|old| new.clone().unwrap_or(old))
        };
        let shown = old
            .as_ref()
            .or(new.as_ref())
            .ok_or_else(|| error!("the patch names no file"))?
            .as_bstr();
        if self.repo.is_some_and(|repo| {
            !repo.prefix.is_empty() && !is_within(shown, path::trim_slashes(&repo.prefix))
        }) {
            return self
                .cx
                .write_stderr(format!("Skipped patch '{shown}'.\n").as_bytes());
        }
        if self.settings.is_verbose {
            self.cx
                .write_stderr(format!("Checking patch {shown}...\n").as_bytes())?;
        }
        let has_returns = match body {
            Body::Hunks(hunks) => {
                let mut lines = hunks.iter().flat_map(Hunk::old_lines);
                lines.any(|line| line.text.ends_with(b"\r"))
            }
            Body::Binary(_) => true,
        };
        if let Some(path) = &old {
            self.note_original(header, path)?;
        }
        let state = match &old {
            // The source of a copy or a rename is the file as it was before any patch.
            Some(path) if header.relation.is_some() => self.read_original(path, has_returns)?,
            Some(path) => self.read(path, has_returns)?,
            None => Some((Mode::File, Rc::default())),
        };
        let (mode, content) = state.ok_or_else(|| error!("{shown}: No such file or directory"))?;
        if let Some(path) = new.as_ref().filter(|_| new != old)
            && self.read(path, false)?.is_some()
        {
            return Err(error!(
                "{}: already exists in working directory",
                path.as_bstr()
            ));
        }
        let patched = match body {
            Body::Hunks(hunks) => self.apply_hunks(&content, hunks, shown)?,
            Body::Binary(lines) => self.apply_binary(header, &content, lines, shown)?,
        };
        if new.is_none() && !patched.is_empty() {
            return Err(error!(
                "removal patch leaves file contents\nerror: {shown}: patch does not apply"
            ));
        }
        self.results.extend(
            old.filter(|_| header.relation != Some(Relation::Copied))
                .map(|path| (path, None)),
        );
        self.results.extend(new.map(|path| {
            (
                path,
                Some((
                    header.new.mode.map_or(mode, Mode::from_bits),
                    Rc::new(patched),
                )),
            )
        }));
        Ok(())
    }

    /// The names of the blobs before and after, which may be cut short.
    fn blob_names<'h>(&self, header: &Header<'h>) -> Option<[&'h [u8]; 2]> {
        let line = header
            .text
            .iter()
            .rev()
            .find_map(|line| line.strip_prefix(b"index "))?;
        let (old, new) = line.fields().next()?.split_once_str("..")?;
        Some(if self.settings.is_reversed {
            [new, old]
        } else {
            [old, new]
        })
    }

    fn note_original(&mut self, header: &Header, path: &[u8]) -> Result<()> {
        let names = self.blob_names(header);
        let (Some(repo), Some(originals)) = (self.repo, &mut self.originals) else {
            return Ok(());
        };
        if originals.get(path).is_some() || self.results.contains_key(path) {
            return Ok(());
        }
        let version = match names {
            Some([name, _]) => repo.resolve_as(name, ObjectKind::Blob)?.map(|id| Version {
                mode: header.old.mode.map_or(Mode::File, Mode::from_bits),
                id,
            }),
            // It only renames the file, or changes its mode.
            None => repo.find_path(repo.head_tree()?, path)?,
        };
        let lacking = || {
            error!(
                "repository lacks the blob of '{}' for a 3-way merge",
                path.as_bstr()
            )
        };
        let version = version.ok_or_else(lacking)?;
        originals.set(path, Some(version))?;
        self.index.set(path, Some(version))
    }

    /// It has no context, so the names of the blobs must show that it fits.
    fn apply_binary(
        &self,
        header: &Header,
        content: &[u8],
        lines: &[&[u8]],
        shown: &bstr::BStr,
    ) -> Result<Buffer> {
        let ids = self.blob_names(header).map(|names| names.map(Id::from_hex));
        let Some([Ok(old), Ok(new)]) = ids else {
            return Err(error!(
                "cannot apply binary patch to '{shown}' without full index line"
            ));
        };
        let is_named = |id: Id, content: &[u8]| match id.is_null() {
            true => Ok(content.is_empty()),
            false => hash_object(ObjectKind::Blob, content).map(|found| found == id),
        };
        if !is_named(old, content)? {
            return Err(error!(
                "the patch applies to '{shown}' ({old}), which does not match the current contents."
            ));
        }
        let patched = match self.repo {
            _ if new.is_null() => Some(Buffer::new()),
            Some(repo) if repo.store.contains(new)? => {
                Some(Buffer::adopt(repo.blob(new)?.to_vec())?)
            }
            _ => binary::apply(lines, content, self.settings.is_reversed)?,
        };
        match patched {
            Some(patched) if is_named(new, &patched)? => Ok(patched),
            _ => Err(error!(
                "the binary patch to '{shown}' is corrupt, or holds no content"
            )),
        }
    }

    /// There is no fuzz. A hunk with no context after it belongs at the end, and one for line 1 at the start.
    fn apply_hunks(&self, content: &[u8], hunks: &[Hunk], shown: &bstr::BStr) -> Result<Buffer> {
        let (lines, mut patched, mut copied) = (split_lines(content)?, Buffer::new(), 0);
        for hunk in hunks {
            let expected: Vec<_> = hunk
                .old_lines()
                .map(|line| bytes![line.text, if line.has_newline { "\n" } else { "" }])
                .collect();
            let is_anchored = |anchored: bool| anchored && !self.settings.ignores_context;
            let mut starts: Vec<usize> =
                (copied..(lines.len() + 1).saturating_sub(expected.len())).collect();
            starts.retain(|&start| {
                !(is_anchored(hunk.old.start == 0) && start > 0
                    || is_anchored(hunk.context().1 == 0) && start + expected.len() < lines.len())
            });
            sort_by(&mut starts, |a, b| {
                a.abs_diff(hunk.old.start).cmp(&b.abs_diff(hunk.old.start))
            })?;
            let fits = |&start: &usize| {
                tick_bytes(expected.len()).is_ok()
                    && expected.iter().eq(&lines[start..start + expected.len()])
            };
            let failure = || {
                error!(
                    "patch failed: {shown}:{}\nerror: {shown}: patch does not apply",
                    hunk.old.start + 1
                )
            };
            let start = starts.into_iter().find(fits);
            let start = tick().and_then(|()| start.ok_or_else(failure))?;
            lines[copied..start]
                .iter()
                .try_for_each(|line| patched.extend_from_slice(line))?;
            for line in hunk.lines.iter().filter(|line| line.role != Role::Deleted) {
                patched.extend_from_slice(&bytes![
                    line.text,
                    if line.has_newline { "\n" } else { "" }
                ])?;
            }
            copied = start + expected.len();
        }
        lines[copied..]
            .iter()
            .try_for_each(|line| patched.extend_from_slice(line))
            .map(|()| patched)
    }
}

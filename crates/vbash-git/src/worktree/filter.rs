//! Files with a `filter` attribute. A filter is a program, and is never run.
//!
//! Its definition is often in the user's own config, which the sandbox does not show, so the attribute
//! alone counts. Such a file is never stored raw, and never gets what git stores in its place.

use super::lfs::{self, POINTER_LIMIT, Pointer};
use super::probe::Purpose;
use crate::index::Entry;
use crate::object::hash_object;
use crate::paths::Attribute;
use crate::prelude::*;

/// The filter of one path.
pub(super) struct Filter {
    name: Vec<u8>,
    path: Vec<u8>,
}

/// What a file of the work tree is to hold.
pub(super) enum Content {
    Bytes(Rc<Buffer>),
    /// The same as the file at this path.
    CopyOf(Vec<u8>),
}

impl Content {
    pub(super) fn write_to(&self, process: &Process, file: &File) -> Result<()> {
        match self {
            Self::Bytes(content) => file.write_all(content),
            Self::CopyOf(source) => lfs::each_chunk(process, source, |chunk| file.write_all(chunk)),
        }
    }
}

impl Filter {
    pub(super) fn of(path: &[u8], attribute: Attribute) -> Option<Self> {
        match attribute {
            Attribute::Value(name) if !name.is_empty() => Some(Self {
                name,
                path: path.to_vec(),
            }),
            _ => None,
        }
    }

    fn is_lfs(&self) -> bool {
        self.name == b"lfs"
    }

    fn refusal(&self) -> Error {
        fatal!(
            "'{}' needs the filter '{}', and filters are never run",
            self.path.as_bstr(),
            self.name.as_bstr()
        )
    }

    /// Whether the filter would store `content` as it is.
    fn leaves_alone(&self, content: &[u8]) -> bool {
        self.is_lfs() && (content.is_empty() || Pointer::parse(content).is_some())
    }

    /// `content` as it is stored, if that needs no program.
    pub(super) fn pass_on(&self, content: Buffer) -> Result<Buffer> {
        if self.leaves_alone(&content) {
            Ok(content)
        } else {
            Err(self.refusal())
        }
    }

    /// The file's content, if the filter would store that as it is.
    fn plain_content(&self, repo: &Repo) -> Result<Option<Buffer>> {
        let file = repo.work_path(&self.path)?;
        let found = repo.probe().stat(&self.path)?;
        if !found.is_some_and(|found| found.is_file() && found.size < POINTER_LIMIT) {
            return Ok(None);
        }
        Ok(Some(repo.cx.read_file(&file)?).filter(|content| self.leaves_alone(content)))
    }

    /// What git would store for the file, to show in a diff.
    pub(super) fn cleaned(&self, repo: &Repo) -> Result<Buffer> {
        if !self.is_lfs() {
            return Err(self.refusal());
        }
        match self.plain_content(repo)? {
            Some(content) => Ok(content),
            None => Buffer::adopt(Pointer::of_file(repo.cx, &repo.work_path(&self.path)?)?.text()),
        }
    }

    /// The id for a file whose stat does not prove it unchanged. One that has changed can be
    /// compared, but not stored.
    pub(super) fn identify(
        &self,
        repo: &Repo,
        file: &Metadata,
        known: Option<&Entry>,
        purpose: Purpose,
    ) -> Result<Id> {
        if let Some(content) = self.plain_content(repo)? {
            return purpose.identify(repo, &content);
        }
        let staged = known.filter(|entry| entry.version.mode.is_regular());
        if let Some(entry) = staged
            && self.is_as_staged(repo, file, entry)?
        {
            return Ok(entry.version.id);
        }
        match purpose {
            Purpose::Store => Err(self.refusal()),
            Purpose::Compare if self.is_lfs() => {
                hash_object(ObjectKind::Blob, &self.cleaned(repo)?)
            }
            // Only the filter knows the id. Any that is not the staged one tells of a change.
            Purpose::Compare => hash_object(ObjectKind::Tag, &self.path),
        }
    }

    fn is_as_staged(&self, repo: &Repo, file: &Metadata, entry: &Entry) -> Result<bool> {
        // Its times are to the nanosecond, and there is nothing else to go by.
        if !self.is_lfs() && entry.stat.matches(file) {
            return Ok(true);
        }
        let Some(blob) = repo.store.find(entry.version.id)? else {
            return Ok(false);
        };
        let path = repo.work_path(&self.path)?;
        Ok(match Pointer::parse(&blob.data).filter(|_| self.is_lfs()) {
            Some(pointer) => {
                pointer.size == file.size && pointer == Pointer::of_file(repo.cx, &path)?
            }
            // It was stored without the filter, or checked out without it.
            None => {
                blob.data.len() as u64 == file.size
                    && blob.data[..] == repo.cx.read_file(&path)?[..]
            }
        })
    }

    /// What the work tree gets for `blob`, if that needs no program.
    pub(super) fn smudged(&self, repo: &Repo, blob: Rc<Buffer>) -> Result<Content> {
        if !self.leaves_alone(&blob) {
            return Err(self.refusal());
        }
        let Some(pointer) = Pointer::parse(&blob) else {
            return Ok(Content::Bytes(blob));
        };
        if let Some(object) = pointer.object(repo)? {
            return Ok(Content::CopyOf(object));
        }
        // Where the user has only a pointer, another one takes nothing away.
        match self.plain_content(repo)? {
            Some(content) if !content.is_empty() => Ok(Content::Bytes(blob)),
            _ => Err(self.refusal()),
        }
    }
}

impl Repo<'_> {
    /// Fails if the file at `path` is the only copy here of what its staged pointer stands for.
    pub(super) fn require_other_copy(&self, path: &[u8], entry: &Entry) -> Result<()> {
        let filter = self.conversion(path)?.filter;
        let Some(filter) =
            filter.filter(|filter| filter.is_lfs() && entry.version.mode.is_regular())
        else {
            return Ok(());
        };
        let blob = self.store.read_as(entry.version.id, ObjectKind::Blob)?;
        if let Some(pointer) = Pointer::parse(&blob)
            && pointer.object(self)?.is_none()
            && self
                .probe()
                .stat(path)?
                .is_some_and(|found| found.is_file())
            && filter.plain_content(self)?.is_none()
        {
            return Err(filter.refusal());
        }
        Ok(())
    }
}

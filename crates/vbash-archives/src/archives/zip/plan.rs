//! Works out what `zip` does to each member.

use indexmap::IndexMap;
use vbash_toolkit::clock;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::walk::{Follow, Step, Walk};

use super::Globs;
use super::archive::Member;
use super::pack::{Operation, Settings, notify};

/// About what the plan, and then the writer, keep for a member beside its name.
const ENTRY_SIZE: usize = 1024;

#[derive(Default)]
pub(super) struct Entry {
    /// Its index in the old archive.
    pub(super) old: Option<usize>,
    /// The file that it is to hold.
    pub(super) source: Option<(Vec<u8>, Metadata)>,
    pub(super) is_deleted: bool,
}

pub(super) struct Plan<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    members: &'a [Member],
    archive: Option<Metadata>,
    included: Globs,
    excluded: Globs,
    pub(super) entries: IndexMap<Vec<u8>, Entry>,
    lease: Lease,
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        cx: &'a Context<'a>,
        settings: &'a Settings,
        archive: &[u8],
        members: &'a [Member],
    ) -> Result<Self> {
        let lease = Lease::new(
            members
                .iter()
                .map(|member| ENTRY_SIZE + 2 * member.name.len())
                .sum(),
        )?;
        let entry = |member: &Member| {
            (
                member.name.clone(),
                Entry {
                    old: Some(member.index),
                    ..Entry::default()
                },
            )
        };
        let (included, excluded) = (
            Globs::new(&settings.included, false)?,
            Globs::new(&settings.excluded, false)?,
        );
        let (archive, entries) = (
            cx.stat(archive).optional()?,
            members.iter().map(entry).collect(),
        );
        Ok(Self {
            cx,
            settings,
            members,
            archive,
            included,
            excluded,
            entries,
            lease,
        })
    }

    pub(super) fn has_changes(&self) -> bool {
        self.entries
            .values()
            .any(|entry| entry.is_deleted || entry.source.is_some())
    }

    pub(super) fn take(&mut self, operand: &[u8]) -> Result<()> {
        let is_matched = match operand {
            _ if self.settings.operation == Operation::Delete => self.delete(operand)?,
            b"-" => self
                .consider(operand, self.cx.fd(0)?.metadata()?)
                .map(|()| true)?,
            _ => self.walk(operand)?,
        };
        if is_matched {
            Ok(())
        } else {
            self.warn("name not matched", operand)
        }
    }

    fn warn(&self, problem: &str, name: &[u8]) -> Result<()> {
        notify(
            self.cx,
            self.settings,
            &format!("\tzip warning: {problem}: {}", name.as_bstr()),
        )
    }

    fn delete(&mut self, glob: &[u8]) -> Result<bool> {
        let (glob, mut is_matched) = (Globs::new(&[glob.to_vec()], false)?, false);
        for (name, entry) in &mut self.entries {
            if glob.find(name)?.is_some() && self.excluded.find(name)?.is_none() {
                (entry.is_deleted, is_matched) = (true, true);
            }
        }
        Ok(is_matched)
    }

    fn walk(&mut self, root: &[u8]) -> Result<bool> {
        let mut walk = Walk::new(
            self.cx,
            root,
            if self.settings.keeps_links {
                Follow::Never
            } else {
                Follow::Always
            },
        );
        while let Some(step) = walk.step()? {
            match (step, walk.kind()) {
                (Step::Leave, _) => {}
                // A mere warning would leave an archive that lacks files, with status 0.
                (Step::Inaccessible(Errno::Io) | Step::Unreadable(Errno::Io), _) => {
                    return Err(Errno::Io).context(|| String::from_utf8_lossy(walk.path()));
                }
                (Step::Inaccessible(_), _) if walk.depth() == 0 => return Ok(false),
                (Step::Unreadable(errno), _) => self.warn(&errno.to_string(), walk.path())?,
                (Step::Visit, Kind::File | Kind::Directory) => {
                    self.consider(walk.path(), walk.metadata()?)?
                }
                (Step::Visit, Kind::Symlink) if self.settings.keeps_links => {
                    self.consider(walk.path(), walk.metadata()?)?
                }
                _ => self.warn("name not matched", walk.path())?,
            }
            if !self.settings.recurses {
                break;
            }
        }
        Ok(true)
    }

    fn consider(&mut self, file: &[u8], metadata: Metadata) -> Result<()> {
        let settings = self.settings;
        let parts = path::components(if settings.drops_paths {
            path::base_name(file)
        } else {
            file
        });
        let mut name = bstr::join("/", parts.filter(|part| *part != b"."));
        if metadata.is_dir() {
            name = path::join(&name, b"");
        }
        if name.is_empty()
            || metadata.is_dir() && (settings.drops_paths || settings.drops_folders)
            || self
                .archive
                .as_ref()
                .is_some_and(|archive| archive.is_same_file(&metadata))
            || self.excluded.find(&name)?.is_some()
            || !settings.included.is_empty() && self.included.find(&name)?.is_none()
        {
            return Ok(());
        }
        let known = self.entries.get(&name);
        if let Some((other, _)) = known
            .and_then(|entry| entry.source.as_ref())
            .filter(|(_, old)| !old.is_same_file(&metadata))
        {
            let message = format_args!(
                "cannot repeat names in zip file: {} and {}",
                quote(other),
                quote(file)
            );
            return Err(Error::new(message).with_status(16));
        }
        let stored = known
            .and_then(|entry| entry.old)
            .map(|index| self.members[index].modified(&clock::zone(&self.cx.environment())));
        // Archives hold even seconds.
        let is_newer = stored.map(|stored| metadata.modified.as_second() > stored.as_second() + 1);
        let is_due = match settings.operation {
            Operation::Update => is_newer != Some(false),
            Operation::Freshen => is_newer == Some(true),
            _ => true,
        };
        if is_due {
            self.lease.grow(ENTRY_SIZE + 2 * name.len() + file.len())?;
            self.entries.entry(name).or_default().source = Some((file.to_vec(), metadata));
        }
        Ok(())
    }
}

//! Walks the named files into an archive.

use std::fmt::Display;
use std::rc::Rc;

use hashbrown::HashMap;
use tar::EntryType;
use vbash_kernel::Timestamp;
use vbash_toolkit::accounts::{id_of, is_named, name_of};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::walk::{Follow, Step, Walk};

use super::member::{Account, Member, escaped};
use super::settings::{CACHE_TAG, Tagged};
use super::stream::ArchiveFiles;
use super::writer::Writer;
use super::{Tar, date_or_file, enter, stream, warn};

const CACHE_SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// The members that an archive has already, by name, for `--update`.
pub(super) type Stored = HashMap<Vec<u8>, (Timestamp, Lease)>;

/// Each file that was packed, after the folder that its name starts from.
type Packed = Buffer<(Rc<[u8]>, Vec<u8>)>;

struct Packer<'t, 'a> {
    tar: &'t mut Tar<'a>,
    writer: Writer<'t>,
    archive: ArchiveFiles,
    stored: Stored,
    forced_time: Option<Timestamp>,
    /// The first name of each file that has several, by device and inode.
    linked: HashMap<(u64, u64), (Vec<u8>, Lease)>,
    /// For `--remove-files`: each file's folder and path.
    packed: Packed,
    piece: Buffer,
}

impl Tar<'_> {
    pub(super) fn create(&mut self) -> Result<()> {
        if self.selection.names.is_empty() && !self.selection.has_list {
            return Err(Error::usage("Cowardly refusing to create an empty archive"));
        }
        let mut packed = Buffer::new();
        stream::writing(self.cx, self.settings, |output, archive| {
            self.pack(
                Writer::new(output, self.settings.dialect, 0),
                archive,
                Stored::new(),
            )
            .map(|files| packed = files)
        })?;
        self.remove(&packed)
    }

    /// Adds the named files and ends the archive. It gives the files to [`remove`](Self::remove).
    pub(super) fn pack(
        &mut self,
        writer: Writer,
        archive: ArchiveFiles,
        stored: Stored,
    ) -> Result<Packed> {
        let forced_time = self
            .settings
            .mtime
            .as_ref()
            .map(|date| date_or_file(self.cx, date))
            .transpose()?;
        let (linked, packed, mut piece) = (HashMap::new(), Buffer::new(), Buffer::new());
        piece.resize(64 << 10, 0)?;
        let mut packer = Packer {
            tar: self,
            writer,
            archive,
            stored,
            forced_time,
            linked,
            packed,
            piece,
        };
        (0..packer.tar.selection.names.len()).try_for_each(|index| packer.add_tree(index))?;
        packer.tar.end_archive(packer.writer)?;
        packer.tar.report_idle_options()?;
        Ok(packer.packed)
    }

    pub(super) fn end_archive(&self, writer: Writer) -> Result<()> {
        let size = writer.finish(self.settings.record_size())?;
        if self.settings.totals {
            self.cx
                .write_stderr(format!("Total bytes written: {size}\n").as_bytes())
        } else {
            Ok(())
        }
    }

    fn report_idle_options(&self) -> Result<()> {
        if !self.selection.idle_options.is_empty() {
            self.cx.report(Error::new(
                "The following options were used after non-option arguments.  These options are positional and affect \
                only arguments that follow them.  Please, rearrange them properly.",
            ))?;
        }
        self.selection
            .idle_options
            .iter()
            .try_for_each(|option| self.cx.warn(format_args!("{option} has no effect")))
    }

    /// Files go only once the archive is whole.
    pub(super) fn remove(&self, files: &[(Rc<[u8]>, Vec<u8>)]) -> Result<()> {
        for (folder, name) in files.iter().rev() {
            enter(self.cx, folder)?;
            let removed = if name.ends_with(b"/") {
                self.cx
                    .remove_dir(name)
                    .context(|| format!("{}: Cannot rmdir", escaped(path::trim_slashes(name))))
            } else {
                self.cx
                    .remove_file(name)
                    .context(|| format!("{}: Cannot unlink", escaped(name)))
            };
            self.cx.attempt(removed)?;
        }
        Ok(())
    }
}

/// A regular file is opened at once, which describes it too.
fn examine(walk: &Walk) -> Result<(Metadata, Option<File>)> {
    let file = if walk.kind() == Kind::File {
        walk.open().optional()?
    } else {
        None
    };
    Ok((
        file.as_ref()
            .map_or_else(|| walk.metadata(), File::metadata)?,
        file,
    ))
}

impl Packer<'_, '_> {
    fn add_tree(&mut self, index: usize) -> Result<()> {
        let (cx, settings, name) = (
            self.tar.cx,
            self.tar.settings,
            &self.tar.selection.names[index],
        );
        let (exclude_count, is_shallow) = (name.exclude_count, name.matching.no_recursion);
        enter(cx, &name.folder)?;
        let mut walk = Walk::new(
            cx,
            &name.text,
            if settings.dereference {
                Follow::Always
            } else {
                Follow::Never
            },
        )
        .reading_ahead();
        let mut device = None;
        while let Some(step) = walk.step()? {
            let enters = match step {
                Step::Leave => continue,
                _ if self.tar.selection.excludes(walk.path(), exclude_count)? => false,
                Step::Unreadable(errno) => self
                    .fail(walk.path(), "Cannot open", errno.into())
                    .map(|()| false)?,
                Step::Inaccessible(errno) => self
                    .fail(walk.path(), "Cannot stat", errno.into())
                    .map(|()| false)?,
                Step::Loop(_) => self
                    .fail(walk.path(), "Cannot stat", Errno::SymlinkLoop.into())
                    .map(|()| false)?,
                Step::Visit => match examine(&walk) {
                    Ok((metadata, file)) => {
                        let is_home = *device.get_or_insert(metadata.device) == metadata.device;
                        self.visit(walk.path(), &metadata, file)?
                            && !is_shallow
                            && (is_home || !settings.one_file_system)
                    }
                    Err(error) => self
                        .fail(walk.path(), "Cannot stat", error)
                        .map(|()| false)?,
                },
            };
            if step == Step::Visit && !enters {
                walk.prune();
            }
        }
        Ok(())
    }

    fn fail(&self, path: &[u8], action: &str, error: Error) -> Result<()> {
        if self.tar.settings.ignore_failed_read && error != Error::Stopped {
            return self.warn(
                "failed-read",
                path,
                format_args!("Warning: {action}: {error}"),
            );
        }
        self.tar
            .cx
            .report(error.context(format_args!("{}: {action}", escaped(path))))
    }

    fn warn(&self, kind: &str, path: &[u8], message: impl Display) -> Result<()> {
        warn(
            self.tar.cx,
            self.tar.settings,
            kind,
            format_args!("{}: {message}", escaped(path)),
        )
    }

    /// Tells whether to go on into a folder.
    fn visit(&mut self, path: &[u8], metadata: &Metadata, file: Option<File>) -> Result<bool> {
        let tag = if metadata.is_dir() {
            self.tag_in(path)?
        } else {
            None
        };
        if tag
            .as_ref()
            .is_none_or(|(_, effect)| *effect != Tagged::Everything)
        {
            self.add(path, metadata, file)?;
        }
        if let Some((tag, Tagged::AllButTag)) = &tag {
            self.add(tag, &self.tar.cx.lstat(tag)?, None)?;
        }
        Ok(tag.is_none())
    }

    fn tag_in(&self, folder: &[u8]) -> Result<Option<(Vec<u8>, Tagged)>> {
        for (name, effect) in &self.tar.settings.tags {
            let path = path::join(folder, name);
            if let Some(mut input) = self.tar.cx.input(&path).optional()?
                && (name != CACHE_TAG
                    || input
                        .peek(CACHE_SIGNATURE.len())?
                        .starts_with(CACHE_SIGNATURE))
            {
                return Ok(Some((path, *effect)));
            }
        }
        Ok(None)
    }

    fn add(&mut self, path: &[u8], metadata: &Metadata, opened: Option<File>) -> Result<()> {
        let (cx, settings) = (self.tar.cx, self.tar.settings);
        if metadata.is_file() && metadata.is_same_file(&self.archive.named) {
            return self.warn("ignore-archive", path, "file is the archive; not dumped");
        }
        if metadata.is_file() && metadata.is_same_file(&self.archive.draft) {
            return Ok(());
        }
        let Some(mut member) = self.describe(path, metadata)? else {
            return Ok(());
        };
        let is_folder = metadata.is_dir();
        self.tar.renamer.apply(&mut member, 0)?;
        let with_slash = |name: &[u8]| {
            if is_folder {
                path::join(name, b"")
            } else {
                name.into()
            }
        };
        member.name = with_slash(&member.name);
        if member.name.is_empty() || self.is_up_to_date(&member, metadata) {
            return Ok(());
        }
        if let Some(objection) = settings.dialect.objection(&member) {
            return cx.report(Error::new(format_args!(
                "{}: {objection}",
                escaped(&member.name)
            )));
        }
        if member.kind == EntryType::Regular
            && let Err(error) = cx.confirm_size(path, member.size)
        {
            return self.fail(path, "Cannot read", error);
        }
        let file = match (member.size > 0)
            .then(|| opened.map_or_else(|| cx.open(path, Open::READ), Ok))
            .transpose()
        {
            Ok(file) => file,
            Err(error) => return self.fail(path, "Cannot open", error),
        };
        self.tar.lister.show(
            &member,
            &if settings.show_transformed {
                member.name.clone()
            } else {
                with_slash(path)
            },
        )?;
        self.writer.start_member(&member)?;
        let is_whole = file.map_or(Ok(true), |file| self.copy(path, &file, member.size))?;
        if metadata.links > 1 && !is_folder && !settings.hard_dereference {
            let lease = Lease::new(path.len() + 64)?;
            self.linked
                .entry((metadata.device, metadata.inode))
                .or_insert((path.into(), lease));
        }
        if settings.remove_files && is_whole {
            self.packed.hold(Lease::new(path.len())?);
            self.packed.push((cx.cwd(), with_slash(path)))?;
        }
        Ok(())
    }

    fn is_up_to_date(&self, member: &Member, metadata: &Metadata) -> bool {
        let counts_attributes = matches!(self.tar.settings.newer, Some((_, true)));
        let changed = if counts_attributes {
            metadata.modified.max(metadata.changed)
        } else {
            metadata.modified
        };
        !metadata.is_dir() && self.tar.newer_than.is_some_and(|time| changed < time)
            || self.stored.get(&member.name).is_some_and(|(time, _)| {
                metadata.is_dir() || time.as_second() >= metadata.modified.as_second()
            })
    }

    fn describe(&self, path: &[u8], metadata: &Metadata) -> Result<Option<Member>> {
        let (cx, settings) = (self.tar.cx, self.tar.settings);
        let (kind, link) = match (
            metadata.kind,
            self.linked.get(&(metadata.device, metadata.inode)),
        ) {
            (_, Some((first, _))) => (EntryType::Link, first.clone()),
            (Kind::Symlink, _) => (EntryType::Symlink, cx.read_link(path)?),
            (Kind::File, _) => (EntryType::Regular, Vec::new()),
            (Kind::Directory, _) => (EntryType::Directory, Vec::new()),
            (Kind::Fifo, _) => (EntryType::Fifo, Vec::new()),
            (Kind::CharDevice, _) => (EntryType::Char, Vec::new()),
            (Kind::BlockDevice, _) => (EntryType::Block, Vec::new()),
            (Kind::Socket, _) => {
                return self
                    .warn("file-ignored", path, "socket ignored")
                    .map(|()| None);
            }
        };
        let forced_time = self
            .forced_time
            .filter(|&time| !settings.clamp_mtime || time < metadata.modified);
        Ok(Some(Member {
            name: path::trim_slashes(path).into(),
            kind,
            link,
            mode: settings.mode.as_ref().map_or(metadata.mode, |mode| {
                mode.apply(metadata.mode, metadata.is_dir(), cx.umask())
            }),
            user: self.account(settings.owner.as_deref(), metadata.uid)?,
            group: self.account(settings.group.as_deref(), metadata.gid)?,
            size: if kind == EntryType::Regular {
                metadata.size
            } else {
                0
            },
            modified: forced_time.unwrap_or(metadata.modified),
            device: metadata.device_number,
        }))
    }

    /// The file's own account, or the `NAME`, `ID` or `NAME:ID` that is forced.
    fn account(&self, forced: Option<&[u8]>, own: u32) -> Result<Account> {
        let cx = self.tar.cx;
        let (name, id) = match forced.map(|text| (text, text.split_once_str(":"))) {
            None => (&b""[..], own),
            Some((_, Some((name, id)))) => (name, parse_number(id, "Invalid owner or group ID")?),
            Some((text, None)) if text.iter().all(u8::is_ascii_digit) => {
                (&b""[..], id_of(cx, text).unwrap_or(own))
            }
            Some((name, None)) => (name, id_of(cx, name).unwrap_or(own)),
        };
        let name = match name {
            _ if self.tar.settings.numeric_owner => Vec::new(),
            [] if is_named(id) => name_of(cx, id).as_bytes().into(),
            _ => name.into(),
        };
        Ok(Account {
            name,
            id: id.into(),
        })
    }

    /// The header has promised `size` bytes, whatever becomes of the file. Tells whether they were there.
    fn copy(&mut self, path: &[u8], file: &File, size: u64) -> Result<bool> {
        let mut left = size;
        while left > 0 {
            let len = left.min(self.piece.len() as u64) as usize;
            match file.read(&mut self.piece[..len]) {
                Ok(0) => {
                    self.tar.cx.set_status(self.tar.cx.status().max(1));
                    self.warn(
                        "file-shrank",
                        path,
                        format_args!("File shrank by {left} bytes; padding with zeros"),
                    )?;
                    break;
                }
                Ok(count) => self
                    .writer
                    .write(&self.piece[..count])
                    .map(|()| left -= count as u64)?,
                Err(error) => {
                    self.fail(path, "Cannot read", error)?;
                    break;
                }
            }
        }
        self.writer.zeros(left)?;
        self.writer.end_member().map(|()| left == 0)
    }
}

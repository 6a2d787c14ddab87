//! Turns members into files.

use std::rc::Rc;

use tar::EntryType;
use vbash_kernel::{Rewrite, Timestamp};
use vbash_toolkit::backup::Backups;
use vbash_toolkit::compression::Format;
use vbash_toolkit::framework::prelude::*;

use super::member::{Member, escaped};
use super::reader::Reader;
use super::settings::{Existing, Settings};
use super::{delegate, enter, warn};
use crate::archives::confine::{Confinement, with_parents};

pub(super) struct Extractor<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    top_level: Option<&'a [u8]>,
    confinement: Confinement,
    start: Rc<[u8]>,
    target: Rc<[u8]>,
    archive: Option<Metadata>,
    backups: Option<Backups>,
    /// Folders get their mode and time last, since filling them needs the one and changes the other.
    folders: Buffer<Folder>,
}

struct Folder {
    target: Rc<[u8]>,
    name: Vec<u8>,
    mode: u32,
    modified: Timestamp,
}

/// What is to be done about the file that has a member's name.
#[derive(PartialEq)]
enum Way {
    /// The member is not made.
    Blocked,
    Free,
    /// The file goes once the member is whole.
    Replace,
    /// The file stays, and gets the member's content once that is whole.
    Overwrite,
}

impl<'a> Extractor<'a> {
    pub(super) fn new(cx: &'a Context<'a>, settings: &'a Settings) -> Result<Self> {
        let top_level = match settings.top_level.as_deref() {
            Some([]) => Some(stem(settings.archive()).ok_or_else(|| {
                Error::usage(
                    "Cannot deduce top-level directory name; please set it explicitly with --one-top-level=DIR",
                )
            })?),
            named => named,
        };
        let archive: &[u8] = match settings.archive() {
            b"-" => b"/dev/stdin",
            name => name,
        };
        let backups = match &settings.backup {
            Some(method) => Backups::choose(cx, Some(method), settings.backup_suffix.as_deref())?,
            None => None,
        };
        Ok(Self {
            backups,
            start: cx.cwd(),
            archive: cx.stat(archive).optional()?,
            cx,
            settings,
            top_level,
            confinement: Confinement::default(),
            target: cx.cwd(),
            folders: Buffer::new(),
        })
    }

    pub(super) fn extract(&mut self, mut member: Member, reader: &mut Reader) -> Result<()> {
        let cx = self.cx;
        if member.kind == EntryType::GNUSparse {
            return cx.report(Error::new(format_args!(
                "{}: Sparse members are not supported",
                escaped(&member.name)
            )));
        }
        if self.settings.to_stdout {
            return reader.read_data(|bytes| cx.out.write(bytes));
        }
        if let Some(command) = &self.settings.to_command {
            if !member.kind.is_file() {
                return Ok(());
            }
            // The command starts where tar did, whatever `-C` says.
            enter(cx, &self.start)?;
            return delegate::run(cx, self.settings, command, &member, reader);
        }
        member.name = self.place(path::trim_slashes(&member.name));
        if member.kind == EntryType::Link {
            member.link = self.place(&member.link);
        }
        let created = self
            .create(&member)
            .context(|| format!("{}: {}", escaped(&member.name), failed_action(&member)));
        let Some(Some(file)) = cx.attempt(created)? else {
            return Ok(());
        };
        let cannot_write = || format!("{}: Cannot write", escaped(&member.name));
        reader.read_data(|bytes| file.file().write_all(bytes).context(cannot_write))?;
        if cx.attempt(file.commit().context(cannot_write))?.is_none() {
            return Ok(());
        }
        self.set_attributes(&member.name, Some(member.mode), member.modified)
    }

    fn place(&self, name: &[u8]) -> Vec<u8> {
        let first = path::components(name).find(|part| *part != b".");
        self.top_level
            .filter(|&top| first != Some(top))
            .map_or_else(|| name.into(), |top| path::join(top, name))
    }

    fn confine(&mut self, name: &[u8]) -> Result<()> {
        if self.target != self.cx.cwd() {
            self.target = self.cx.cwd();
            self.confinement.forget();
        }
        if self.settings.absolute_names {
            Ok(())
        } else {
            self.confinement.check(self.cx, name)
        }
    }

    /// Makes the member. If it is a file, it is still to be filled.
    fn create(&mut self, member: &Member) -> Result<Option<Rewrite<'a>>> {
        let (cx, name) = (self.cx, &member.name[..]);
        if member.kind == EntryType::Link {
            self.confine(&member.link)?;
            if member.link.ends_with(b"/") {
                return Err(Errno::NotDirectory.into());
            }
        }
        self.confine(name)?;
        let way = match cx.lstat(name).if_present(name)? {
            Some(old)
                if !old.is_dir()
                    && let Some(backups) = &self.backups =>
            {
                let backup = backups.make(cx, name)?;
                if self.settings.verbosity > 0 {
                    let (name, backup) = (quote_value(name), quote_value(&backup));
                    writeln!(cx.out, "Renaming {name} to {backup}")?;
                }
                self.confinement.forget();
                Way::Free
            }
            Some(old) => self.clear_way(member, &old)?,
            None => Way::Free,
        };
        let is_file = member.kind != EntryType::Link && member.file_kind() == Kind::File;
        let mode = member.mode & 0o777 | 0o600;
        match way {
            Way::Blocked => return Ok(None),
            Way::Overwrite => return cx.rewrite(name).map(Some),
            Way::Replace if is_file => return Ok(Some(cx.replace_anew(name, mode)?.into())),
            Way::Replace => cx.replace_with(name, |new| make_special(cx, member, new))?,
            Way::Free if is_file => {
                let file = with_parents(cx, name, || {
                    cx.open(name, Open::WRITE.exclusive().mode(mode))
                })?;
                return Ok(Some(Rewrite::of_new_file(cx, file)));
            }
            Way::Free => with_parents(cx, name, || make_special(cx, member, name))?,
        }
        match member.kind {
            EntryType::Directory => self.postpone(member)?,
            EntryType::Link => self.confinement.forget(),
            EntryType::Symlink | EntryType::Fifo => {
                self.confinement.forget();
                self.set_attributes(name, None, member.modified)?;
            }
            _ => {}
        }
        Ok(None)
    }

    /// Deals with the file that has the member's name.
    fn clear_way(&mut self, member: &Member, old: &Metadata) -> Result<Way> {
        let (cx, settings, name) = (self.cx, self.settings, &member.name[..]);
        let is_folder = member.kind == EntryType::Directory;
        let is_same = |other: Option<Metadata>| other.is_some_and(|other| other.is_same_file(old));
        match settings.existing {
            Existing::RemoveTree if path::base_name(name) != b"." => cx.remove_all(name)?,
            Existing::Refuse | Existing::Skip if is_folder && old.is_dir() => {
                return Ok(Way::Blocked);
            }
            _ if is_folder && old.is_dir() && settings.keep_folder_attributes => {
                return Ok(Way::Blocked);
            }
            _ if is_folder && old.is_dir() => return self.postpone(member).map(|()| Way::Blocked),
            _ if is_folder
                && settings.keep_folder_links
                && cx.stat(name).is_ok_and(|file| file.is_dir()) =>
            {
                return Ok(Way::Blocked);
            }
            _ if member.kind == EntryType::Link && is_same(cx.lstat(&member.link).optional()?) => {
                return Ok(Way::Blocked);
            }
            Existing::Refuse => return Err(Errno::Exists.into()),
            Existing::Skip => return Ok(Way::Blocked),
            Existing::KeepNewer if member.compare_time(old.modified).is_le() => {
                let message = format_args!("Current {} is newer or same age", quote_value(name));
                return warn(cx, settings, "ignore-newer", message).map(|()| Way::Blocked);
            }
            // The archive must stay as it is while it is being read.
            Existing::Overwrite
                if old.is_file() && member.kind.is_file() && !is_same(self.archive.clone()) =>
            {
                return Ok(Way::Overwrite);
            }
            _ if old.is_dir() => cx.remove_dir(name).optional()?.ok_or(Errno::Exists)?,
            _ if is_folder => cx.remove_file(name)?,
            _ => return Ok(Way::Replace),
        }
        Ok(Way::Free)
    }

    fn postpone(&mut self, member: &Member) -> Result<()> {
        self.folders.hold(Lease::new(member.name.len())?);
        self.folders.push(Folder {
            target: self.cx.cwd(),
            name: member.name.clone(),
            mode: member.mode,
            modified: member.modified,
        })
    }

    fn set_attributes(&self, name: &[u8], mode: Option<u32>, modified: Timestamp) -> Result<()> {
        let cx = self.cx;
        if !self.settings.touch {
            cx.attempt(
                cx.set_times(name, None, Some(modified), false)
                    .context(|| format!("{}: Cannot utime", escaped(name))),
            )?;
        }
        let Some(mode) = mode else { return Ok(()) };
        let mode = if self.settings.same_permissions {
            mode
        } else {
            mode & 0o777 & !cx.umask()
        };
        let changed = cx.chmod(name, mode).context(|| {
            format!(
                "{}: Cannot change mode to {}",
                escaped(name),
                vbash_toolkit::mode::permissions_text(mode)
            )
        });
        cx.attempt(changed).map(drop)
    }

    pub(super) fn finish(mut self) -> Result<()> {
        while let Some(folder) = self.folders.pop() {
            enter(self.cx, &folder.target)?;
            // A later member may have put a link in its place.
            let is_still_there = self
                .confine(&folder.name)
                .and_then(|()| self.cx.lstat(&folder.name));
            if is_still_there.optional()?.is_some_and(|file| file.is_dir()) {
                self.set_attributes(&folder.name, Some(folder.mode), folder.modified)?;
            }
        }
        Ok(())
    }
}

/// Makes a member that has no content.
fn make_special(cx: &Context, member: &Member, name: &[u8]) -> Result<()> {
    match (member.kind, member.file_kind()) {
        (EntryType::Link, _) => cx.hard_link(&member.link, name),
        (_, Kind::Directory) => cx.create_dir(name, 0o700),
        (_, Kind::Symlink) => cx.symlink(&member.link, name),
        (_, Kind::Fifo) => cx.create_fifo(name, member.mode & 0o777),
        _ => Err(Errno::NotPermitted.into()),
    }
}

fn failed_action(member: &Member) -> String {
    match member.kind {
        EntryType::Directory => "Cannot mkdir".into(),
        EntryType::Link => format!("Cannot hard link to {}", quote_value(&member.link)),
        EntryType::Symlink => format!("Cannot create symlink to {}", quote_value(&member.link)),
        EntryType::Fifo => "Cannot mkfifo".into(),
        EntryType::Char | EntryType::Block => "Cannot mknod".into(),
        _ => "Cannot open".into(),
    }
}

/// An archive's name without `.tar`, `.tgz` and the like.
fn stem(archive: &[u8]) -> Option<&[u8]> {
    let name = path::base_name(archive);
    let (stem, suffix) = name
        .rsplit_once_str(".")
        .filter(|(stem, _)| !stem.is_empty())?;
    (suffix == b"tar" || Format::from_file_name(name).is_some())
        .then(|| stem.strip_suffix(b".tar").unwrap_or(stem))
}

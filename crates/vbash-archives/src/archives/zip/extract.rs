//! Turns the members of a zip archive into files.

use vbash_toolkit::clock::{self, TimeZone};
use vbash_toolkit::framework::prelude::*;

use super::archive::{Archive, Member};
use super::unzip::{Settings, WARNED, padded, progress, unpack};
use crate::archives::confine::{Confinement, climbs, with_parents};

pub(super) struct Extractor<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    zone: TimeZone,
    confinement: Confinement,
    overwrites: Option<bool>,
    answers: Input,
    /// Links are made last, so that no member is written through one. Folders get their mode and time last.
    links: Buffer<(Vec<u8>, Buffer)>,
    folders: Buffer<(Vec<u8>, &'a Member)>,
}

impl<'a> Extractor<'a> {
    pub(super) fn new(cx: &'a Context<'a>, settings: &'a Settings) -> Result<Self> {
        if let Some(target) = &settings.target {
            cx.create_dir_all(target, 0o777)
                .and_then(|()| cx.chdir(target))
                .context(|| quote(target))?;
        }
        let (confinement, links, folders) = Default::default();
        let (zone, answers) = (clock::zone(&cx.environment()), cx.input(b"-")?);
        Ok(Self {
            cx,
            settings,
            zone,
            confinement,
            overwrites: settings.overwrites,
            answers,
            links,
            folders,
        })
    }

    pub(super) fn extract(mut self, archive: &mut Archive, members: &'a [Member]) -> Result<()> {
        let cx = self.cx;
        for member in members {
            let name = self.safe_name(member)?;
            if !name.is_empty() {
                cx.attempt(
                    self.member(archive, member, &name)
                        .context(|| format!("cannot create {}", quote(&name))),
                )?;
            }
        }
        if !self.links.is_empty() {
            self.say(b"finishing deferred symbolic links:")?;
        }
        for (name, target) in std::mem::take(&mut self.links).iter() {
            self.say(&[b"  ", &padded(&self.shown(name))[..], b" -> ", target].concat())?;
            self.confinement.forget();
            let linked = self
                .confinement
                .check(cx, name)
                .and_then(|()| with_parents(cx, name, || link(cx, target, name)));
            cx.attempt(linked.context(|| quote(name)))?;
        }
        self.folders
            .iter()
            .rev()
            .try_for_each(|(name, member)| self.set_attributes(name, member))
    }

    fn say(&self, line: &[u8]) -> Result<()> {
        if self.settings.quietness == 0 {
            self.cx.out.line(line)
        } else {
            Ok(())
        }
    }

    fn warn(&self) {
        self.cx.set_status(self.cx.status().max(WARNED));
    }

    fn shown(&self, name: &[u8]) -> Vec<u8> {
        path::join(self.settings.target.as_deref().unwrap_or_default(), name)
    }

    fn safe_name(&self, member: &Member) -> Result<Vec<u8>> {
        if self.settings.drops_paths {
            return Ok(member
                .name
                .rsplit_str("/")
                .next()
                .filter(|name| !climbs(name))
                .unwrap_or_default()
                .to_vec());
        }
        let flaws = [
            (
                member.name.starts_with(b"/"),
                "stripped absolute path spec from",
            ),
            (climbs(&member.name), "skipped \"../\" path component(s) in"),
        ];
        for (_, flaw) in flaws.into_iter().filter(|(is_there, _)| *is_there) {
            self.say(format!("warning:  {flaw} {}", member.name.as_bstr()).as_bytes())?;
            self.warn();
        }
        Ok(bstr::join(
            "/",
            path::components(&member.name).filter(|part| !matches!(*part, b"." | b"..")),
        ))
    }

    fn member(&mut self, archive: &mut Archive, member: &'a Member, name: &[u8]) -> Result<()> {
        let (cx, shown) = (self.cx, self.shown(name));
        self.confinement.check(cx, name)?;
        let old = cx.lstat(name).if_present(name)?;
        match &old {
            Some(_) if member.is_dir() => return Ok(()),
            Some(old)
                if self.settings.only_newer && old.modified >= member.modified(&self.zone) =>
            {
                return Ok(());
            }
            Some(_) if !self.may_replace(&shown)? => return Ok(()),
            Some(old) if old.is_dir() => return Err(Errno::IsDirectory.into()),
            Some(_) => {}
            None if self.settings.only_existing => return Ok(()),
            None => {}
        }
        if member.is_dir() {
            with_parents(cx, name, || cx.create_dir(name, 0o777))?;
            self.folders.push((name.to_vec(), member))?;
            return self.say(&[b"   creating: ", &shown[..], b"/"].concat());
        }
        if member.is_link {
            let mut target = Buffer::new();
            unpack(cx, archive, member, |bytes| target.extend_from_slice(bytes))?;
            self.say(
                &[
                    b"    linking: ",
                    &padded(&shown)[..],
                    b"  -> ",
                    &target,
                    b" ",
                ]
                .concat(),
            )?;
            return self.links.push((name.to_vec(), target));
        }
        if old.is_some() {
            return self.replace(archive, member, name);
        }
        let file = with_parents(cx, name, || cx.open(name, Open::WRITE.exclusive()))?;
        self.say(&progress(member, &shown))?;
        unpack(cx, archive, member, |bytes| file.write_all(bytes))?;
        self.set_attributes(name, member)
    }

    /// The old file stays unless the member is unpacked whole, with the right checksum.
    fn replace(&self, archive: &mut Archive, member: &Member, name: &[u8]) -> Result<()> {
        let replacement = self.cx.replace_anew(name, 0o666)?;
        self.say(&progress(member, &self.shown(name)))?;
        let write = |bytes: &[u8]| replacement.file().write_all(bytes);
        if !unpack(self.cx, archive, member, write)? {
            return Ok(());
        }
        self.set_attributes(replacement.path(), member)?;
        replacement.commit()
    }

    fn may_replace(&mut self, shown: &[u8]) -> Result<bool> {
        while self.overwrites.is_none() {
            self.cx.write_stderr(
                &[
                    b"replace ",
                    shown,
                    b"? [y]es, [n]o, [A]ll, [N]one, [r]ename: ",
                ]
                .concat(),
            )?;
            match self.answers.line()?.map(|answer| answer[0]) {
                Some(b'y' | b'Y') => return Ok(true),
                Some(b'n') => return Ok(false),
                Some(all @ (b'A' | b'N')) => self.overwrites = Some(all == b'A'),
                Some(_) => self
                    .cx
                    .write_stderr(b"error:  answer y, n, A or N; renaming is not implemented\n")?,
                None => {
                    self.cx.write_stderr(
                        b" NULL\n(EOF or read error, treating as \"[N]one\" ...)\n",
                    )?;
                    self.overwrites = Some(false);
                    self.warn();
                }
            }
        }
        Ok(self.overwrites == Some(true))
    }

    fn set_attributes(&self, name: &[u8], member: &Member) -> Result<()> {
        self.cx
            .set_times(name, None, Some(member.modified(&self.zone)), false)?;
        member
            .mode
            .map(|mode| mode & 0o777)
            .filter(|&mode| mode != 0)
            .map_or(Ok(()), |mode| self.cx.chmod(name, mode))
    }
}

/// Makes a symbolic link, in the place of any file that the user has agreed to replace.
fn link(cx: &Context, target: &[u8], name: &[u8]) -> Result<()> {
    match cx.symlink(target, name) {
        Err(Error::Os(Errno::Exists)) => cx.replace_with(name, |new| cx.symlink(target, new)),
        other => other,
    }
}

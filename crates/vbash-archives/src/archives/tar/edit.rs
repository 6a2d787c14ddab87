//! Changes an archive that exists: `--append`, `--update`, `--concatenate` and `--delete`.

use std::io::{Read, SeekFrom};
use std::ops::Range;

use vbash_kernel::without_stopping;
use vbash_toolkit::framework::prelude::*;

use super::create::Stored;
use super::reader::Reader;
use super::settings::Operation;
use super::stream::ArchiveFiles;
use super::writer::Writer;
use super::{Tar, enter, stream};

impl Tar<'_> {
    fn open_plain(&self, mode: Open) -> Result<Input> {
        if self.settings.archive() == b"-" {
            return Err(Error::usage(
                "Options '-Aru' and '--delete' are incompatible with '-f -'",
            ));
        }
        if self.settings.compressor.is_some() {
            return Err(Error::usage("Cannot update compressed archives"));
        }
        let mut input = Input::new(stream::open(self.cx, self.settings.archive(), mode)?);
        match stream::compression(&mut input)? {
            Some(_) => Err(Error::new("Cannot update compressed archives")),
            None => Ok(input),
        }
    }

    /// Where the members end, and for `--update` their times.
    fn survey(&self, input: &mut Input) -> Result<(u64, Stored)> {
        let mut stored = Stored::new();
        if input.peek(1)?.is_empty() {
            return Ok((0, stored));
        }
        let mut reader = Reader::new(self.cx, input, false);
        while let Some(member) = reader.next()? {
            if self.operation == Operation::Update {
                let lease = Lease::new(member.name.len() + 64)?;
                let (latest, _) = stored
                    .entry(member.name)
                    .or_insert((member.modified, lease));
                *latest = member.modified.max(*latest);
            }
        }
        self.check_intact()?;
        Ok((reader.extent().start, stored))
    }

    fn check_intact(&self) -> Result<()> {
        if self.cx.status() == 0 {
            Ok(())
        } else {
            Err(Error::new("A damaged archive is not changed"))
        }
    }

    pub(super) fn append(&mut self) -> Result<()> {
        let mut input = self.open_plain(Open::READ_WRITE)?;
        let (end, stored) = self.survey(&mut input)?;
        let old_end = OldEnd::save(&mut input, end)?;
        let output = Output::new(input.file().clone());
        let mut writer = Writer::new(&output, self.settings.dialect, end);
        if self.operation != Operation::Concatenate {
            let packed = self.pack(writer, ArchiveFiles::without_draft(input.file())?, stored)?;
            old_end.give_up();
            return self.remove(&packed);
        }
        for name in self.selection.names.iter() {
            enter(self.cx, &name.folder)?;
            let mut other = Input::new(stream::open(self.cx, &name.text, Open::READ)?);
            let (end, _) = self.survey(&mut other)?;
            copy(&mut other, 0..end, &mut writer)?;
        }
        self.end_archive(writer)?;
        old_end.give_up();
        Ok(())
    }

    pub(super) fn delete(&mut self) -> Result<()> {
        let mut input = self.open_plain(Open::READ_WRITE.existing())?;
        let (mut kept, mut start) = (Buffer::new(), 0);
        let mut reader = Reader::new(self.cx, &mut input, false);
        while let Some(member) = reader.next()? {
            if !self.selection.names.is_empty()
                && self
                    .selection
                    .take(&member.name, self.settings.occurrence)?
                    .is_some()
            {
                kept.push(start..reader.extent().start)?;
                start = reader.extent().end;
            }
        }
        kept.push(start..reader.extent().start)?;
        self.check_intact()?;
        let rewrite = self.cx.rewrite(self.settings.archive())?;
        let output = Output::new(rewrite.file().clone());
        let mut writer = Writer::new(&output, self.settings.dialect, 0);
        kept.iter()
            .try_for_each(|range| copy(&mut input, range.clone(), &mut writer))?;
        self.end_archive(writer)?;
        drop(input);
        rewrite.commit()?;
        self.selection.report_missing(self.cx)
    }
}

/// What followed an archive's last member. Dropping this puts it back, and so undoes an append that did not finish.
struct OldEnd {
    /// It is gone once the archive has a new end.
    file: Option<File>,
    offset: u64,
    bytes: Buffer,
}

impl OldEnd {
    /// It leaves `input` at `offset`.
    fn save(input: &mut Input, offset: u64) -> Result<Self> {
        input.seek(SeekFrom::Start(offset))?;
        let bytes = input.read_all()?;
        input.seek(SeekFrom::Start(offset))?;
        Ok(Self {
            file: Some(input.file().clone()),
            offset,
            bytes,
        })
    }

    fn give_up(mut self) {
        self.file = None;
    }

    fn restore(&self, file: &File) -> Result<()> {
        file.set_len(self.offset + self.bytes.len() as u64)?;
        file.seek(SeekFrom::Start(self.offset))?;
        file.write_all(&self.bytes)
    }
}

impl Drop for OldEnd {
    fn drop(&mut self) {
        if let Some(file) = &self.file {
            // There is nobody left to tell if this fails.
            without_stopping(|| self.restore(file)).ok();
        }
    }
}

fn copy(input: &mut Input, range: Range<u64>, writer: &mut Writer) -> Result<()> {
    input.seek(SeekFrom::Start(range.start))?;
    let (mut part, mut piece) = (input.take(range.end - range.start), [0; 8 << 10]);
    while let count @ 1.. = part.read(&mut piece)? {
        writer.write(&piece[..count])?;
    }
    Ok(())
}

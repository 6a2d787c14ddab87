//! The lines of sed's files, as one stream or one file at a time, and the files that `-i` replaces.

use std::rc::Rc;

use vbash_kernel::{ReadOptions, Replacement};
use vbash_toolkit::framework::prelude::*;

use super::output::Destination;
use super::{CANNOT_READ, IO_FAILED, Settings};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// The pattern space or the hold space.
pub(super) struct Space {
    pub(super) text: Buffer,
    /// Only the last line of a file may lack its terminator.
    pub(super) is_terminated: bool,
}

impl Default for Space {
    fn default() -> Self {
        Self {
            text: Buffer::new(),
            is_terminated: true,
        }
    }
}

pub(super) struct Lines<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    waiting: &'a [Vec<u8>],
    input: Option<Input>,
    /// The file that `input` reads, which is past `name` once the end of that has been looked beyond.
    pub(super) input_name: Rc<[u8]>,
    /// The file that the current line is from.
    pub(super) name: Rc<[u8]>,
    pub(super) number: u64,
    /// Standard output, or the new content of the file being edited.
    pub(super) out: Destination,
    edit: Option<(Replacement<'a>, Vec<u8>)>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(cx: &'a Context<'a>, settings: &'a Settings, files: &'a [Vec<u8>]) -> Self {
        let out = Destination::new(
            cx.out.clone(),
            settings.terminator(),
            settings.is_unbuffered,
        );
        Self {
            cx,
            settings,
            waiting: files,
            input: None,
            input_name: Rc::default(),
            name: Rc::default(),
            number: 0,
            out,
            edit: None,
        }
    }

    /// Adds the next line to `space`, and tells whether there was one.
    #[inline]
    pub(super) fn append_next(&mut self, space: &mut Space) -> Result<bool> {
        let terminator = self.settings.terminator();
        loop {
            let start = space.text.len();
            if let Some(input) = &mut self.input {
                let read = if self.settings.is_unbuffered && input.buffered().is_empty() {
                    append_unbuffered(input.file(), terminator, &mut space.text)
                } else {
                    input
                        .record(terminator)
                        .and_then(|line| space.text.extend_from_slice(line.unwrap_or_default()))
                };
                read.map_err(|error| self.read_error(error))?;
            }
            if space.text.len() > start {
                space.is_terminated = space.text.last() == Some(&terminator);
                space
                    .text
                    .truncate(space.text.len() - usize::from(space.is_terminated));
                if !Rc::ptr_eq(&self.name, &self.input_name) {
                    self.name = self.input_name.clone();
                }
                self.number += 1;
                return Ok(true);
            }
            if !self.open_next()? {
                return Ok(false);
            }
        }
    }

    pub(super) fn terminator(&self) -> u8 {
        self.settings.terminator()
    }

    /// The bytes that have been read ahead, and their offset in what was read of their file.
    pub(super) fn at_hand(&self) -> (&[u8], u64) {
        let Some(input) = &self.input else {
            return (b"", 0);
        };
        let text = input.buffered();
        (text, input.total_read() - text.len() as u64)
    }

    /// Moves past `len` bytes at hand, which are whole lines, and counts those.
    pub(super) fn pass_over(&mut self, len: usize, prints: bool) -> Result<usize> {
        let Some(input) = self.input.as_mut().filter(|_| len > 0) else {
            return Ok(0);
        };
        let text = &input.buffered()[..len];
        tick_bytes(len)?;
        if prints {
            self.out.start_line()?.write(text)?;
        }
        let count = bytecount::count(text, self.settings.terminator());
        input.consume(len);
        self.number += count as u64;
        Ok(count)
    }

    fn read_error(&self, error: Error) -> Error {
        let name = if *self.input_name == *b"-" {
            b"stdin"
        } else {
            &*self.input_name
        };
        error.context(format_args!("read error on {}", name.as_bstr()))
    }

    /// Whether the current line is `$`.
    pub(super) fn is_last(&mut self) -> Result<bool> {
        loop {
            let has_more = self
                .input
                .as_mut()
                .map_or(Ok(false), |input| Ok(!input.peek(1)?.is_empty()));
            match has_more {
                Ok(true) => return Ok(false),
                Ok(false) | Err(Error::Os(Errno::IsDirectory)) => {}
                Err(error) => return Err(self.read_error(error)),
            }
            if self.settings.is_separate || !self.open_next()? {
                return Ok(true);
            }
        }
    }

    /// Moves on to the next file, and tells whether there was one, even if it cannot be read.
    fn open_next(&mut self) -> Result<bool> {
        self.close()?;
        let Some(name) = self.waiting.split_off_first() else {
            return Ok(false);
        };
        self.input_name = if self.settings.follows_links && name != b"-" {
            follow_links(self.cx, name)?.into()
        } else {
            name[..].into()
        };
        if self.settings.is_separate {
            self.number = 0;
        }
        let is_edit = self.settings.in_place.is_some();
        let opened = if is_edit {
            self.cx.open(name, Open::READ).map(Input::new)
        } else {
            self.cx.input(name)
        };
        let input =
            opened.map_err(|error| error.context(format_args!("can't read {}", name.as_bstr())));
        self.input = self
            .cx
            .attempt(input.map_err(|error| error.with_status(CANNOT_READ)))?;
        if let Some(input) = self.input.as_ref().filter(|_| is_edit) {
            let is_regular = input.file().metadata()?.is_file();
            self.start_edit(name, is_regular)
                .map_err(|error| error.with_status(IO_FAILED))?;
        }
        Ok(true)
    }

    fn start_edit(&mut self, name: &[u8], is_regular: bool) -> Result<()> {
        if !is_regular {
            return Err(Error::new(format_args!(
                "couldn't edit {}: not a regular file",
                name.as_bstr()
            )));
        }
        let target = self.input_name.to_vec();
        let describe = || {
            format!(
                "couldn't open temporary file in {}",
                path::dir_name(&target).as_bstr()
            )
        };
        let replacement = self.cx.replace(&target).context(describe)?;
        self.out = Destination::new(
            Output::new(replacement.file().clone()),
            self.settings.terminator(),
            false,
        );
        self.edit = Some((replacement, target));
        Ok(())
    }

    /// Ends the current file. If it is being edited, its new content takes its place now.
    pub(super) fn close(&mut self) -> Result<()> {
        self.input = None;
        let Some((replacement, target)) = self.edit.take() else {
            return Ok(());
        };
        self.out.flush()?;
        if let Some(suffix) = self
            .settings
            .in_place
            .as_ref()
            .filter(|suffix| !matches!(&suffix[..], b"" | b"*"))
        {
            let backup = if suffix.contains(&b'*') {
                suffix.replace("*", &target)
            } else {
                [&target[..], suffix].concat()
            };
            self.back_up(&target, &backup)
                .context(|| format!("cannot rename {}", target.as_bstr()))?;
        }
        replacement
            .commit()
            .context(|| format!("cannot rename {}", target.as_bstr()))
    }

    /// Links rather than renames, so that the file is never missing.
    fn back_up(&self, name: &[u8], backup: &[u8]) -> Result<()> {
        match self
            .cx
            .replace_with(backup, |new: &[u8]| self.cx.hard_link(name, new))
        {
            // The filesystem has no hard links.
            Err(Error::Os(Errno::NotPermitted | Errno::CrossDevice)) => self.copy(name, backup),
            linked => linked,
        }
    }

    fn copy(&self, name: &[u8], backup: &[u8]) -> Result<()> {
        let (original, copy) = (self.cx.open(name, Open::READ)?, self.cx.replace(backup)?);
        let (metadata, out) = (original.metadata()?, Output::new(copy.file().clone()));
        Input::new(original).copy_to(&out)?;
        out.flush()?;
        self.cx.chmod(copy.path(), metadata.mode & 0o777)?;
        self.cx.set_times(
            copy.path(),
            Some(metadata.accessed),
            Some(metadata.modified),
            false,
        )?;
        copy.commit()
    }
}

/// The name at the end of a chain of symbolic links, which stays relative if they are.
fn follow_links(cx: &Context, start: &[u8]) -> Result<Vec<u8>> {
    let mut name = start.to_vec();
    for _ in 0..MAX_LINKS {
        let metadata = cx
            .lstat(&name)
            .context(|| format!("couldn't readlink {}", name.as_bstr()))?;
        if !metadata.is_symlink() {
            return Ok(name);
        }
        let target = cx.read_link(&name)?;
        let folder_len = match name.rfind_byte(b'/') {
            Some(slash) if !target.starts_with(b"/") => slash + 1,
            _ => 0,
        };
        name.truncate(folder_len);
        name.extend(target);
    }
    Err(Error::from(Errno::SymlinkLoop)
        .context(format_args!("couldn't follow symlink {}", start.as_bstr())))
}

/// Reads one line and nothing beyond it, so that the next reader of a pipe finds the rest.
fn append_unbuffered(file: &File, terminator: u8, text: &mut Buffer) -> Result<()> {
    let (mut block, options) = (
        [0; 1 << 10],
        ReadOptions {
            until: Some(terminator),
            ..ReadOptions::default()
        },
    );
    loop {
        let count = file.read_with(&mut block, &options)?;
        text.extend_from_slice(&block[..count])?;
        if block[..count].last().is_none_or(|&last| last == terminator) {
            return Ok(());
        }
    }
}

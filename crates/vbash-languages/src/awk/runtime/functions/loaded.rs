//! The functions of the extensions that `@load` names.

use std::time::Duration;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::{glob, mode};

use crate::awk::builtin::Loaded;
use crate::awk::bytecode::{Operator, Slot};
use crate::awk::data::{Key, Table, Text, Value};
use crate::awk::runtime::Machine;

/// The flags of `fnmatch`.
const PATHNAME: usize = 1;
const NOESCAPE: usize = 2;
const PERIOD: usize = 4;
const LEADING_DIR: usize = 8;
const CASEFOLD: usize = 16;
const NOMATCH: usize = 1;

impl Machine<'_> {
    pub(super) fn loaded(&mut self, function: Loaded, arguments: &[Slot]) -> Result<Value> {
        match function {
            Loaded::Chr => Value::string([self.number(arguments[0])? as i64 as u8]),
            Loaded::Ord => Ok(Value::Number(
                self.text(arguments[0])?
                    .first()
                    .map_or(0.0, |&byte| byte.into()),
            )),
            Loaded::Gettimeofday => Ok(Value::Number(self.cx.now().as_microsecond() as f64 / 1e6)),
            Loaded::Sleep => self.sleep(arguments[0]).map(Value::Number),
            Loaded::Intdiv => self.divide_integers(arguments[0], arguments[1], arguments[2]),
            Loaded::Readfile => self.read_file(arguments[0]),
            Loaded::Chdir => self.status_of(self.cx.chdir(&self.text(arguments[0])?)),
            Loaded::Stat => self.stat(arguments[0], arguments[1], arguments.len() > 2),
            Loaded::Fnmatch => {
                let flags = self.number(arguments[2])? as usize;
                let is_match = fnmatch(
                    &self.text(arguments[0])?,
                    &self.text(arguments[1])?,
                    flags,
                    self.mode.is_utf8,
                )?;
                Ok(Value::from(if is_match { 0 } else { NOMATCH }))
            }
        }
    }

    /// 0, or -1 with `ERRNO` set.
    fn status_of(&mut self, outcome: Result<()>) -> Result<Value> {
        match outcome {
            Ok(()) => Ok(Value::Number(0.0)),
            Err(error) => self.note_failure(error).map(|()| Value::Number(-1.0)),
        }
    }

    fn sleep(&mut self, seconds: Slot) -> Result<f64> {
        let seconds = self.number(seconds)?;
        if seconds < 0.0 || seconds.is_nan() {
            return self
                .set_errno("sleep: argument is negative", 0)
                .map(|()| -1.0);
        }
        let duration = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        self.cx.sleep(duration).map(|()| 0.0)
    }

    fn divide_integers(&mut self, dividend: Slot, divisor: Slot, result: Slot) -> Result<Value> {
        let (quotient, remainder) = match self.divide_exactly(dividend, divisor)? {
            Some(exact) => exact,
            None if self.number(divisor)?.trunc() == 0.0 => {
                return Err(Operator::Divide.division_by_zero());
            }
            None => return Err(Error::new("intdiv: an argument is not finite")),
        };
        let result = self.array_argument("intdiv", result, "third")?;
        let mut result = result.borrow_mut();
        result.clear();
        result.set(Key::named("quotient")?, quotient)?;
        result.set(Key::named("remainder")?, remainder)?;
        Ok(Value::Number(0.0))
    }

    fn read_file(&mut self, name: Slot) -> Result<Value> {
        let file = self.cx.open(&self.text(name)?, Open::READ);
        match file.and_then(|file| file.read_to_end()) {
            Ok(content) => Text::new(&content).map(Value::String),
            Err(error) => self.note_failure(error).map(|()| Value::Unassigned),
        }
    }

    fn stat(&mut self, name: Slot, result: Slot, follows_links: bool) -> Result<Value> {
        let name = self.text(name)?;
        let result = self.array_argument("stat", result, "second")?;
        result.borrow_mut().clear();
        let found = if follows_links {
            self.cx.stat(&name)
        } else {
            self.cx.lstat(&name)
        };
        let described =
            found.and_then(|found| describe(self.cx, &name, &found, &mut result.borrow_mut()));
        self.status_of(described)
    }

    pub(in crate::awk::runtime) fn define_fnmatch_flags(&mut self) -> Result<()> {
        if let Some(variable) = self.program.global_named(b"FNM_NOMATCH") {
            self.set(variable, NOMATCH.into())?;
        }
        let Some(variable) = self.program.global_named(b"FNM") else {
            return Ok(());
        };
        let flags = [
            ("CASEFOLD", CASEFOLD),
            ("FILE_NAME", PATHNAME),
            ("LEADING_DIR", LEADING_DIR),
            ("NOESCAPE", NOESCAPE),
            ("PATHNAME", PATHNAME),
            ("PERIOD", PERIOD),
        ];
        let array = self.array(variable)?;
        for (name, flag) in flags {
            array.borrow_mut().set(Key::named(name)?, flag.into())?;
        }
        Ok(())
    }
}

fn describe(cx: &Context, name: &[u8], file: &Metadata, result: &mut Table) -> Result<()> {
    let numbers = [
        ("dev", file.device as f64),
        ("ino", file.inode as f64),
        ("mode", (file.kind.type_bits() | file.mode).into()),
        ("nlink", file.links as f64),
        ("uid", file.uid.into()),
        ("gid", file.gid.into()),
        ("size", file.size as f64),
        ("blocks", file.blocks as f64),
        ("atime", file.accessed.as_second() as f64),
        ("mtime", file.modified.as_second() as f64),
        ("ctime", file.changed.as_second() as f64),
        ("blksize", 4096.0),
        ("devbsize", 512.0),
    ];
    for (key, number) in numbers {
        result.set(Key::named(key)?, Value::Number(number))?;
    }
    let kind = match file.kind {
        Kind::File => "file",
        Kind::Directory => "directory",
        Kind::Symlink => "symlink",
        Kind::Fifo => "fifo",
        Kind::CharDevice => "chardev",
        Kind::BlockDevice => "blockdev",
        Kind::Socket => "socket",
    };
    result.set(Key::named("name")?, Value::string(name)?)?;
    result.set(Key::named("type")?, Value::string(kind)?)?;
    result.set(
        Key::named("pmode")?,
        Value::string(mode::text(file.kind, file.mode))?,
    )?;
    if file.is_symlink() {
        result.set(Key::named("linkval")?, Value::string(cx.read_link(name)?)?)?;
    }
    Ok(())
}

fn fnmatch(pattern: &[u8], text: &[u8], flags: usize, utf8: bool) -> Result<bool> {
    let options = glob::Options {
        utf8,
        ignore_case: flags & CASEFOLD != 0,
        literal_leading_dot: flags & PERIOD != 0,
        ..glob::Options::default()
    };
    let matches = |pattern: &[u8], text: &[u8]| {
        if flags & NOESCAPE == 0 {
            return glob::Pattern::new(pattern, options)?.matches(text);
        }
        let _doubled = Lease::new(2 * pattern.len())?;
        glob::Pattern::new(&pattern.replace("\\", "\\\\"), options)?.matches(text)
    };
    let may_end_early = flags & LEADING_DIR != 0;
    if flags & PATHNAME != 0 {
        let mut names = text.split_str("/");
        for part in pattern.split_str("/") {
            match names.next() {
                Some(name) if matches(part, name)? => {}
                _ => return Ok(false),
            }
        }
        return Ok(may_end_early || names.next().is_none());
    }
    if may_end_early {
        for slash in text.find_iter("/") {
            if matches(pattern, &text[..slash])? {
                return Ok(true);
            }
        }
    }
    matches(pattern, text)
}

//! `read`.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use vbash_kernel::{Errno, Error, File, ReadOptions, Signal, tick};

use super::{flags::Flags, invalid_identifier};
use crate::shell::{
    Flag, Flow, Outcome, Shell, Words,
    expand::{Separator, Separators},
};
use crate::text::{Buffer, Name, Text, is_identifier};

/// In a line that has been read, this byte comes before one that a backslash quoted. Input cannot supply it.
const QUOTE: u8 = 0;
/// 128 plus `SIGALRM`.
const TIMED_OUT: u8 = 142;
/// The numbers of `/dev/zero`, which never ends a line.
const ZERO_DEVICE: (u32, u32) = (1, 5);

struct Reader {
    file: File,
    options: ReadOptions,
    is_raw: bool,
    /// The most characters to read.
    limit: Option<usize>,
}

impl Reader {
    /// Whether the time is up while `/dev/zero` is read.
    fn has_overrun(&self) -> Outcome<bool> {
        let is_late = self
            .options
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline);
        Ok(is_late && self.file.metadata()?.device_number == ZERO_DEVICE)
    }

    /// Appends what one read gives. Signals run their traps, and end the read only in POSIX mode.
    fn fill(&self, shell: &mut Shell, line: &mut Buffer, one_byte: bool) -> Outcome<usize> {
        // A file that always has more to give never waits, and so does not notice the deadline.
        if self.has_overrun()? {
            return Err(Errno::TimedOut.into());
        }
        loop {
            match if one_byte {
                line.read_at_most(1, &self.file, &self.options)
            } else {
                line.read_from(&self.file, &self.options)
            } {
                Err(Error::Os(Errno::Interrupted)) => {
                    shell.collect_signals()?;
                    let is_trapped = shell
                        .deferred_signals
                        .iter()
                        .any(|&signal| signal != Signal::CHLD);
                    if is_trapped && shell.is_on(Flag::Posix) {
                        return Err(Errno::Interrupted.into());
                    }
                    shell.run_signal_traps()?;
                }
                count => return Ok(count?),
            }
        }
    }

    /// Whether the delimiter that follows `line` ends it. Inside an unfinished character, bash takes it for text.
    fn ends_line(&self, shell: &Shell, line: &mut Buffer) -> Outcome<bool> {
        let mut tail = &line[line.len()
            - line
                .iter()
                .rev()
                .take_while(|byte| !byte.is_ascii())
                .count()..];
        while let Some(error) = str::from_utf8(tail)
            .err()
            .filter(|_| self.limit.is_none() && shell.is_utf8())
        {
            let Some(len) = error.error_len() else {
                return Ok(line.extend(self.options.until.as_slice()).map(|()| false)?);
            };
            let took_next = matches!(tail[error.valid_up_to()], 0xC2..=0xF4);
            tail = &tail[error.valid_up_to() + len + usize::from(took_next)..];
        }
        Ok(true)
    }

    /// Reads a line, and tells whether it was complete.
    fn read(&self, shell: &mut Shell, line: &mut Buffer) -> Outcome<bool> {
        let (mut chunk, mut count, mut is_quoted) = (shell.scratch.buffers.take(), 0, false);
        let is_complete = loop {
            chunk.clear();
            if self.limit.is_some_and(|limit| count >= limit) {
                break true;
            } else if self.fill(shell, &mut chunk, self.limit.is_some())? == 0 {
                break false;
            }
            let has_delimiter = chunk.last().copied() == self.options.until;
            if self.limit.is_none()
                && !is_quoted
                && memchr::memchr2(0, if self.is_raw { 0 } else { b'\\' }, &chunk).is_none()
            {
                line.extend(&chunk[..chunk.len() - usize::from(has_delimiter)])?;
                if has_delimiter && self.ends_line(shell, line)? {
                    break true;
                }
                continue;
            }
            let mut has_ended = false;
            for &byte in chunk.iter() {
                match (std::mem::take(&mut is_quoted), byte) {
                    (true, b'\n' | 0) => continue,
                    (true, _) => line.extend(&[QUOTE, byte])?,
                    (_, b'\\') if !self.is_raw => is_quoted = true,
                    _ if Some(byte) == self.options.until => has_ended = true,
                    (_, 0) => continue,
                    _ => line.push(byte)?,
                }
                count += usize::from(!is_quoted);
            }
            if has_ended && self.ends_line(shell, line)? {
                break true;
            } else if self.limit.is_some() && chunk[0] >= 0xC2 && shell.is_utf8() {
                (1..chunk[0].leading_ones())
                    .try_for_each(|_| self.fill(shell, line, true).map(drop))?;
            }
        };
        shell.scratch.buffers.give(chunk);
        Ok(is_complete)
    }
}

fn timeout(shell: &Shell, flags: &Flags) -> Outcome<Option<Duration>> {
    let parse = |text: &Text| match text.to_str().ok()? {
        "" => Some(Duration::ZERO),
        seconds if seconds.contains(char::is_alphabetic) => None,
        seconds => Duration::try_from_secs_f64(seconds.parse().ok()?).ok(),
    };
    if !flags.has(b't') {
        static TMOUT: LazyLock<Name> = LazyLock::new(|| Name::short("TMOUT"));
        let variable = shell.state.variables.changed(&TMOUT);
        return Ok(variable
            .and_then(|variable| variable.value.scalar())
            .as_ref()
            .and_then(parse)
            .filter(|timeout| !timeout.is_zero()));
    }
    flags
        .value(b't')
        .map(|text| {
            parse(text)
                .ok_or_else(|| Flow::error(format_args!("{text}: invalid timeout specification")))
        })
        .transpose()
}

pub(in crate::shell) fn read(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, names) = Flags::parse(arguments, "ersa:d:i:n:N:p:t:u:")?;
    let limit = flags.count(flags.last_of("nN").unwrap_or(b'n'), "number")?;
    let (timeout, (file, fd)) = (timeout(shell, &flags)?, flags.input(shell)?);
    if timeout == Some(Duration::ZERO) {
        shell.process.yield_now()?;
        return Ok(u8::from(!file.is_ready()));
    } else if let Some(name) = names
        .first()
        .filter(|name| shell.split_operand(name).is_none())
    {
        return Err(invalid_identifier(name));
    } else if let Some(prompt) = flags.value(b'p').filter(|_| file.is_terminal()) {
        shell.write_error(prompt)?;
    }
    let until = (!flags.has(b'N')).then(|| flags.delimiter());
    let options = ReadOptions {
        until,
        deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
        interruptible: true,
    };
    let mut line = shell.scratch.buffers.take();
    let status = match (Reader {
        file,
        options,
        is_raw: flags.has(b'r'),
        limit,
    })
    .read(shell, &mut line)
    {
        Err(Flow::Error(Error::Os(Errno::TimedOut))) => TIMED_OUT,
        Err(Flow::Error(Error::Os(Errno::Interrupted))) => {
            let mut signals = shell.deferred_signals.iter();
            let signal = signals.find(|&&signal| signal != Signal::CHLD);
            return Ok(signal.map_or(1, |signal| signal.exit_code()));
        }
        Err(Flow::Error(error)) => {
            return Err(error.context(format_args!("read error: {fd}")).into());
        }
        is_complete => u8::from(!is_complete?),
    };
    let separators = if flags.has(b'N') {
        Separators::none()
    } else {
        shell.separators()?
    };
    distribute(
        shell,
        Splitter {
            rest: &line,
            separators,
        },
        flags.value(b'a'),
        names,
    )?;
    shell.scratch.buffers.give(line);
    Ok(status)
}

fn distribute(
    shell: &mut Shell,
    mut line: Splitter,
    array: Option<&Text>,
    names: &[Text],
) -> Outcome<()> {
    if let Some(array) = array {
        if !is_identifier(array) {
            return Err(invalid_identifier(array));
        }
        if shell.whole_value(&array.clone().into())?.is_associative() {
            return Err(Flow::error(format_args!("{array}: not an indexed array")));
        }
        let mut fields = Words::default();
        line.skip_whitespace();
        while !line.rest.is_empty() {
            fields.push(unquote(line.next_field())?)?;
        }
        return shell.set_result_array(&Name::from(array.clone()), fields.drain(..));
    }
    let Some((last, others)) = names.split_last() else {
        return shell.set_result("REPLY", unquote(line.rest)?);
    };
    let has_quotes = memchr::memchr(QUOTE, line.rest).is_some();
    line.skip_whitespace();
    for name in others {
        assign_field(shell, name, line.next_field(), has_quotes)?;
    }
    assign_field(shell, last, line.remainder(), has_quotes)
}

#[inline]
fn assign_field(shell: &mut Shell, name: &Text, field: &[u8], has_quotes: bool) -> Outcome<()> {
    if has_quotes || !is_identifier(name) {
        return shell.assign_operand(name, unquote(field)?);
    }
    tick()?;
    shell.assign_bytes(&name.clone().into(), field, false)
}

fn unquote(field: &[u8]) -> vbash_kernel::Result<Text> {
    tick()?;
    if field.contains(&QUOTE) {
        Text::join(field.split(|&byte| byte == QUOTE), b"")
    } else {
        Text::new(field)
    }
}

struct Splitter<'a> {
    rest: &'a [u8],
    separators: Separators,
}

impl<'a> Splitter<'a> {
    #[inline]
    fn skip_whitespace(&mut self) {
        while let Some((Separator::Whitespace, length)) = self.separators.at(self.rest) {
            self.rest = &self.rest[length..];
        }
    }

    /// Takes a field, and the separator after it.
    fn next_field(&mut self) -> &'a [u8] {
        let is_notable = |&byte: &u8| byte == QUOTE || self.separators.may_start_with(byte);
        let mut end = self
            .rest
            .iter()
            .position(is_notable)
            .unwrap_or(self.rest.len());
        while end < self.rest.len() && self.separators.at(&self.rest[end..]).is_none() {
            end += if self.rest[end] == QUOTE { 2 } else { 1 };
        }
        let field;
        (field, self.rest) = self.rest.split_at(end.min(self.rest.len()));
        self.skip_whitespace();
        if let Some((_, length)) = self.separators.at(self.rest) {
            self.rest = &self.rest[length..];
            self.skip_whitespace();
        }
        field
    }

    /// What the last variable gets: the one field that is left, or else all of them less the trailing whitespace.
    fn remainder(&mut self) -> &'a [u8] {
        let mut all = self.rest;
        let field = self.next_field();
        if self.rest.is_empty() {
            return field;
        }
        while let [before @ .., last] = all
            && (*last == QUOTE
                || matches!(
                    self.separators.at(&[*last]),
                    Some((Separator::Whitespace, _))
                ))
        {
            all = before;
        }
        all
    }
}

//! `head` and `tail`, and what they share.

mod follow;
mod head;
mod tail;

use vbash_toolkit::framework::prelude::*;

pub(super) use self::head::HEAD;
pub(super) use self::tail::TAIL;

/// What is counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Bytes,
    Lines { terminator: u8 },
}

impl Unit {
    /// The length of the first `count` units of `bytes`, or of all. What was there is taken off `count`.
    fn take(self, bytes: &[u8], count: &mut u64) -> usize {
        let wanted = usize::try_from(*count).unwrap_or(usize::MAX);
        let (found, len) = match self {
            _ if wanted == 0 => (0, 0),
            Self::Bytes => (wanted.min(bytes.len()), wanted.min(bytes.len())),
            Self::Lines { terminator } => {
                match memchr::memchr_iter(terminator, bytes).nth(wanted - 1) {
                    Some(at) => (wanted, at + 1),
                    None => (bytecount::count(bytes, terminator), bytes.len()),
                }
            }
        };
        *count -= found as u64;
        len
    }

    /// Where the last `count` units of `bytes` start, if it holds more than that.
    fn start_of_last(self, bytes: &[u8], count: u64) -> Option<usize> {
        let count = usize::try_from(count).ok()?;
        match self {
            _ if count == 0 => Some(bytes.len()),
            Self::Bytes => bytes.len().checked_sub(count),
            Self::Lines { terminator } => {
                let (_, before_last) = bytes.split_last()?;
                memchr::memrchr_iter(terminator, before_last)
                    .nth(count - 1)
                    .map(|at| at + 1)
            }
        }
    }

    /// Passes the first `count` units of `input` to `pass`.
    pub(super) fn pass_first(
        self,
        input: &mut Input,
        mut count: u64,
        mut pass: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        while count > 0
            && let Some(chunk) = input.chunk()?
        {
            let (taken, rest) = chunk.split_at(self.take(chunk, &mut count));
            pass(taken)?;
            let unread = rest.len();
            input.unread(unread);
        }
        Ok(())
    }

    /// Passes all but the last `count` units of `input` to `pass`. Those are then what `input` has at hand.
    fn pass_all_but_last(
        self,
        input: &mut Input,
        count: u64,
        mut pass: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        loop {
            // Doubling keeps the cost of looking back linear.
            let wanted = 2 * input.buffered().len() + 1;
            let held = input.peek(wanted)?;
            let (is_all, start) = (
                held.len() < wanted,
                self.start_of_last(held, count).unwrap_or(0),
            );
            pass(&held[..start])?;
            input.consume(start);
            if is_all {
                return Ok(());
            }
        }
    }
}

/// The `==> name <==` lines.
struct Headers {
    is_on: bool,
    is_first: bool,
}

impl Headers {
    fn new(verbose: Option<bool>, files: &[Vec<u8>]) -> Self {
        Self {
            is_on: verbose.unwrap_or(files.len() > 1),
            is_first: true,
        }
    }

    fn print(&mut self, name: &[u8], out: &Output) -> Result<()> {
        let gap: &[u8] = if std::mem::take(&mut self.is_first) {
            b""
        } else {
            b"\n"
        };
        if self.is_on {
            out.line(&[gap, b"==> ", shown(name), b" <=="].concat())
        } else {
            Ok(())
        }
    }
}

fn shown(name: &[u8]) -> &[u8] {
    if name == b"-" {
        b"standard input"
    } else {
        name
    }
}

fn open(cx: &Context, name: &[u8]) -> Result<Option<Input>> {
    cx.attempt(
        cx.input(name)
            .context(|| format!("cannot open {} for reading", quote(shown(name)))),
    )
}

/// Reports a failure to read, and passes any other on.
fn report_unreadable(cx: &Context, name: &[u8], result: Result<()>) -> Result<()> {
    match result {
        Err(error @ Error::Os(_)) => {
            cx.report(error.context(format_args!("error reading {}", quote(shown(name)))))
        }
        other => other,
    }
}

/// A count, and whether `sign` stood before it.
fn parse_count(text: &[u8], sign: u8, in_bytes: bool) -> Result<(u64, bool)> {
    let complaint = if in_bytes {
        "invalid number of bytes"
    } else {
        "invalid number of lines"
    };
    Ok((
        parse_size(text.strip_prefix(b"-").unwrap_or(text), complaint)?,
        text.first() == Some(&sign),
    ))
}

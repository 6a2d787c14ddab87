//! The ways to cut input into records: `RS`.

use std::ops::Range;
use std::rc::Rc;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Regex;

use crate::awk::data::{Text, Value};
use crate::awk::runtime::csv;

/// A match this near the end of what has been read might grow, if more is there to read.
const LOOKAHEAD: usize = 256;
/// Once a record is this long, twice as much is read before the next search, which keeps searching linear.
const LONG_RECORD: usize = 64 << 10;

pub(in crate::awk::runtime) enum Terminator {
    Byte(u8),
    BlankLines,
    Csv,
    Pattern(Rc<Regex>),
}

impl Terminator {
    /// Whether `text` is enough to start reading a record: a whole one, where one byte ends it.
    pub(super) fn is_in(&self, text: &[u8]) -> bool {
        match self {
            Self::Byte(byte) => text.contains(byte),
            _ => !text.is_empty(),
        }
    }

    /// Reads a record and what ended it, and tells whether there was one.
    #[inline]
    pub(super) fn read(
        &self,
        input: &mut Input,
        record: &mut Text,
        ending: Option<&mut Value>,
    ) -> Result<bool> {
        if let Self::Csv = self {
            return read_csv(input, record, ending);
        }
        let deliver = |text: &[u8], len: usize| {
            record.assign(&text[..len])?;
            ending.map_or(Ok(true), |ending| {
                Value::string(&text[len..])
                    .map(|text| *ending = text)
                    .map(|()| true)
            })
        };
        match self {
            Self::Byte(byte) => match input.record(*byte)? {
                Some(line) => deliver(line, line.len() - usize::from(line.last() == Some(byte))),
                None => Ok(false),
            },
            _ => {
                let Some(end) = self.locate(input)? else {
                    return Ok(false);
                };
                deliver(&input.buffered()[..end.end], end.start).inspect(|_| input.consume(end.end))
            }
        }
    }

    /// Where the next terminator lies in the bytes at hand, after reading as many as that takes.
    fn locate(&self, input: &mut Input) -> Result<Option<Range<usize>>> {
        if let Self::Pattern(regex) = self {
            // The byte before the record keeps `^` from matching anywhere but at the start of the input.
            let unread = input.buffered().len();
            input.unread(1);
            let before = input.buffered().len() - unread;
            let found = search(input, |text| first_nonempty(regex, text, before))?;
            input.consume(before);
            let len = input.buffered().len();
            return Ok(found
                .map(|end| end.start - before..end.end - before)
                .or((len > 0).then_some(len..len)));
        }
        while input.peek(1)?.starts_with(b"\n") {
            tick()?;
            input.consume(1);
        }
        let found = search(input, |text| {
            tick()?;
            Ok(text.find("\n\n").map(|at| {
                at..text[at..]
                    .find_not_byteset("\n")
                    .map_or(text.len(), |len| at + len)
            }))
        })?;
        let rest = input.buffered();
        Ok(found.or_else(|| {
            (!rest.is_empty()).then(|| rest.len() - usize::from(rest.ends_with(b"\n"))..rest.len())
        }))
    }
}

fn read_csv(input: &mut Input, record: &mut Text, ending: Option<&mut Value>) -> Result<bool> {
    let Some(has_newline) = csv::read_record(input, record)? else {
        return Ok(false);
    };
    if let Some(ending) = ending {
        *ending = Value::string(if has_newline { "\n" } else { "" })?;
    }
    Ok(true)
}

fn first_nonempty(regex: &Regex, text: &[u8], mut from: usize) -> Result<Option<Range<usize>>> {
    loop {
        match regex.find_at(text, from)? {
            Some(found) if found.is_empty() => from = found.end + 1,
            found => return Ok(found),
        }
    }
}

fn search(
    input: &mut Input,
    find: impl Fn(&[u8]) -> Result<Option<Range<usize>>>,
) -> Result<Option<Range<usize>>> {
    loop {
        let (found, len) = (find(input.buffered())?, input.buffered().len());
        let is_final = found.as_ref().is_some_and(|found| {
            found.end + LOOKAHEAD < len || (found.end < len && !input.file().is_ready())
        });
        if is_final
            || input
                .peek(if len < LONG_RECORD { len + 1 } else { 2 * len })?
                .len()
                == len
        {
            return Ok(found);
        }
    }
}

//! Finding each hunk's place in a file, and making the new content.

use std::ops::Range;

use vbash_toolkit::framework::prelude::*;

use super::parse::{Hunk, Role};
use super::{excerpt, without_bom};

type Likeness = fn(&[u8], &[u8]) -> bool;

/// The strictest comes first, and wins wherever in the file it matches.
const LIKENESSES: [Likeness; 4] = [
    |a, b| a == b,
    |a, b| a.trim_ascii_end() == b.trim_ascii_end(),
    |a, b| a.trim_ascii() == b.trim_ascii(),
    |a, b| a.is_utf8() && plain(a).eq(plain(b)),
];

/// The characters of a line, with ASCII for typographic dashes, quotes and spaces.
fn plain(line: &[u8]) -> impl Iterator<Item = char> {
    line.trim().chars().map(|character| match character {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' => ' ',
        _ => character,
    })
}

/// A file's lines, each with its line ending.
struct Original<'a>(Buffer<&'a [u8]>);

/// Lines that are kept stay as they were, to the byte. New ones end as the line before them does.
pub(super) fn update(content: &[u8], hunks: &[Hunk]) -> Result<Buffer> {
    let text = without_bom(content);
    let mut original = Original(Buffer::new());
    for line in text.lines_with_terminator() {
        tick()?;
        original.0.push(line)?;
    }
    let mut result = Buffer::new();
    result.extend_from_slice(&content[..content.len() - text.len()])?;
    let mut done = 0;
    let mut taken = Buffer::new();
    for hunk in hunks {
        let place = original.locate(hunk, &taken);
        let start = place.context(|| format!("the hunk at line {} of the patch", hunk.number))?;
        original.copy(done..start, &mut result)?;
        done = start;
        for &(role, text) in hunk.lines.iter() {
            match role {
                Role::Context => original.copy(done..done + 1, &mut result)?,
                Role::Removed => {}
                Role::Added => {
                    result.extend_from_slice(text)?;
                    result.extend_from_slice(original.ending(done.saturating_sub(1)))?;
                }
            }
            done += usize::from(role != Role::Added);
        }
        taken.push(start..done)?;
    }
    original.copy(done..original.0.len(), &mut result)?;
    if !text.is_empty() && !text.ends_with(b"\n") {
        let ending = original.ending(original.0.len() - 1);
        result.truncate(result.strip_suffix(ending).unwrap_or(&result).len());
    }
    Ok(result)
}

impl Original<'_> {
    fn text(&self, index: usize) -> &[u8] {
        self.0[index].lines().next().unwrap_or_default()
    }

    /// A last line without an ending has that of the line before it.
    fn ending(&self, index: usize) -> &'static [u8] {
        let mut so_far = self.0.iter().take(index + 1).rev();
        match so_far.find(|line| line.ends_with(b"\n")) {
            Some(line) if line.ends_with(b"\r\n") => b"\r\n",
            _ => b"\n",
        }
    }

    fn copy(&self, lines: Range<usize>, result: &mut Buffer) -> Result<()> {
        for index in lines {
            tick()?;
            result.extend_from_slice(self.0[index])?;
            if !self.0[index].ends_with(b"\n") {
                result.extend_from_slice(self.ending(index))?;
            }
        }
        Ok(())
    }

    /// How many of `wanted` are there from `start` on.
    fn agreement(&self, wanted: &[&[u8]], start: usize, is_like: Likeness) -> Result<usize> {
        let mut count = 0;
        for (index, line) in (start..self.0.len()).zip(wanted) {
            tick_bytes(line.len())?;
            if !is_like(self.text(index), without_bom(line)) {
                break;
            }
            count += 1;
        }
        Ok(count)
    }

    /// The first of `starts` at which all of `wanted` is.
    fn find(
        &self,
        wanted: &[&[u8]],
        starts: impl Iterator<Item = usize>,
        is_like: Likeness,
    ) -> Result<Option<usize>> {
        for start in starts {
            if self.agreement(wanted, start, is_like)? == wanted.len() {
                return Ok(Some(start));
            }
        }
        Ok(None)
    }

    /// The index of the hunk's first line, which comes after the lines that earlier hunks have `taken`.
    fn locate(&self, hunk: &Hunk, taken: &[Range<usize>]) -> Result<usize> {
        let end = self.0.len();
        let done = taken.last().map_or(0, |lines| lines.end);
        let mut from = done;
        for heading in hunk.headings.iter() {
            from = self.find_heading(heading, from)? + 1;
        }
        let mut wanted = Buffer::new();
        for (_, text) in hunk.lines.iter().filter(|line| line.0 != Role::Added) {
            wanted.push(*text)?;
        }
        if wanted.is_empty() && (hunk.headings.is_empty() || hunk.is_at_end) {
            return Ok(end);
        }

        // Its heading may be that of an earlier hunk, and then a place between the two is the one meant.
        let is_free = |start: &usize| {
            let next = taken.partition_point(|lines| lines.end <= *start);
            wanted.is_empty()
                || taken
                    .get(next)
                    .is_none_or(|lines| start + wanted.len() <= lines.start)
        };
        let passed = self.find(&wanted, (from..done).filter(is_free), LIKENESSES[0])?;
        if let Some(start) = passed.filter(|_| !hunk.is_at_end) {
            return Err(Error::new(out_of_order(start + 1)));
        }
        if wanted.is_empty() {
            return Ok(from);
        }

        let length = wanted.len();
        wanted.resize(length + hunk.blanks_after, &b""[..])?;
        for is_like in LIKENESSES {
            for lines in [&wanted[..], &wanted[..length]] {
                let earliest = if hunk.is_at_end {
                    end.saturating_sub(lines.len())
                } else {
                    from
                };
                // The hunk may repeat its heading as its first line.
                let heading = (from > done && !hunk.is_at_end).then(|| from - 1);
                let starts = (earliest.max(done)..end).chain(heading);
                if let Some(start) = self.find(lines, starts, is_like)? {
                    return Ok(start);
                }
            }
        }
        Err(Error::new(self.explain(hunk, &wanted[..length])?))
    }

    /// A heading may be the first words of its line, and several hunks may have the same one.
    fn find_heading(&self, heading: &[u8], from: usize) -> Result<usize> {
        let ahead = from..self.0.len();
        for is_like in LIKENESSES {
            if let Some(index) = self.find(&[heading], ahead.clone(), is_like)? {
                return Ok(index);
            }
        }
        let everywhere = ahead.chain((0..from).rev());
        if let Some(index) = self.find(&[heading], everywhere, starts_with_words)? {
            return Ok(index);
        }
        let hint = if heading.starts_with(b"-") && heading.contains_str("@@") {
            "hunks have no line numbers: write @@ alone"
        } else {
            "after @@, write a line that comes before the change, or nothing"
        };
        Err(Error::new(format_args!(
            "the file has no line {}; {hint}",
            excerpt(heading)
        )))
    }

    /// Why `wanted` was not found, by the place that comes closest.
    fn explain(&self, hunk: &Hunk, wanted: &[&[u8]]) -> Result<String> {
        let (mut start, mut count) = (0, 0);
        for candidate in 0..self.0.len() {
            let agreed = self.agreement(wanted, candidate, LIKENESSES[2])?;
            if agreed > count {
                (start, count) = (candidate, agreed);
            }
        }
        let line = start + 1;
        Ok(match wanted.get(count) {
            None if hunk.is_at_end => {
                format!("its lines are at line {line}, and not at the end of the file")
            }
            None => out_of_order(line),
            Some(missing) if count == 0 => format!(
                "the file has no line {}; read the file again, and copy its lines exactly",
                excerpt(missing)
            ),
            Some(missing) => format!(
                "its lines match from line {line} on, but differ at line {}\n  the patch has: {}\n  the file has:  {}",
                line + count,
                excerpt(missing),
                if start + count < self.0.len() {
                    excerpt(self.text(start + count))
                } else {
                    "no more lines".into()
                }
            ),
        })
    }
}

fn starts_with_words(line: &[u8], words: &[u8]) -> bool {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let words = words.trim_ascii();
    let Some(rest) = line.trim_ascii().strip_prefix(words) else {
        return false;
    };
    !(words.last().is_some_and(is_in_word) && rest.first().is_some_and(is_in_word))
}

fn out_of_order(line: usize) -> String {
    format!(
        "its lines are at line {line}, before its @@ line or the end of the previous hunk; \
         give hunks in the file's order, and do not let them overlap"
    )
}

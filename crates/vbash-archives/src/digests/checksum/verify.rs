//! `--check`: reading a list of checksums, and comparing files with it.

use data_encoding::HEXLOWER_PERMISSIVE;
use vbash_toolkit::framework::prelude::*;

use super::algorithm::{Algorithm, BLAKE2B_BYTES, Checksum};
use super::{Settings, Verbosity, escape};

/// One line of a list.
struct Entry {
    algorithm: Algorithm,
    digest: Vec<u8>,
    name: Vec<u8>,
}

#[derive(Default)]
struct Tally {
    well_formed: u64,
    malformed: u64,
    unreadable: u64,
    mismatched: u64,
    matched: u64,
}

struct Checker<'a> {
    cx: &'a Context<'a>,
    algorithm: Algorithm,
    settings: &'a Settings,
    /// Whether a space or `*` precedes each name. The first line decides, so that no name can be read two ways.
    has_mode_marks: Option<bool>,
}

pub(super) fn check_lists(
    cx: &Context,
    algorithm: Algorithm,
    settings: &Settings,
    lists: &[Vec<u8>],
) -> Result<()> {
    let mut checker = Checker {
        cx,
        algorithm,
        settings,
        has_mode_marks: None,
    };
    cx.each_input(lists, |name, input| checker.check_list(name, input))
}

impl Checker<'_> {
    fn check_list(&mut self, list: &[u8], input: &mut Input) -> Result<()> {
        let shown = quote_if_needed(if list == b"-" {
            b"standard input"
        } else {
            list
        });
        let mut tally = Tally::default();
        let mut line_number = 0u64;
        while let Some(line) = input.line()? {
            line_number += 1;
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            if matches!(line, [] | [b'#', ..]) {
                continue;
            }
            let _copies = Lease::new(line.len() * 4)?;
            if let Some(entry) = self
                .parse(line)
                .filter(|entry| list != b"-" || entry.name != b"-")
            {
                self.check_file(&entry, &mut tally)?;
                continue;
            }
            tally.malformed += 1;
            if self.settings.verbosity == Verbosity::Warn {
                let tag = self.algorithm.describe().0;
                self.cx.warn(format_args!(
                    "{shown}: {line_number}: improperly formatted {tag} checksum line"
                ))?;
            }
        }
        self.conclude(&shown, &tally)
    }

    fn check_file(&self, entry: &Entry, tally: &mut Tally) -> Result<()> {
        tally.well_formed += 1;
        let computed = self
            .cx
            .input(&entry.name)
            .and_then(|mut input| entry.algorithm.checksum(&mut input));
        let (count, verdict, shown_from) = match computed {
            Ok(Checksum::Digest(digest)) if digest == entry.digest => {
                (&mut tally.matched, "OK", Verbosity::Normal)
            }
            Ok(_) => (&mut tally.mismatched, "FAILED", Verbosity::Quiet),
            Err(Error::Os(Errno::NotFound)) if self.settings.ignore_missing => return Ok(()),
            Err(error) => {
                self.cx
                    .report(error.context(quote_if_needed(&entry.name)))?;
                (
                    &mut tally.unreadable,
                    "FAILED open or read",
                    Verbosity::Quiet,
                )
            }
        };
        *count += 1;
        if self.settings.verbosity < shown_from {
            return Ok(());
        }
        if entry.name.contains(&b'\n') {
            self.cx.out.byte(b'\\')?;
            self.cx.out.write(&escape(&entry.name))?;
        } else {
            self.cx.out.write(&entry.name)?;
        }
        writeln!(self.cx.out, ": {verdict}")
    }

    fn conclude(&self, list: &str, tally: &Tally) -> Result<()> {
        if tally.well_formed == 0 {
            return self.cx.report(Error::new(format_args!(
                "{list}: no properly formatted checksum lines found"
            )));
        }
        if tally.matched == 0
            || tally.mismatched > 0
            || (self.settings.strict && tally.malformed > 0)
        {
            self.cx.set_status(1);
        }
        if self.settings.verbosity == Verbosity::Status {
            return Ok(());
        }
        let problems = [
            (
                tally.malformed,
                "line is",
                "lines are",
                "improperly formatted",
            ),
            (
                tally.unreadable,
                "listed file",
                "listed files",
                "could not be read",
            ),
            (
                tally.mismatched,
                "computed checksum",
                "computed checksums",
                "did NOT match",
            ),
        ];
        for (count, one, many, problem) in problems.into_iter().filter(|&(count, ..)| count > 0) {
            self.cx.warn(format_args!(
                "WARNING: {count} {} {problem}",
                if count == 1 { one } else { many }
            ))?;
        }
        if self.settings.ignore_missing && tally.matched == 0 {
            self.cx.warn(format_args!("{list}: no file was verified"))?;
        }
        Ok(())
    }

    fn parse(&mut self, line: &[u8]) -> Option<Entry> {
        let line = line.trim_ascii_start();
        let (line, is_escaped) = line
            .strip_prefix(b"\\")
            .map_or((line, false), |line| (line, true));
        let (algorithm, hex, name) = self
            .split_tagged(line)
            .or_else(|| self.split_untagged(line))?;
        let digest = HEXLOWER_PERMISSIVE
            .decode(hex)
            .ok()
            .filter(|digest| digest.len() == algorithm.describe().1)?;
        Some(Entry {
            algorithm,
            digest,
            name: if is_escaped {
                unescape(name)?
            } else {
                name.to_vec()
            },
        })
    }

    /// Splits `TAG (name) = hex`.
    fn split_tagged<'a>(&self, line: &'a [u8]) -> Option<(Algorithm, &'a [u8], &'a [u8])> {
        let (tag, rest) = line.split_once_str("(")?;
        let tag = str::from_utf8(tag.trim_ascii_end()).ok()?;
        let algorithm = match tag.strip_prefix("BLAKE2b-") {
            Some(bits) => blake2b(
                bits.parse()
                    .ok()
                    .filter(|bits: &usize| bits.is_multiple_of(8))?
                    / 8,
            )?,
            None => Algorithm::DIGESTS
                .into_iter()
                .find(|known| known.describe().0 == tag)?,
        };
        let (name, rest) = rest.rsplit_once_str(")")?;
        let hex = rest
            .trim_ascii_start()
            .strip_prefix(b"=")?
            .trim_ascii_start();
        let is_expected = self.settings.detects_algorithm
            || algorithm.describe().0 == self.algorithm.describe().0;
        is_expected.then_some((algorithm, hex, name))
    }

    /// Splits `hex  name`, `hex *name` or `hex name`.
    fn split_untagged<'a>(&mut self, line: &'a [u8]) -> Option<(Algorithm, &'a [u8], &'a [u8])> {
        let (hex, rest) = line.split_at(line.find_byteset(b" \t")?);
        let algorithm = match self.algorithm {
            Algorithm::Crc => return None,
            Algorithm::Blake2b(_) => blake2b(hex.len() / 2)?,
            Algorithm::Sha1 if self.settings.detects_algorithm => Algorithm::DIGESTS[1..]
                .iter()
                .copied()
                .find(|known| known.describe().1 * 2 == hex.len())?,
            fixed => fixed,
        };
        if hex.len() != algorithm.describe().1 * 2
            || !hex.iter().all(u8::is_ascii_hexdigit)
            || rest.len() < 2
        {
            return None;
        }
        let is_marked = matches!(rest, [_, b' ' | b'*', _, ..]);
        match (*self.has_mode_marks.get_or_insert(is_marked), is_marked) {
            (true, true) => Some((algorithm, hex, &rest[2..])),
            (true, false) => None,
            (false, _) => Some((algorithm, hex, &rest[1..])),
        }
    }
}

fn blake2b(bytes: usize) -> Option<Algorithm> {
    (1..=BLAKE2B_BYTES)
        .contains(&bytes)
        .then_some(Algorithm::Blake2b(bytes))
}

fn unescape(name: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = name.iter();
    let mut plain = Vec::new();
    while let Some(&byte) = bytes.next() {
        plain.push(match byte {
            b'\\' => b"\\\n\r"[b"\\nr".find_byte(*bytes.next()?)?],
            _ => byte,
        });
    }
    Some(plain)
}

//! xxd's forms of output.

use std::io::SeekFrom;

use vbash_toolkit::framework::prelude::*;

use super::{Settings, Style};
use crate::digests::dump::{digits, or_dot};

pub(super) fn dump(
    settings: &Settings,
    columns: usize,
    source: Option<&[u8]>,
    input: &mut Input,
    out: &Output,
) -> Result<()> {
    let start = settings
        .seek
        .map_or(Ok(0), |position| seek(input, position))?;
    let mut rows = Rows {
        input,
        columns,
        left: settings.length.unwrap_or(u64::MAX),
        taken: 0,
    };
    match settings.style {
        Style::Include => print_array(
            settings,
            settings.name.as_deref().or(source),
            &mut rows,
            out,
        ),
        Style::Plain => {
            while let Some(row) = rows.next()? {
                row.iter()
                    .try_for_each(|&byte| out.write(&settings.digits(byte)))?;
                out.byte(b'\n')?;
            }
            Ok(())
        }
        _ => print_table(
            settings,
            start.wrapping_add_signed(settings.shown_offset.unwrap_or(0)),
            &mut rows,
            out,
        ),
    }
}

fn seek(input: &mut Input, position: SeekFrom) -> Result<u64> {
    let refusal = || Error::new("Sorry, cannot seek.").with_status(4);
    let count = match (input.seek(position).optional()?, position) {
        (Some(reached), _) => return Ok(reached),
        (None, SeekFrom::Start(count)) => count,
        (None, SeekFrom::Current(count @ 0..)) => count as u64,
        _ => return Err(refusal()),
    };
    let mut skipped = Rows {
        input,
        columns: 1 << 16,
        left: count,
        taken: 0,
    };
    while skipped.next()?.is_some() {}
    if skipped.left == 0 {
        Ok(count)
    } else {
        Err(refusal())
    }
}

struct Rows<'a> {
    input: &'a mut Input,
    columns: usize,
    left: u64,
    /// The length of the latest row.
    taken: usize,
}

impl Rows<'_> {
    fn next(&mut self) -> Result<Option<&[u8]>> {
        tick()?;
        self.input.consume(self.taken);
        let wanted = self.left.min(self.columns as u64) as usize;
        let bytes = self.input.peek(wanted)?;
        self.taken = wanted.min(bytes.len());
        self.left -= self.taken as u64;
        Ok(Some(&bytes[..self.taken]).filter(|row| !row.is_empty()))
    }
}

impl Settings {
    fn digits(&self, byte: u8) -> [u8; 2] {
        let alphabet = if self.upper_case {
            b"0123456789ABCDEF"
        } else {
            b"0123456789abcdef"
        };
        [byte >> 4, byte & 15].map(|half| alphabet[usize::from(half)])
    }
}

fn print_array(
    settings: &Settings,
    name: Option<&[u8]>,
    rows: &mut Rows,
    out: &Output,
) -> Result<()> {
    let name = name.map(|name| {
        let word: String = name
            .iter()
            .map(|&byte| {
                if byte.is_ascii_alphanumeric() {
                    byte.into()
                } else {
                    '_'
                }
            })
            .collect();
        let word = if word.starts_with(|c: char| c.is_ascii_digit()) {
            format!("__{word}")
        } else {
            word
        };
        if settings.capitalizes {
            word.to_ascii_uppercase()
        } else {
            word
        }
    });
    if let Some(name) = &name {
        writeln!(out, "unsigned char {name}[] = {{")?;
    }
    let mut count = 0u64;
    while let Some(row) = rows.next()? {
        for (column, &byte) in row.iter().enumerate() {
            out.write(if column > 0 {
                b", "
            } else if count > 0 {
                b",\n  "
            } else {
                b"  "
            })?;
            out.write(if settings.upper_case { b"0X" } else { b"0x" })?;
            out.write(&settings.digits(byte))?;
            count += 1;
        }
    }
    out.repeat(b'\n', usize::from(count > 0))?;
    let suffix = if settings.capitalizes { "LEN" } else { "len" };
    name.map_or(Ok(()), |name| {
        writeln!(out, "}};\nunsigned int {name}_{suffix} = {count};")
    })
}

fn print_table(settings: &Settings, mut address: u64, rows: &mut Rows, out: &Output) -> Result<()> {
    let (columns, is_little_endian) = (rows.columns, settings.style == Style::LittleEndian);
    let group = settings.group.unwrap_or(if settings.style == Style::Bits {
        1
    } else if is_little_endian {
        4
    } else {
        2
    });
    if is_little_endian && (1..=columns).contains(&group) && !group.is_power_of_two() {
        return Err(Error::new(
            "number of octets per group must be a power of 2 with -e.",
        ));
    }
    let group = if group == 0 {
        columns
    } else {
        group.min(columns)
    };
    let mut table = Table {
        settings,
        out,
        columns,
        group,
        line: Vec::new(),
    };
    let mut zero_rows = 0;
    while let Some(row) = rows.next()? {
        if settings.skips_zeros && row.len() == columns && row.iter().all(|&byte| byte == 0) {
            zero_rows += 1;
        } else {
            table.print_zeros(address, std::mem::take(&mut zero_rows), false)?;
            table.print(address, row)?;
        }
        address = address.wrapping_add(row.len() as u64);
    }
    table.print_zeros(address, zero_rows, true)
}

struct Table<'a> {
    settings: &'a Settings,
    out: &'a Output,
    columns: usize,
    group: usize,
    line: Vec<u8>,
}

impl Table<'_> {
    /// The `count` rows before `end`: the first, a star for two or more after it, and the input's last in any case.
    fn print_zeros(&mut self, end: u64, count: u64, is_last: bool) -> Result<()> {
        let (columns, kept_last) = (self.columns as u64, u64::from(is_last && count > 1));
        let mut print =
            |back: u64| self.print(end.wrapping_sub(back * columns), &vec![0; columns as usize]);
        if count - kept_last <= 2 {
            return (1..=count).rev().try_for_each(print);
        }
        print(count)?;
        self.out.line(b"*")?;
        if is_last {
            self.print_zeros(end, 1, false)
        } else {
            Ok(())
        }
    }

    fn print(&mut self, address: u64, row: &[u8]) -> Result<()> {
        let (style, mut field) = (self.settings.style, [0; 24]);
        let shown = if self.settings.decimal_addresses {
            digits::<10>
        } else {
            digits::<16>
        }(&mut field, address, 8);
        self.out.write(shown)?;
        self.out.write(b": ")?;
        let byte_width = if style == Style::Bits { 8 } else { 2 };
        let group_width = self.group * byte_width + 1;
        let text_start = match style {
            Style::LittleEndian => self.columns.div_ceil(self.group) * group_width + 1,
            _ => (group_width * self.columns - 1) / self.group + 2,
        };
        self.line.clear();
        self.line.resize(text_start, b' ');
        for (bytes, slots) in row
            .chunks(self.group)
            .zip(self.line.chunks_mut(group_width))
        {
            for (index, &byte) in bytes.iter().enumerate() {
                let place = if style == Style::LittleEndian {
                    self.group - 1 - index
                } else {
                    index
                };
                let slot = &mut slots[place * byte_width..][..byte_width];
                match style {
                    Style::Bits => slot.copy_from_slice(digits::<2>(&mut field, byte.into(), 8)),
                    _ => slot.copy_from_slice(&self.settings.digits(byte)),
                }
            }
        }
        self.line.extend(row.iter().map(|&byte| or_dot(byte)));
        self.out.line(&self.line)
    }
}

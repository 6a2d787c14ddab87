//! `sort`

mod batches;
mod debug;
mod key;
mod lines;
mod options;
mod order;
mod table;
mod traditional;

use std::sync::Arc;

use vbash_toolkit::framework::listed_files;
use vbash_toolkit::framework::prelude::*;

use self::batches::{Batch, Wanted};
use self::key::Key;
use self::lines::{Copies, Repeats};
use self::options::{OPTIONS, Settings};
use self::order::Method;
use self::table::{Row, Table};
use super::{terminator, without_terminator};

pub(super) static SORT: Tool<Settings> =
    Tool::new("sort", "[OPTION]... [FILE]...", "Sort lines", OPTIONS, run)
        .failure_status(2)
        .rewrite(traditional::rewrite)
        .notes("The whole input is held in memory, with -m and -c too.");

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let mut files = settings.list.as_ref().map_or_else(
        || Buffer::adopt(operands.clone()),
        |list| listed_files(cx, list, &operands),
    )?;
    if let Some(list) = settings.list.as_ref().filter(|_| files.is_empty()) {
        return Err(Error::new(format_args!("no input from {}", quote(list))));
    }
    if settings.list.is_some() && files.iter().any(|name| name == b"-") {
        return Err(Error::new(
            "when reading file names from stdin, no file name of '-' allowed",
        ));
    }
    if files.is_empty() {
        files.push(b"-".into())?;
    }
    let check_letter = check_letter(&settings, &files)?;
    if settings.debug && (check_letter.is_some() || settings.output.is_some()) {
        let letter = check_letter.unwrap_or('o');
        return Err(Error::new(format_args!(
            "options '-{letter} --debug' are incompatible"
        )));
    }
    let keys = keys(cx, &settings)?;
    let end = terminator(settings.zero_terminated);
    let lines = lines::read(cx, &files, end, repeats(&settings))?;
    let count: usize = lines.counts.iter().sum();
    let (text, mut lease) = lines.text.into_parts();
    lease.grow(count.saturating_mul(size_of::<Row>()))?;
    let table = Arc::new(Table::new(text, end, keys.clone(), settings.separator));
    let rows = batches::rows(&table, count)?;
    if let Some(letter) = check_letter {
        let name_to_blame = (letter == 'c').then_some(&files[0][..]);
        return check(cx, &table, &rows, settings.unique, name_to_blame);
    }
    let name = settings.output.as_deref();
    let destination = Destination::open(cx, name)
        .context(|| format!("open failed: {}", quote_if_needed(name.unwrap_or_default())))?;
    let mut printer = Printer {
        settings: &settings,
        table: &table,
        keys: &keys,
        copies: &lines.copies,
        out: &destination.out,
        previous: None,
    };
    if settings.merge {
        let counts = lines.counts.iter();
        let runs = counts.scan(&rows[..], |rest, &count| rest.split_off(..count));
        let runs = runs.collect();
        table.merge(runs, |row| printer.merged(row))?;
    } else {
        let wanted = Wanted {
            unique: settings.unique,
            text: !settings.debug && lines.copies.is_empty(),
        };
        batches::sort(&table, rows, wanted, |batch| printer.batch(&batch))?;
    }
    destination.finish()
}

fn repeats(settings: &Settings) -> Repeats {
    if settings.merge || settings.debug || settings.checks.contains(&true) {
        Repeats::Keep
    } else if settings.unique {
        Repeats::Drop
    } else if settings.stable {
        Repeats::Keep
    } else {
        Repeats::Count
    }
}

struct Printer<'a> {
    settings: &'a Settings,
    table: &'a Table,
    keys: &'a [Key],
    copies: &'a [Copies],
    out: &'a Output,
    previous: Option<Row>,
}

impl Printer<'_> {
    fn merged(&mut self, row: Row) -> Result<()> {
        let is_dropped = self.is_dropped(row);
        self.previous = Some(row);
        if is_dropped { Ok(()) } else { self.row(row) }
    }

    /// With `-u`, only the first row of a batch can equal the one before it.
    fn batch(&mut self, batch: &Batch) -> Result<()> {
        let Some(&first) = batch.rows.first() else {
            return Ok(());
        };
        let (dropped_rows, dropped_bytes) = if self.is_dropped(first) {
            (1, first.record_len())
        } else {
            (0, 0)
        };
        self.previous = batch.rows.last().copied();
        match &batch.text {
            Some(text) => self.out.write(&text[dropped_bytes..]),
            None => batch.rows[dropped_rows..]
                .iter()
                .try_for_each(|&row| self.row(row)),
        }
    }

    fn is_dropped(&self, row: Row) -> bool {
        let is_equal = |previous| self.table.compare(previous, row).is_eq();
        self.settings.unique && self.previous.is_some_and(is_equal)
    }

    fn row(&self, row: Row) -> Result<()> {
        let record = self.table.record(row);
        if self.settings.debug {
            let line = without_terminator(record, terminator(self.settings.zero_terminated));
            return debug::annotate(line, self.keys, self.settings.separator, self.out);
        }
        match self
            .copies
            .binary_search_by_key(&row.start, |line| line.start)
        {
            Ok(index) => write_copies(record, self.copies[index].count as usize + 1, self.out),
            Err(_) => self.out.write(record),
        }
    }
}

fn write_copies(record: &[u8], mut count: usize, out: &Output) -> Result<()> {
    const BLOCK: usize = 4096;
    let per_block = (BLOCK / record.len()).min(count / 4);
    if per_block >= 8 {
        let block = record.repeat(per_block);
        while count >= per_block {
            out.write(&block)?;
            count -= per_block;
        }
    }
    (0..count).try_for_each(|_| out.write(record))
}

/// `c` or `C`, if the input is only checked.
fn check_letter(settings: &Settings, files: &[Vec<u8>]) -> Result<Option<char>> {
    let letter = match settings.checks {
        [false, false] => return Ok(None),
        [true, true] => return Err(Error::new("options '-cC' are incompatible")),
        [true, false] => 'C',
        [false, true] => 'c',
    };
    match files.get(1) {
        Some(extra) => Err(Error::new(format_args!(
            "extra operand {} not allowed with -{letter}",
            quote(extra)
        ))),
        None if settings.output.is_some() => Err(Error::new(format_args!(
            "options '-{letter}o' are incompatible"
        ))),
        None => Ok(Some(letter)),
    }
}

fn keys(cx: &Context, settings: &Settings) -> Result<Vec<Key>> {
    let given = if settings.keys.is_empty() {
        &[Key::default()]
    } else {
        &settings.keys[..]
    };
    let mut keys = given
        .iter()
        .map(|key| key.inheriting(settings.global))
        .collect::<Result<Vec<_>>>()?;
    if keys.iter().any(|key| key.order.method == Method::Random) {
        let salt = salt(cx, settings)?;
        for key in &mut keys {
            if key.order.method == Method::Random {
                key.order.salt = salt;
            }
        }
    }
    // The last resort, for lines whose keys are equal.
    let is_shown = settings.debug && !settings.keys.is_empty();
    let is_needed = is_shown || !keys.iter().any(Key::is_plain);
    if is_needed && !settings.stable && !settings.unique {
        keys.push(Key::plain(settings.global.order.reverse));
    }
    Ok(keys)
}

fn check(
    cx: &Context,
    table: &Table,
    rows: &[Row],
    is_strict: bool,
    name_to_blame: Option<&[u8]>,
) -> Result<()> {
    for (pair, number) in rows.windows(2).zip(2u64..) {
        tick()?;
        let ordering = table.compare_summarised(pair[0], pair[1]);
        if ordering.is_gt() || is_strict && ordering.is_eq() {
            cx.set_status(1);
            let place = format!(":{number}: disorder: ");
            return name_to_blame.map_or(Ok(()), |name| {
                cx.write_stderr(
                    &[b"sort: ", name, place.as_bytes(), table.record(pair[1])].concat(),
                )
            });
        }
    }
    Ok(())
}

fn salt(cx: &Context, settings: &Settings) -> Result<order::Salt> {
    let mut bytes = [0; 16];
    match &settings.random_source {
        Some(name) => {
            let file = cx.open(name, Open::READ);
            let mut source = Input::new(file.context(|| quote_if_needed(name))?);
            let start = source.peek(bytes.len()).context(|| quote_if_needed(name))?;
            let too_short = || Error::new("end of file").context(quote_value(name));
            bytes = *start.first_chunk().ok_or_else(too_short)?;
        }
        None => cx.fill_random(&mut bytes)?,
    }
    Ok(order::Salt {
        bytes,
        ends_with_nul: cx.is_utf8(),
    })
}

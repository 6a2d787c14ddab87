//! `history`.

use bstr::ByteSlice;
use vbash_kernel::{ResultExt, tick};
use vbash_toolkit::clock;

use super::{control::number, flags::Flags};
use crate::shell::{Flow, Outcome, Shell};
use crate::text::{Text, parse_integer, show};

pub(super) fn history(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, operands) = Flags::parse(arguments, "acd:nprsw")?;
    if b"anrw".iter().filter(|&&letter| flags.has(letter)).count() > 1 {
        return Err(Flow::error("cannot use more than one of -anrw"));
    }
    shell.start_history()?;
    if flags.has(b'c') {
        shell.context.history.clear();
        if operands.is_empty() {
            return Ok(0);
        }
    }
    if flags.has_any("ps") && operands.is_empty() {
        Ok(0)
    } else if flags.has(b's') {
        shell.context.history.forget_current()?;
        shell.add_to_history(Text::join(operands, b" ")?)?;
        Ok(0)
    } else if flags.has(b'p') {
        shell.context.history.forget_current()?;
        shell.for_each_operand("history", operands, |shell, line| {
            let expanded = shell.context.history.expand(line).context(|| line)?;
            shell.write_line(&[&expanded])?;
            Ok(0)
        })
    } else if let Some(positions) = flags.value(b'd') {
        delete(shell, positions)
    } else if flags.has_any("anrw") {
        transfer(shell, &flags, operands.first())
    } else {
        list(shell, operands)
    }
}

fn list(shell: &mut Shell, operands: &[Text]) -> Outcome {
    let count = number(shell, "history", operands)?;
    let count = count.map_or(usize::MAX, |count| count.unsigned_abs() as usize);
    let time_format = shell.plain_value("HISTTIMEFORMAT").unwrap_or_default();
    let zone = clock::zone(&shell.environment()?);
    let history = &shell.context.history;
    let first = history.entries().len().saturating_sub(count);
    for (index, entry) in history.entries().iter().enumerate().skip(first) {
        tick()?;
        let number = format!("{:5}  ", history.number_of(index));
        let time = clock::strftime(&time_format, entry.time, &zone)?;
        shell.write_line(&[number.as_bytes(), &time, &entry.text])?;
    }
    Ok(0)
}

/// Deletes the entry `N`, or those of `FIRST-LAST`. A negative number counts from the end.
fn delete(shell: &mut Shell, positions: &[u8]) -> Outcome {
    let history = &mut shell.context.history;
    let find = |position: &[u8]| {
        let index = match parse_integer(position) {
            Some(back @ ..0) => history.entries().len().checked_add_signed(back as isize),
            Some(number) => history.index_of(number),
            None => None,
        };
        index.ok_or_else(|| {
            Flow::error(format_args!(
                "{}: history position out of range",
                show(position)
            ))
        })
    };
    let dash = positions.get(1..).and_then(|rest| rest.find_byte(b'-'));
    let (first, last) = match dash {
        Some(dash) => (find(&positions[..=dash])?, find(&positions[dash + 2..])?),
        None => (find(positions)?, find(positions)?),
    };
    if first > last {
        return Ok(1);
    }
    history.remove(first..last + 1)?;
    Ok(0)
}

fn transfer(shell: &mut Shell, flags: &Flags, path: Option<&Text>) -> Outcome {
    let path = match path.cloned().or_else(|| shell.plain_value("HISTFILE")) {
        Some(path) => path,
        None => shell.in_home(".history")?,
    };
    if flags.has(b'a') {
        shell
            .append_history(&path)
            .context(|| format!("{path}: cannot create"))?;
        return Ok(0);
    }
    let done = if flags.has(b'w') {
        shell.write_history(&path)
    } else {
        shell.read_history(&path, flags.has(b'n'))
    };
    // Bash gives only a status here.
    Ok(u8::from(done.optional()?.is_none()))
}

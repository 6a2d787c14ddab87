//! `fc`.

use bstr::ByteSlice;
use vbash_kernel::{Open, ResultExt, tick};

use super::flags::Flags;
use crate::shell::{Flag, Flow, Outcome, Shell, expand::Quoting, history::History};
use crate::text::{Buffer, Text, parse_integer};

/// How many entries `fc -l` shows without operands.
const LISTED: usize = 16;

fn not_found() -> Flow {
    Flow::error("no command found")
}

/// Where the entry is that a number, a negative offset or the start of a command names. A number that names none
/// gives `fallback`. The history must not be empty.
fn find(history: &History, name: &Text, fallback: usize) -> Outcome<usize> {
    let entries = history.earlier();
    Ok(match parse_integer(name) {
        Some(0) => entries.len() - 1,
        Some(back @ ..0) => entries.len().saturating_add_signed(back as isize),
        Some(number) => {
            let index = history.index_of(number);
            // Bash takes the number of the newest entry for one that is out of range.
            index
                .filter(|&index| index + 1 < entries.len())
                .unwrap_or(fallback)
        }
        None => {
            let index = entries
                .iter()
                .rposition(|entry| entry.text.starts_with(name));
            index.ok_or_else(not_found)?
        }
    })
}

pub(super) fn fc(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    // A negative number is an operand, and ends the options.
    let first_number = arguments
        .iter()
        .position(|word| parse_integer(word).is_some());
    let options = &arguments[..first_number.unwrap_or(arguments.len())];
    let (flags, rest) = Flags::parse(options, "e:lnrs")?;
    let operands = &arguments[options.len() - rest.len()..];
    shell.start_history()?;
    if flags.has(b's') || flags.value(b'e').is_some_and(|editor| *editor == *"-") {
        return repeat(shell, operands);
    }

    let history = &shell.context.history;
    let Some(newest) = history.earlier().len().checked_sub(1) else {
        return Ok(0);
    };
    // In a listing, `-0` is this very command.
    let is_current = |name: &Text| flags.has(b'l') && *name == *"-0";
    let current = history.entries().len() - 1;
    let first = match operands.first() {
        Some(name) if is_current(name) => current,
        Some(name) => find(history, name, 0)?,
        None if flags.has(b'l') => newest.saturating_sub(LISTED - 1),
        None => newest,
    };
    let last = match operands.get(1) {
        Some(name) if is_current(name) => current,
        Some(name) => find(history, name, newest)?,
        None if flags.has(b'l') => newest.max(first),
        None => first,
    };
    let is_reversed = flags.has(b'r') || first > last;
    let mut text = Buffer::default();
    for step in 0..=first.abs_diff(last) {
        tick()?;
        let index = if is_reversed {
            first.max(last) - step
        } else {
            first + step
        };
        if flags.has(b'l') {
            if !flags.has(b'n') {
                text.put_integer(history.number_of(index))?;
            }
            text.extend(if shell.is_on(Flag::Posix) {
                b"\t"
            } else {
                b"\t "
            })?;
        }
        text.put(&[&history.entries()[index].text, b"\n"])?;
    }
    if flags.has(b'l') {
        shell.write(&text)?;
        return Ok(0);
    }
    match edit(shell, flags.value(b'e'), &text)? {
        Some(commands) => {
            if shell.is_on(Flag::History) {
                replace_current(shell, &commands)?;
            }
            show_and_run(shell, commands)
        }
        None => Ok(1),
    }
}

/// `fc -s [old=new ...] [command]`
fn repeat(shell: &mut Shell, operands: &[Text]) -> Outcome {
    let changes = operands.iter().map_while(|word| word.split_once_str("="));
    let history = &shell.context.history;
    let newest = history
        .earlier()
        .len()
        .checked_sub(1)
        .ok_or_else(not_found)?;
    let index = match operands.get(changes.clone().count()) {
        Some(name) => find(history, name, newest)?,
        None => newest,
    };
    let mut command = history.entries()[index].text.clone();
    for (old, new) in changes.filter(|(old, _)| !old.is_empty()) {
        tick()?;
        command = Text::join(command.split_str(old), new)?;
    }
    // Bash takes the newest entry for this very command, even where nothing is recorded.
    let count = history.entries().len();
    shell.context.history.remove(count - 1..count)?;
    shell.add_to_history(command.clone())?;
    show_and_run(shell, Text::concat(&[&command, b"\n"])?)
}

fn replace_current(shell: &mut Shell, commands: &[u8]) -> Outcome<()> {
    shell.context.history.forget_current()?;
    for line in commands.lines() {
        shell.add_to_history(Text::new(line)?)?;
    }
    Ok(())
}

fn show_and_run(shell: &mut Shell, commands: Text) -> Outcome {
    shell.write_error(&commands)?;
    shell.evaluate_source(commands, shell.context.line, "fc")
}

/// What the editor makes of `text`, unless it fails.
fn edit(shell: &mut Shell, editor: Option<&Text>, text: &[u8]) -> Outcome<Option<Text>> {
    let editor = match editor {
        Some(editor) => editor.clone(),
        None => Text::new(b"${FCEDIT:-${EDITOR:-vi}}")?,
    };
    let folder = shell.plain_value("TMPDIR").unwrap_or(Text::short(b"/tmp"));
    let name = format!("/bash-fc.{:x}", shell.process.random()?);
    let path = Text::concat(&[&folder, name.as_bytes()])?;
    let file = shell
        .process
        .open(&path, Open::WRITE.exclusive().mode(0o600));
    file.and_then(|file| file.write_all(text))
        .context(|| format!("{path}: cannot open temp file"))?;
    let command = Text::concat(&[&editor, b" ", &shell.quoted(&path, Quoting::Single)?])?;
    let status = shell.evaluate_source(command, shell.context.line, "fc");
    let edited = shell.process.read_file(&path);
    shell.process.remove_file(&path).optional()?;
    if status? != 0 {
        return Ok(None);
    }
    Ok(Some(Text::new(&edited.context(|| &path)?)?))
}

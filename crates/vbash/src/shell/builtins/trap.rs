//! `trap`.

use vbash_kernel::Error;

use super::{flags::Flags, kill};
use crate::shell::{Flag, Flow, Outcome, Shell, expand::Quoting, state::Condition};
use crate::text::Text;

fn condition(name: &Text) -> Outcome<Condition> {
    Condition::parse(name)
        .ok_or_else(|| Flow::error(format_args!("{name}: invalid signal specification")))
}

/// Prints a condition's trap. With `shows_default`, it also tells that there is none.
fn print(shell: &Shell, condition: Condition, shows_default: bool) -> Outcome {
    let parent_traps = shell.context.parent_traps.as_ref();
    let action = match parent_traps.unwrap_or(&shell.state.traps).get(condition) {
        Some(trap) => shell.quoted(&trap.action, Quoting::Single)?,
        None if shows_default => Text::short(b"-"),
        None => return Ok(0),
    };
    let name = condition.name();
    let name = match name.strip_prefix("SIG") {
        Some(bare) if shell.is_on(Flag::Posix) => bare,
        _ => &name,
    };
    shell.write_line(&[b"trap -- ", &action, b" ", name.as_bytes()])?;
    Ok(0)
}

pub(super) fn trap(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, operands) = Flags::parse(arguments, "lp")?;
    let is_number =
        |text: &Text| text.iter().all(u8::is_ascii_digit) && Condition::parse(text).is_some();
    let shows_default = flags.has(b'p') && shell.is_on(Flag::Posix);
    let (action, names) = match operands {
        _ if flags.has(b'l') => return kill::list_signals(shell),
        [] => {
            for condition in Condition::all() {
                print(shell, condition, shows_default)?;
            }
            return Ok(0);
        }
        _ if flags.has(b'p') => {
            return shell.for_each_operand("trap", operands, |shell, name| {
                print(shell, condition(name)?, shows_default)
            });
        }
        [only] if Condition::parse(only).is_none() => return Err(Error::usage("").into()),
        [only] if shell.is_on(Flag::Posix) && !is_number(only) => {
            return Err(Error::usage("").into());
        }
        [first, rest @ ..] if rest.is_empty() || is_number(first) => (None, operands),
        [action, names @ ..] => (Some(action).filter(|action| **action != *"-"), names),
    };
    shell.context.parent_traps = None;
    shell.for_each_operand("trap", names, |shell, name| {
        let condition = condition(name)?;
        let was_ignored = match condition {
            Condition::Signal(signal) => shell.context.ignored_signals >> signal.number() & 1 != 0,
            _ => false,
        };
        match action {
            _ if was_ignored => {}
            Some(action) => {
                crate::text::check_room_to_keep()?;
                shell.state.traps.set(condition, action.clone());
            }
            None => drop(shell.state.traps.take(condition)),
        }
        shell.update_dispositions(condition);
        Ok(0)
    })
}

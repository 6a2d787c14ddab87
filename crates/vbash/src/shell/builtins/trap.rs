//! `trap`.

use vbash_kernel::Error;

use super::{flags::Flags, kill};
use crate::shell::{Flow, Outcome, Shell, expand::Quoting, state::Condition};
use crate::text::Text;

fn condition(name: &Text) -> Outcome<Condition> {
    Condition::parse(name)
        .ok_or_else(|| Flow::error(format_args!("{name}: invalid signal specification")))
}

fn print(shell: &Shell, only: Option<Condition>) -> Outcome {
    let traps = shell
        .context
        .parent_traps
        .as_ref()
        .unwrap_or(&shell.state.traps);
    for trap in traps
        .iter()
        .filter(|trap| only.is_none_or(|only| only == trap.condition))
    {
        let name = trap.condition.name();
        let name = name
            .strip_prefix("SIG")
            .filter(|_| shell.is_on(crate::shell::Flag::Posix))
            .unwrap_or(&name);
        shell.write_line(&[
            b"trap -- ",
            &shell.quoted(&trap.action, Quoting::Single)?,
            b" ",
            name.as_bytes(),
        ])?;
    }
    Ok(0)
}

pub(super) fn trap(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, operands) = Flags::parse(arguments, "lp")?;
    let is_number =
        |text: &Text| text.iter().all(u8::is_ascii_digit) && Condition::parse(text).is_some();
    let (action, names) = match operands {
        _ if flags.has(b'l') => return kill::list_signals(shell),
        [] => return print(shell, None),
        _ if flags.has(b'p') => {
            return shell.for_each_operand("trap", operands, |shell, name| {
                print(shell, Some(condition(name)?))
            });
        }
        [only] if Condition::parse(only).is_none() => return Err(Error::usage("").into()),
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

//! `break`, `continue`, `return`, `exit`, `true` and `false`.

use super::skip_separator;
use crate::shell::{Flag, Flow, Outcome, Shell};
use crate::text::{Text, parse_integer};

pub(super) fn succeed(_: &mut Shell, _: &[Text]) -> Outcome {
    Ok(0)
}

pub(super) fn fail(_: &mut Shell, _: &[Text]) -> Outcome {
    Ok(1)
}

/// A builtin's one numeric operand, if it has one.
pub(super) fn number(shell: &Shell, builtin: &str, arguments: &[Text]) -> Outcome<Option<i64>> {
    let [text, extra @ ..] = skip_separator(arguments) else {
        return Ok(None);
    };
    let number = parse_integer(text)
        .ok_or_else(|| Flow::error(format_args!("{text}: numeric argument required")))?;
    if !extra.is_empty() {
        return Err(shell.abandon_input(Flow::error(format_args!("{builtin}: too many arguments"))));
    }
    Ok(Some(number))
}

fn status(shell: &Shell, builtin: &str, arguments: &[Text], default: u8) -> Outcome {
    match number(shell, builtin, arguments) {
        Ok(number) => Ok(number.map_or(default, |number| number as u8)),
        Err(flow) => shell.report(builtin, flow).map(|_| 2),
    }
}

pub(super) fn exit(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    Err(Flow::Exit(status(
        shell,
        "exit",
        arguments,
        shell
            .context
            .status_before_exit
            .unwrap_or(shell.state.status),
    )?))
}

pub(super) fn logout(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    if shell.is_on(Flag::LoginShell) {
        exit(shell, arguments)
    } else {
        Err(Flow::error("not login shell: use `exit'"))
    }
}

pub(super) fn return_to_caller(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let default = shell
        .context
        .status_before_trap
        .unwrap_or(shell.state.status);
    let status = status(shell, "return", arguments, default)?;
    if shell.context.call.is_none() {
        return Err(Flow::failure(
            2,
            "can only `return' from a function or sourced script",
        ));
    }
    Err(Flow::Return(status))
}

pub(super) fn break_loop(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    leave_loops(shell, "break", arguments, Flow::Break)
}

pub(super) fn continue_loop(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    leave_loops(shell, "continue", arguments, Flow::Continue)
}

fn leave_loops(
    shell: &mut Shell,
    builtin: &str,
    arguments: &[Text],
    flow: fn(u32) -> Flow,
) -> Outcome {
    let depth = shell.context.loop_depth;
    if depth == 0 {
        return if shell.is_on(Flag::Posix) {
            Ok(0)
        } else {
            Err(Flow::failure(
                0,
                "only meaningful in a `for', `while', or `until' loop",
            ))
        };
    }
    let levels = match number(shell, builtin, arguments) {
        Ok(levels) => levels.unwrap_or(1),
        Err(error) => {
            return shell
                .report(builtin, error)
                .and(Err(Flow::Exit(shell.state.status | 128)));
        }
    };
    shell.state.status = u8::from(levels < 1);
    if levels < 1 {
        shell.warn(format_args!("{builtin}: {levels}: loop count out of range"))?;
        return Err(Flow::Break(depth));
    }
    Err(flow(levels.min(depth.into()) as u32))
}

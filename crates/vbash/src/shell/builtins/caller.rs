//! `caller`.

use vbash_kernel::Error;

use super::flags::Flags;
use crate::shell::{Origin, Outcome, Shell};
use crate::text::{Text, parse_integer};

pub(super) fn caller(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let is_file = shell.context.origin == Origin::File;
    let Some(operand) = Flags::parse(arguments, "")?.1.first() else {
        let (line, source) = match &shell.context.call {
            Some(call) => (call.caller_line, &*call.caller_source),
            None if is_file => (0, &b""[..]),
            None => return Ok(1),
        };
        shell.write_line(&[
            &Text::from(i64::from(line)),
            b" ",
            if source.is_empty() { b"NULL" } else { source },
        ])?;
        return Ok(0);
    };
    let level = parse_integer(operand)
        .ok_or_else(|| Error::usage(format_args!("{operand}: invalid number")))?;
    let call = usize::try_from(level)
        .ok()
        .and_then(|level| shell.calls().nth(level));
    let Some(call) = call.filter(|call| is_file || call.caller.is_some()) else {
        return Ok(1);
    };
    let name = call
        .caller
        .as_ref()
        .map_or(&b"main"[..], |caller| &caller.name);
    shell.write_line(&[
        &Text::from(i64::from(call.caller_line)),
        b" ",
        name,
        b" ",
        &call.caller_source,
    ])?;
    Ok(0)
}

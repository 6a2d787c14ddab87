//! `alias` and `unalias`.

use bstr::ByteSlice;
use vbash_kernel::Error;

use super::flags::Flags;
use crate::shell::{Flag, Flow, Outcome, Shell, expand::Quoting};
use crate::text::{self, Name, Text, show};

fn print(shell: &Shell, name: &[u8], value: &[u8], is_reusable: bool) -> vbash_kernel::Result<()> {
    let command: &[u8] = if name.starts_with(b"-") {
        b"alias -- "
    } else {
        b"alias "
    };
    shell.write_line(&[
        if is_reusable { command } else { b"" },
        name,
        b"=",
        &shell.quoted(value, Quoting::Single)?,
    ])
}

fn not_found(name: &Text) -> Flow {
    Flow::error(format_args!("{name}: not found"))
}

pub(super) fn alias(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, operands) = Flags::parse(arguments, "p")?;
    let is_reusable = flags.has(b'p') || !shell.is_on(Flag::Posix);
    if operands.is_empty() || flags.has(b'p') {
        shell
            .state
            .aliases
            .sorted()
            .into_iter()
            .try_for_each(|(name, value)| print(shell, name, value, is_reusable))?;
    }
    shell.for_each_operand("alias", operands, |shell, operand| {
        match operand
            .split_once_str("=")
            .filter(|(name, _)| !name.is_empty())
        {
            Some((name, _)) if name.find_byteset(" \t\n;&|()<>\\'\"`$/").is_some() => {
                return Err(Flow::error(format_args!(
                    "`{}': invalid alias name",
                    show(name)
                )));
            }
            Some((name, value)) => {
                let value = Text::new(value)?;
                text::check_room_to_keep()?;
                text::unshare(&mut shell.state.aliases)?.insert(&Name::new(name)?, value)?
            }
            None => print(
                shell,
                operand,
                shell
                    .state
                    .aliases
                    .get(&operand.clone().into())
                    .ok_or_else(|| not_found(operand))?,
                is_reusable,
            )?,
        }
        Ok(0)
    })
}

pub(super) fn unalias(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, names) = Flags::parse(arguments, "a")?;
    if flags.has(b'a') {
        shell.state.aliases = Default::default();
        return Ok(0);
    } else if names.is_empty() {
        return Err(Error::usage("").into());
    }
    shell.for_each_operand("unalias", names, |shell, name| {
        text::unshare(&mut shell.state.aliases)?
            .remove(&name.clone().into())
            .map(|_| 0)
            .ok_or_else(|| not_found(name))
    })
}

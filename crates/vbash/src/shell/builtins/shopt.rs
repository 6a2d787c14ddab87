//! `shopt`.

use super::flags::Flags;
use crate::shell::{Flag, Flow, Outcome, Shell};
use crate::text::Text;

/// Prints an option of `set` or of `shopt`: as a row of a table, or as the command that sets it.
pub(super) fn print(
    shell: &Shell,
    name: &str,
    flag: Flag,
    of_set: bool,
    as_command: bool,
) -> vbash_kernel::Result<()> {
    let line = match (as_command, of_set, shell.is_on(flag)) {
        (false, _, on) => format!("{name:15}\t{}\n", if on { "on" } else { "off" }),
        (true, true, on) => format!("set {}o {name}\n", if on { '-' } else { '+' }),
        (true, false, on) => format!("shopt -{} {name}\n", if on { 's' } else { 'u' }),
    };
    shell.write(line.as_bytes())
}

pub(super) fn shopt(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, names) = Flags::parse(arguments, "opqsu")?;
    if flags.has(b's') && flags.has(b'u') {
        return Err(Flow::error(
            "cannot set and unset shell options simultaneously",
        ));
    }
    let (of_set, wanted) = (
        flags.has(b'o'),
        flags.has_any("su").then_some(flags.has(b's')),
    );
    let known = Flag::named(of_set);
    let show = |shell: &Shell, name, flag| {
        if flags.has(b'q') {
            Ok(())
        } else {
            print(shell, name, flag, of_set, flags.has(b'p'))
        }
    };
    for &(name, flag) in known
        .iter()
        .filter(|(_, flag)| names.is_empty() && wanted.is_none_or(|on| on == shell.is_on(*flag)))
    {
        show(shell, name, flag)?;
    }
    shell.for_each_operand("shopt", names, |shell, name| {
        let invalid = || {
            Flow::error(format_args!(
                "{name}: invalid {}option name",
                if of_set { "" } else { "shell " }
            ))
        };
        let &(name, flag) = known
            .iter()
            .find(|(known, _)| *name == **known)
            .ok_or_else(invalid)?;
        let Some(on) = wanted else {
            return Ok(show(shell, name, flag).map(|()| u8::from(!shell.is_on(flag)))?);
        };
        if !matches!(flag, Flag::LoginShell | Flag::RestrictedShell) {
            let mut options = shell.state.options;
            options.set(flag, on);
            shell.set_options(options)?;
        }
        Ok(0)
    })
}

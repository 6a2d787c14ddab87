//! `set` and `shift`.

use vbash_kernel::Error;

use super::{control, listing, shopt};
use crate::shell::{Arguments, Flag, Flow, Outcome, Shell, Words};
use crate::text::Text;

pub(super) fn set(shell: &mut Shell, mut arguments: &[Text]) -> Outcome {
    if arguments.is_empty() {
        return listing::assignments(shell);
    }
    let (mut options, mut replaces) = (shell.state.options, false);
    while let [argument, rest @ ..] = arguments
        && let [sign @ (b'-' | b'+'), letters @ ..] = &**argument
    {
        arguments = rest;
        let on = *sign == b'-';
        if on && matches!(letters, b"" | b"-") {
            replaces = !letters.is_empty();
            [Flag::Xtrace, Flag::Verbose]
                .into_iter()
                .filter(|_| !replaces)
                .for_each(|flag| options.set(flag, false));
            break;
        }
        for &letter in letters {
            vbash_kernel::tick()?;
            if letter != b'o' {
                let invalid = || {
                    Error::usage(format_args!(
                        "{}{}: invalid option",
                        char::from(*sign),
                        char::from(letter)
                    ))
                };
                let flag = Flag::from_letter(letter).ok_or_else(invalid)?;
                if flag == Flag::Restricted && !on && shell.is_on(flag) {
                    return Err(invalid().into());
                }
                options.set(flag, on);
                continue;
            }
            shell.set_options(options)?;
            match arguments
                .split_first()
                .filter(|(name, _)| !matches!(name.first(), None | Some(b'-' | b'+')))
            {
                Some((name, rest)) => {
                    arguments = rest;
                    options.set(
                        Flag::from_set_name(name).ok_or_else(|| {
                            Flow::failure(2, format_args!("{name}: invalid option name"))
                        })?,
                        on,
                    );
                }
                None => Flag::named(true)
                    .into_iter()
                    .try_for_each(|(name, flag)| shopt::print(shell, name, flag, true, !on))?,
            }
        }
    }
    shell.set_options(options)?;
    if replaces || !arguments.is_empty() {
        shell.context.arguments = Arguments {
            were_set: true,
            ..Arguments::new(Words::copy_of(arguments)?, 0)
        };
    }
    Ok(0)
}

pub(super) fn shift(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let count = control::number(shell, "shift", arguments)?.unwrap_or(1);
    match usize::try_from(count) {
        Ok(count) if count <= shell.context.arguments.len() => {
            shell.context.arguments.shifted += count
        }
        Ok(_) if !shell.is_on(Flag::ShiftVerbose) => return Ok(1),
        _ => {
            return Err(Flow::error(format_args!(
                "{count}: shift count out of range"
            )));
        }
    }
    Ok(0)
}

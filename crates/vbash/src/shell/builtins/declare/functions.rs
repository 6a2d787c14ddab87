//! The attributes of functions.

use crate::shell::builtins::{flags::Flags, listing};
use crate::shell::{Flow, Outcome, Shell};
use crate::syntax::parse;
use crate::text::{self, Name, Text};

/// `declare -f` and `-F`; also `export -f` and `readonly -f`.
pub(in crate::shell::builtins) fn functions(
    shell: &mut Shell,
    builtin: &str,
    flags: &Flags,
    names: &[Text],
) -> Outcome {
    if names.is_empty() {
        return listing::functions(shell, flags, builtin);
    }
    let changes = "rtx"
        .bytes()
        .any(|letter| flags.has(letter) || flags.has_off(letter))
        && !flags.has(b'p');
    shell.for_each_operand(builtin, names, |shell, text| {
        let name = Name::from(text.clone());
        let Some(definition) = shell.state.functions.get(&name) else {
            return match builtin {
                "export" | "readonly" => Err(Flow::error(format_args!("{name}: not a function"))),
                _ if parse::assignment_operator(text).is_some() => {
                    Err(Flow::error("cannot use `-f' to make functions"))
                }
                _ if flags.has(b'p') => Err(Flow::error(format_args!("{name}: not found"))),
                _ => Ok(1),
            };
        };
        if !changes {
            return listing::function(shell, definition, flags, flags.has(b'p')).map(|()| 0);
        } else if definition.is_readonly && flags.has_off(b'r') {
            return Err(Flow::error(format_args!("{name}: readonly function")));
        }
        if let Some(definition) = text::unshare(&mut shell.state.functions)?.get_mut(&name) {
            let update = |old: bool, letter| (old || flags.has(letter)) && !flags.has_off(letter);
            definition.is_readonly = update(definition.is_readonly, b'r');
            definition.is_traced = update(definition.is_traced, b't');
            definition.is_exported = update(definition.is_exported, b'x');
        }
        shell.state.variables.forget_exports();
        Ok(0)
    })
}

//! `help`.

use super::{BUILTINS, Builtin, flags::Flags};
use crate::shell::{Flow, Outcome, Shell, expand::Matching};
use crate::text::Text;

pub(super) fn describe(builtin: &Builtin) -> String {
    format!(
        "{}: {}\n    {}\n",
        builtin.name,
        builtin.usage(),
        builtin.summary
    )
}

pub(super) fn help(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, patterns) = Flags::parse(arguments, "dms")?;
    if patterns.is_empty() {
        shell.write(b"These commands are built in. Type `help name' to learn about one.\n\n")?;
        BUILTINS
            .iter()
            .try_for_each(|builtin| shell.write_line(&[b" ", builtin.usage().as_bytes()]))?;
    }
    shell.for_each_operand("help", patterns, |shell, text| {
        let is_exact = BUILTINS.iter().any(|builtin| *text == *builtin.name);
        let pattern = shell.pattern_from_text(
            Text::concat(&[text, if is_exact { b"" } else { b"*" }])?,
            Matching::Strip,
        )?;
        let mut outcome = Err(Flow::error(format_args!(
            "no help topics match `{text}'.  Try `help help' or `man -k {text}' or `info {text}'."
        )));
        for builtin in BUILTINS {
            if pattern.matches(builtin.name.as_bytes())? {
                let description = match (flags.has(b'd'), flags.has(b's')) {
                    (true, _) => format!("{} - {}\n", builtin.name, builtin.summary),
                    (_, true) => format!("{}: {}\n", builtin.name, builtin.usage()),
                    _ => describe(builtin),
                };
                shell.write(description.as_bytes())?;
                outcome = Ok(0);
            }
        }
        outcome
    })
}

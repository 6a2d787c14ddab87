//! What a restricted shell does not let its builtins do.

use crate::shell::Flow;
use crate::text::Text;

/// Whether an option with this letter comes before the operands.
fn has_option(arguments: &[Text], letter: u8) -> bool {
    let mut options = arguments
        .iter()
        .take_while(|argument| argument.starts_with(b"-"));
    options.any(|option| option.contains(&letter))
}

pub(super) fn refusal(builtin: &str, arguments: &[Text]) -> Option<Flow> {
    let mut operands = arguments
        .iter()
        .filter(|argument| !argument.starts_with(b"-"));
    let path = match builtin {
        "cd" | "pushd" | "popd" => return Some(Flow::error("restricted")),
        "exec" if !arguments.is_empty() => return Some(Flow::error("restricted")),
        "enable" if !has_option(arguments, b'n') && operands.next().is_some() => {
            return Some(Flow::error("restricted"));
        }
        "command" if has_option(arguments, b'p') => return Some(Flow::error("-p: restricted")),
        "." | "source" => arguments.iter().find(|argument| **argument != *"--"),
        "hash" if has_option(arguments, b'p') => arguments
            .iter()
            .find(|argument| argument.contains(&b'/'))
            .or(operands.next()),
        "history" if b"anrw".iter().any(|&letter| has_option(arguments, letter)) => operands.next(),
        _ => None,
    }?;
    let is_refused = path.contains(&b'/') || builtin == "hash";
    is_refused.then(|| Flow::error(format_args!("{path}: restricted")))
}

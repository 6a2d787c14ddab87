//! What a failed command may have lacked.

use sandbox::hints::{Hint, Lack, after_failure};
use sandbox::{Exit, Handle, Key, Remedy, Request};

use crate::report::in_flags;

/// What `request` may have lacked, if it has failed by itself.
pub fn find(sandbox: &Handle, request: &Request, exit: Exit) -> Vec<Hint> {
    // At a prompt, a status other than 0 is an everyday answer. These others tell of a signal.
    let has_failed = matches!(exit, Exit::Code(1..=128 | 160..)) && !request.is_interactive;
    if !has_failed {
        return Vec::new();
    }
    let here = std::env::current_dir().unwrap_or_default();
    after_failure(sandbox, request, &here)
}

/// Several variables share one.
pub fn lines(hints: &[Hint]) -> Vec<String> {
    let mut names = Vec::new();
    for hint in hints {
        if let Lack::Variable(name) = &hint.lack {
            names.push(name.as_str());
        }
    }
    let mut lines = Vec::new();
    let is_summed_up = names.len() > 1;
    if is_summed_up {
        let remedy = in_flags(&Remedy::allow(Key::AllowEnv, names.join(",")));
        let names = names.join(", ");
        lines.push(format!(
            "the project mentions {names}, which are withheld; if that is the cause, {remedy}"
        ));
    }
    for hint in hints {
        if !is_summed_up || !matches!(hint.lack, Lack::Variable(_)) {
            lines.push(hint.worded(in_flags));
        }
    }
    lines
}

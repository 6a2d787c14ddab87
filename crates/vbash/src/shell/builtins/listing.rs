//! How `declare`, `set` and their kin list variables and functions.

use super::flags::Flags;
use crate::shell::{
    Flag, Flow, Outcome, Shell, expand::Quoting, state::Definition, variables::Reach,
};
use crate::syntax::print;
use crate::text::{Buffer, Name, Text};

/// `declare -p name`
pub(super) fn variable(shell: &mut Shell, name: &Text, only_local: bool) -> Outcome {
    let reach = shell
        .state
        .variables
        .function_scope()
        .filter(|_| only_local)
        .map_or(Reach::Visible, Reach::Scope);
    let variable = shell
        .state
        .variables
        .get_in(&Name::from(name.clone()), reach)
        .cloned();
    let line = shell.declaration(
        name,
        &variable.ok_or_else(|| Flow::error(format_args!("{name}: not found")))?,
    )?;
    shell.write_line(&[&line])?;
    Ok(0)
}

/// Lists the variables that have any of the attributes in `flags`.
pub(super) fn variables(shell: &mut Shell, flags: &Flags, builtin: &str) -> Outcome {
    let only_local = builtin == "local";
    if !flags.has_any("aAcgilnprtux") && !only_local {
        return assignments(shell);
    } else if only_local && shell.context.saved_options.is_some() {
        shell.write_line(&[b"local -"])?;
    }
    let is_posix_form = shell.is_on(Flag::Posix) && matches!(builtin, "export" | "readonly");
    for (name, variable) in shell.state.variables.sorted() {
        let letters = variable.letters();
        let has_shape = b"aA"
            .iter()
            .all(|shape| !flags.has(*shape) || letters.contains(shape));
        let has_attribute = !flags.has_any("cilnrtux")
            || letters
                .iter()
                .any(|letter| flags.has(*letter) && !b"aA".contains(letter));
        if has_shape
            && has_attribute
            && (!only_local || shell.state.variables.is_own_local(&variable))
        {
            let line = shell.declaration(&name, &variable)?;
            match line
                .splitn(3, |&byte| byte == b' ')
                .nth(2)
                .filter(|_| is_posix_form)
            {
                Some(assignment) if variable.value.is_array() => shell.write_line(&[
                    builtin.as_bytes(),
                    b" -",
                    &letters[..1],
                    b" ",
                    assignment,
                ])?,
                Some(assignment) => shell.write_line(&[builtin.as_bytes(), b" ", assignment])?,
                None => shell.write_line(&[&line])?,
            }
        }
    }
    Ok(0)
}

/// Every variable as `name=value`, and then every function, as `set` prints them.
pub(super) fn assignments(shell: &mut Shell) -> Outcome {
    for (name, variable) in &shell.state.variables.sorted() {
        let variable = shell.current(variable)?;
        if !variable.is_assigned() {
            continue;
        }
        let mut value = Buffer::default();
        match variable.value.scalar() {
            // POSIX has no `$'...'`.
            Some(text)
                if shell.is_on(Flag::Posix)
                    && !variable.value.is_array()
                    && text.iter().any(|byte| b"\t\n".contains(byte)) =>
            {
                value.extend(&shell.quoted(&text, Quoting::Single)?)?
            }
            _ => shell.write_value(&variable.value, Quoting::IfNeeded, &mut value)?,
        }
        shell.write_line(&[name, b"=", &value])?;
    }
    if !shell.is_on(Flag::Posix) {
        for (_, definition) in shell.state.functions.sorted() {
            function(shell, definition, &Flags::default(), false)?;
        }
    }
    Ok(0)
}

fn letters(definition: &Definition) -> Vec<u8> {
    let attributes = [
        (b'r', definition.is_readonly),
        (b't', definition.is_traced),
        (b'x', definition.is_exported),
    ];
    attributes
        .into_iter()
        .filter(|(_, is_on)| *is_on)
        .map(|(letter, _)| letter)
        .collect()
}

pub(super) fn functions(shell: &Shell, flags: &Flags, builtin: &str) -> Outcome {
    let is_posix_form = shell.is_on(Flag::Posix) && matches!(builtin, "export" | "readonly");
    for (_, definition) in shell.state.functions.sorted() {
        if !flags.has_any("rtx")
            || letters(definition)
                .into_iter()
                .any(|letter| flags.has(letter))
        {
            if is_posix_form {
                shell.write_line(&[builtin.as_bytes(), b" -f ", &definition.function.name])?;
            } else {
                function(shell, definition, flags, true)?;
            }
        }
    }
    Ok(0)
}

pub(super) fn function(
    shell: &Shell,
    definition: &Definition,
    flags: &Flags,
    with_attributes: bool,
) -> Outcome<()> {
    let (name, letters) = (&definition.function.name, letters(definition));
    if !flags.has(b'F') {
        shell.write_line(&[&print::function(
            &definition.function,
            shell.is_on(Flag::Posix),
        )?])?;
    } else if !with_attributes && shell.is_on(Flag::Extdebug) {
        shell.write_line(&[
            name,
            b" ",
            &Text::from(i64::from(definition.function.body.line)),
            b" ",
            &definition.source,
        ])?;
    } else if !with_attributes {
        shell.write_line(&[name])?;
    }
    if with_attributes && (flags.has(b'F') || !letters.is_empty()) {
        shell.write_line(&[b"declare -f", &letters, b" ", name])?;
    }
    Ok(())
}

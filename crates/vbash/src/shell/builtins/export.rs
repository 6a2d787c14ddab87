//! `export` and `readonly`.

use super::{declare, flags::Flags, invalid_identifier, listing};
use crate::shell::{
    Flag, Outcome, Shell, SpecialError,
    variables::{Attributes, Reach},
};
use crate::text::{Name, Text};

pub(super) fn export(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    mark(shell, "export", arguments, b'x')
}

pub(super) fn readonly(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    mark(shell, "readonly", arguments, b'r')
}

/// Gives each operand the attribute that `declare` knows by `letter`, or with `-n` takes it away.
fn mark(shell: &mut Shell, builtin: &str, arguments: &[Text], letter: u8) -> Outcome {
    let (given, operands) = Flags::parse(arguments, "aAfnp")?;
    let removes = given.has(b'n');
    let mut flags = Flags::default();
    flags.set(letter, !removes);
    if given.has(b'f') {
        return declare::functions(shell, builtin, &flags, operands);
    }
    let mut shaped = Flags::default();
    "aA".bytes()
        .filter(|&shape| given.has(shape))
        .for_each(|shape| shaped.set(shape, true));
    if operands.is_empty() {
        shaped.set(letter, true);
        return listing::variables(shell, &shaped, builtin);
    }
    let mut has_failed_assignment = false;
    let status = declare::for_each(shell, builtin, operands, |shell, operand| {
        if let Some(subscript) = operand.subscript {
            return Err(invalid_identifier(
                &[&operand.name[..], b"[", subscript, b"]"].concat(),
            ));
        }
        let name = operand.name.clone();
        let assigned = assign(shell, &shaped, operand);
        has_failed_assignment |= assigned.is_err();
        set_attribute(shell, builtin, &name, letter, !removes)?;
        assigned
    })?;
    if has_failed_assignment {
        shell.special_error = Some(SpecialError::Assignment);
    }
    Ok(status)
}

/// `shape` holds `-a` or `-A`, if one was given.
fn assign(shell: &mut Shell, shape: &Flags, operand: declare::Operand) -> Outcome<()> {
    match &operand.value {
        Some(value) if shape.is_empty() => {
            shell.trace_binding(&operand.name, operand.append, value)?;
            shell.assign_named(&operand.name, value.clone(), operand.append)
        }
        _ if operand.assigns() => declare::apply(shell, shape, operand, Reach::Visible),
        _ => Ok(()),
    }
}

fn set_attribute(
    shell: &mut Shell,
    builtin: &str,
    name: &Name,
    letter: u8,
    on: bool,
) -> Outcome<()> {
    let place = match shell.follow_leniently(name, Reach::Visible)? {
        (place, None) => place,
        (place, Some(subscript)) => {
            let element = Text::concat(&[&place.name, b"[", &subscript, b"]"])?;
            return shell
                .report(builtin, invalid_identifier(&element))
                .map(drop);
        }
    };
    let can_be_removed = letter == b'x' && shell.variable_at(&place).is_some();
    if shell.is_reference_at(&place) || !(on || can_be_removed) {
        return Ok(());
    }
    let is_exported_anyway = shell.is_on(Flag::Allexport) && shell.variable_at(&place).is_none();
    let variable = shell.state.variables.entry(&place.name, place.reach)?;
    if is_exported_anyway {
        variable.attributes.set(Attributes::EXPORTED, true);
    }
    variable
        .attributes
        .set(Attributes::from_letters([letter]), on);
    shell.state.variables.forget_exports();
    if on {
        shell.make_lasting(&place)?;
    }
    Ok(())
}

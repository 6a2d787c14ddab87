//! `export` and `readonly`.

use super::{declare, flags::Flags, invalid_identifier, listing};
use crate::shell::{
    Flag, Flow, Outcome, Shell,
    variables::{Attributes, Place, Reach, ScopeKind, Variable},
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
        has_failed_assignment |= operand.assigns()
            && shell
                .check_writable(&Place::new(&operand.name, Reach::Visible))
                .is_err();
        let name = operand.name.clone();
        make_lasting(shell, &name)?;
        match &operand.value {
            Some(value) if shaped.is_empty() => {
                shell.trace_binding(&name, operand.append, value)?;
                shell.assign_named(&name, value.clone(), operand.append)?;
            }
            _ if operand.assigns() => declare::apply(shell, &shaped, operand, Reach::Visible)?,
            _ => {}
        }
        let (place, _) = shell.follow(&name, Reach::Visible)?;
        if !removes || (letter == b'x' && shell.variable_at(&place).is_some()) {
            shell
                .state
                .variables
                .entry(&place.name, place.reach)?
                .attributes
                .set(Attributes::from_letters([letter]), !removes);
            shell.state.variables.forget_exports();
        }
        Ok(())
    })?;
    if has_failed_assignment && shell.is_on(Flag::Posix) {
        Err(Flow::Exit(status))
    } else {
        Ok(status)
    }
}

/// In `name=value export name`, the assignment outlasts the command. So does one in front of a running function.
pub(super) fn make_lasting(shell: &mut Shell, name: &Name) -> Outcome<()> {
    let variables = &mut shell.state.variables;
    let is_promoted = |variable: &&Variable| {
        variable.is_temporary() && variables.scope_kind(variable) != Some(ScopeKind::Evaluation)
    };
    if let Some(mut temporary) = variables.get(name).filter(is_promoted).cloned() {
        crate::text::check_room_to_keep()?;
        variables.remove(name, Reach::Visible)?;
        let lasting = variables.entry(name, Reach::Visible)?;
        temporary
            .attributes
            .set(Attributes::TEMPORARY, lasting.is_temporary());
        *lasting = Variable {
            scope: lasting.scope,
            ..temporary
        };
    }
    Ok(())
}

//! `unset`.

use super::{flags::Flags, invalid_identifier};
use crate::shell::{
    Flag, Flow, Outcome, Shell,
    variables::{Attributes, Key, Place, Reach, Subscript, Value, Variable},
};
use crate::text::{self, Name, Text};

pub(super) fn unset(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, operands) = Flags::parse(arguments, "fnv")?;
    if flags.has(b'f') && flags.has(b'v') {
        return Err(Flow::error(
            "cannot simultaneously unset a function and a variable",
        ));
    }
    shell.for_each_operand("unset", operands, |shell, operand| {
        let literal = shell.literal_element(operand, true);
        let split = literal
            .map(|(name, key)| (name, Some(key)))
            .or_else(|| shell.split_operand(operand));
        let (name, subscript) = match split.filter(|_| !flags.has(b'f')) {
            Some((name, subscript)) => (Name::new(name)?, subscript),
            None if flags.has(b'v') => return Err(invalid_identifier(operand)),
            None => return function(shell, operand),
        };
        let (place, referenced) = if flags.has(b'n') {
            (Place::new(&name, Reach::Visible), None)
        } else {
            shell.follow_leniently(&name, Reach::Visible)?
        };
        if let Some(Value::Special(special)) =
            shell.variable_at(&place).map(|variable| &variable.value)
            && special.is_permanent()
        {
            return Err(Flow::error(format_args!("{name}: cannot unset")));
        }
        match shell
            .variable_at(&place)
            .map(|variable| variable.attributes)
        {
            None if flags.is_empty() && subscript.is_none() => function(shell, operand),
            None => Ok(0),

            Some(attributes) if attributes.has(Attributes::READONLY) => Err(Flow::error(
                format_args!("{}: cannot unset: readonly variable", place.name),
            )),
            Some(attributes) if flags.has(b'n') && !attributes.has(Attributes::NAMEREF) => Ok(0),
            Some(attributes) => match referenced.as_deref().or(subscript) {
                Some(key) if literal.is_some() => {
                    element(shell, &place, Subscript::Expanded(&Text::new(key)?))
                }
                Some(subscript) if !attributes.has(Attributes::NAMEREF) => {
                    element(shell, &place, Subscript::Unexpanded(subscript))
                }
                _ => variable(shell, &place),
            },
        }
    })
}

fn function(shell: &mut Shell, name: &Text) -> Outcome {
    let name = Name::from(name.clone());
    match shell.state.functions.get(&name) {
        Some(definition) if definition.is_readonly => {
            return Err(Flow::error(format_args!(
                "{name}: cannot unset: readonly function"
            )));
        }
        Some(_) => drop(text::unshare(&mut shell.state.functions)?.remove(&name)),
        None => return Ok(0),
    }
    shell.state.variables.forget_exports();
    Ok(0)
}

/// The running function's own local stays local, with no value. Any other variable goes, and uncovers what it hid.
fn variable(shell: &mut Shell, place: &Place) -> Outcome {
    let keeps_any_local = shell.is_on(Flag::LocalvarUnset);
    let variables = &mut shell.state.variables;
    let is_kept = |variable: &&Variable| {
        variables.is_own_local(variable)
            || (keeps_any_local && variable.scope > 0 && !variable.is_temporary())
    };
    match variables
        .get_in(&place.name, place.reach)
        .filter(is_kept)
        .map(|local| (local.scope, local.attributes))
    {
        Some((scope, old)) => {
            let stays_exported = old.has(Attributes::TEMPORARY) && old.has(Attributes::EXPORTED);
            let mut attributes = Attributes::NONE;
            attributes.set(Attributes::EXPORTED, stays_exported);
            *variables.entry(&place.name, place.reach)? = Variable {
                scope,
                attributes,
                value: Value::Unset,
            }
        }
        None => variables.remove(&place.name, place.reach)?,
    }
    shell.react_to_change(&place.name)?;
    Ok(0)
}

fn element(shell: &mut Shell, place: &Place, subscript: Subscript) -> Outcome {
    let (is_array, is_associative) = shell.variable_at(place).map_or((false, false), |array| {
        (array.value.is_array(), array.value.is_associative())
    });
    if matches!(subscript.source(), b"@" | b"*") && shell.compatibility() <= 51 {
        return variable(shell, place);
    } else if is_array && !is_associative && matches!(subscript.source(), b"@" | b"*") {
        shell.state.variables.entry(&place.name, place.reach)?.value = Value::empty_array(false);
        return Ok(0);
    }
    match shell.key(place, subscript)? {
        Key::Index(0) if !is_array => variable(shell, place),
        _ if !is_array => Err(Flow::error(format_args!(
            "{}: not an array variable",
            place.name
        ))),
        Key::Invalid(_) => Err(Flow::error(format_args!(
            "[{}]: bad array subscript",
            text::show(subscript.source())
        ))),
        key => Ok(shell
            .state
            .variables
            .entry(&place.name, place.reach)?
            .value
            .remove_element(&key)
            .map(|()| 0)?),
    }
}

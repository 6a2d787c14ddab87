//! `declare`, `typeset` and `local`.

mod functions;
mod local;
mod operand;

pub(super) use self::functions::functions;
pub(super) use self::operand::{Operand, for_each};
use super::{flags::Flags, invalid_identifier, listing};
use crate::shell::{
    Flag, Flow, Outcome, Shell,
    variables::{Attributes, Place, Reach, Subscript, Value, Variable, split_reference},
};
use crate::syntax::parse;
use crate::text::{Charge, Text};

const LETTERS: &str = "+aAcfFgiIlnprtux";

pub(super) fn declare(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    run(shell, "declare", arguments)
}

pub(super) fn typeset(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    run(shell, "typeset", arguments)
}

pub(super) fn local(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let Some(scope) = shell.state.variables.function_scope() else {
        return Err(Flow::error("can only be used in a function"));
    };
    match local::bind_plain(shell, arguments, scope)? {
        [] if !arguments.is_empty() => Ok(0),
        rest => run(shell, "local", rest),
    }
}

fn run(shell: &mut Shell, builtin: &str, arguments: &[Text]) -> Outcome {
    let (flags, mut operands) = Flags::parse(arguments, LETTERS)?;
    if flags.has_any("fF")
        && !operands.is_empty()
        && let Some(letter) = "aAin".chars().find(|&letter| flags.has(letter as u8))
    {
        return Err(Flow::error(format_args!("-{letter}: invalid option")));
    } else if flags.has_any("fF") && builtin == "local" && operands.is_empty() {
        return Ok(0);
    } else if flags.has_any("fF") {
        return functions(shell, builtin, &flags, operands);
    } else if operands.is_empty() {
        return listing::variables(shell, &flags, builtin);
    } else if flags.has(b'p') {
        return shell.for_each_operand(builtin, operands, |shell, name| {
            listing::variable(shell, name, builtin == "local")
        });
    }
    let scope = shell
        .state
        .variables
        .function_scope()
        .filter(|_| !flags.has(b'g'));
    if scope.is_some() && operands[0] == *"-" {
        shell
            .context
            .saved_options
            .get_or_insert(shell.state.options);
        operands = &operands[1..];
    }
    for_each(shell, builtin, operands, |shell, mut operand| {
        let reach = match scope {
            Some(scope) => local::bind(shell, &flags, &mut operand, scope)?,
            None if flags.has(b'g') => Reach::Global,
            None => Reach::Visible,
        };
        let place = Place::new(&operand.name, reach);
        apply(shell, &flags, operand, reach)?;
        if flags.has_any("rx") {
            shell.make_lasting(&place)?;
        }
        Ok(())
    })
}

/// The variable that an operand is about, and the subscript of the reference that leads to it.
fn destination(
    shell: &mut Shell,
    flags: &Flags,
    operand: &Operand,
    reach: Reach,
) -> Outcome<(Place, Option<Text>)> {
    let own = Place::new(&operand.name, reach);
    if flags.has(b'n') || !shell.is_reference_at(&own) {
        return Ok((own, None));
    }
    let is_local = matches!(reach, Reach::Scope(_));
    if flags.has_off(b'n') {
        let reference = if is_local {
            own
        } else {
            shell.last_reference(&operand.name, reach)?
        };
        shell
            .check_writable(&reference)
            .map_err(|_| Flow::error(format_args!("{}: readonly variable", reference.name)))?;
        if is_local
            && let Some(value) = &operand.value
            && split_reference(value).is_none()
        {
            return Err(invalid_identifier(value));
        }
        let target = shell.follow(&operand.name, reach)?;
        if operand.assigns() && !is_local {
            shell.check_writable(&target.0)?;
        }
        let variable = shell
            .state
            .variables
            .entry(&reference.name, reference.reach)?;
        variable.attributes.set(Attributes::NAMEREF, false);
        return Ok(if operand.assigns() && !is_local {
            target
        } else {
            (reference, None)
        });
    } else if operand.subscript.is_some() && !is_local {
        shell.drop_reference(&own)?;
        return Ok((own, None));
    }
    match shell.follow_leniently(&operand.name, reach)? {
        (target, None) if target.name == operand.name => Ok((own, None)),
        target => Ok(target),
    }
}

/// Gives one variable the attributes and the value that were asked for.
pub(super) fn apply(
    shell: &mut Shell,
    flags: &Flags,
    operand: Operand,
    reach: Reach,
) -> Outcome<()> {
    let (place, referenced) = destination(shell, flags, &operand, reach)?;
    let subscript = operand.subscript.or(referenced.as_deref());
    let is_new = shell.variable_at(&place).is_none();
    if is_new
        && shell.is_on(Flag::Allexport)
        && subscript.is_none()
        && !flags.has_any("aA")
        && operand.array.is_none()
    {
        shell
            .state
            .variables
            .entry(&place.name, place.reach)?
            .attributes
            .set(Attributes::EXPORTED, true);
    }
    if flags.is_empty() && !operand.assigns() && subscript.is_none() {
        shell.state.variables.entry(&place.name, place.reach)?;
        return Ok(());
    }
    check(shell, flags, &operand, &place)?;
    if !flags.is_empty() || subscript.is_some() {
        set_attributes(shell, flags, &place, subscript.is_some())?;
    }
    let is_array = shell
        .variable_at(&place)
        .is_some_and(|variable| variable.value.is_array());
    match (operand.array, operand.value) {
        (Some(_), _) if subscript.is_some() => {
            return Err(shell.abandon(Flow::complaint(format_args!(
                "{}: cannot assign list to array member",
                place.name
            ))));
        }
        (Some(array), _) => shell.assign_array(&place, array.value, operand.append)?,
        (_, Some(text))
            if is_array
                && text.starts_with(b"(")
                && text.ends_with(b")")
                && (subscript.is_none() || flags.has_any("aA")) =>
        {
            let mut charge = Charge::default();
            let items = parse::array_items(&text, &mut charge)?;
            let items = shell.expand_array(
                &items,
                shell
                    .variable_at(&place)
                    .is_some_and(|array| array.value.is_associative()),
            )?;
            shell.assign_array(&place, items, operand.append)?;
        }
        (_, Some(text)) => {
            let key = match subscript {
                Some(key) if operand.has_literal_key => {
                    Some(shell.key(&place, Subscript::Expanded(&Text::new(key)?))?)
                }
                Some(subscript) => Some(shell.key(&place, Subscript::Unexpanded(subscript))?),
                None => None,
            };
            shell.assign(
                &Place {
                    key,
                    ..place.clone()
                },
                text,
                operand.append,
            )?;
        }
        (None, None) => {}
    }
    if flags.has(b'r') {
        shell
            .state
            .variables
            .entry(&place.name, place.reach)?
            .attributes
            .set(Attributes::READONLY, true);
    }
    Ok(())
}

/// Refuses what cannot be done to the variable as it is.
fn check(shell: &Shell, flags: &Flags, operand: &Operand, place: &Place) -> Outcome<()> {
    let (name, absent) = (&place.name, Variable::default());
    let variable = shell.variable_at(place).unwrap_or(&absent);
    let (is_array, is_associative) = (variable.value.is_array(), variable.value.is_associative());
    let problem = if variable.attributes.has(Attributes::READONLY)
        && (operand.assigns() || flags.has_off(b'r') || flags.has(b'n'))
    {
        "readonly variable"
    } else if is_array && (flags.has_off(b'a') || flags.has_off(b'A')) {
        "cannot destroy array variables in this way"
    } else if flags.has(b'a') && is_associative {
        "cannot convert associative to indexed array"
    } else if flags.has(b'A') && is_array && !is_associative {
        "cannot convert indexed to associative array"
    } else if !flags.has(b'n') {
        return Ok(());
    } else if is_array || operand.subscript.is_some() || operand.array.is_some() {
        "reference variable cannot be an array"
    } else if flags.has(b'i') && operand.assigns() {
        "reference variable cannot be an integer"
    } else {
        let Some(target) = operand
            .value
            .clone()
            .or_else(|| variable.value.scalar())
            .filter(|_| !operand.append)
        else {
            return Ok(());
        };
        match split_reference(&target) {
            None if target.is_empty() && operand.assigns() => {
                return Err(invalid_identifier(&target));
            }
            None => {
                return Err(Flow::error(format_args!(
                    "`{target}': invalid variable name for name reference"
                )));
            }
            Some((target, _)) if *target == **name && variable.scope == 0 => {
                "nameref variable self references not allowed"
            }
            Some(_) => return Ok(()),
        }
    };
    // Bash assigns a list before it runs the builtin, so an error there is an assignment's.
    let error = Flow::error(format_args!("{name}: {problem}"));
    Err(if operand.array.is_some() && !flags.has(b'n') {
        shell.abandon(error)
    } else {
        error
    })
}

/// Sets every attribute but read-only, which must wait for the value.
fn set_attributes(
    shell: &mut Shell,
    flags: &Flags,
    place: &Place,
    has_subscript: bool,
) -> Outcome<()> {
    let on = Attributes::from_letters("intxclu".bytes().filter(|&letter| flags.has(letter)));
    let off = Attributes::from_letters("itxclu".bytes().filter(|&letter| flags.has_off(letter)));
    if flags.has(b'x') {
        shell.state.variables.forget_exports();
    }
    let current = shell.value_at(place)?;
    let variable = shell.state.variables.entry(&place.name, place.reach)?;
    if matches!(variable.value, Value::Special(special) if special.is_replaceable()) {
        variable.value = current;
    }
    if on.has(Attributes::ANY_CASE) {
        variable.attributes.set(Attributes::ANY_CASE, false);
    }
    variable.attributes.set(on, true);
    variable.attributes.set(off, false);
    if flags.has(b'l') && flags.has(b'u') {
        variable.attributes.set(Attributes::ANY_CASE, false);
    }
    if flags.has(b'n') {
        variable
            .attributes
            .set(Attributes::INTEGER | Attributes::ANY_CASE, false);
    }
    if (flags.has_any("aA") || has_subscript) && !variable.value.is_array() {
        variable.make_array(flags.has(b'A'))?;
    }
    Ok(())
}

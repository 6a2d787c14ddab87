//! `declare`, `typeset` and `local`.

use super::{flags::Flags, invalid_identifier, listing};
use crate::shell::{
    Flag, Flow, Outcome, Shell,
    exec::ArrayArgument,
    variables::{Attributes, Place, Reach, ScopeKind, Subscript, Value, Variable, split_reference},
};
use crate::syntax::parse;
use crate::text::{self, Charge, Name, Text};

const LETTERS: &str = "+aAcfFgiIlnprtux";

/// One operand: `name`, `name[subscript]=value`, `name+=( ... )` and so on.
pub(super) struct Operand<'a> {
    pub name: Name,
    pub subscript: Option<&'a [u8]>,
    pub append: bool,
    pub value: Option<Text>,
    pub array: Option<ArrayArgument>,
}

impl<'a> Operand<'a> {
    fn parse(text: &'a Text, array: Option<ArrayArgument>) -> Outcome<Self> {
        let operator = parse::assignment_operator(text);
        let target = &text[..operator
            .as_ref()
            .map_or(text.len(), |operator| operator.start)];
        let (name, subscript) = split_reference(target).ok_or_else(|| invalid_identifier(text))?;
        Ok(Self {
            name: Name::new(name)?,
            subscript,
            append: operator.as_ref().is_some_and(|operator| operator.len() > 1)
                || array.as_ref().is_some_and(|array| array.append),
            value: operator
                .map(|operator| Text::new(&text[operator.end..]))
                .transpose()?,
            array,
        })
    }

    pub fn assigns(&self) -> bool {
        self.value.is_some() || self.array.is_some()
    }
}

/// Applies `action` to each operand of `declare` or its kin.
pub(super) fn for_each(
    shell: &mut Shell,
    builtin: &str,
    operands: &[Text],
    mut action: impl FnMut(&mut Shell, Operand) -> Outcome<()>,
) -> Outcome {
    let (mut arrays, mut left) = (
        std::mem::take(&mut shell.array_arguments)
            .into_iter()
            .peekable(),
        operands.len(),
    );
    shell.for_each_operand(builtin, operands, |shell, text| {
        left -= 1;
        action(
            shell,
            Operand::parse(text, arrays.next_if(|array| array.from_end == left))?,
        )
        .map(|()| 0)
    })
}

pub(super) fn declare(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    run(shell, "declare", arguments)
}

pub(super) fn typeset(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    run(shell, "typeset", arguments)
}

pub(super) fn local(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    if shell.state.variables.function_scope().is_none() {
        return Err(Flow::error("can only be used in a function"));
    }
    run(shell, "local", arguments)
}

fn run(shell: &mut Shell, builtin: &str, arguments: &[Text]) -> Outcome {
    let (flags, mut operands) = Flags::parse(arguments, LETTERS)?;
    if flags.has_any("fF") {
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
    for_each(shell, builtin, operands, |shell, operand| {
        if flags.has_any("rx") && builtin != "local" {
            super::export::make_lasting(shell, &operand.name)?;
        }
        let reach = match scope {
            Some(scope) => make_local(shell, &operand.name, scope, flags.has(b'I'))?,
            None if flags.has(b'g') => Reach::Global,
            None => Reach::Visible,
        };

        apply(shell, &flags, operand, reach)
    })
}

fn make_local(shell: &mut Shell, name: &Name, scope: u32, inherits: bool) -> Outcome<Reach> {
    let (variables, reach) = (&shell.state.variables, Reach::Scope(scope));
    let local = match variables.get(name) {
        None => Variable::default(),
        Some(own)
            if own.scope >= scope && variables.scope_kind(own) != Some(ScopeKind::Command) =>
        {
            // An assignment in front of the function or of an `eval` in it becomes the local variable.
            let reach = Reach::Scope(own.scope);
            if own.is_temporary() {
                shell
                    .state
                    .variables
                    .entry(name, reach)?
                    .attributes
                    .set(Attributes::TEMPORARY, false);
            }
            return Ok(reach);
        }
        Some(_) if variables.get_in(name, reach).is_some() => return Ok(reach),
        Some(outer) if outer.attributes.has(Attributes::READONLY) && outer.scope == 0 => {
            return Err(Flow::error(format_args!("{name}: readonly variable")));
        }
        Some(outer) if inherits || shell.is_on(Flag::LocalvarInherit) || outer.is_temporary() => {
            let mut copy = outer.clone();
            copy.attributes.set(
                Attributes::NAMEREF | Attributes::READONLY | Attributes::TEMPORARY,
                false,
            );
            copy
        }
        Some(outer) if outer.attributes.has(Attributes::EXPORTED) => Variable {
            attributes: Attributes::EXPORTED,
            ..Variable::default()
        },
        Some(_) => Variable::default(),
    };
    *shell.state.variables.entry(name, reach)? = Variable { scope, ..local };
    Ok(reach)
}

/// Gives one variable the attributes and the value that were asked for.
pub(super) fn apply(
    shell: &mut Shell,
    flags: &Flags,
    operand: Operand,
    reach: Reach,
) -> Outcome<()> {
    let is_about_reference = flags.has(b'n') || (flags.has_off(b'n') && !operand.assigns());
    let (place, referenced) = if is_about_reference {
        (Place::new(&operand.name, reach), None)
    } else {
        shell.follow(&operand.name, reach)?
    };
    if flags.is_empty() && !operand.assigns() && operand.subscript.is_none() {
        return Ok(shell
            .state
            .variables
            .entry(&place.name, place.reach)
            .map(drop)?);
    }
    check(shell, flags, &operand, &place)?;
    let subscript = operand.subscript.or(referenced.as_deref());
    if !flags.is_empty() || subscript.is_some() {
        set_attributes(shell, flags, &place, subscript.is_some())?;
    }
    let is_array = shell
        .variable_at(&place)
        .is_some_and(|variable| variable.value.is_array());
    match (operand.array, operand.value) {
        (Some(_), _) if subscript.is_some() => {
            return Err(Flow::complaint(format_args!(
                "{}: cannot assign list to array member",
                place.name
            )));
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
            let key = subscript
                .map(|subscript| shell.key(&place, Subscript::Unexpanded(subscript)))
                .transpose()?;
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
    if flags.has_off(b'n') {
        shell
            .state
            .variables
            .entry(&operand.name, reach)?
            .attributes
            .set(Attributes::NAMEREF, false);
    }
    Ok(())
}

/// Refuses what cannot be done to the variable as it is.
fn check(shell: &Shell, flags: &Flags, operand: &Operand, place: &Place) -> Outcome<()> {
    let (name, absent) = (&place.name, Variable::default());
    let variable = shell.variable_at(place).unwrap_or(&absent);
    let (is_array, is_associative) = (variable.value.is_array(), variable.value.is_associative());
    let problem = if variable.attributes.has(Attributes::READONLY)
        && (operand.assigns() || flags.has_off(b'r'))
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

/// `declare -f` and `-F`; also `export -f` and `readonly -f`.
pub(super) fn functions(
    shell: &mut Shell,
    builtin: &str,
    flags: &Flags,
    names: &[Text],
) -> Outcome {
    if names.is_empty() {
        return listing::functions(shell, flags);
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

//! Makes local variables.

use super::Operand;
use crate::shell::builtins::flags::Flags;
use crate::shell::variables::{Attributes, Place, Reach, ScopeKind, Value, Variable};
use crate::shell::{Flag, Flow, Outcome, Shell};
use crate::text::{self, Name, Text};

/// Binds the operands that are `name` or `name=value` and hide nothing unusual, and gives those from the first other
/// one on.
pub(super) fn bind_plain<'a>(
    shell: &mut Shell,
    mut operands: &'a [Text],
    scope: u32,
) -> Outcome<&'a [Text]> {
    // What is given back must not start with an operand that would be taken for an option.
    let is_option = |operand: &Text| matches!(operand.first(), Some(b'-' | b'+'));
    if scope != shell.state.variables.depth()
        || shell.is_on(Flag::Allexport) | shell.is_on(Flag::LocalvarInherit)
        || !shell.array_arguments.is_empty()
        || operands.iter().any(is_option)
    {
        return Ok(operands);
    }
    while let [operand, rest @ ..] = operands {
        vbash_kernel::tick()?;
        let (name, value) = match operand.split_at(text::leading_identifier(operand).len()) {
            ([], _) => break,
            (name, []) => (name, Value::Unset),
            (name, [b'=', value @ ..]) => {
                let value = Text::new(value)?;
                if value.heap_bytes() > 0 {
                    text::check_room_to_keep()?;
                }
                (name, Value::Text(value))
            }
            _ => break,
        };
        let name = Name::new(name)?;
        let variables = &mut shell.state.variables;
        let is_own = |own: &Variable| {
            own.scope == scope && own.attributes == Attributes::NONE && !own.value.is_array()
        };
        if !variables.get(&name).is_some_and(is_own) {
            if !variables.push_binding(&name, value, Attributes::NONE)? {
                break;
            }
        } else if let Value::Text(text) = value {
            // It is declared again, as in a loop.
            if !variables.replace_plain(&name, text) {
                break;
            }
        }
        operands = rest;
    }
    Ok(operands)
}

/// Makes sure that the function with this scope has the variable that an operand is about.
pub(super) fn bind(
    shell: &mut Shell,
    flags: &Flags,
    operand: &mut Operand,
    scope: u32,
) -> Outcome<Reach> {
    let reach = bind_name(shell, flags, &operand.name, scope)?;
    if flags.has(b'n')
        || flags.has_off(b'n')
        || !shell.is_reference_at(&Place::new(&operand.name, reach))
    {
        return Ok(reach);
    }
    // Through a local reference, it is the variable referred to that becomes local.
    match shell.follow_leniently(&operand.name, reach)? {
        (target, None) if target.name != operand.name => {
            operand.name = target.name;
            bind_name(shell, flags, &operand.name, scope)
        }
        _ => Ok(reach),
    }
}

fn bind_name(shell: &mut Shell, flags: &Flags, name: &Name, scope: u32) -> Outcome<Reach> {
    let variables = &shell.state.variables;
    let visible = variables.get(name).cloned().unwrap_or_default();
    let inherits = flags.has(b'I') || shell.is_on(Flag::LocalvarInherit);
    let is_prefix = variables.scope_kind(&visible) == Some(ScopeKind::Command);
    // Unlike a global one, a local scalar loses its value when it is declared to be an array.
    let drops_value = flags.has_any("aA")
        && !inherits
        && !visible.value.is_array()
        && visible.is_assigned()
        && (visible.scope >= scope || visible.attributes.has(Attributes::TEMPORARY))
        && !visible
            .attributes
            .has(Attributes::READONLY | Attributes::NAMEREF);
    let mut local = if visible.scope >= scope && !is_prefix {
        if !visible.is_temporary() && !drops_value {
            return Ok(Reach::Scope(visible.scope));
        }
        // An assignment in front of the function or of an `eval` in it becomes the local variable.
        let mut attributes = visible.attributes;
        attributes.set(
            Attributes::MADE_LOCAL,
            attributes.has(Attributes::TEMPORARY),
        );
        Variable {
            attributes,
            ..visible.clone()
        }
    } else if visible.attributes.has(Attributes::READONLY) && visible.scope == 0 {
        return Err(Flow::error(format_args!("{name}: readonly variable")));
    } else {
        Variable {
            scope,
            ..hiding(&visible, inherits)
        }
    };
    if drops_value {
        local.value = Value::empty_array(flags.has(b'A'));
    }
    let reach = Reach::Scope(local.scope);
    *shell.state.variables.entry(name, reach)? = local;
    if visible.attributes.has(Attributes::EXPORTED) {
        shell.state.variables.forget_exports();
    }
    Ok(reach)
}

/// What a new local variable takes from the one that it hides.
fn hiding(outer: &Variable, inherits: bool) -> Variable {
    let mut local = Variable::default();
    if inherits {
        local = outer.clone();
        let dropped = Attributes::NAMEREF | Attributes::ANY_TEMPORARY;
        local.attributes.set(dropped, false);
    } else if outer.attributes.has(Attributes::TEMPORARY) && !outer.value.is_array() {
        local.value = outer.value.clone();
    }
    local.attributes.set(
        Attributes::EXPORTED,
        outer.attributes.has(Attributes::EXPORTED),
    );
    local
}

//! Tests and actions, joined by operators.

use vbash_toolkit::framework::prelude::*;

use super::visit::Visit;

type Primary = Box<dyn Fn(&Visit) -> Result<bool>>;

pub(super) enum Expression {
    Primary(Primary),
    Not(Box<Self>),
    And(Vec<Self>),
    Or(Vec<Self>),
    /// Joined by commas: all are evaluated, and the last decides.
    List(Vec<Self>),
}

impl Expression {
    pub(super) fn test(test: impl Fn(&Visit) -> Result<bool> + 'static) -> Self {
        Self::Primary(Box::new(test))
    }

    /// A test that fails for a file that cannot be described.
    pub(super) fn of_metadata(test: impl Fn(&Metadata) -> bool + 'static) -> Self {
        Self::test(move |file| Ok(file.metadata()?.is_some_and(&test)))
    }

    /// An action that always holds.
    pub(super) fn effect(effect: impl Fn(&Visit) -> Result<()> + 'static) -> Self {
        Self::test(move |file| effect(file).map(|()| true))
    }

    pub(super) fn constant(value: bool) -> Self {
        if value {
            Self::And(Vec::new())
        } else {
            Self::Or(Vec::new())
        }
    }

    pub(super) fn holds(&self, file: &Visit) -> Result<bool> {
        tick()?;
        match self {
            _ if file.query.has_quit.get() => Ok(false),
            Self::Primary(primary) => primary(file),
            Self::Not(operand) => Ok(!operand.holds(file)?),
            Self::And(operands) => Ok(!any_is(operands, false, file)?),
            Self::Or(operands) => any_is(operands, true, file),
            Self::List(operands) => operands
                .iter()
                .try_fold(true, |_, operand| operand.holds(file)),
        }
    }
}

fn any_is(operands: &[Expression], wanted: bool, file: &Visit) -> Result<bool> {
    for operand in operands {
        if operand.holds(file)? == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}

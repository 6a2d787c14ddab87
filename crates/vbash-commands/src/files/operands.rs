//! GNU's complaints about too few or too many operands.

use crate::framework::prelude::*;

/// Checks that there are from `least` to `most` operands.
pub(crate) fn expect_operands(operands: &[Vec<u8>], least: usize, most: usize) -> Result<()> {
    match (operands.last(), operands.get(most)) {
        (_, Some(extra)) => Err(Error::usage(format_args!(
            "extra operand {}",
            quote_value(extra)
        ))),
        _ if operands.len() >= least => Ok(()),
        (Some(last), _) => Err(Error::usage(format_args!(
            "missing operand after {}",
            quote_value(last)
        ))),
        (None, _) => Err(Error::usage("missing operand")),
    }
}

/// Gives `handle` each operand, of which there must be one. A failure is reported, and the rest still follow.
pub(super) fn each_operand(
    cx: &Context,
    operands: &[Vec<u8>],
    mut handle: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    expect_operands(operands, 1, usize::MAX)?;
    operands
        .iter()
        .try_for_each(|operand| handle(operand).or_else(|error| cx.report(error)))
}

/// Checks that there is a file to work on.
pub(super) fn expect_files(operands: &[Vec<u8>]) -> Result<()> {
    if operands.is_empty() {
        Err(Error::usage("missing file operand"))
    } else {
        Ok(())
    }
}

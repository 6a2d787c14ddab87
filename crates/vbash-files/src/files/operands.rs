//! Working through the operands of a command that needs at least one.

use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;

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

//! What the commands that run another command share.

use vbash_toolkit::framework::prelude::*;

/// Their status for failures of their own.
pub(super) const OWN_FAILURE: u8 = 125;

/// Becomes `argv`. If it cannot be started, the error is `{complaint}: cause`, with the status that a shell gives.
pub(super) fn exec(
    process: &Process,
    argv: Operands,
    complaint: impl FnOnce(&[u8]) -> String,
) -> Result<u8> {
    let name = argv.first().cloned().unwrap_or_default();
    process.exec(argv).map_err(|error| {
        let status = if error == Error::Os(Errno::NotFound) {
            127
        } else {
            126
        };
        error.context(complaint(&name)).with_status(status)
    })
}

pub(super) fn failed_to_run(name: &[u8]) -> String {
    format!("failed to run command {}", quote_value(name))
}

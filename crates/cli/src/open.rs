//! Opening a sandbox for the person at the command line.

use sandbox::{Builder, Config, Error, Permissions, Result};

use crate::report;

/// Caps the Landlock ABI, to try a policy as on an older kernel.
const ABI_VARIABLE: &str = "SANDBOX_MAX_LANDLOCK_ABI";

/// For `run`, `shell` and the shims: with the saved grants, and on a terminal with a
/// question about each blocked host.
pub fn for_developer(config: Config) -> Result<Builder> {
    let builder = without_questions(config)?;
    #[cfg(target_os = "linux")]
    let builder = crate::grants::question::add_to(builder);
    Ok(builder)
}

/// The same, where a program reads the result.
pub fn without_questions(config: Config) -> Result<Builder> {
    #[cfg(target_os = "linux")]
    let config = crate::grants::add_saved(config)?;
    builder(config)
}

/// Whoever types a setting permits it, gets its warnings, and may press Ctrl-C.
pub fn builder(config: Config) -> Result<Builder> {
    let builder = Builder::new(config, Permissions::all())
        .wording(report::in_flags)
        .on_warning(|warning| report::say(format_args!("warning: {warning}")))
        .keep_for_review(report::kept_changes)
        .forward_signals();
    let Some(abi) = std::env::var_os(ABI_VARIABLE) else {
        return Ok(builder);
    };
    match abi.to_string_lossy().parse() {
        Ok(abi) => Ok(builder.max_landlock_abi(abi)),
        Err(_) => Err(Error::InvalidPolicy(format!(
            "{ABI_VARIABLE} must be a number"
        ))),
    }
}

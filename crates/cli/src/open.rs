//! Opening a sandbox for the person at the command line.

use sandbox::{Builder, Config, Error, Permissions, Request, Result};

use crate::report;

/// Caps the Landlock ABI, to try a policy as on an older kernel.
const ABI_VARIABLE: &str = "SANDBOX_MAX_LANDLOCK_ABI";

/// What a sandbox is opened to run. It decides which registry tokens go along.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Work<'a> {
    Request(&'a Request),
    /// A shimmed tool, by its usual name.
    Tool(&'a str),
    /// Whatever the user will type.
    Anything,
}

/// For `run`, `shell` and the shims: with the saved grants and the registries' tokens, and
/// on a terminal with a question about each blocked host.
pub fn for_developer(config: Config, work: Work<'_>) -> Result<Builder> {
    let builder = without_questions(config, work)?;
    #[cfg(target_os = "linux")]
    let builder = crate::grants::question::add_to(builder);
    Ok(builder)
}

/// The same, where a program reads the result.
#[cfg(target_os = "linux")]
pub fn without_questions(config: Config, work: Work<'_>) -> Result<Builder> {
    let mut config = crate::grants::add_saved(config)?;
    let tokens = crate::tokens::lend(&mut config, work);
    Ok(tokens.into_iter().fold(builder(config)?, Builder::secret))
}

/// Grants and tokens are for the Linux backends.
#[cfg(not(target_os = "linux"))]
pub fn without_questions(config: Config, _: Work<'_>) -> Result<Builder> {
    builder(config)
}

/// Whoever types a setting permits it, gets its warnings, and may press Ctrl-C.
pub fn builder(config: Config) -> Result<Builder> {
    let builder = Builder::new(config, Permissions::all())
        .wording(report::in_flags)
        .on_warning(|warning| report::say(format_args!("warning: {warning}")))
        .keep_for_review(report::kept_changes)
        .forward_signals();
    #[cfg(target_os = "linux")]
    let builder = builder.on_project_notice(crate::projects::tell);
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

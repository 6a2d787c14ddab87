//! Building a Linux sandbox from the options.

use std::ffi::OsStr;
use std::path::Path;

use bwrap::Bwrap;
use landlock_run::{Landlock, lock};
use sandbox_core::{Error, Network, Policy, Result, Sandbox};

use crate::options::Options;
use crate::report;
use crate::values::{Backend, Preset};

/// Caps the Landlock ABI, to try a policy as on an older kernel.
const ABI_VARIABLE: &str = "SANDBOX_MAX_LANDLOCK_ABI";

pub enum Opened {
    Bwrap(Box<Bwrap>),
    Landlock(Box<Landlock>),
}

impl Opened {
    /// Given a `state`, which is empty at first, its shell carries on from that and from call to call.
    pub fn new(
        backend: Backend,
        options: &Options,
        policy: Policy,
        state: Option<Vec<u8>>,
        changes: Option<&Path>,
    ) -> Result<Self> {
        let mut opened = if backend == Backend::Bwrap {
            Self::Bwrap(Box::new(
                bubblewrap(options, policy, changes)?
                    .keep_shell_state(state.is_some())
                    .build()?,
            ))
        } else {
            Self::Landlock(Box::new(
                landlock(options, policy, changes)?
                    .keep_shell_state(state.is_some())
                    .build()?,
            ))
        };
        match (&mut opened, state) {
            (Self::Bwrap(sandbox), Some(state)) => sandbox.set_shell_state(state),
            (Self::Landlock(sandbox), Some(state)) => sandbox.set_shell_state(state),
            (_, None) => {}
        }
        Ok(opened)
    }

    pub fn shell_state(&self) -> &[u8] {
        match self {
            Self::Bwrap(sandbox) => sandbox.shell_state(),
            Self::Landlock(sandbox) => sandbox.shell_state(),
        }
    }

    pub fn sandbox(&mut self) -> &mut dyn Sandbox {
        match self {
            Self::Bwrap(sandbox) => &mut **sandbox,
            Self::Landlock(sandbox) => &mut **sandbox,
        }
    }

    pub(super) fn explain(&self, subject: Option<&OsStr>) -> Result<String> {
        match self {
            Self::Bwrap(sandbox) => sandbox.explain(subject),
            Self::Landlock(sandbox) => sandbox.explain(subject),
        }
    }
}

fn warn(warning: &str) {
    report::say(format_args!("warning: {warning}"));
}

pub(super) fn landlock(
    options: &Options,
    policy: Policy,
    changes: Option<&Path>,
) -> Result<landlock_run::Builder> {
    let builder = Landlock::builder(policy)
        .offline(options.offline)
        .allow_git_write(options.allow_git_write);
    let builder = changes
        .into_iter()
        .fold(builder, landlock_run::Builder::keep_changes_in)
        .forward_signals(true)
        .on_warning(warn);
    let Some(abi) = std::env::var_os(ABI_VARIABLE) else {
        return Ok(builder);
    };
    let abi = abi.to_str().and_then(|abi| abi.parse().ok());
    Ok(builder.max_landlock_abi(
        abi.ok_or_else(|| Error::InvalidPolicy(format!("{ABI_VARIABLE} must be a number")))?,
    ))
}

fn bubblewrap(
    options: &Options,
    mut policy: Policy,
    changes: Option<&Path>,
) -> Result<bwrap::BwrapBuilder> {
    if let Some(workspace) = &policy.workspace {
        lock::enforce(&workspace.path)?;
    }
    let preset = match options.preset {
        Some(Preset::TrustedMaintenance) => bwrap::Preset::TrustedMaintenance,
        Some(Preset::PublicBot) | None => bwrap::Preset::PublicBot,
    };
    if preset == bwrap::Preset::TrustedMaintenance
        && !options.offline
        && options.allow_net_out.is_none()
    {
        policy.network = Network::Any;
    }
    let builder = Bwrap::builder(policy)
        .preset(preset)
        .allow_git_write(options.allow_git_write);
    Ok(changes
        .into_iter()
        .fold(builder, bwrap::BwrapBuilder::keep_changes_in)
        .forward_signals(true)
        .on_warning(warn))
}

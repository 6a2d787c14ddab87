//! What stands in for the Linux backends on other systems.

use std::path::Path;

use sandbox_core::{Error, Policy, Result, Sandbox};
use vbash::{Builder, Vbash};

use crate::options::Options;
use crate::values::Backend;

#[derive(clap::Subcommand)]
pub enum Action {}

impl Action {
    pub fn execute(self) -> Result<u8> {
        match self {}
    }
}

pub enum Opened {}

impl Opened {
    pub fn new(
        _: Backend,
        _: &Options,
        _: Policy,
        _state: Option<Vec<u8>>,
        _changes: Option<&Path>,
    ) -> Result<Self> {
        Err(Error::Unavailable {
            reason: "this backend needs Linux".into(),
            fix: "use --backend virtual".into(),
        })
    }

    pub fn shell_state(&self) -> &[u8] {
        match *self {}
    }

    pub fn sandbox(&mut self) -> &mut dyn Sandbox {
        match *self {}
    }
}

pub fn with_host_commands(
    _: Builder,
    _: &Options,
    _: &Policy,
    _: impl FnOnce(Builder) -> Result<Vbash>,
) -> Result<Vbash> {
    Err(Error::Unavailable {
        reason: "host commands need Linux".into(),
        fix: "drop --host-command".into(),
    })
}

pub fn suggest_host_commands(_: &Vbash) {}

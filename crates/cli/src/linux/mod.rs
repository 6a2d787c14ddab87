//! The Linux backends, and the subcommands that only they have.

use sandbox_core::{Error, Policy, Result, Sandbox};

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
    pub fn new(_backend: Backend, _options: &Options, _policy: Policy) -> Result<Self> {
        Err(Error::Unavailable {
            reason: "this backend is not implemented".into(),
            fix: "use --backend virtual".into(),
        })
    }

    pub fn sandbox(&mut self) -> &mut dyn Sandbox {
        match *self {}
    }
}

//! What stands in for the Linux backends on other systems.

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
    pub fn new(_backend: Backend, _options: &Options, _policy: Policy, _state: Option<Vec<u8>>) -> Result<Self> {
        Err(Error::Unavailable { reason: "this backend needs Linux".into(), fix: "use --backend virtual".into() })
    }

    pub fn shell_state(&self) -> &[u8] {
        match *self {}
    }

    pub fn sandbox(&mut self) -> &mut dyn Sandbox {
        match *self {}
    }
}

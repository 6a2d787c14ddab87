//! `sandbox explain`

use std::ffi::OsString;

use sandbox_core::{Error, Result};

use super::{Opened, print_line};
use crate::options::Options;
use crate::values::Backend;

/// Show the resolved policy of a Linux backend, or why one path or host is allowed or not
#[derive(clap::Args)]
pub struct Explain {
    /// A path, or HOST[:PORT]. Write ./NAME for a path that does not exist and looks like a host
    #[arg(value_name = "PATH|HOST")]
    subject: Option<OsString>,

    #[command(flatten)]
    options: Options,
}

impl Explain {
    pub fn execute(self) -> Result<u8> {
        let options = self.options.with_policy_file()?;
        let backend = options.backend.unwrap_or(Backend::Landlock);
        if backend == Backend::Virtual {
            let answer = "the virtual backend reaches only what the options name; explain is for landlock and bwrap";
            return Err(Error::Unsupported(answer.into()));
        }
        let opened = Opened::new(
            backend,
            &options,
            options.policy(backend, false)?,
            None,
            None,
        )?;
        print_line(opened.explain(self.subject.as_deref())?)
    }
}

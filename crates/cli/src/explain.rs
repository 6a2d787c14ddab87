//! `sandbox explain`

use std::ffi::OsString;

use sandbox::{Backend, Result, Sandbox};

use crate::options::Options;
use crate::{open, report};

#[derive(clap::Args)]
pub struct Explain {
    /// A path, HOST[:PORT] or a variable's name. Write ./NAME for a path that does not exist and looks like another
    #[arg(value_name = "PATH|HOST|VARIABLE")]
    subject: Option<OsString>,

    #[command(flatten)]
    options: Options,
}

impl Explain {
    pub fn execute(self) -> Result<u8> {
        let mut config = self.options.config(Backend::Landlock)?;
        // A question must neither wait for a session, nor write anything.
        config.session = None;
        config.files.clear();
        config.cwd = None;

        let sandbox = open::builder(config)?.open()?;
        report::answer(sandbox.explain(self.subject.as_deref())?)
    }
}

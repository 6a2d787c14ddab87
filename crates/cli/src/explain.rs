//! `sandbox explain`

use std::ffi::OsString;

use sandbox::{Backend, Result, Sandbox};

#[cfg(target_os = "linux")]
use crate::grants::origins::Origins;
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
        #[cfg(target_os = "linux")]
        let policy_file = self.options.policy_file();
        let mut config = self.options.config(Backend::Landlock)?;
        // A question must neither wait for a session, nor write anything.
        config.session = None;
        config.files.clear();
        if config.backend == Some(Backend::Virtual) {
            config.cwd = None;
        }

        let subject = self.subject.as_deref();
        #[cfg(target_os = "linux")]
        let origins = Origins::new(&config, policy_file.as_deref())?.lines(subject);
        #[cfg(not(target_os = "linux"))]
        let origins = Vec::new();

        let sandbox = open::without_questions(config, open::Work::Anything)?.open()?;
        let verdict = vec![sandbox.explain(subject)?];
        report::answer([verdict, origins].concat().join("\n"))
    }
}

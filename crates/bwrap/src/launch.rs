//! Starts bubblewrap under a keeper.

use std::ffi::OsString;
use std::io;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use sandbox_process::Command;
use sandbox_process::environment::Variables;
use sandbox_process::process::{
    Child, Descriptors, Executable, SHELL_HANDSHAKE, Start, Starting, memory_file,
};

use crate::profile::SECCOMP;
use crate::{Error, Profile};

/// Where bubblewrap reads the arguments that must not show on its command line.
pub(crate) const HIDDEN_ARGUMENTS: RawFd = 3;

impl Profile {
    /// Takes out the host's variables that went into a secret header.
    pub(crate) fn withhold(&mut self, env: &sandbox_core::Env) {
        // The profile's own, such as HOME, are not the host's.
        let is_hosts = |name: &[u8], value: &[u8]| {
            let on_host = std::env::var_os(std::ffi::OsStr::from_bytes(name));
            on_host.is_some_and(|it| it.as_bytes() == value)
        };
        let variables = &mut std::sync::Arc::make_mut(&mut self.0).variables;
        variables.retain(|name, value| !(env.withholds(name) && is_hosts(name, value)));
    }

    /// Sets a sandbox up for `command`, which then waits to be released.
    pub(crate) fn start(&self, command: Command, workdir: &Path) -> Result<Child, Error> {
        self.0.layout.refuse_links()?;
        Ok(self
            .begin_with(&self.0.options, command, workdir)?
            .finish()?)
    }

    /// Begins as [`start`](Self::start) does, with other options than the profile's own.
    pub(crate) fn begin_with(
        &self,
        options: &[OsString],
        mut command: Command,
        workdir: &Path,
    ) -> Result<Starting, Error> {
        let mut variables = self.0.variables.clone();
        variables.append(&mut command.environment);
        let options = options
            .iter()
            .map(|option| option.as_bytes())
            .chain([b"--chdir", workdir.as_os_str().as_bytes()]);
        command
            .descriptors
            .append(&mut self.inputs(options, &variables)?);

        let number = HIDDEN_ARGUMENTS.to_string();
        let mut arguments = vec![
            self.bubblewrap()?.as_os_str().as_bytes(),
            b"--args",
            number.as_bytes(),
            b"--",
        ];
        arguments.push(self.0.shell.as_os_str().as_bytes());
        if self.has_bash() {
            // No start-up file may run before the handshake.
            arguments.extend([b"--norc".as_slice(), b"-p"]);
        }
        arguments.extend([b"-c", SHELL_HANDSHAKE.as_bytes(), b"sandbox"]);
        let arguments = arguments
            .into_iter()
            .map(Vec::from)
            .chain(command.arguments)
            .collect();
        Ok(Starting::begin(Start {
            executable: Executable::new(arguments, &Variables::new())?,
            descriptors: command.descriptors,
            shares_terminal: command.shares_terminal,
            joined: command.joined,
            confinement: None,
            is_launcher: true,
        })?)
    }

    /// The files that bubblewrap reads as it starts: `options` and the variables, the filter, and the generated files.
    pub(crate) fn inputs<'a>(
        &self,
        options: impl Iterator<Item = &'a [u8]>,
        variables: &'a Variables,
    ) -> io::Result<Descriptors> {
        let settings = variables
            .iter()
            .flat_map(|(name, value)| [b"--setenv", name.as_slice(), value]);
        let words: Vec<&[u8]> = options.chain(settings).collect();
        if words.iter().any(|word| word.contains(&0)) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "an argument holds a NUL byte",
            ));
        }
        let hidden: Vec<u8> = words
            .iter()
            .flat_map(|word| word.iter().copied().chain([0]))
            .collect();
        let generated = (SECCOMP + 1..).zip(self.0.generated.iter().map(|(_, content)| content));
        let contents = [(HIDDEN_ARGUMENTS, &hidden), (SECCOMP, &self.0.filter)]
            .into_iter()
            .chain(generated);
        contents
            .map(|(number, content)| Ok((number, memory_file(content)?)))
            .collect()
    }
}

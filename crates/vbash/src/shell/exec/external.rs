//! Finds programs on `PATH`, and runs them.

use bstr::ByteSlice;
use vbash_kernel::{
    Environment, Errno, Error, Fd, Lease, Pid, Process, RecordedLimits, Result, ResultExt, Signal,
    Status,
};

use super::Afterwards;
use crate::shell::UnknownCommands;
use crate::shell::{Flag, Outcome, Shell, Words, expand::Matching, state::Condition};
use crate::text::{self, Name, Shared, Text};

/// Where to look for a program.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::shell) enum Search {
    Path,
    /// The standard folders, for `command -p`.
    Standard,
}

/// Everything that starting a program needs.
pub(in crate::shell) struct Launch {
    file: Text,
    pub argv: Vec<Vec<u8>>,
    pub environment: Environment,
    /// The descriptors that the program does not get.
    closed: Vec<Fd>,
    limits: RecordedLimits,
    _lease: Lease,
}

impl Launch {
    pub fn run(self, process: &Process) -> Result<u8> {
        for fd in self.closed {
            process.set_fd(fd, None)?;
        }
        process.set_environment(self.environment);
        process.record_limits(self.limits);
        process.programs().exec_file(process, &self.file, self.argv)
    }
}

/// Whether a tilde in front of `rest` stands for the user's own home.
fn is_home_relative(rest: &[u8]) -> bool {
    matches!(rest.first(), None | Some(b'/'))
}

impl Shell<'_> {
    fn search_path(&mut self, search: Search) -> Outcome<Text> {
        Ok(if search == Search::Standard {
            Text::short(b"/bin:/usr/bin")
        } else {
            self.setting("PATH")?.unwrap_or_default()
        })
    }

    /// Where a file called `name` would be in each folder of the path.
    pub(in crate::shell) fn path_candidates(
        &mut self,
        name: &[u8],
        search: Search,
    ) -> Outcome<Words> {
        let mut candidates = self.scratch.words.take();
        for folder in self.search_path(search)?.split(|&byte| byte == b':') {
            vbash_kernel::tick()?;
            let mut path = match folder {
                [] => Text::short(b"."),
                [b'~', rest @ ..] if is_home_relative(rest) && !self.is_on(Flag::Posix) => {
                    Text::concat(&[&self.plain_value("HOME").unwrap_or_default(), rest])?
                }
                _ => Text::new(folder)?,
            };
            if !path.is_empty() && !path.ends_with(b"/") {
                path.append(b"/")?;
            }
            path.append(name)?;
            candidates.push(path)?;
        }
        Ok(candidates)
    }

    pub(in crate::shell) fn is_executable(&self, file: &[u8]) -> Result<bool> {
        Ok(self.process.executable(file).optional()?.is_some())
    }

    /// In POSIX mode, a file that cannot be run is neither shown nor remembered as a command.
    pub(in crate::shell) fn may_show_program(&self, file: &[u8]) -> bool {
        !self.is_on(Flag::Posix) || self.process.executable(file).is_ok()
    }

    /// The first executable file with this name on the path, or failing that the first file.
    pub(in crate::shell) fn find_on_path(
        &mut self,
        name: &[u8],
        search: Search,
    ) -> Outcome<Option<Text>> {
        let mut candidates = self.path_candidates(name, search)?;
        self.drop_ignored_programs(&mut candidates)?;
        let found = self.best_candidate(&candidates);
        self.scratch.words.give(candidates);
        found
    }

    fn best_candidate(&self, candidates: &[Text]) -> Outcome<Option<Text>> {
        for candidate in candidates {
            if self.is_executable(candidate)? {
                return Ok(Some(candidate.clone()));
            }
        }
        for candidate in candidates {
            if self
                .process
                .stat(candidate)
                .optional()?
                .is_some_and(|metadata| !metadata.is_dir())
            {
                return Ok(Some(candidate.clone()));
            }
        }
        Ok(None)
    }

    /// Leaves out the paths that match a pattern in `EXECIGNORE`.
    fn drop_ignored_programs(&mut self, paths: &mut Words) -> Outcome<()> {
        let Some(patterns) = self.plain_value("EXECIGNORE") else {
            return Ok(());
        };
        for pattern in patterns.split_str(":") {
            let pattern = self.pattern_from_text(Text::new(pattern)?, Matching::Strip)?;
            for path in std::mem::take(paths).iter() {
                if !pattern.matches(path)? {
                    paths.push(path.clone())?;
                }
            }
        }
        Ok(())
    }

    /// Forgets where commands were found if `PATH` has changed since.
    pub(in crate::shell) fn refresh_hashed(&mut self) -> Outcome<()> {
        let path = self.search_path(Search::Path)?;
        if path != self.state.records.hashed_path {
            let records = self.state.records_mut();
            (records.hashed_path, records.hashed) = (path, Shared::default());
        }
        Ok(())
    }

    pub(in crate::shell) fn remember_command(
        &mut self,
        name: &Name,
        file: Text,
        hits: u32,
    ) -> Outcome<()> {
        self.refresh_hashed()?;
        Ok(text::unshare(&mut self.state.records_mut().hashed)?.insert(name, (file, hits))?)
    }

    /// Where a command was found before, and how often it has been run from there.
    pub(in crate::shell) fn hashed(&mut self, name: &Name) -> Outcome<Option<(Text, u32)>> {
        let is_current = self.search_path(Search::Path)? == self.state.records.hashed_path;
        let known = self
            .state
            .records
            .hashed
            .get(name)
            .filter(|_| is_current && self.is_on(Flag::Hashall));
        Ok(match known {
            Some((file, _))
                if (self.is_on(Flag::Checkhash) || file.starts_with(b"./"))
                    && !self.is_executable(file)? =>
            {
                None
            }
            known => known.cloned(),
        })
    }

    pub(in crate::shell) fn find_program(
        &mut self,
        name: &Text,
        search: Search,
        afterwards: Afterwards,
    ) -> Outcome<Option<Text>> {
        if name.contains(&b'/') {
            return Ok(Some(name.clone()));
        } else if search == Search::Standard {
            return self.find_on_path(name, search);
        }
        let name = Name::from(name.clone());
        let (file, hits) = match self.hashed(&name)? {
            Some((file, hits)) => (Some(file), hits),
            None => (self.find_on_path(&name, search)?, 0),
        };
        if let Some(file) = file
            .as_ref()
            .filter(|_| afterwards == Afterwards::More && self.is_on(Flag::Hashall))
            && self.may_show_program(file)
        {
            self.remember_command(&name, file.clone(), hits.saturating_add(1))?;
        }
        Ok(file)
    }

    pub(in crate::shell) fn prepare_launch(
        &mut self,
        file: Text,
        words: &[Text],
    ) -> Result<Launch> {
        let lease = Lease::new(words.iter().fold(0, |total: usize, word| {
            total.saturating_add(word.len() + 48)
        }))?;
        let environment = self.environment_for(&file)?;
        Ok(Launch {
            limits: self.state.records.limits.clone(),
            file,
            argv: words.iter().map(|word| word.to_vec()).collect(),
            environment,
            closed: self.coprocess_fds(),
            _lease: lease,
        })
    }

    pub(super) fn run_program(
        &mut self,
        words: &[Text],
        search: Search,
        afterwards: Afterwards,
    ) -> Outcome {
        let Some(file) = self.find_program(&words[0], search, afterwards)? else {
            return self.command_not_found(words);
        };
        let launch = self.prepare_launch(file.clone(), words)?;
        let ended = if afterwards == Afterwards::Nothing {
            launch.run(self.process).map(Status::Exited)
        } else {
            self.in_foreground(|shell| shell.run_launch(launch))
        };
        match ended {
            Ok(status) => Ok(self.announce(status)?),
            Err(error) => self.report_launch_failure(&file, error),
        }
    }

    fn run_launch(&mut self, launch: Launch) -> Result<Status> {
        if self.state.traps.get(Condition::Exit).is_none() {
            return self.process.run_child(|process| launch.run(process));
        }
        // A fatal signal must get to run that trap at once, which it cannot while a child is on this stack.
        let child = self.process.spawn(move |process| launch.run(process))?;
        self.wait_in_foreground(&child)
    }

    /// Gives a child's status, after saying so if a signal killed it.
    pub(super) fn announce(&mut self, status: Status) -> Result<u8> {
        self.notice_ended_jobs()?;
        match status {
            Status::Killed(Signal::TERM) => self.write_error(b"Terminated\n")?,
            Status::Killed(signal) => {
                self.report_death(self.process.last_pid(), signal, &self.running_command()?)?
            }
            Status::Exited(_) => {}
        }
        Ok(status.code())
    }

    /// Says that a command was killed, unless it was by one of the signals that are sent on purpose.
    pub(in crate::shell) fn report_death(
        &self,
        pid: Pid,
        signal: Signal,
        command: &Text,
    ) -> Result<()> {
        if matches!(signal, Signal::INT | Signal::PIPE | Signal::TERM) {
            return Ok(());
        }
        self.warn(format_args!("{pid:5} {:24}{command}", signal.description()))
    }

    pub(in crate::shell) fn report_launch_failure(&self, file: &Text, error: Error) -> Outcome {
        let metadata = self.process.stat(file).optional()?;
        let (cause, status) = match error {
            Error::Stopped => return Err(error.into()),
            Error::Os(Errno::NotFound) if metadata.is_some() => {
                ("cannot execute: required file not found".into(), 127)
            }
            Error::Os(Errno::NotFound) => (error.to_string(), 127),
            Error::Os(Errno::ExecFormat) => (format!("cannot execute binary file: {error}"), 126),
            _ if metadata.is_some_and(|metadata| metadata.is_dir()) => {
                (Errno::IsDirectory.to_string(), 126)
            }
            _ => (error.to_string(), 126),
        };
        self.warn(format_args!("{file}: {cause}"))?;
        Ok(status)
    }

    fn command_not_found(&mut self, words: &[Text]) -> Outcome {
        if words[0].starts_with(b"%") {
            return self
                .run_without_functions(&[Text::short(b"fg"), words[0].clone()], Search::Path);
        }
        let handler = Name::new(b"command_not_found_handle")?;
        if let Some(definition) = self.state.functions.get(&handler).cloned() {
            let words = Words::collect([handler.text()].into_iter().chain(words).cloned())?;
            return self.run_subshell(|shell| shell.call_function(&definition, words));
        }
        UnknownCommands::note(self.process, &words[0]);
        let is_unsearched = self.search_path(Search::Path)?.is_empty();
        let name = self.quoted(&words[0], crate::shell::expand::Quoting::Printable)?;
        self.warn(format_args!(
            "{name}: {}",
            if is_unsearched {
                "No such file or directory"
            } else {
                "command not found"
            }
        ))?;
        Ok(127)
    }
}

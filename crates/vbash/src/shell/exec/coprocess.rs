//! Coprocesses.

use std::rc::Rc;
use std::sync::Arc;

use vbash_kernel::{Fd, Pid, Result, ResultExt, WeakFile, pipe};

use super::Afterwards;
use crate::shell::{
    Flow, Outcome, Shell,
    variables::{Attributes, Reach},
};
use crate::syntax::tree::Command;
use crate::text::{Name, Text, is_identifier};

/// The coprocess that was started last.
pub(in crate::shell) struct Coprocess {
    name: Name,
    pid: Pid,
    /// The shell's ends of its output and its input, for as long as the script has not closed them.
    ends: [Option<(Fd, WeakFile)>; 2],
}

fn pid_variable(name: &Name) -> Result<Name> {
    Ok(Text::concat(&[name, b"_PID"])?.into())
}

impl Shell<'_> {
    pub(super) fn run_coprocess(&mut self, name: &Name, body: &Arc<Command>) -> Outcome {
        if !is_identifier(name) {
            let message = format_args!("`{name}': not a valid identifier");
            return self.report("", Flow::error(message));
        }
        let (from_child, output) = pipe();
        let (input, to_child) = pipe();
        let body = body.clone();
        let child = self.spawn_subshell(move |shell| {
            shell.process.set_fd(0, input)?;
            shell.process.set_fd(1, output)?;
            shell.run_command(&body, Afterwards::Nothing)
        })?;
        let mut ends = [None, None];
        for (end, (file, highest)) in ends.iter_mut().zip([(from_child, 63), (to_child, 60)]) {
            let watched = file.downgrade();
            *end = Some((self.keep_on_high_fd(file, highest)?, watched));
        }
        let pid = child.pid();
        self.add_job(super::Job::new(child));
        self.assign_integer(&pid_variable(name)?, pid.into())?;
        let name = name.clone();
        // The coprocess runs even if its variable cannot be set.
        if let Err(flow) = self.set_coprocess(Coprocess { name, pid, ends }) {
            self.report("", flow)?;
        }
        Ok(0)
    }

    fn set_coprocess(&mut self, coprocess: Coprocess) -> Outcome<()> {
        let number =
            |end: &Option<(Fd, WeakFile)>| end.as_ref().map_or(-1, |(fd, _)| i64::from(*fd));
        let numbers = coprocess.ends.each_ref().map(|end| Text::from(number(end)));
        self.set_result_array(&coprocess.name, numbers)?;
        self.context.coprocess = Some(Rc::new(coprocess));
        Ok(())
    }

    /// The end, unless the script has closed its descriptor or put another file there.
    fn open_end(&self, end: &Option<(Fd, WeakFile)>) -> Option<(Fd, WeakFile)> {
        let (fd, watched) = end.as_ref()?;
        let file = self.process.fd(*fd).ok()?;
        file.is_same(&watched.upgrade()?)
            .then(|| (*fd, file.downgrade()))
    }

    pub(super) fn coprocess_fds(&self) -> Vec<Fd> {
        let ends = self
            .context
            .coprocess
            .iter()
            .flat_map(|coprocess| &coprocess.ends);
        let open = ends.filter_map(|end| self.open_end(end));
        open.map(|(fd, _)| fd).collect()
    }

    /// Closes the shell's ends. A subshell must do so, or the coprocess might never see the end of its input.
    pub(super) fn close_coprocess(&mut self) -> Result<()> {
        for fd in self.coprocess_fds() {
            self.process.set_fd(fd, None)?;
        }
        self.context.coprocess = None;
        Ok(())
    }

    /// Brings its variables up to date: a closed end shows as -1, and all goes once the shell has seen it end.
    pub(super) fn follow_coprocess(&mut self) -> Outcome<()> {
        let Some(coprocess) = self.context.coprocess.clone() else {
            return Ok(());
        };
        let (name, pid) = (coprocess.name.clone(), coprocess.pid);
        if self.jobs.has_let_go_of(pid) && self.process.kill(pid, None).optional()?.is_none() {
            self.close_coprocess()?;
            for variable in [pid_variable(&name)?, name] {
                let known = self.state.variables.get(&variable);
                if known.is_some_and(|known| !known.attributes.has(Attributes::READONLY)) {
                    self.state.variables.remove(&variable, Reach::Visible)?;
                }
            }
            return Ok(());
        }
        let ends = coprocess.ends.each_ref().map(|end| self.open_end(end));
        if ends.iter().flatten().count() < coprocess.ends.iter().flatten().count() {
            self.set_coprocess(Coprocess { name, pid, ends })?;
        }
        Ok(())
    }
}

//! Command substitution and process substitution.

use std::sync::Arc;

use bstr::ByteSlice;
use vbash_kernel::{Errno, Fd, File, Result, ResultExt, pipe};

use crate::shell::{Flag, Outcome, Shell};
use crate::syntax::tree::{
    CommandKind, Descriptor, List, Redirect, RedirectOperator, Substitution,
};
use crate::text::{Buffer, Text};

/// The redirection of `$(< file)`.
fn lone_input(list: &List) -> Option<&Redirect> {
    let [statement] = &**list else { return None };
    let ([command], None) = (&*statement.first.commands, &statement.rest) else {
        return None;
    };
    match (&command.kind, &command.redirects[..]) {
        (
            CommandKind::Simple(simple),
            [
                redirect @ Redirect {
                    descriptor: Descriptor::Default | Descriptor::Number(0),
                    operator: RedirectOperator::Read,
                    ..
                },
            ],
        ) => (simple.arguments.is_empty() && simple.assignments.is_empty()).then_some(redirect),
        _ => None,
    }
}

impl Shell<'_> {
    /// The commands as they were parsed with the script, unless they must be parsed now.
    fn parsed_commands<'a>(&self, substitution: &'a Substitution) -> Option<&'a List> {
        let has_aliases = self.is_on(Flag::ExpandAliases)
            && !self.state.aliases.is_empty()
            && !self.is_on(Flag::Posix);
        substitution.commands.as_ref().filter(|_| !has_aliases)
    }

    fn run_substitution(&mut self, substitution: &Substitution) -> Outcome {
        if let Some(list) = self.parsed_commands(substitution) {
            return self.run_last_list(list);
        }
        self.context.trace_depth -= 1;
        self.evaluate_source(
            substitution.source.clone(),
            self.context.line,
            "command substitution",
        )
    }

    pub(super) fn substitute_command(&mut self, substitution: &Substitution) -> Outcome<Text> {
        let list = substitution.commands.as_ref();
        if list.is_some_and(|list| list.is_empty()) {
            return Ok(Text::EMPTY);
        }
        let Some(redirect) = list.and_then(lone_input) else {
            return self.capture(|shell| shell.run_substitution(substitution));
        };
        let (text, status) = match self
            .open_target(redirect)
            .and_then(|file| self.read_output(&file))
        {
            Ok(text) => (text, 0),
            Err(flow) => (Text::EMPTY, self.report("", flow)?),
        };
        (self.state.status, self.substitution_status) = (status, Some(status));
        Ok(text)
    }

    /// Runs `body` in a subshell, and gives what it prints.
    pub(in crate::shell) fn capture(
        &mut self,
        body: impl FnOnce(&mut Shell) -> Outcome,
    ) -> Outcome<Text> {
        let (reader, writer) = File::unbounded_pipe();
        let status = self.run_subshell(|shell| {
            shell.process.set_fd(1, writer)?;
            shell.context.trace_depth += 1;
            shell.context.is_tested_substitution = shell.context.is_tested;
            if !shell.is_on(Flag::InheritErrexit) {
                shell.state.options.set(Flag::Errexit, false);
            }
            body(shell)
        })?;
        (self.state.status, self.substitution_status) = (status, Some(status));
        self.read_output(&reader)
    }

    fn read_output(&mut self, file: &File) -> Outcome<Text> {
        let mut output = self.scratch.buffers.take();
        while output.read_from(file, &Default::default())? > 0 {}
        if output.contains(&0) {
            self.warn("warning: command substitution: ignored null byte in input")?;
            output.retain(|&byte| byte != 0);
        }
        output.truncate(output.rfind_not_byteset("\n").map_or(0, |last| last + 1));
        Ok(self.finish_text(output)?)
    }

    pub(super) fn substitute_process(
        &mut self,
        reads_output: bool,
        body: &Arc<Substitution>,
    ) -> Outcome<Text> {
        let (reader, writer) = pipe();
        let (ours, theirs) = if reads_output {
            (reader, writer)
        } else {
            (writer, reader)
        };
        let body = body.clone();
        let child = self.spawn_subshell(move |shell| {
            shell.process.set_fd(Fd::from(reads_output), theirs)?;
            shell.context.trace_depth += 1;
            shell.run_substitution(&body)
        })?;
        self.context.last_job = Some(child.pid());
        self.jobs.add_unlisted(child);
        let fd = self
            .keep_on_high_fd(ours, 63)
            .context(|| "cannot make pipe for process substitution")?;
        self.substitution_fds.push(fd);
        let mut path = Buffer::copy_of(b"/dev/fd/")?;
        path.put_integer(fd)?;
        Ok(Text::new(&path)?)
    }

    /// Puts a file on the highest free descriptor up to `highest`, out of the script's way.
    pub(in crate::shell) fn keep_on_high_fd(&self, file: File, highest: Fd) -> Result<Fd> {
        let free = (10..=highest)
            .rev()
            .find(|&fd| self.process.fd(fd).is_err());
        let fd = free
            .or_else(|| self.process.free_fd(highest).ok())
            .ok_or(Errno::TooManyFiles)?;
        self.process.set_fd(fd, file).map(|_| fd)
    }
}

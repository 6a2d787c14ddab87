//! Simple commands: expands the words, and runs the function, builtin or program that they name.

mod arguments;
mod condition;
mod restricted;

pub(in crate::shell) use self::arguments::ArrayArgument;
use super::Afterwards;
use crate::shell::{
    Flag, Flow, Outcome, Shell, SpecialError, Words, builtins::Builtin, state::Definition,
    variables::ScopeKind,
};
use crate::syntax::tree::{Assignment, Redirect, SimpleCommand};
use crate::text::{Name, Text};

enum Target {
    Function(Definition),
    Builtin(&'static Builtin),
    Program,
}

/// Whether a builtin sees the assignments in front of it as ordinary variables.
fn has_own_scope(builtin: &Builtin) -> bool {
    matches!(
        builtin.name,
        "eval" | "source" | "." | "unset" | "read" | "mapfile" | "readarray" | "fc"
    )
}

impl Target {
    /// The kind of scope for the assignments in front of it.
    fn scope_kind(&self) -> ScopeKind {
        match self {
            Self::Function(_) => ScopeKind::Call,
            Self::Builtin(builtin) if has_own_scope(builtin) => ScopeKind::Evaluation,
            _ => ScopeKind::Command,
        }
    }
}

impl Shell<'_> {
    #[inline]
    pub(super) fn run_simple(
        &mut self,
        command: &SimpleCommand,
        redirects: &[Redirect],
        afterwards: Afterwards,
    ) -> Outcome {
        self.process.count_command()?;
        if !self.run_debug_trap()? {
            return Ok(0);
        }
        self.substitution_status = None;
        if command.arguments.is_empty() {
            return self.run_assignments(&command.assignments, redirects);
        }
        if redirects.is_empty()
            && let Some(holds) = self.peek_condition(command)
        {
            self.context.last_argument = const { Text::short(b"]") };
            return Ok(u8::from(!holds));
        }
        self.run_words(command, redirects, afterwards)
    }

    /// Whether no option is on that bears on how a simple command is run.
    #[inline]
    fn runs_plainly(&self) -> bool {
        !(self.is_on(Flag::Keyword)
            | self.is_on(Flag::Xtrace)
            | self.is_on(Flag::Posix)
            | self.is_on(Flag::Restricted))
    }

    #[inline(never)]
    fn run_words(
        &mut self,
        command: &SimpleCommand,
        redirects: &[Redirect],
        afterwards: Afterwards,
    ) -> Outcome {
        let mut words = self.scratch.words.take();
        let arrays = self.expand_arguments(command, &mut words)?;
        let Some(last_argument) = words.last().cloned() else {
            return self.run_assignments(&command.assignments, redirects);
        };
        let target = match &command.name {
            Some(name) => self.resolve(name),
            None => self.resolve(&words[0].clone().into()),
        };
        if !arrays.is_empty() && matches!(target, Target::Builtin(_)) {
            self.array_arguments = arrays;
        }
        let depth = self.state.variables.depth();
        let is_bare = command.assignments.is_empty() && redirects.is_empty();
        let outcome = if is_bare && self.runs_plainly() && !matches!(target, Target::Program) {
            let outcome = self.dispatch(target, words, afterwards);
            self.special_error = None;
            outcome
        } else {
            self.run_target(target, words, command, redirects, afterwards)
        };
        self.array_arguments.clear();
        self.written_elements.clear();
        self.context.last_argument = last_argument;
        self.close_scope(depth).and(outcome)
    }

    #[inline]
    fn run_assignments(&mut self, assignments: &[Assignment], redirects: &[Redirect]) -> Outcome {
        for assignment in assignments {
            self.run_assignment(assignment)?;
        }
        self.context.last_argument = Text::EMPTY;
        if !redirects.is_empty() && self.with_redirections(redirects, |_| Ok(0))? != Some(0) {
            return Ok(1);
        }
        Ok(self.substitution_status.unwrap_or(0))
    }

    #[inline]
    fn resolve(&self, name: &Name) -> Target {
        let is_overruled = || {
            self.is_on(Flag::Posix) && self.builtin(name).is_some_and(|builtin| builtin.is_special)
        };
        match self.state.functions.recall(name) {
            Some(definition) if !is_overruled() => Target::Function(definition.clone()),
            _ => self.builtin(name).map_or(Target::Program, Target::Builtin),
        }
    }

    #[inline(never)]
    fn run_target(
        &mut self,
        target: Target,
        words: Words,
        command: &SimpleCommand,
        redirects: &[Redirect],
        afterwards: Afterwards,
    ) -> Outcome {
        // The program takes this shell's place, so no shell is left to see it fail.
        if afterwards == Afterwards::Nothing && matches!(target, Target::Program) {
            self.state.traps.take(crate::shell::state::Condition::Error);
        }
        let is_special = matches!(target, Target::Builtin(builtin) if builtin.is_special);
        let has_scope = !command.assignments.is_empty() || self.is_on(Flag::Keyword);
        let depth = self.state.variables.depth();
        let scope_kind = target.scope_kind();
        if has_scope {
            self.state.variables.push_scope(scope_kind)?;
            if !self.bind_assignments(command)? && self.is_on(Flag::Posix) {
                return Err(if is_special {
                    self.exit_after_error()
                } else {
                    Flow::Abandon(1)
                });
            }
        }
        self.trace_words(&words)?;
        let outcome = if redirects.is_empty() {
            self.dispatch(target, words, afterwards).map(Some)
        } else {
            self.dispatch_redirected(target, words, redirects, has_scope, afterwards)
        };
        let error = self.special_error.take();
        if !is_special || !self.is_on(Flag::Posix) {
            return Ok(outcome?.unwrap_or(1));
        }
        // In POSIX mode the assignments in front of a special builtin last, and its errors end the shell.
        if self.state.variables.depth() > depth {
            self.keep_prefix(scope_kind)?;
        }
        let status = outcome?;
        let is_fatal = match error {
            _ if self.is_on(Flag::Interactive) => false,
            _ if status.is_none() => true,
            Some(SpecialError::Assignment) => true,
            Some(SpecialError::Other) => !self.context.is_tested,
            None => false,
        };
        let status = status.unwrap_or(1);
        if is_fatal {
            Err(Flow::Exit(status))
        } else {
            Ok(status)
        }
    }

    /// Gives `None` if a redirection fails. `has_scope` says that the innermost scope holds the command's assignments.
    #[inline(never)]
    fn dispatch_redirected(
        &mut self,
        target: Target,
        words: Words,
        redirects: &[Redirect],
        has_scope: bool,
        afterwards: Afterwards,
    ) -> Outcome<Option<u8>> {
        // Redirections do not see those assignments.
        let hidden = has_scope.then(|| self.state.variables.take_innermost());
        // Bash expands a program's redirections in the child, so their assignments and errors do not reach the shell.
        let mut untouched = matches!(target, Target::Program).then(|| self.state.variables.clone());
        let outcome = self.with_redirections(redirects, |shell| {
            if let Some(variables) = untouched.take() {
                shell.state.variables = variables;
            }
            if let Some(hidden) = hidden {
                shell
                    .state
                    .variables
                    .restore_scope(target.scope_kind(), hidden)?;
            }
            shell.dispatch(target, words, afterwards)
        });
        match (outcome, untouched) {
            (Err(Flow::Abandon(status) | Flow::Exit(status)), Some(_)) => Ok(Some(status)),
            (outcome, _) => outcome,
        }
    }

    #[inline(always)]
    fn dispatch(&mut self, target: Target, words: Words, afterwards: Afterwards) -> Outcome {
        let outcome = match target {
            Target::Function(definition) => return self.call_function(&definition, words),
            _ if self.is_on(Flag::Restricted) => {
                self.run_without_functions(&words, super::Search::Path)
            }
            Target::Builtin(builtin) => self.run_builtin(builtin, &words[1..]),
            Target::Program => self.run_program(&words, super::Search::Path, afterwards),
        };
        self.scratch.words.give(words);
        outcome
    }

    /// Runs a builtin or a program, but not a function, as `command` does.
    pub(in crate::shell) fn run_without_functions(
        &mut self,
        words: &[Text],
        search: super::Search,
    ) -> Outcome {
        vbash_kernel::tick()?;
        let Some((name, arguments)) = words.split_first() else {
            return Ok(0);
        };
        match self.builtin(&name.clone().into()) {
            Some(builtin) => self.run_named_builtin(builtin, arguments),
            None if self.is_on(Flag::Restricted) && name.contains(&b'/') => {
                self.warn(format_args!(
                    "{name}: restricted: cannot specify `/' in command names"
                ))?;
                Ok(1)
            }
            None => self.run_program(words, search, Afterwards::More),
        }
    }

    /// Runs a builtin that `command` or `builtin` names, or any in a restricted shell.
    pub(in crate::shell) fn run_named_builtin(
        &mut self,
        builtin: &Builtin,
        arguments: &[Text],
    ) -> Outcome {
        if self.is_on(Flag::Restricted)
            && let Some(refusal) = restricted::refusal(builtin.name, arguments)
        {
            return self.report(builtin.name, refusal);
        }
        if has_own_scope(builtin) {
            self.state.variables.open_prefix_scope()?;
        }
        self.run_builtin(builtin, arguments)
    }
}

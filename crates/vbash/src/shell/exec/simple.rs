//! Simple commands: expands the words, and runs the function, builtin or program that they name.

use super::Afterwards;
use crate::shell::{
    Flag, Flow, Outcome, Shell, Words,
    builtins::Builtin,
    state::Definition,
    variables::{ArrayValue, Attributes, Reach, ScopeKind},
};
use crate::syntax::{
    parse,
    tree::{Argument, AssignedValue, Assignment, Redirect, SimpleCommand},
};
use crate::text::{Name, Text};

/// A `name=( ... )` argument. Only its name is among the command's words.
pub(in crate::shell) struct ArrayArgument {
    /// How many words follow it.
    pub from_end: usize,
    pub append: bool,
    pub value: ArrayValue,
}

enum Target {
    Function(Definition),
    Builtin(&'static Builtin),
    Program,
}

impl Target {
    /// The kind of scope for the assignments in front of it.
    fn scope_kind(&self) -> ScopeKind {
        match self {
            Self::Function(_) => ScopeKind::Call,
            Self::Builtin(builtin) if matches!(builtin.name, "eval" | "source" | ".") => {
                ScopeKind::Evaluation
            }
            _ => ScopeKind::Command,
        }
    }
}

impl Shell<'_> {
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
        let outcome = self.run_target(target, words, command, redirects, afterwards);
        self.state.variables.pop_scopes_to(depth);
        self.array_arguments.clear();
        self.context.last_argument = last_argument;
        outcome
    }

    fn run_assignments(&mut self, assignments: &[Assignment], redirects: &[Redirect]) -> Outcome {
        assignments
            .iter()
            .try_for_each(|assignment| self.run_assignment(assignment))?;
        self.context.last_argument = Text::EMPTY;
        if !redirects.is_empty() && self.with_redirections(redirects, |_| Ok(0))? != Some(0) {
            return Ok(1);
        }
        Ok(self.substitution_status.unwrap_or(0))
    }

    fn expand_arguments(
        &mut self,
        command: &SimpleCommand,
        words: &mut Words,
    ) -> Outcome<Vec<ArrayArgument>> {
        let mut arrays = Vec::new();
        for argument in &command.arguments {
            match argument {
                Argument::Word(word) => self.expand_word(word, words)?,
                Argument::Declaration(word) if word.braces.is_some() => {
                    self.expand_word(word, words)?
                }
                Argument::Declaration(word) => words.push(self.expand_word_to_text(word)?)?,
                Argument::Array(assignment) => {
                    let AssignedValue::Array(items) = &assignment.value else {
                        continue;
                    };
                    let is_associative = words
                        .iter()
                        .any(|word| word.starts_with(b"-") && word.contains(&b'A'))
                        || (words[0] != *"local"
                            && self
                                .state
                                .variables
                                .get(&assignment.name)
                                .is_some_and(|old| old.value.is_associative()));
                    let value = self.expand_array(items, is_associative)?;
                    self.trace_array(assignment, &value)?;
                    words.push(assignment.name.text().clone())?;
                    arrays.push(ArrayArgument {
                        from_end: words.len(),
                        append: assignment.append,
                        value,
                    });
                }
            }
        }
        arrays
            .iter_mut()
            .for_each(|array| array.from_end = words.len() - array.from_end);
        Ok(arrays)
    }

    #[inline]
    fn resolve(&self, name: &Name) -> Target {
        let is_overruled = || {
            self.is_on(Flag::Posix) && self.builtin(name).is_some_and(|builtin| builtin.is_special)
        };
        match self.state.functions.get(name) {
            Some(definition) if !is_overruled() => Target::Function(definition.clone()),
            _ => self.builtin(name).map_or(Target::Program, Target::Builtin),
        }
    }

    fn run_target(
        &mut self,
        target: Target,
        mut words: Words,
        command: &SimpleCommand,
        redirects: &[Redirect],
        afterwards: Afterwards,
    ) -> Outcome {
        let is_special = self.is_on(Flag::Posix)
            && matches!(target, Target::Builtin(builtin) if builtin.is_special);
        let has_scope =
            (!command.assignments.is_empty() && !is_special) || self.is_on(Flag::Keyword);
        if has_scope {
            self.state.variables.push_scope(target.scope_kind())?;
            command
                .assignments
                .iter()
                .try_for_each(|assignment| self.assign_temporary(assignment))?;
            if self.is_on(Flag::Keyword) {
                self.bind_keywords(&mut words)?;
            }
        } else if is_special {
            self.assign_for_special_builtin(&command.assignments)?;
        }
        self.trace_words(&words)?;
        if redirects.is_empty() {
            return self.dispatch(target, words, afterwards);
        }
        match self.dispatch_redirected(target, words, redirects, has_scope, afterwards)? {
            None if is_special => Err(Flow::Exit(1)),
            status => Ok(status.unwrap_or(1)),
        }
    }

    /// Gives `None` if a redirection fails. `has_scope` says that the innermost scope holds the command's assignments.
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

    /// In POSIX mode these assignments outlast the command.
    fn assign_for_special_builtin(&mut self, assignments: &[Assignment]) -> Outcome<()> {
        for assignment in assignments {
            self.run_assignment(assignment)?;
            self.state
                .variables
                .entry(&assignment.name, Reach::Visible)?
                .attributes
                .set(Attributes::EXPORTED, true);
            self.state.variables.forget_exports();
        }
        Ok(())
    }

    /// `set -k`: assignments among the arguments go to the command's environment too.
    fn bind_keywords(&mut self, words: &mut Words) -> Outcome<()> {
        let split = |word: &Text| {
            parse::assignment_operator(word)
                .filter(|operator| crate::text::is_identifier(&word[..operator.end - 1]))
        };
        for (word, operator) in words
            .iter()
            .skip(1)
            .filter_map(|word| Some((word, split(word)?)))
        {
            self.bind_temporary(
                &Name::new(&word[..operator.start])?,
                Text::new(&word[operator.end..])?,
            )?;
        }
        let mut is_first = true;
        words.retain(|word| std::mem::take(&mut is_first) || split(word).is_none());
        Ok(())
    }

    #[inline]
    fn dispatch(&mut self, target: Target, words: Words, afterwards: Afterwards) -> Outcome {
        let outcome = match target {
            Target::Function(definition) => return self.call_function(&definition, words),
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
            Some(builtin) => self.run_builtin(builtin, arguments),
            None => self.run_program(words, search, Afterwards::More),
        }
    }
}

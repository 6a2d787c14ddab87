//! Simple commands: expands the words, and runs the function, builtin or program that they name.

use super::Afterwards;
use crate::shell::{
    Flag, Flow, Outcome, Shell, SpecialError, Words,
    builtins::Builtin,
    state::Definition,
    variables::{ArrayValue, ScopeKind, split_reference},
};
use crate::syntax::{
    parse,
    tree::{Argument, AssignedValue, Assignment, Redirect, SimpleCommand, Word},
};
use crate::text::{Name, Text, is_identifier, leading_identifier};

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

/// Whether a builtin sees the assignments in front of it as ordinary variables.
fn has_own_scope(builtin: &Builtin) -> bool {
    matches!(
        builtin.name,
        "eval" | "source" | "." | "unset" | "read" | "mapfile" | "readarray" | "fc"
    )
}

/// Whether a word is written as `name[subscript]` or as an assignment to that.
#[inline]
fn is_element(word: &Word) -> bool {
    let name = leading_identifier(&word.source);
    if name.is_empty() || word.source.get(name.len()) != Some(&b'[') {
        return false;
    }
    split_reference(&word.source).is_some() || parse::assignment_operator(&word.source).is_some()
}

/// Whether `set -k` takes an argument for an assignment.
fn is_keyword(word: &Word) -> bool {
    parse::assignment_operator(&word.source)
        .is_some_and(|operator| is_identifier(&word.source[..operator.start]))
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
        self.array_arguments.clear();
        self.written_elements.clear();
        self.context.last_argument = last_argument;
        self.close_scope(depth).and(outcome)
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
        self.written_elements.clear();
        for argument in &command.arguments {
            match argument {
                Argument::Word(word) | Argument::Declaration(word)
                    if self.is_on(Flag::Keyword) && is_keyword(word) => {}
                Argument::Word(word) if is_element(word) => {
                    let count = words.len();
                    self.expand_word(word, words)?;
                    if let [element] = &words[count..] {
                        self.written_elements.push(element.clone());
                    }
                }
                Argument::Word(word) => self.expand_word(word, words)?,
                Argument::Declaration(word) if word.braces.is_some() => {
                    self.expand_word(word, words)?
                }
                Argument::Declaration(word) => {
                    let declaration = self.expand_word_to_text(word)?;
                    if is_element(word) {
                        self.written_elements.push(declaration.clone());
                    }
                    words.push(declaration)?
                }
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
        words: Words,
        command: &SimpleCommand,
        redirects: &[Redirect],
        afterwards: Afterwards,
    ) -> Outcome {
        let is_special = matches!(target, Target::Builtin(builtin) if builtin.is_special);
        let has_scope = !command.assignments.is_empty() || self.is_on(Flag::Keyword);
        let depth = self.state.variables.depth();
        if has_scope {
            self.state.variables.push_scope(target.scope_kind())?;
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
            self.keep_prefix()?;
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

    /// Binds the assignments in front of a command, and under `set -k` those among its arguments.
    /// Gives false if one of the variables is read-only.
    fn bind_assignments(&mut self, command: &SimpleCommand) -> Outcome<bool> {
        let mut are_bound = true;
        for assignment in &command.assignments {
            are_bound &= self.assign_temporary(assignment)?;
        }
        if !self.is_on(Flag::Keyword) {
            return Ok(are_bound);
        }
        for argument in &command.arguments {
            if let Argument::Word(word) | Argument::Declaration(word) = argument
                && is_keyword(word)
                && let Some(operator) = parse::assignment_operator(&word.source)
            {
                let text = self.expand_word_to_text(word)?;
                let name = Name::new(&text[..operator.start])?;
                are_bound &= self.bind_temporary(
                    &name,
                    Text::new(&text[operator.end..])?,
                    operator.len() > 1,
                )?;
            }
        }
        Ok(are_bound)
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
            Some(builtin) => self.run_named_builtin(builtin, arguments),
            None => self.run_program(words, search, Afterwards::More),
        }
    }

    /// Runs a builtin that `command` or `builtin` names.
    pub(in crate::shell) fn run_named_builtin(
        &mut self,
        builtin: &Builtin,
        arguments: &[Text],
    ) -> Outcome {
        if has_own_scope(builtin) {
            self.state.variables.open_prefix_scope()?;
        }
        self.run_builtin(builtin, arguments)
    }
}

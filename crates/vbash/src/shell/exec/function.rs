//! Defines and calls functions.

use std::mem::replace;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use super::Afterwards;
use crate::shell::{
    Arguments, Call, Flag, Flow, Outcome, Shell, Words,
    state::{Condition, Definition},
    variables::ScopeKind,
};
use crate::syntax::tree::Function;
use crate::text::{self, Charge, Name, Text};

impl Shell<'_> {
    #[inline(never)]
    pub(super) fn define_function(&mut self, function: &Arc<Function>) -> Outcome {
        let name = &function.name;
        let old = self.state.functions.get(name);
        if !function.valid_name || (self.is_on(Flag::Posix) && !text::is_identifier(name)) {
            self.warn(format_args!("`{name}': not a valid identifier"))?;
            return if self.is_on(Flag::Posix) {
                Err(Flow::Exit(2))
            } else {
                Ok(1)
            };
        } else if old.is_some_and(|old| old.is_readonly) {
            return self.report("", Flow::error(format_args!("{name}: readonly function")));
        } else if self.is_on(Flag::Posix)
            && self.builtin(name).is_some_and(|builtin| builtin.is_special)
        {
            self.warn(format_args!("`{name}': is a special builtin"))?;
            return Err(Flow::Exit(2));
        }
        let nested_charge = if function.is_nested {
            Some(Arc::new(Charge::new(function.bytes)?))
        } else {
            None
        };
        let definition = Definition {
            _nested_charge: nested_charge,
            function: function.clone(),
            source: if self.context.source.is_empty() {
                Text::short(b"environment")
            } else {
                self.context.source.clone()
            },
            is_exported: self.is_on(Flag::Allexport) || old.is_some_and(|old| old.is_exported),
            is_readonly: false,
            is_traced: old.is_some_and(|old| old.is_traced),
        };
        if definition.is_exported {
            self.state.variables.forget_exports();
        }
        text::check_room_to_keep()?;
        text::unshare(&mut self.state.functions)?.insert(name, definition)?;
        Ok(0)
    }

    /// Runs `body` as a function or a sourced file, for `FUNCNAME` and `caller`.
    pub(in crate::shell) fn within_call(
        &mut self,
        name: Text,
        is_function: bool,
        source: Text,
        arguments: Option<Arguments>,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let caller = self.context.call.take();
        self.context.call = Some(Rc::new(Call {
            name,
            is_function,
            arguments,
            caller_source: replace(&mut self.context.source, source),
            caller_line: self.context.line,
            depth: caller.as_ref().map_or(0, |caller| caller.depth) + usize::from(is_function),
            caller,
        }));
        let outcome = match body(self) {
            Ok(status) | Err(Flow::Return(status)) if !is_function => {
                self.leave_call();
                // What exempts the file from `set -e` also covers the trap at its end.
                let is_tested = self.context.is_tested;
                return self
                    .run_trap_tested(Condition::Return, is_tested)
                    .map(|_| status);
            }
            Ok(status) | Err(Flow::Return(status)) if self.state.traps.is_empty() => Ok(status),
            Ok(status) | Err(Flow::Return(status)) => {
                self.run_trap(Condition::Return).map(|_| status)
            }
            other => other,
        };
        // `exit` leaves the calls in place for the `EXIT` trap to see.
        if !matches!(outcome, Err(Flow::Exit(_))) || self.context.is_in_trap {
            self.leave_call();
        }
        outcome
    }

    pub(super) fn leave_calls_above(&mut self, kept: Option<&Rc<Call>>) {
        while let Some(call) = &self.context.call
            && !kept.is_some_and(|kept| Rc::ptr_eq(kept, call))
        {
            self.leave_call();
        }
    }

    pub(super) fn leave_call(&mut self) {
        let Some(call) = self.context.call.take() else {
            return;
        };
        let context = &mut self.context;
        (context.source, context.line, context.call) = match Rc::try_unwrap(call) {
            Ok(call) => (call.caller_source, call.caller_line, call.caller),
            Err(call) => (
                call.caller_source.clone(),
                call.caller_line,
                call.caller.clone(),
            ),
        };
    }

    /// Calls a function. The first of the words is its name.
    pub(in crate::shell) fn call_function(
        &mut self,
        definition: &Definition,
        words: Words,
    ) -> Outcome {
        self.check_nesting(&definition.function.name)?;
        let depth = self.state.variables.depth();
        self.state.variables.push_scope(ScopeKind::Function)?;
        let option_offset = self.state.records.option_offset;
        let arguments = replace(&mut self.context.arguments, Arguments::new(words, 1));
        let loop_depth = self.context.loop_depth;
        // Until bash 4.4, `break` in a function could leave the caller's loop.
        if loop_depth > 0 && self.state.options.level().is_none_or(|level| level > 43) {
            self.context.loop_depth = 0;
        }
        let saved_options = self.context.saved_options.take();
        let suspended = self.suspend_traps(definition.is_traced);

        let outcome = self.within_call(
            definition.function.name.text().clone(),
            true,
            definition.source.clone(),
            self.traced_arguments(),
            |shell| {
                shell.context.line = definition.function.body.line;
                shell.run_debug_trap()?;
                shell.run_command(&definition.function.body, Afterwards::More)
            },
        );

        // The `EXIT` trap sees the local variables of the function that exits.
        let outcome = match outcome {
            Err(Flow::Exit(status)) if self.state.traps.get(Condition::Exit).is_some() => self
                .run_exit_trap(status)
                .map_err(Flow::from)
                .and_then(|status| Err(Flow::Exit(status))),
            outcome => outcome,
        };
        suspended
            .into_iter()
            .for_each(|trap| self.state.traps.insert(trap));
        if let Some(options) = replace(&mut self.context.saved_options, saved_options) {
            let mut restored = self.state.options;
            restored.restore_set_options(options);
            self.set_options(restored)?;
        }
        self.context.loop_depth = loop_depth;
        if let Some(words) = replace(&mut self.context.arguments, arguments)
            .words
            .and_then(Rc::into_inner)
        {
            self.scratch.words.give(words);
        }
        self.resume_options(option_offset);
        self.close_scope(depth).and(outcome)
    }

    /// After a function with its own `OPTIND`, the caller's `getopts` goes on from where it was.
    #[inline]
    fn resume_options(&mut self, offset: usize) {
        let variables = &self.state.variables;
        if self.state.records.option_offset != offset
            && variables
                .get(&Name::short("OPTIND"))
                .is_some_and(|index| variables.is_own_local(index))
        {
            self.state.records_mut().option_offset = offset;
        }
    }

    fn check_nesting(&self, name: &Name) -> Outcome<()> {
        static FUNCNEST: LazyLock<Name> = LazyLock::new(|| Name::short("FUNCNEST"));
        let limit = self
            .state
            .variables
            .changed(&FUNCNEST)
            .and_then(|limit| text::parse_integer(&limit.value.scalar()?));
        match limit.filter(|&limit| {
            limit > 0
                && self
                    .context
                    .call
                    .as_ref()
                    .is_some_and(|call| call.depth as i64 >= limit)
        }) {
            Some(limit) => Err(Flow::error(format_args!(
                "{name}: maximum function nesting level exceeded ({limit})"
            ))),
            None => Ok(()),
        }
    }
}

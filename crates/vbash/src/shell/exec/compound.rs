//! Conditionals, loops and the other compound commands.

use vbash_kernel::tick;

use super::Afterwards;
use crate::shell::{
    Flag, Flow, Outcome, Shell, Words,
    expand::Matching,
    variables::{Attributes, Reach},
};
use crate::syntax::tree::{
    Arithmetic, ArmEnd, CaseArm, CommandKind, Iteration, List, LoopControl, Word,
};
use crate::text::{Name, Text, is_identifier};

impl Shell<'_> {
    pub(super) fn run_compound(&mut self, kind: &CommandKind, afterwards: Afterwards) -> Outcome {
        tick()?;
        match kind {
            CommandKind::Simple(simple) => self.run_simple(simple, &[], afterwards),
            CommandKind::Group(list) => self.run_list(list),
            CommandKind::Subshell(list) => self.run_parenthesized(list, afterwards),
            CommandKind::If {
                branches,
                otherwise,
            } => {
                for (condition, body) in branches {
                    if self.tested(|shell| shell.run_list(condition))? == 0 {
                        return self.run_list(body);
                    }
                }
                otherwise.as_ref().map_or(Ok(0), |body| self.run_list(body))
            }
            CommandKind::While {
                until,
                condition,
                body,
            } => self.run_loop(body, |shell| {
                Ok((shell.tested(|shell| shell.run_list(condition))? == 0) != *until)
            }),
            CommandKind::For(head, body) => self.run_for(head, body),
            CommandKind::Select(head, body) => self.run_select(head, body),
            CommandKind::ArithmeticFor(control, body) => self
                .run_arithmetic_for(control, body)
                .or_else(|flow| self.report("((", flow)),
            CommandKind::Case(subject, arms) => self.run_case(subject, arms),
            CommandKind::Arithmetic(expression) => self.run_arithmetic_command(expression),
            CommandKind::Test(test) => self.run_test(test),
            CommandKind::Define(function) => self.define_function(function),
            CommandKind::Coprocess(name, body) => self.run_coprocess(name, body),
        }
    }

    /// `(( ))`
    pub(super) fn run_arithmetic_command(&mut self, expression: &Arithmetic) -> Outcome {
        match self.run_arithmetic(expression) {
            Ok(value) => Ok(u8::from(value == 0)),
            Err(flow) => self.report("((", flow),
        }
    }

    #[inline(always)]
    fn run_arithmetic(&mut self, expression: &Arithmetic) -> Outcome<i64> {
        self.process.count_command()?;
        self.run_debug_trap()?;
        self.evaluate_command(expression)
    }

    /// Runs `body` for as long as `advance` says so.
    #[inline(never)]
    pub(super) fn run_loop(
        &mut self,
        body: &List,
        mut advance: impl FnMut(&mut Self) -> Outcome<bool>,
    ) -> Outcome {
        self.context.loop_depth += 1;
        let mut status = 0;
        let outcome = loop {
            let pass = tick().map_err(Flow::from).and_then(|()| advance(self));
            match pass.and_then(|goes_on| {
                if goes_on {
                    self.run_list(body).map(Some)
                } else {
                    Ok(None)
                }
            }) {
                Ok(Some(last)) if self.is_on(Flag::Noexec) => break Ok(last),
                Ok(Some(last)) => status = last,
                Ok(None) => break Ok(status),
                Err(Flow::Continue(..=1)) => status = 0,
                Err(Flow::Break(..=1)) => break Ok(self.state.status),
                Err(Flow::Continue(levels)) => break Err(Flow::Continue(levels - 1)),
                Err(Flow::Break(levels)) => break Err(Flow::Break(levels - 1)),
                Err(flow) => break Err(flow),
            }
        };
        self.context.loop_depth -= 1;
        outcome
    }

    /// The words of `for` or `select`, or `None` after reporting a bad name.
    pub(super) fn iteration_words(&mut self, head: &Iteration) -> Outcome<Option<Words>> {
        if !is_identifier(&head.variable) {
            return self
                .report(
                    "",
                    Flow::error(format_args!("`{}': not a valid identifier", head.variable)),
                )
                .map(|_| None);
        }
        let Some(words) = &head.words else {
            return Ok(Some(Words::copy_of(&self.context.arguments)?));
        };
        let mut expanded = Words::default();
        words
            .iter()
            .try_for_each(|word| self.expand_word(word, &mut expanded))?;
        Ok(Some(expanded))
    }

    #[inline(never)]
    fn run_for(&mut self, head: &Iteration, body: &List) -> Outcome {
        let (line, command) = (self.context.line, self.running_stage());
        let Some(mut words) = self.iteration_words(head)? else {
            return if self.is_on(Flag::Posix) {
                Err(Flow::Exit(2))
            } else {
                Ok(1)
            };
        };
        let mut words = words.drain(..);
        let outcome = self.run_loop(body, |shell| {
            let Some(word) = words.next() else {
                return Ok(false);
            };
            shell.context.line = line;
            if shell.is_on(Flag::Xtrace) || !shell.state.traps.is_empty() {
                shell.set_running_stage(command.clone());
                shell.trace_iteration("for", head)?;
                shell.run_debug_trap()?;
            }
            match shell.assign_loop_variable(&head.variable, word) {
                Err(flow) if shell.is_on(Flag::Posix) => Err(shell.abandon(flow)),
                assigned => assigned.map(|()| true),
            }
        });
        outcome.or_else(|flow| self.report("", flow))
    }

    /// A name reference is pointed at each word in turn.
    fn assign_loop_variable(&mut self, name: &Name, word: Text) -> Outcome<()> {
        if self
            .state
            .variables
            .get(name)
            .is_some_and(|variable| variable.attributes.has(Attributes::NAMEREF))
        {
            let reference = self.last_reference(name, Reach::Visible)?;
            return self.assign(&reference, word, false);
        }
        self.assign_named(name, word, false)
    }

    #[inline(never)]
    fn run_arithmetic_for(&mut self, control: &LoopControl, body: &List) -> Outcome {
        let line = self.context.line;
        let is_endless = control.condition.source.trim_ascii().is_empty();
        let mut step = &control.start;
        self.run_loop(body, |shell| {
            shell.context.line = line;
            shell.run_loop_clause(std::mem::replace(&mut step, &control.step))?;
            Ok(shell.run_loop_clause(&control.condition)? != 0 || is_endless)
        })
    }

    #[inline(always)]
    fn run_loop_clause(&mut self, clause: &Arithmetic) -> Outcome<i64> {
        if self.state.traps.is_empty() || self.context.is_in_trap {
            return self.run_arithmetic(clause);
        }
        self.run_visible_clause(clause)
    }

    #[inline(never)]
    fn run_visible_clause(&mut self, clause: &Arithmetic) -> Outcome<i64> {
        self.context.loop_clause = Some(clause.source.clone());
        let value = self.run_arithmetic(clause);
        self.context.loop_clause = None;
        value
    }

    #[inline(never)]
    fn run_case(&mut self, subject: &Word, arms: &[CaseArm]) -> Outcome {
        if self.is_on(Flag::Xtrace) {
            self.trace_text(&Text::concat(&[b"case ", &subject.source, b" in"])?)?;
        }
        self.run_debug_trap()?;
        let subject = self.expand_word_to_text(subject)?;
        let (mut status, mut falls_through) = (0, false);
        for arm in arms {
            if falls_through || self.arm_matches(arm, &subject)? {
                status = self.run_list(&arm.body)?;
                falls_through = arm.end == ArmEnd::FallThrough;
                if arm.end == ArmEnd::Stop {
                    break;
                }
            }
        }
        Ok(status)
    }

    fn arm_matches(&mut self, arm: &CaseArm, subject: &[u8]) -> Outcome<bool> {
        for pattern in &arm.patterns {
            tick()?;
            if self.matches(pattern, Matching::Case, subject)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

//! `[[ ]]`.

use std::sync::LazyLock;

use vbash_kernel::{ResultExt, tick, tick_bytes};
use vbash_system::scripting;
use vbash_toolkit::regex;

use crate::shell::{
    Flag, Outcome, Shell,
    arithmetic::Operand,
    builtins::Hooks,
    expand::Matching,
    variables::{Reach, Value},
};
use crate::syntax::tree::{Comparison, Connector, Test, Word};
use crate::text::{Name, Shared, Text};

/// The status of a test whose regular expression is malformed.
const BAD_REGEX: u8 = 2;

impl Shell<'_> {
    pub(super) fn run_test(&mut self, test: &Test) -> Outcome {
        self.process.count_command()?;
        self.run_debug_trap()?;
        self.test(test, false)
    }

    /// `is_negated` is only for `set -x` to show.
    fn test(&mut self, test: &Test, is_negated: bool) -> Outcome {
        tick()?;
        match self.peek_test(test) {
            Some(holds) => Ok(u8::from(!holds)),
            None => self.test_in_full(test, is_negated),
        }
    }

    /// The result of a usual test of strings or numbers, found without changing anything.
    #[inline]
    fn peek_test(&self, test: &Test) -> Option<bool> {
        if self.is_on(Flag::Xtrace) {
            return None;
        }
        match test {
            Test::Unary(letter @ (b'n' | b'z'), operand) => {
                let is_empty = self.peek_unsplit(&operand.parts)?.is_empty();
                Some(is_empty == (*letter == b'z'))
            }
            Test::Numeric(left, operator, right) => {
                let left = self.peek_unsplit(&left.parts)?.to_integer()?;
                let right = self.peek_unsplit(&right.parts)?.to_integer()?;
                Some(Comparison::parse(operator.as_bytes())?.holds(left, right))
            }
            Test::Pattern(left, operator, right) if !self.is_on(Flag::Nocasematch) => {
                let affix = self.peek_affix(right)?;
                let left = self.peek_unsplit(&left.parts)?;
                let mut digits = itoa::Buffer::new();
                let left = left.bytes(&mut digits);
                tick_bytes(left.len()).ok()?;
                Some(affix.matches(left) == (*operator != "!="))
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn test_in_full(&mut self, test: &Test, is_negated: bool) -> Outcome {
        let holds = match test {
            Test::Not(inner) => self.test(inner, true)? != 0,
            Test::Group(inner) => return self.test(inner, false),
            Test::Chain(connector, tests) => {
                let mut status = 0;
                for test in tests {
                    status = self.test(test, false)?;
                    if (status == 0) == (*connector == Connector::Or) {
                        break;
                    }
                }
                return Ok(status);
            }
            Test::Unary(b'v', operand) => {
                let operand = self.expand_operand(operand)?;
                self.trace_test(is_negated, &[b"-v", &operand.text()?])?;
                self.is_operand_set(&operand)?
            }
            Test::Unary(letter, operand) => {
                let operand = self.expand_word_to_text(operand)?;
                self.trace_test(is_negated, &[&[b'-', *letter], &operand])?;
                Hooks::run(self, |hooks| {
                    scripting::test_unary(hooks, *letter, &operand)
                })?
            }
            Test::Binary(left, operator, right) => {
                match (self.operands(is_negated, left, operator, right)?, *operator) {
                    ((left, right), "<") => left < right,
                    ((left, right), ">") => left > right,
                    ((left, right), _) => {
                        scripting::compare_files(self.process, &left, operator.as_bytes(), &right)?
                    }
                }
            }
            Test::Numeric(left, operator, right) => {
                let left = self.expand_operand(left)?;
                let right = self.expand_operand(right)?;
                if self.is_on(Flag::Xtrace) {
                    self.trace_test(
                        is_negated,
                        &[&left.text()?, operator.as_bytes(), &right.text()?],
                    )?;
                }
                return self
                    .compare_numbers(&left, operator, &right)
                    .map(|holds| u8::from(!holds))
                    .or_else(|flow| self.report("[[", flow));
            }
            Test::Pattern(left, operator, right) => {
                let (left, pattern) = (
                    self.expand_word_to_text(left)?,
                    self.pattern(right, Matching::Test)?,
                );
                self.trace_test(is_negated, &[&left, operator.as_bytes(), pattern.text()])?;
                pattern.matches(&left)? == (*operator != "!=")
            }
            Test::Regex(left, right) => {
                let (left, right) = (self.expand_word_to_text(left)?, self.expand_regex(right)?);
                self.trace_test(is_negated, &[&left, b"=~", &right])?;
                return self.match_regex(&left, &right);
            }
        };
        Ok(u8::from(!holds))
    }

    fn operands(
        &mut self,
        is_negated: bool,
        left: &Word,
        operator: &str,
        right: &Word,
    ) -> Outcome<(Text, Text)> {
        let (left, right) = (
            self.expand_word_to_text(left)?,
            self.expand_word_to_text(right)?,
        );
        self.trace_test(is_negated, &[&left, operator.as_bytes(), &right])?;
        Ok((left, right))
    }

    #[inline]
    fn trace_test(&mut self, is_negated: bool, words: &[&[u8]]) -> Outcome<()> {
        self.trace(|_, line| {
            line.extend(if is_negated { b"[[ ! " } else { b"[[ " })?;
            words.iter().try_for_each(|word| {
                line.put(&[if word.is_empty() { b"''" } else { word }, b" "])
            })?;
            line.extend(b"]]")
        })
    }

    fn compare_numbers(
        &mut self,
        left: &Operand,
        operator: &str,
        right: &Operand,
    ) -> Outcome<bool> {
        let left = self.evaluate_operand(left)?;
        let right = self.evaluate_operand(right)?;
        let comparison = Comparison::parse(operator.as_bytes());
        Ok(comparison.is_some_and(|comparison| comparison.holds(left, right)))
    }

    fn match_regex(&mut self, text: &[u8], pattern: &[u8]) -> Outcome {
        static BASH_REMATCH: LazyLock<Name> = LazyLock::new(|| Name::short("BASH_REMATCH"));
        let options = regex::Options {
            ignore_case: self.is_on(Flag::Nocasematch),
            ..regex::Options::new(regex::Syntax::Extended, self.is_utf8())
        };
        let Some(regex) = regex::compile(self.process, pattern, options).optional()? else {
            return Ok(BAD_REGEX);
        };
        let mut groups = self.scratch.words.take();
        if let Some(captures) = regex.captures_at(text, 0)? {
            (0..=regex.group_count())
                .try_for_each(|group| groups.push(Text::new(captures.text(group, text))?))?;
        }
        let status = u8::from(groups.is_empty());
        let matched = self.state.variables.entry(&BASH_REMATCH, Reach::Global)?;
        if let Value::Indexed(array) = &mut matched.value
            && let Some(array) = Shared::get_mut(array)
        {
            self.scratch.words.give(array.replace(groups));
        } else {
            matched.value = Value::Indexed(Shared::new(groups.into()));
        }
        Ok(status)
    }
}

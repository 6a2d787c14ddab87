//! Prints words, and the tests and redirections that are made of them.

use bstr::ByteSlice;
use vbash_kernel::Result;

use super::{Printer, print, spell};
use crate::syntax::ParseError;
use crate::syntax::parse::{self, Respelling};
use crate::syntax::tree::{Descriptor, Redirect, RedirectOperator, Test};
use crate::text::{Charge, Text};

impl<'a> Printer<'a> {
    /// Bash lays out the commands of a substitution afresh, and prints `$'...'` as what it stands for.
    pub(super) fn word(&mut self, source: &[u8]) -> Result<()> {
        let may_change = ["$(", "<(", ">(", "$'", "$\""]
            .iter()
            .any(|opener| source.contains_str(opener));
        if !may_change || !self.adds_nesting {
            return self.put(&[source]);
        }
        let mut charge = Charge::default();
        let respellings = match parse::respellings(source, &mut charge) {
            Err(ParseError::Kernel(error)) => return Err(error),
            respellings => respellings.unwrap_or_default(),
        };
        let mut done = 0;
        for (range, respelling) in &respellings {
            self.put(&[&source[done..range.start]])?;
            done = range.end;
            match respelling {
                Respelling::Commands(list) => {
                    let commands = print(4, |printer| {
                        printer.keeps_lines = true;
                        printer.list(list)
                    })?;
                    // Two parentheses together would start arithmetic.
                    let gap: &[u8] = if commands.starts_with(b"(") {
                        b" "
                    } else {
                        b""
                    };
                    self.put(&[gap, &commands])?
                }
                Respelling::SingleQuoted(text) if *text == *"'" => self.put(&[b"\\'"])?,
                Respelling::SingleQuoted(text) => {
                    self.put(&[b"'", &text.replace("'", r"'\''"), b"'"])?
                }
                Respelling::Nothing => {}
            }
        }
        self.put(&[&source[done..]])
    }

    pub(super) fn words<'w>(
        &mut self,
        sources: impl Iterator<Item = &'w Text>,
        separator: &[u8],
    ) -> Result<()> {
        for (index, source) in sources.enumerate() {
            if index > 0 {
                self.put(&[separator])?;
            }
            self.word(source)?;
        }
        Ok(())
    }

    fn comparison(&mut self, left: &[u8], operator: &str, right: &[u8]) -> Result<()> {
        self.word(left)?;
        self.put(&[b" ", operator.as_bytes(), b" "])?;
        self.word(right)
    }

    pub(super) fn enclosed_test(
        &mut self,
        opener: &[u8],
        test: &Test,
        closer: &[u8],
    ) -> Result<()> {
        self.put(&[opener])?;
        match test {
            Test::Not(inner) => self.enclosed_test(b"! ", inner, b"")?,
            Test::Group(inner) => self.enclosed_test(b"( ", inner, b" )")?,
            Test::Chain(connector, tests) => {
                for (index, test) in tests.iter().enumerate() {
                    if index > 0 {
                        self.put(&[b" ", spell(*connector), b" "])?;
                    }
                    self.enclosed_test(b"", test, b"")?;
                }
            }
            Test::Unary(letter, operand) => {
                self.put(&[&[b'-', *letter, b' ']])?;
                self.word(&operand.source)?
            }
            Test::Binary(left, operator, right) | Test::Numeric(left, operator, right) => {
                self.comparison(&left.source, operator, &right.source)?
            }
            Test::Pattern(left, operator, right) => {
                self.comparison(&left.source, operator, &right.source)?
            }
            Test::Regex(left, right) => self.comparison(&left.source, "=~", &right.source)?,
        }
        self.put(&[closer])
    }

    pub(super) fn redirect(&mut self, redirect: &'a Redirect) -> Result<()> {
        let Redirect {
            descriptor,
            operator,
            target,
            document,
        } = redirect;
        let duplicates = matches!(
            operator,
            RedirectOperator::DuplicateInput | RedirectOperator::DuplicateOutput
        );
        let always_numbered = duplicates
            && target
                .source
                .iter()
                .all(|&byte| byte.is_ascii_digit() || byte == b'-');
        match descriptor {
            Descriptor::Variable(name) => self.put(&[b"{", name, b"}"])?,
            Descriptor::Number(number)
                if always_numbered || *number != operator.default_descriptor() =>
            {
                self.output.put_integer(*number)?
            }
            Descriptor::Default if always_numbered => {
                self.output.put_integer(operator.default_descriptor())?
            }
            _ => {}
        }
        if let Some(document) = document.as_deref().and_then(|slot| slot.get()) {
            self.documents.push(document);
            let quote: &[u8] = if document.quoted { b"'" } else { b"" };
            let delimiter = if document.delimiter.contains(&b'\'') {
                [b"", &*target.source, b""]
            } else {
                [quote, &document.delimiter, quote]
            };
            self.put(&[operator.spelling().as_bytes()])?;
            return self.put(&delimiter);
        }
        let spelling = if duplicates && target.source == *"-" {
            ">&"
        } else {
            operator.spelling()
        };
        self.put(&[spelling.as_bytes(), if duplicates { b"" } else { b" " }])?;
        self.word(&target.source)
    }
}

//! Prints a tree in the layout that bash uses for `declare -f`. The result parses back to the same tree.

mod words;

use vbash_kernel::{Result, tick};

use super::tree::{
    Argument, Arithmetic, ArmEnd, CaseArm, Command, CommandKind, Connector, Function, HereDocument,
    Iteration, List, Pipeline, SimpleCommand, Statement, TimeFormat,
};
use crate::text::{Buffer, Text};

/// A function's definition, as `declare -f` shows it.
pub(crate) fn function(function: &Function, posix: bool) -> Result<Text> {
    print(4, |printer| {
        printer.posix = posix;
        printer.put(&[&function.name, b" () \n"])?;
        printer.function_body(&function.body)
    })
}

/// A function's definition, for a snapshot. It nests no deeper than what was written, or it might not parse again.
pub(crate) fn saved_function(function: &Function) -> Result<Text> {
    print(0, |printer| {
        printer.adds_nesting = false;
        // With the keyword, even a reserved word can be the name.
        printer.put(&[b"function ", &function.name, b" () \n"])?;
        printer.function_body(&function.body)
    })
}

/// A function as the value of an environment variable.
pub(crate) fn exported_function(function: &Function) -> Result<Text> {
    print(0, |printer| {
        printer.put(&[b"() "])?;
        printer.function_body(&function.body)
    })
}

/// A statement as `jobs` shows it.
pub(crate) fn statement(statement: &Statement) -> Result<Text> {
    print(4, |printer| printer.statement(statement))
}

/// A command as `$BASH_COMMAND` shows it: of a loop or `case`, only the head.
pub(crate) fn command_head(command: &Command) -> Result<Text> {
    print(4, |printer| match &command.kind {
        CommandKind::For(head, _) => printer.iteration("for", head),
        CommandKind::Select(head, _) => printer.iteration("select", head),
        CommandKind::Case(subject, _) => printer.put(&[b"case ", &subject.source, b" in "]),
        _ => printer.command(command),
    })
}

/// The head of `for` or `select`.
pub(crate) fn iteration(keyword: &str, head: &Iteration) -> Result<Text> {
    print(4, |printer| printer.iteration(keyword, head))
}

fn print<'a>(step: usize, write: impl FnOnce(&mut Printer<'a>) -> Result<()>) -> Result<Text> {
    let mut printer = Printer {
        output: Buffer::default(),
        indent: 0,
        step,
        is_in_function: false,
        adds_nesting: true,
        posix: false,
        keeps_lines: false,
        follows_document: false,
        documents: Vec::new(),
    };
    write(&mut printer)?;
    printer.flush_documents()?;
    Text::from_buffer(printer.output)
}

struct Printer<'a> {
    output: Buffer,
    indent: usize,
    /// How far a block is indented. An exported function has no indentation.
    step: usize,
    /// Outside a function, a list stays on one line.
    is_in_function: bool,
    /// Whether `elif` and a function's body are printed as bash does, one level deeper.
    adds_nesting: bool,
    /// In POSIX mode, a function inside another is printed without its keyword.
    posix: bool,
    /// In a substitution, commands that were on lines of their own stay so.
    keeps_lines: bool,
    /// Whether a here-document has been printed since the last separator of a list. Bash leaves out the next `;`.
    follows_document: bool,
    /// Here-documents to print at the end of the line.
    documents: Vec<&'a HereDocument>,
}

impl<'a> Printer<'a> {
    fn put(&mut self, pieces: &[&[u8]]) -> Result<()> {
        tick()?;
        self.output.put(pieces)
    }

    /// Ends the line and prints the here-documents that it announced, if there are any.
    fn flush_documents(&mut self) -> Result<bool> {
        let documents = std::mem::take(&mut self.documents);
        if !documents.is_empty() {
            self.put(&[b"\n"])?;
            self.follows_document = self.adds_nesting;
        }
        documents
            .iter()
            .try_for_each(|document| self.put(&[&document.source, &document.delimiter, b"\n"]))?;
        Ok(!documents.is_empty())
    }

    fn new_line(&mut self, text: &str) -> Result<()> {
        self.flush_documents()?;
        let indent = if self.step == 0 { 1 } else { self.indent };
        self.put(&[b"\n", &b" ".repeat(indent), text.as_bytes()])
    }

    fn terminate(&mut self) -> Result<()> {
        if self.flush_documents()? || self.output.ends_with(b" &") {
            Ok(())
        } else {
            self.put(&[b";"])
        }
    }

    fn block(&mut self, list: &'a List) -> Result<()> {
        self.indent += self.step;
        if list.is_empty() {
            self.put(&[b"\n"])
        } else {
            self.new_line("")
        }?;
        self.list(list)?;
        self.indent -= self.step;
        Ok(())
    }

    /// A block, its `;`, and the keyword that closes it.
    fn closed_block(&mut self, list: &'a List, closer: &str) -> Result<()> {
        self.block(list)?;
        self.terminate()?;
        self.new_line(closer)
    }

    fn list(&mut self, list: &'a List) -> Result<()> {
        for (index, statement) in list.iter().enumerate() {
            self.statement(statement)?;
            let is_last = index + 1 == list.len();
            if statement.background {
                self.put(&[b" &"])?;
                if !is_last {
                    self.flush_documents()?;
                    self.put(&[b" "])?;
                }
            } else if !is_last
                && self.keeps_lines
                && first_line(&list[index + 1]) > first_line(statement)
            {
                self.new_line("")?;
            } else if !is_last && !self.is_in_function {
                self.terminate()?;
                self.put(&[b" "])?;
            } else if !is_last {
                if !self.follows_document {
                    self.terminate()?;
                }
                self.new_line("")?;
                self.follows_document = false;
            }
        }
        Ok(())
    }

    fn connector(&mut self, operator: &[u8]) -> Result<()> {
        self.put(&[b" ", operator])?;
        if self.documents.is_empty() || operator != b"|" {
            self.put(&[b" "])?;
        }
        if self.flush_documents()? {
            self.put(&[if operator == b"|" { b"  " } else { b" " }])?;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &'a Statement) -> Result<()> {
        self.pipeline(&statement.first)?;
        for (connector, pipeline) in statement.rest.as_deref().unwrap_or_default() {
            self.connector(spell(*connector))?;
            self.pipeline(pipeline)?;
        }
        Ok(())
    }

    fn pipeline(&mut self, pipeline: &'a Pipeline) -> Result<()> {
        match pipeline.timed {
            Some(TimeFormat::Configured) => self.put(&[b"time "])?,
            Some(TimeFormat::Posix) => self.put(&[b"time -p "])?,
            None => {}
        }
        if pipeline.negated {
            self.put(&[b"! "])?;
        }
        for (index, command) in pipeline.commands.iter().enumerate() {
            if index > 0 {
                self.connector(b"|")?;
            }
            self.command(command)?;
        }
        Ok(())
    }

    fn command(&mut self, command: &'a Command) -> Result<()> {
        let start = self.output.len();
        self.bare_command(&command.kind)?;
        self.follows_document &= command.redirects.is_empty();
        for redirect in &command.redirects {
            if self.output.len() > start {
                self.put(&[b" "])?;
            }
            self.redirect(redirect)?;
        }
        Ok(())
    }

    fn bare_command(&mut self, kind: &'a CommandKind) -> Result<()> {
        match kind {
            CommandKind::Simple(simple) => self.simple_command(simple),
            CommandKind::Group(list) if !self.is_in_function => {
                self.put(&[b"{ "])?;
                self.list(list)?;
                self.terminate()?;
                self.put(&[b" }"])
            }
            CommandKind::Group(list) => self.braces(|printer| printer.list(list)),
            CommandKind::Subshell(list) => {
                self.put(&[b"( "])?;
                self.list(list)?;
                self.flush_documents()?;
                self.put(&[b" )"])
            }
            CommandKind::If {
                branches,
                otherwise,
            } if self.adds_nesting => self.conditional(branches, otherwise.as_ref()),
            CommandKind::If {
                branches,
                otherwise,
            } => self.flat_conditional(branches, otherwise.as_ref()),
            CommandKind::While {
                until,
                condition,
                body,
            } => {
                self.put(&[if *until { b"until " } else { b"while " }])?;
                self.list(condition)?;
                self.terminate()?;
                self.put(&[b" do"])?;
                self.closed_block(body, "done")
            }
            CommandKind::For(head, body) | CommandKind::Select(head, body) => {
                self.iteration(
                    if matches!(kind, CommandKind::For(..)) {
                        "for"
                    } else {
                        "select"
                    },
                    head,
                )?;
                self.put(&[b";"])?;
                self.new_line("do")?;
                self.closed_block(body, "done")
            }
            CommandKind::ArithmeticFor(control, body) => {
                let (start, condition, step) = (
                    clause(&control.start),
                    clause(&control.condition),
                    clause(&control.step),
                );
                self.put(&[b"for ((", start, b"; ", condition, b"; ", step, b"))"])?;
                self.new_line("do")?;
                self.closed_block(body, "done")
            }
            CommandKind::Case(subject, arms) => {
                self.put(&[b"case "])?;
                self.word(&subject.source)?;
                self.put(&[b" in "])?;
                self.indent += self.step;
                arms.iter().try_for_each(|arm| self.case_arm(arm))?;
                self.indent -= self.step;
                self.new_line("esac")
            }
            CommandKind::Arithmetic(expression) => self.put(&[b"((", &expression.source, b"))"]),
            CommandKind::Test(test) => self.enclosed_test(b"[[ ", test, b" ]]"),
            CommandKind::Define(function) => {
                let keyword: &[u8] = if self.posix { b"" } else { b"function " };
                self.put(&[keyword, &function.name, b" () "])?;
                self.new_line("")?;
                self.function_body(&function.body)
            }
            CommandKind::Coprocess(name, body) => {
                let name: &[u8] = if matches!(body.kind, CommandKind::Simple(_)) {
                    b""
                } else {
                    name
                };
                self.put(&[b"coproc ", name, if name.is_empty() { b"" } else { b" " }])?;
                self.command(body)
            }
        }
    }

    fn simple_command(&mut self, command: &SimpleCommand) -> Result<()> {
        let arguments = command.arguments.iter().map(|argument| match argument {
            Argument::Word(word) | Argument::Declaration(word) => &word.source,
            Argument::Array(assignment) => &assignment.source,
        });
        let words = command
            .assignments
            .iter()
            .map(|assignment| &assignment.source)
            .chain(arguments);
        self.words(words, b" ")
    }

    fn braces(&mut self, inside: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let is_outermost = *self.output == *b"() ";
        self.put(&[b"{ "])?;
        self.indent += self.step;
        let is_flat = self.step == 0 && is_outermost;
        if is_flat {
            self.put(&[b" "])
        } else {
            self.new_line("")
        }?;
        inside(self)?;
        self.indent -= self.step;
        if is_flat {
            self.flush_documents()?;
            return self.put(&[b"\n}"]);
        }
        self.new_line("}")
    }

    fn function_body(&mut self, body: &'a Command) -> Result<()> {
        self.is_in_function = true;
        if !self.adds_nesting || matches!(body.kind, CommandKind::Group(_)) {
            self.command(body)
        } else {
            self.braces(|printer| printer.command(body))
        }
    }

    /// Like bash, prints `elif` as an `if` inside an `else`.
    fn conditional(
        &mut self,
        branches: &'a [(List, List)],
        otherwise: Option<&'a List>,
    ) -> Result<()> {
        let [(condition, body), later @ ..] = branches else {
            return Ok(());
        };
        self.put(&[b"if "])?;
        self.list(condition)?;
        self.terminate()?;
        self.put(&[b" then"])?;
        match (later, otherwise) {
            ([], None) => self.closed_block(body, "fi"),
            ([], Some(otherwise)) => {
                self.closed_block(body, "else")?;
                self.closed_block(otherwise, "fi")
            }
            _ => {
                self.closed_block(body, "else")?;
                self.indent += self.step;
                self.new_line("")?;
                self.conditional(later, otherwise)?;
                self.indent -= self.step;
                self.terminate()?;
                self.new_line("fi")
            }
        }
    }

    fn flat_conditional(
        &mut self,
        branches: &'a [(List, List)],
        otherwise: Option<&'a List>,
    ) -> Result<()> {
        for (index, (condition, body)) in branches.iter().enumerate() {
            self.put(&[if index == 0 { b"if " } else { b"elif " }])?;
            self.list(condition)?;
            self.terminate()?;
            self.put(&[b" then"])?;
            self.closed_block(body, "")?;
        }
        match otherwise {
            Some(otherwise) => {
                self.put(&[b"else"])?;
                self.closed_block(otherwise, "fi")
            }
            None => self.put(&[b"fi"]),
        }
    }

    fn iteration(&mut self, keyword: &str, head: &Iteration) -> Result<()> {
        self.put(&[keyword.as_bytes(), b" ", &head.variable, b" in "])?;
        match &head.words {
            Some(words) => self.words(words.iter().map(|word| &word.source), b" "),
            None => self.put(&[b"\"$@\""]),
        }
    }

    fn case_arm(&mut self, arm: &'a CaseArm) -> Result<()> {
        self.new_line("")?;
        if arm
            .patterns
            .first()
            .is_some_and(|first| first.source == *"esac")
        {
            self.put(&[b"("])?;
        }
        self.words(arm.patterns.iter().map(|pattern| &pattern.source), b" | ")?;
        self.put(&[b")"])?;
        self.block(&arm.body)?;
        self.new_line(match arm.end {
            ArmEnd::Stop => ";;",
            ArmEnd::FallThrough => ";&",
            ArmEnd::TestNext => ";;&",
        })
    }
}

fn first_line(statement: &Statement) -> u32 {
    statement
        .first
        .commands
        .first()
        .map_or(0, |command| command.line)
}

fn spell(connector: Connector) -> &'static [u8] {
    match connector {
        Connector::And => b"&&",
        Connector::Or => b"||",
    }
}

/// A clause of `for (( ))`, where nothing means 1.
fn clause(expression: &Arithmetic) -> &[u8] {
    Some(expression.source.trim_ascii_start())
        .filter(|text| !text.is_empty())
        .unwrap_or(b"1")
}

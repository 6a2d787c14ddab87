//! The actions: printing, deleting, pruning and running commands.

use std::rc::Rc;

use vbash_toolkit::framework::prelude::*;

use super::exec::Exec;
use super::expression::Expression;
use super::long::LongLister;
use super::parser::Parser;
use super::printf::Format;
use super::visit::Visit;

impl Parser<'_> {
    pub(super) fn action(&mut self) -> Result<Option<Expression>> {
        let action = match self.primary {
            // These two leave the default -print in place.
            "-prune" => {
                self.prunes = true;
                return Ok(Some(Expression::effect(|file| {
                    file.is_pruned.set(true);
                    Ok(())
                })));
            }
            "-quit" => {
                return Ok(Some(Expression::effect(|file| {
                    file.query.has_quit.set(true);
                    Ok(())
                })));
            }
            "-print" | "-fprint" => print(self.output()?, b'\n'),
            "-print0" | "-fprint0" => print(self.output()?, 0),
            "-printf" | "-fprintf" => {
                let (output, text) = (self.output()?, self.argument()?);
                let format = Format::parse(self.cx, text)?;
                Expression::effect(move |file| format.print(file, &output))
            }
            "-ls" | "-fls" => {
                let (output, lister) = (self.output()?, LongLister::new(self.cx));
                Expression::effect(move |file| lister.print(file, &output))
            }
            "-delete" => {
                self.deletes = true;
                Expression::test(delete)
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let command = Rc::new(Exec::parse(self)?);
                self.query.commands.push(command.clone());
                Expression::test(move |file| command.apply(file))
            }
            _ => return Ok(None),
        };
        self.has_action = true;
        Ok(Some(action))
    }

    /// Where the action prints. Those that name one file share it.
    fn output(&mut self) -> Result<Output> {
        let path = if self.primary.starts_with("-f") {
            self.argument()?
        } else {
            b"/dev/stdout"
        };
        if path == b"/dev/stdout" {
            return Ok(self.cx.out.clone());
        }
        let file = if path == b"/dev/stderr" {
            self.cx.fd(2)
        } else {
            self.cx.open(path, Open::WRITE)
        };
        let file = file.context(|| quote_value(path))?;
        let metadata = file.metadata()?;
        if let Some((_, shared)) = self
            .query
            .outputs
            .iter()
            .find(|(known, _)| known.is_same_file(&metadata))
        {
            return Ok(shared.clone());
        }
        let output = Output::new(file);
        self.query.outputs.push((metadata, output.clone()));
        Ok(output)
    }
}

pub(super) fn print(output: Output, terminator: u8) -> Expression {
    Expression::effect(move |file| {
        output.write(file.path())?;
        output.byte(terminator)
    })
}

fn delete(file: &Visit) -> Result<bool> {
    let removed = match file.path() {
        b"." => Ok(()),
        path if file.kind() == Kind::Directory && !file.is_followed() => file.cx.remove_dir(path),
        path => file.cx.remove_file(path),
    };
    match removed {
        Err(Error::Os(Errno::NotFound)) if file.query.ignores_vanished => Ok(true),
        removed => Ok(file
            .cx
            .attempt(removed.context(|| format!("cannot delete {}", quote_value(file.path()))))?
            .is_some()),
    }
}

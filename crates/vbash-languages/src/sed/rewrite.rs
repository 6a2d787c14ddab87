//! One `s` command on its own, for tools that change names with it.

use vbash_toolkit::framework::prelude::*;

use super::Settings;
use super::parser::{self, Source};
use super::program::{Action, Program};

/// A compiled `s` command.
pub struct Rewrite {
    program: Program,
    is_utf8: bool,
}

impl Rewrite {
    /// Compiles `s/PATTERN/REPLACEMENT/FLAGS`.
    pub fn new(cx: &Context, command: Vec<u8>, is_extended: bool) -> Result<Self> {
        let sources = vec![Source::Expression(command)];
        let settings = Settings {
            sources,
            is_extended,
            is_sandboxed: true,
            ..Settings::default()
        };
        Ok(Self {
            program: parser::parse(cx, &settings)?,
            is_utf8: cx.is_utf8(),
        })
    }

    /// `text` after the substitution.
    pub fn apply(&self, text: &[u8]) -> Result<Buffer> {
        let Some(Action::Substitute(substitution)) =
            self.program.commands.first().map(|command| &command.action)
        else {
            return Err(Error::new("not an s command"));
        };
        let regex = substitution
            .pattern
            .as_ref()
            .ok_or_else(|| Error::new("no previous regular expression"))?;
        let mut result = Buffer::new();
        if !substitution.apply(regex, text, self.is_utf8, &mut result)? {
            result.extend_from_slice(text)?;
        }
        Ok(result)
    }
}

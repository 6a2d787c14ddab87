//! `@include`, `@load` and `@namespace`.

use vbash_kernel::Result;

use super::Part;
use super::parser::{Parser, parse_source};
use super::token::{Directive, Token};

impl Parser<'_> {
    pub(super) fn directive(&mut self, directive: Directive) -> Result<()> {
        self.advance()?;
        let Token::String(raw) = self.token else {
            return Err(self.unexpected());
        };
        let location = self.lexer.location;
        let name = self.string(raw)?.to_vec();
        if !matches!(self.token, Token::Newline | Token::Semicolon | Token::End) {
            return Err(self.unexpected());
        }
        let part = match directive {
            Directive::Namespace => return self.enter_namespace(name),
            _ if name.is_empty() => return Ok(()),
            Directive::Include => Part::Library(name),
            Directive::Load => Part::Extension(name),
        };
        let place = location.describe(&self.tree.sources);
        let missing = |message| {
            vbash_kernel::Error::new(format_args!("{place}: error: {message}")).with_status(1)
        };
        match self.tree.sources.load(self.cx, self.mode, part, missing)? {
            Some(source) => parse_source(self.cx, self.mode, self.tree, &source),
            None => Ok(()),
        }
    }
}

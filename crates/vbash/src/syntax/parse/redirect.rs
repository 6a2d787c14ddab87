//! Redirections and here-documents.

use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;

use super::{
    Parsed, Parser, is_metacharacter, quoted::QuotedEnd, subscript_length, word::append_unquoted,
};
use crate::{
    syntax::tree::{Descriptor, HereDocument, Part, Redirect, RedirectOperator, Word, is_fixed},
    text::{Buffer, Text, leading_identifier},
};

pub(super) struct PendingDocument {
    delimiter: Text,
    quoted: bool,
    strip_tabs: bool,
    slot: Arc<OnceLock<HereDocument>>,
}

impl Parser<'_> {
    pub(super) fn peek_redirect_operator(
        &mut self,
        ahead: usize,
    ) -> Parsed<Option<RedirectOperator>> {
        match self.input.peek_at(ahead)? {
            Some(b'<' | b'>') if self.input.peek_at(ahead + 1)? != Some(b'(') => {}
            Some(b'&') if ahead == 0 => {}
            _ => return Ok(None),
        }
        self.input.position += ahead;
        let mut found = None;
        for (spelling, operator) in RedirectOperator::SPELLINGS {
            if self.input.looking_at(spelling)? {
                found = Some(operator);
                break;
            }
        }
        self.input.position -= ahead;
        Ok(found)
    }

    /// Parses a redirection, if one starts here.
    pub(super) fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        let length = match self.input.peek()? {
            Some(b'0'..=b'9') => self.input.measure(|byte| byte.is_ascii_digit())?,
            Some(b'{') => self.input.measure(|byte| !is_metacharacter(byte))?,
            _ => 0,
        };
        let Some(operator) = self.peek_redirect_operator(length)? else {
            return Ok(None);
        };
        let descriptor = match self.input.ahead(length) {
            [] => Descriptor::Default,
            [b'{', name @ .., b'}'] if is_reference(name) => Descriptor::Variable(Text::new(name)?),
            digits => match digits.to_str().ok().and_then(|digits| digits.parse().ok()) {
                Some(number) => Descriptor::Number(number),
                None => return Ok(None),
            },
        };
        self.input.position += length + operator.spelling().len();
        let duplicates = matches!(
            operator,
            RedirectOperator::DuplicateInput | RedirectOperator::DuplicateOutput
        );
        let target = if duplicates && self.input.eat("-")? {
            Word::literal(Text::short(b"-"))
        } else {
            self.required_word()?
        };
        let mut document = None;
        if matches!(
            operator,
            RedirectOperator::HereDocument | RedirectOperator::HereDocumentStripped
        ) {
            self.pending_documents.push(PendingDocument {
                delimiter: delimiter(&target)?,
                quoted: target.source.find_byteset("\\'\"").is_some(),
                strip_tabs: operator == RedirectOperator::HereDocumentStripped,
                slot: Arc::clone(document.insert(Arc::default())),
            });
        }
        Ok(Some(Redirect {
            descriptor,
            operator,
            target,
            document,
        }))
    }

    /// Reads the bodies of the here-documents that the line just ended has announced.
    pub(super) fn read_documents(&mut self) -> Parsed<()> {
        for pending in std::mem::take(&mut self.pending_documents) {
            let line = self.input.line;
            let alias_text = self.input.pass_alias_text();
            let source = self.document_body(&pending)?;
            self.input.return_to_alias_text(alias_text);
            self.total_charged += 2 * source.len();
            let parts = if pending.quoted || source.find_byteset("\\$`").is_none() {
                Box::new([Part::Literal(source.clone())])
            } else {
                let plain_operands = std::mem::replace(&mut self.dialect.plain_operands, true);
                let parts = self.deferred_parts(source.clone(), line, QuotedEnd::Input);
                self.dialect.plain_operands = plain_operands;
                parts?
            };
            pending.slot.get_or_init(|| HereDocument {
                delimiter: pending.delimiter,
                quoted: pending.quoted,
                source,
                parts,
            });
        }
        Ok(())
    }

    fn document_body(&mut self, pending: &PendingDocument) -> Parsed<Text> {
        let first_line = self.input.line;
        let mut body = Buffer::default();
        loop {
            let line_start = body.len();
            // A delimiter may start with a tab itself.
            let keeps_tabs = !pending.strip_tabs
                || self.input.rest_of_line()?.lines().next() == Some(&pending.delimiter);
            while !keeps_tabs && self.input.peek_raw(0)? == Some(b'\t') {
                self.input.position += 1;
            }
            let after_delimiter = self.input.rest_of_line()?.strip_prefix(&*pending.delimiter);
            if self.inside_substitution
                && after_delimiter.is_some_and(|rest| rest.trim_ascii_start().starts_with(b")"))
            {
                self.input.position += pending.delimiter.len();
            } else if self.read_document_line(&mut body, pending.quoted)? {
                if body[line_start..body.len() - 1] != *pending.delimiter {
                    continue;
                }
                body.truncate(line_start);
                return Ok(Text::from_buffer(body)?);
            }
            let wanted = super::abbreviate(&pending.delimiter);
            let warning = format!(
                "warning: here-document at line {first_line} delimited by end-of-file (wanted `{wanted}')"
            );
            self.charge.grow(warning.len())?;
            self.input.warnings.push((self.input.line, warning));
            return Ok(Text::from_buffer(body)?);
        }
    }

    /// Appends one line and its newline, joining continued lines unless `quoted`. Returns false if none is left.
    fn read_document_line(&mut self, body: &mut Buffer, quoted: bool) -> Parsed<bool> {
        let mut any = false;
        loop {
            vbash_kernel::tick()?;
            let length = self.input.rest_of_line()?.len();
            if length == 0 && !any {
                return Ok(false);
            }
            any = true;
            let whole = self.input.take(length);
            let line = whole.strip_suffix(b"\n").unwrap_or(whole);
            let backslashes = line.iter().rev().take_while(|&&byte| byte == b'\\').count();
            if quoted || backslashes % 2 == 0 || line.len() == whole.len() {
                body.put(&[line, b"\n"])?;
                return Ok(true);
            }
            body.extend(&line[..line.len() - 1])?;
        }
    }
}

/// Whether `text` is `name` or `name[subscript]`.
fn is_reference(text: &[u8]) -> bool {
    let rest = &text[leading_identifier(text).len()..];
    rest.len() < text.len()
        && (rest.is_empty()
            || (rest.starts_with(b"[") && subscript_length(rest) == Some(rest.len())))
}

/// A delimiter loses its quotes, but is not expanded.
fn delimiter(word: &Word) -> vbash_kernel::Result<Text> {
    let mut text = Text::EMPTY;
    if is_fixed(&word.parts) {
        append_unquoted(&word.parts, &mut text)?;
        return Ok(text);
    }
    let mut quote = None;
    let mut bytes = word.source.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        vbash_kernel::tick()?;
        match (quote, byte) {
            (None, b'\'' | b'"') => quote = Some(byte),
            (Some(open), _) if open == byte => quote = None,
            (None | Some(b'"'), b'\\') => {
                let escaped = bytes.next_if(|next| quote.is_none() || b"$`\"\\".contains(next));
                text.append(&[escaped.unwrap_or(byte)])?
            }
            _ => text.append(&[byte])?,
        }
    }
    Ok(text)
}

//! Line endings, between the work tree and the repository.

use super::filter::Filter;
use crate::paths::Attribute;
use crate::prelude::*;

pub struct Conversion {
    pub(super) filter: Option<Filter>,
    /// Whether line endings are normalized.
    is_text: bool,
    /// Only if the content looks like text.
    is_automatic: bool,
    writes_crlf: bool,
}

impl Repo<'_> {
    pub fn conversion(&self, path: &[u8]) -> Result<Conversion> {
        let [text, eol, filter, ident, encoding] = self.attributes_of(
            path,
            ["text", "eol", "filter", "ident", "working-tree-encoding"],
        )?;
        if ident == Attribute::Set
            || matches!(encoding, Attribute::Value(name) if !name.eq_ignore_ascii_case(b"utf-8"))
        {
            return Err(fatal!(
                "'{}': the attributes ident and working-tree-encoding are not supported",
                path.as_bstr()
            ));
        }
        let converts = self.config.is_on("core.autocrlf");
        let has_eol = matches!(eol, Attribute::Value(_));
        let writes_crlf = match eol {
            Attribute::Value(eol) => eol == b"crlf",
            _ if converts => self.config.get("core.autocrlf") != Some(b"input"),
            _ => self.config.get("core.eol") == Some(b"crlf"),
        };
        let (is_text, is_automatic) = match text {
            Attribute::Set => (true, false),
            Attribute::Unset => (false, false),
            Attribute::Value(value) if value == b"auto" => (true, true),
            _ => (has_eol || converts, !has_eol),
        };
        Ok(Conversion {
            filter: Filter::of(path, filter),
            is_text,
            is_automatic,
            writes_crlf,
        })
    }
}

impl Conversion {
    pub fn changes_endings(&self) -> bool {
        self.is_text
    }

    /// `staged` is the blob that the index has for the file. One that has carriage returns keeps them.
    pub fn for_repository(
        &self,
        repo: &Repo,
        content: Buffer,
        staged: Option<Id>,
    ) -> Result<Buffer> {
        if let Some(filter) = &self.filter {
            return filter.pass_on(content);
        }
        if !self.is_text
            || !content.contains_str("\r\n")
            || self.is_automatic && !looks_like_text(&content)?
        {
            return Ok(content);
        }
        let staged = staged
            .filter(|_| self.is_automatic)
            .map(|id| repo.store.find(id))
            .transpose()?
            .flatten();
        if staged.is_some_and(|blob| blob.data.contains_str("\r\n")) {
            Ok(content)
        } else {
            with_endings(&content, b"\n")
        }
    }

    pub fn for_work_tree(&self, content: Rc<Buffer>) -> Result<Rc<Buffer>> {
        if !self.is_text
            || !self.writes_crlf
            || self.is_automatic && (content.contains(&b'\r') || !looks_like_text(&content)?)
        {
            return Ok(content);
        }
        with_endings(&content, b"\r\n").map(Rc::new)
    }
}

fn with_endings(text: &[u8], ending: &[u8]) -> Result<Buffer> {
    let mut converted = Buffer::with_capacity(text.len())?;
    for line in text.lines_with_terminator() {
        tick_bytes(line.len())?;
        let body = line
            .strip_suffix(b"\r\n")
            .or_else(|| line.strip_suffix(b"\n"));
        converted.extend_from_slice(body.unwrap_or(line))?;
        converted.extend_from_slice(body.map_or(b"", |_| ending))?;
    }
    Ok(converted)
}

/// Text has no NUL, no lone carriage return, and hardly any control characters.
fn looks_like_text(content: &[u8]) -> Result<bool> {
    let mut controls = 0;
    for (at, &byte) in content
        .iter()
        .enumerate()
        .filter(|(_, byte)| byte.is_ascii_control())
    {
        tick()?;
        match byte {
            0 => return Ok(false),
            b'\r' if content.get(at + 1) != Some(&b'\n') => return Ok(false),
            b'\r' | b'\n' | b'\t' | 0x08 | 0x0c | 0x1b => {}
            _ => controls += 1,
        }
    }
    Ok(controls <= (content.len() - controls) / 128)
}

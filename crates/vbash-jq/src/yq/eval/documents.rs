//! The functions that read a document from a text, or write one into a text.

use bstr::ByteSlice;
use vbash_kernel::{Error, Result, ResultExt};

use super::Scope;
use crate::Text;
use crate::formats::{Format, decode};
use crate::yq::convert::{self, Encoding};
use crate::yq::node::{Kind, NULL, Node, as_str};
use crate::yq::syntax::Expression;

impl<'a> Scope<'a, '_> {
    /// `to_json`, `@csv`, `from_yaml` and their like.
    pub(super) fn recode(
        self,
        name: &str,
        arguments: &[Expression],
        node: Node<'a>,
    ) -> Result<Node<'a>> {
        let format = match name.rsplit(['_', '@']).next() {
            Some("props") => {
                return Ok(self
                    .arena
                    .string(convert::write(node, Encoding::Properties, 0)?));
            }
            Some("json") => Format::Json,
            Some("xml") => Format::Xml,
            Some("csv") => Format::Csv,
            Some("tsv") => Format::Tsv,
            _ => Format::Yaml,
        };
        if name.starts_with("from_") {
            return self.parse_document(format, &node.text());
        }
        let is_table = matches!(format, Format::Csv | Format::Tsv);
        if is_table && node.resolved().kind() == Kind::Mapping {
            return Err(Error::new("csv encoding only works for arrays, got: !!map"));
        }
        let usual = if name == "@json" { 0 } else { 2 };
        let indent = self.number_in(arguments, node)?.unwrap_or(usual).max(0) as usize;
        let text = match format {
            Format::Yaml if node.kind() == Kind::Scalar => {
                Text::valid(&[&node.text()[..], b"\n"].concat())
            }
            Format::Xml if name == "@xml" || indent == 0 => {
                let text = convert::write(node, Encoding::Data(format), 0)?;
                Text::valid(&text.replace(">\n<", "><"))
            }
            _ => convert::write(node, Encoding::Data(format), indent)?,
        };
        let is_one_line = is_table || (format == Format::Json && indent == 0);
        let kept = text
            .strip_suffix(b"\n")
            .filter(|_| is_one_line)
            .unwrap_or(&text);
        Ok(self.arena.string(Text::valid(kept)))
    }

    fn parse_document(self, format: Format, text: &[u8]) -> Result<Node<'a>> {
        let documents = convert::read(self.arena, format, text)?;
        Ok(documents
            .first()
            .copied()
            .unwrap_or_else(|| self.arena.scalar(NULL, "")))
    }

    pub(super) fn environment(self, parses: bool, name: &Expression) -> Result<Node<'a>> {
        let name = self.text_of(name, self.arena.null())?;
        let value = self.cx.var(as_str(&name)).unwrap_or_default();
        let text = value
            .to_str()
            .map_err(|_| Error::new(format_args!("the variable {name} is not UTF-8")))?;
        if !parses {
            return Ok(self.arena.string(text));
        }
        if text.is_empty() {
            return Err(Error::new(format_args!(
                "value for env variable '{name}' not provided in env()"
            )));
        }
        self.parse_document(Format::Yaml, &value)
    }

    pub(super) fn load(self, function: &str, name: &Text) -> Result<Node<'a>> {
        let load = || {
            let content = self.cx.read_file(name)?;
            let format = match function {
                "load_str" => return Ok(self.arena.string(decode(&content)?)),
                "load_xml" => Format::Xml,
                _ => Format::Yaml,
            };
            Ok(match convert::read(self.arena, format, &content)?[..] {
                [] => self.arena.null(),
                [only] => only,
                ref several => self.arena.sequence(several.iter().copied()),
            })
        };
        Result::<Node>::context(load(), || format!("failed to load {name}"))
    }
}

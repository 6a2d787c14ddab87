//! Writing the results of an expression.

use bstr::ByteSlice;
use vbash_toolkit::framework::prelude::*;

use super::convert::{self, Encoding};
use super::eval::{Scope, Variable};
use super::node::{Kind, Node, Origin, STR, Style, as_str, list};
use super::run::Job;
use super::yaml::{self, is_old_boolean};
use crate::Text;
use crate::formats::Format;

pub(super) struct Printer<'j> {
    pub(super) job: &'j Job<'j>,
    pub(super) out: Output,
    /// Where the previous result came from.
    pub(super) previous: Option<Origin>,
    pub(super) count: usize,
    pub(super) has_printed_truth: bool,
}

impl Printer<'_> {
    pub(super) fn print<'a>(&mut self, scope: Scope<'a, '_>, node: Node<'a>) -> Result<()> {
        let job = self.job;
        if job.is_pretty {
            remove_styles(node)?;
        }
        self.has_printed_truth |= node.is_truthy();
        let mut text = Text::default();
        if job.output == Encoding::Data(Format::Yaml) {
            self.start_document(node, &mut text);
        }
        if job.output == Encoding::Properties {
            let leading = node.get().comments.leading.clone();
            let comments = leading
                .lines_with_terminator()
                .filter(|line| !line.starts_with(b"---"));
            comments.for_each(|line| text.push(line));
        }
        text.push(&self.encode(node)?);
        self.count += 1;
        if let Some(name) = &job.split_name {
            let index = [scope.arena.count(self.count - 1)];
            let variable = Variable {
                name: b"index",
                value: &index,
                outer: None,
            };
            let name = Scope {
                variables: Some(&variable),
                ..scope
            }
            .first(&name.expression, node)?;
            return self.write_file(scope.cx, &name.map(Node::text).unwrap_or_default(), &text);
        }
        if !job.ends_with_nul {
            return self.out.write(&text);
        }
        if text.contains(&0) {
            return Err(Error::new(
                "the value holds a NUL, which separates the results",
            ));
        }
        self.out.write(text.strip_suffix(b"\n").unwrap_or(&text))?;
        self.out.byte(0)
    }

    /// Writes `---` where the document changes, and what stood at the top of the file.
    fn start_document(&mut self, node: Node, text: &mut Text) {
        let origin = node.root().get().origin;
        let leading = node.get().comments.leading.clone();
        let previous = self.previous.replace(origin);
        let is_new =
            previous.is_some_and(|it| (it.file, it.document) != (origin.file, origin.document));
        if is_new && !leading.starts_with(b"---") && !self.job.omits_separators {
            text.push(b"---\n");
        }
        for line in leading.lines() {
            let (separator, rest) = line.split_at(if line.starts_with(b"---") { 3 } else { 0 });
            if !separator.is_empty() && !self.job.omits_separators {
                text.push(b"---\n");
            }
            if separator.is_empty() || !rest.trim_ascii().is_empty() {
                text.push(if separator.is_empty() {
                    rest
                } else {
                    rest.trim_ascii()
                });
                text.push(b"\n");
            }
        }
    }

    fn encode(&self, node: Node) -> Result<Text> {
        let job = self.job;
        let is_yaml = job.output == Encoding::Data(Format::Yaml);
        let scalar = if is_yaml { node } else { node.resolved() };
        // A document that is one scalar keeps its quotes and comments in its file.
        let is_document = node.parent.get().is_none() && node.get().origin.line > 0;
        let stays_whole = is_yaml && job.is_in_place && is_document;
        if scalar.kind() == Kind::Scalar && job.unwraps_scalars && !stays_whole {
            let mut text = scalar.text();
            let is_only_comments =
                is_yaml && text.is_empty() && !node.get().comments.leading.is_empty();
            text.push(if is_only_comments { b"" } else { b"\n" });
            return Ok(text);
        }
        if is_yaml {
            let text = yaml::write(node, job.indent, job.has_compact_sequences)?;
            // An edit can leave an alias without its anchor.
            if job.is_in_place {
                yaml::check(as_str(&text))
                    .context(|| "the result is not valid YAML, so the file is left as it was")?;
            }
            return Ok(text);
        }
        convert::write(node, job.output, job.indent)
    }

    fn write_file(&self, cx: &Context, name: &[u8], text: &[u8]) -> Result<()> {
        if name.is_empty() {
            return Err(Error::new("--split-exp gives no name for a result"));
        }
        let extension = match self.job.output {
            _ if path::base_name(name).contains(&b'.') => "",
            Encoding::Data(Format::Json) => ".json",
            Encoding::Properties => ".properties",
            _ => ".yml",
        };
        let name = [name, extension.as_bytes()].concat();
        let write = || {
            cx.create_dir_all(path::dir_name(&name), 0o750)?;
            let destination = Destination::open(cx, Some(&name))?;
            destination.out.write(text)?;
            destination.finish()
        };
        write().context(|| name.as_bstr())
    }
}

/// Quotes stay on what older readers would take for a boolean.
fn remove_styles(root: Node) -> Result<()> {
    let mut nodes = list([]);
    root.descendants(true, &mut nodes)?;
    for node in nodes
        .iter()
        .filter(|node| !node.is(STR) || !is_old_boolean(&node.text()))
    {
        node.edit().style = Style::Plain;
        node.edit().shows_tag = false;
    }
    Ok(())
}

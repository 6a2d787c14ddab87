//! Writing nodes as YAML.

mod scalars;

use bstr::ByteSlice;
use vbash_kernel::Result;

use crate::Text;
use crate::formats::descend;
use crate::yq::node::{Kind, Node, Style};

/// A longer key has to be announced by `?`.
const MAX_SIMPLE_KEY: usize = 128;

#[derive(Default)]
struct Writer {
    text: Text,
    step: usize,
    /// Whether a mapping's sequences start in its own column.
    is_compact: bool,
    /// Whether the line holds nothing but indentation and dashes.
    is_line_open: bool,
    /// Whether the next word needs no space before it.
    is_separated: bool,
    /// A blank line follows a foot comment if the next line is indented as far.
    foot_indent: Option<usize>,
    column: usize,
    /// The column of the latest key or dash.
    entry_column: usize,
    depth: usize,
}

/// One document, with its final newline.
pub(in crate::yq) fn write(root: Node, step: usize, is_compact: bool) -> Result<Text> {
    let mut writer = Writer {
        step: match step {
            0 => 4,
            2..=9 => step,
            _ => 2,
        },
        is_compact,
        is_line_open: true,
        is_separated: true,
        ..Writer::default()
    };
    let comments = root.get().comments.clone();
    writer.comment_lines(&comments.head, 0);
    writer.node(
        root,
        if is_block(root) { 0 } else { writer.step },
        &comments.line,
    )?;
    writer.foot_indent = None;
    writer.comment_lines(&comments.foot, 0);
    if writer.column > 0 || writer.text.is_empty() {
        writer.line_break();
    }
    Ok(writer.text)
}

fn is_block(node: Node) -> bool {
    node.len() > 0 && node.get().style != Style::Flow
}

impl Writer {
    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.text.push(text.as_ref());
        self.column += text.as_ref().len();
        self.is_line_open = false;
        self.is_separated = false;
    }

    fn word(&mut self, text: impl AsRef<[u8]>) {
        if !self.is_separated {
            self.put(" ");
        }
        self.put(text);
    }

    fn line_break(&mut self) {
        self.text.push(b"\n");
        self.column = 0;
        self.is_line_open = true;
        self.is_separated = true;
    }

    /// Goes to column `indent`, in a new line if this one is in use.
    fn indent(&mut self, indent: usize) {
        if !self.is_line_open || self.column > indent {
            self.line_break();
        }
        if self.foot_indent.take() == Some(indent) {
            self.line_break();
        }
        self.put(" ".repeat(indent - self.column));
        self.is_line_open = true;
        self.is_separated = true;
    }

    fn comment_lines(&mut self, comment: &[u8], indent: usize) {
        for line in comment.lines() {
            crate::tick();
            if !line.is_empty() {
                self.indent(indent);
                self.put(if line.starts_with(b"#") { "" } else { "# " });
                self.put(line);
            }
            self.line_break();
        }
    }

    fn line_comment(&mut self, comment: &[u8], indent: usize) {
        let (first, rest) = comment.split_once_str("\n").unwrap_or((comment, b""));
        if !comment.is_empty() {
            self.word(if first.starts_with(b"#") { "" } else { "# " });
            self.put(first);
            self.line_break();
            self.comment_lines(rest, indent);
        }
    }

    fn foot_comment(&mut self, node: Node, indent: usize) {
        let foot = node.get().comments.foot.clone();
        if !foot.is_empty() {
            self.comment_lines(&foot, indent);
            self.foot_indent = Some(indent);
        }
    }

    /// `indent` is that of its entries, or of its further lines.
    fn node(&mut self, node: Node, indent: usize, comment: &[u8]) -> Result<()> {
        if !is_block(node) {
            return self.inline(node, indent, false, comment);
        }
        self.depth = descend(self.depth)?;
        self.properties(node, false);
        self.line_comment(comment, indent);
        for child in node.children() {
            self.entry_column = indent;
            match child.key.get() {
                Some(key) => self.entry(key, child, indent)?,
                None => {
                    let comments = child.get().comments.clone();
                    self.comment_lines(&comments.head, indent);
                    self.indent(indent);
                    self.put("-");
                    self.is_line_open = true;
                    self.node(child, indent + 2, &comments.line)?;
                }
            }
            self.foot_comment(child, indent);
        }
        self.depth -= 1;
        Ok(())
    }

    fn entry(&mut self, key: Node, value: Node, indent: usize) -> Result<()> {
        let of_key = key.get().comments.clone();
        let of_value = value.get().comments.clone();
        self.comment_lines(&of_key.head, indent);
        self.indent(indent);
        if key.len() > 0 || key.text().len() > MAX_SIMPLE_KEY {
            self.put("?");
            self.is_line_open = true;
            self.node(key, indent + 2, b"")?;
            self.indent(indent);
        } else {
            self.inline(key, indent, false, b"")?;
            // A colon could be part of an alias's name.
            self.put(if key.kind() == Kind::Alias { " " } else { "" });
        }
        self.put(":");
        self.entry_column = indent;

        let mut inner = (indent / self.step + 1) * self.step;
        if self.is_compact && is_block(value) && value.kind() == Kind::Sequence {
            inner = inner.saturating_sub(2).max(indent);
        }
        let comment = if of_value.line.is_empty() {
            &of_key.line
        } else {
            &of_value.line
        };
        if is_block(value) && value.get().anchor.is_empty() && !value.has_custom_tag() {
            self.line_comment(comment, inner);
            self.comment_lines(&of_value.head, inner);
            self.node(value, inner, b"")?;
        } else {
            self.node(value, inner, comment)?;
            self.comment_lines(&of_value.head, indent);
        }
        self.foot_comment(key, indent);
        Ok(())
    }

    fn properties(&mut self, node: Node, needs_tag: bool) {
        let attributes = node.get();
        if !attributes.anchor.is_empty() {
            self.word("&");
            self.put(&*attributes.anchor);
        }
        let shows_tag = needs_tag || attributes.shows_tag || attributes.style == Style::Tagged;
        match &*attributes.tag {
            [] => {}
            tag @ [b'!', ..] if shows_tag || node.has_custom_tag() => self.word(tag),
            [b'!', ..] => {}
            uri => self.word([b"!<", uri, b">"].concat()),
        }
    }

    fn inline(
        &mut self,
        node: Node,
        indent: usize,
        is_in_flow: bool,
        comment: &[u8],
    ) -> Result<()> {
        match node.kind() {
            Kind::Scalar => return self.scalar(node, indent, is_in_flow, comment),
            Kind::Alias => {
                self.word("*");
                self.put(&*node.text());
            }
            _ => self.flow(node, indent)?,
        }
        self.line_comment(comment, indent);
        Ok(())
    }

    fn flow(&mut self, node: Node, indent: usize) -> Result<()> {
        self.depth = descend(self.depth)?;
        self.properties(node, false);
        let is_mapping = node.kind() == Kind::Mapping;
        self.word(if is_mapping { "{" } else { "[" });
        self.is_separated = true;
        for (index, child) in node.children().enumerate() {
            let first = child.key.get().unwrap_or(child);
            self.comment_lines(&first.get().comments.head, indent);
            if self.column == 0 {
                self.indent(indent);
            }
            if let Some(key) = child.key.get() {
                self.inline(key, indent, true, b"")?;
                self.put(if key.kind() == Kind::Alias { " :" } else { ":" });
            }
            self.inline(child, indent + self.step, true, b"")?;
            let commented = if child.get().comments.line.is_empty() {
                first
            } else {
                child
            };
            let comment = commented.get().comments.line.clone();
            if index + 1 < node.len()
                || !comment.is_empty()
                || !first.get().comments.foot.is_empty()
            {
                self.put(",");
            }
            self.line_comment(&comment, indent);
            self.foot_comment(first, indent);
        }
        if self.column == 0 {
            self.indent(indent.saturating_sub(self.step));
        }
        self.put(if is_mapping { "}" } else { "]" });
        self.depth -= 1;
        Ok(())
    }
}

//! Writing a scalar in each of its styles.

use vbash_kernel::Result;

use super::Writer;
use crate::yq::node::{MERGE, NULL, Node, STR, Style, as_str};
use crate::yq::yaml::scalar::{implied_tag, is_printable, possible_style};

impl Writer {
    pub(super) fn scalar(
        &mut self,
        node: Node,
        indent: usize,
        is_in_flow: bool,
        comment: &[u8],
    ) -> Result<()> {
        let text = node.text();
        let mut text = as_str(&text);
        if text.is_empty() && node.is(NULL) && is_in_flow {
            text = "null";
        }
        let wanted = node.get().style;
        let mut style = possible_style(text, wanted, is_in_flow, node.is_key.get());
        let is_plain = matches!(wanted, Style::Plain | Style::Flow) && !text.contains('\n');
        let is_misread = is_plain && !node.is(implied_tag(text));
        if is_misread && node.is(STR) && !node.get().shows_tag {
            style = Style::Double;
        }
        self.properties(node, node.is(MERGE) || (is_misread && !node.is(STR)));
        match style {
            Style::Literal | Style::Folded => {
                self.block_scalar(text, style, indent, comment);
                return Ok(());
            }
            Style::Double => self.double_quoted(text),
            Style::Single => self.single_quoted(text, indent),
            _ if text.is_empty() => {}
            _ => self.word(text),
        }
        self.line_comment(comment, indent);
        Ok(())
    }

    fn single_quoted(&mut self, text: &str, indent: usize) {
        self.word("'");
        let mut follows_text = true;
        for (index, line) in text.split('\n').enumerate() {
            if index > 0 {
                // One line break alone would be read as a space.
                if follows_text {
                    self.line_break();
                }
                self.line_break();
                follows_text = !line.is_empty();
            }
            if !line.is_empty() && self.column == 0 {
                self.indent(indent);
            }
            self.put(line.replace('\'', "''"));
        }
        if self.column == 0 {
            self.put(" ".repeat(indent));
        }
        self.put("'");
    }

    fn double_quoted(&mut self, text: &str) {
        const ESCAPED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}";
        const LETTERS: &[u8] = b"0abtnvfre\"\\NLP";
        self.word("\"");
        for character in text.chars() {
            let code = u32::from(character);
            match ESCAPED.chars().position(|it| it == character) {
                Some(index) => self.put([b'\\', LETTERS[index]]),
                None if is_printable(character) => self.put(character.encode_utf8(&mut [0; 4])),
                None if code <= 0xff => self.put(format!("\\x{code:02X}")),
                None if code <= 0xffff => self.put(format!("\\u{code:04X}")),
                None => self.put(format!("\\U{code:08X}")),
            }
        }
        self.put("\"");
    }

    fn block_scalar(&mut self, text: &str, style: Style, indent: usize, comment: &[u8]) {
        self.word(if style == Style::Folded { ">" } else { "|" });
        if text.trim_start_matches('\n').starts_with([' ', '\t']) {
            self.put((indent - self.entry_column).to_string());
        }
        let keeps_ends = text == "\n" || text.ends_with("\n\n");
        self.put(match text.ends_with('\n') {
            false => "-",
            true if keeps_ends => "+",
            true => "",
        });
        self.line_comment(comment, 0);
        if self.column > 0 {
            self.line_break();
        }
        let folds = |line: &str| {
            style == Style::Folded && !line.is_empty() && !line.starts_with([' ', '\t'])
        };
        let mut lines = text.split_terminator('\n');
        while let Some(line) = lines.next() {
            crate::tick();
            if !line.is_empty() {
                self.indent(indent);
                self.put(line);
            }
            self.line_break();
            // Between two lines that fold, one break alone would be read as a space.
            let needs_blank = folds(line)
                && match lines.clone().find(|line| !line.is_empty()) {
                    Some(next) => folds(next),
                    None => text.ends_with('\n') && !keeps_ends,
                };
            if needs_blank {
                self.line_break();
            }
        }
    }
}

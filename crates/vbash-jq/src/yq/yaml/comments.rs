//! Which node each comment belongs to.
//!
//! A comment after a token is that token's. One on a line of its own heads the next entry. It is the foot of the entry
//! above instead if it touches that and a blank line follows, or if it is indented further than what follows.

use vbash_kernel::{Buffer, Result, tick_bytes};

use crate::Text;
use crate::yq::node::{Kind, Node};

/// Comment lines with one indentation, and no blank line between them.
struct Block {
    text: Text,
    column: usize,
    follows_blank: bool,
    precedes_blank: bool,
    /// How many dashes of sequences come before it in the gap.
    dashes: usize,
}

/// What lies between two tokens.
#[derive(Default)]
pub(super) struct Gap {
    line_comment: Text,
    blocks: Buffer<Block>,
    /// The indentation of the first line that holds more than a comment.
    next_column: Option<usize>,
}

impl Gap {
    pub(super) fn scan(text: &str, starts_line: bool, anchors: &mut Buffer<Text>) -> Result<Self> {
        let mut gap = Self::default();
        let mut dashes = 0;
        let mut follows_blank = false;
        for (index, whole) in text.split_inclusive('\n').enumerate() {
            tick_bytes(whole.len())?;
            let line = whole.trim_end_matches(['\r', '\n']);
            let mut hashes = line.match_indices('#').map(|(at, _)| at);
            let start = hashes.find(|&at| at == 0 || line[..at].ends_with([' ', '\t']));
            let (code, comment) = line.split_at(start.unwrap_or(line.len()));
            for word in code.split([' ', '\t', ',']) {
                dashes += usize::from(word == "-");
                if let Some(name) = word.trim_start_matches(':').strip_prefix('&') {
                    anchors.push(name.into())?;
                }
            }
            let column = line.len() - line.trim_start().len();
            if index == 0 && !starts_line {
                gap.line_comment = comment.into();
                continue;
            }
            if !code.trim().is_empty() || (comment.is_empty() && !whole.ends_with('\n')) {
                gap.next_column.get_or_insert(column);
            } else if comment.is_empty() {
                follows_blank = true;
                if let Some(last) = gap.blocks.last_mut() {
                    last.precedes_blank = true;
                }
            }
            if comment.is_empty() {
                continue;
            }
            match gap.blocks.last_mut() {
                Some(last) if !follows_blank && last.column <= column && last.dashes == dashes => {
                    append(&mut last.text, comment.as_bytes())
                }
                _ => gap.blocks.push(Block {
                    text: comment.into(),
                    column,
                    follows_blank,
                    precedes_blank: false,
                    dashes,
                })?,
            }
            follows_blank = false;
        }
        Ok(gap)
    }

    /// `fresh` are the nodes that begin at the next token or before it, outermost first.
    pub(super) fn attach<'a>(&self, previous: Option<Node<'a>>, fresh: &[Node<'a>]) {
        let entries = || fresh.iter().copied().filter(|&node| is_entry(node));
        let head_of = |dashes: usize| {
            entries()
                .nth(dashes)
                .or(entries().next_back())
                .or(fresh.last().copied())
        };
        self.attach_line_comment(previous, head_of(0));

        // Below `key:`, a comment heads the value, unless there is none.
        let is_before_value = fresh.first().is_some_and(|value| {
            value.key.get().is_some() && (value.kind() != Kind::Scalar || fresh.len() == 1)
        });
        let mut may_be_foot = !is_before_value;
        for (index, block) in self.blocks.iter().enumerate() {
            let next_column = self.next_column.unwrap_or(0);
            let innermost = previous.and_then(|previous| entry_at(previous, usize::MAX));
            let closes_block = innermost.is_some_and(|entry| column_of(entry) > next_column);
            let is_indented = closes_block && block.column > next_column;
            let touches = index == 0 && !block.follows_blank && self.line_comment.is_empty();
            may_be_foot &= block.dashes == 0 && (is_indented || (touches && block.precedes_blank));
            match (previous, head_of(block.dashes)) {
                (Some(previous), head) if may_be_foot || head.is_none() => {
                    let entry = if is_indented {
                        innermost
                    } else {
                        entry_at(previous, block.column)
                    };
                    add_foot(entry.unwrap_or(previous), block)
                }
                (_, Some(head)) => {
                    let text = &mut head.edit().comments.head;
                    append(text, &block.text);
                    text.push(if block.precedes_blank { b"\n" } else { b"" });
                }
                _ => {}
            }
        }
    }

    pub(super) fn attach_at_end<'a>(&self, root: Node<'a>, previous: Option<Node<'a>>) {
        self.attach_line_comment(previous, Some(root));
        let mut is_inside = true;
        for (index, block) in self.blocks.iter().enumerate() {
            is_inside &= block.column > 0 || (index == 0 && !block.follows_blank);
            let column = if block.column > 0 { usize::MAX } else { 0 };
            let entry = previous.and_then(|previous| entry_at(previous, column));
            add_foot(entry.filter(|_| is_inside).unwrap_or(root), block);
        }
    }

    fn attach_line_comment(&self, previous: Option<Node>, next: Option<Node>) {
        match (previous, next) {
            _ if self.line_comment.is_empty() => {}
            (Some(previous), _) => previous.edit().comments.line = self.line_comment.clone(),
            (None, Some(next)) => append(&mut next.edit().comments.head, &self.line_comment),
            (None, None) => {}
        }
    }
}

fn is_entry(node: Node) -> bool {
    node.is_key.get()
        || node
            .parent
            .get()
            .is_some_and(|parent| parent.kind() == Kind::Sequence)
}

/// The innermost key or item around `node` that is indented no further than `column`.
fn entry_at(node: Node, column: usize) -> Option<Node> {
    let mut entries = node.lineage().map(|node| node.key.get().unwrap_or(node));
    entries.find(|&entry| is_entry(entry) && column_of(entry) <= column)
}

/// Where a key or an item's dash is, counted from 0.
fn column_of(entry: Node) -> usize {
    let start = match entry.parent.get() {
        Some(sequence) if !entry.is_key.get() => sequence,
        _ => entry,
    };
    start.get().origin.column - 1
}

fn add_foot(node: Node, block: &Block) {
    let foot = &mut node.edit().comments.foot;
    if block.follows_blank && !foot.is_empty() {
        foot.push(b"\n");
    }
    append(foot, &block.text);
}

fn append(lines: &mut Text, more: &[u8]) {
    if !lines.is_empty() {
        lines.push(b"\n");
    }
    lines.push(more);
}

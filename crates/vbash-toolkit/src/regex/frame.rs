//! Taking a pattern apart into a choice of very many alternatives, and what stands around that.

use std::ops::Range;

use super::backtrack::UNSET;
use super::captures::Captures;
use super::tree::{Node, Tree};

/// Fewer patterns are searched faster by a DFA and its prefilter.
pub(super) const MIN_PATTERNS: usize = 48;
/// Each pattern's program has room for the groups of all.
pub(super) const MAX_GROUPS: usize = 32;

/// What surrounds the choice: anchors or word boundaries, and perhaps a group.
#[derive(Default)]
pub(super) struct Frame {
    pub(super) before: Vec<Node>,
    pub(super) group: Option<usize>,
    pub(super) after: Vec<Node>,
    pub(super) group_count: usize,
}

impl Frame {
    /// The alternatives of `node`, if it is a large choice within a frame. The frame is noted on the way.
    pub(super) fn find_choice<'a>(&mut self, node: &'a mut Node) -> Option<&'a mut Vec<Node>> {
        match node {
            Node::Choice(alternatives) if alternatives.len() >= MIN_PATTERNS => Some(alternatives),
            Node::Group(group, inner) if self.group.is_none() => {
                self.group = Some(*group);
                self.find_choice(inner)
            }
            Node::Sequence(parts) => {
                let is_look = |part: &Node| matches!(part, Node::Look(_));
                let position = parts.iter().position(|part| !is_look(part))?;
                let (before, others) = parts.split_at_mut(position);
                let (inner, after) = others.split_first_mut()?;
                if !after.iter().all(is_look) {
                    return None;
                }
                let alternatives = self.find_choice(inner)?;
                self.before.extend_from_slice(before);
                self.after.extend_from_slice(after);
                Some(alternatives)
            }
            _ => None,
        }
    }

    /// The whole pattern, with `node` in place of the choice.
    pub(super) fn around(&self, mut node: Node) -> Tree {
        if let Some(group) = self.group {
            node = Node::Group(group, Box::new(node));
        }
        let parts = self
            .before
            .iter()
            .cloned()
            .chain([node])
            .chain(self.after.iter().cloned());
        Tree {
            root: Node::sequence(parts),
            group_count: self.group_count,
            ..Tree::default()
        }
    }

    /// Those of a member that has no groups.
    pub(super) fn captures(&self, range: Range<usize>) -> Captures {
        let mut slots = [UNSET; 2 * (MAX_GROUPS + 1)];
        for group in [0].into_iter().chain(self.group) {
            slots[2 * group] = range.start;
            slots[2 * group + 1] = range.end;
        }
        Captures::new(&slots[..2 * (self.group_count + 1)])
    }
}

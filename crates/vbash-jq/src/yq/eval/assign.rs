//! Changing nodes in place.

use bstr::ByteSlice;
use vbash_kernel::{Error, Result};

use super::Scope;
use super::arithmetic::calculate;
use super::traverse::grow;
use crate::Text;
use crate::formats::descend;
use crate::yq::node::{Kind, Node, Style, as_str, list};
use crate::yq::syntax::{Expression, Operator, Property};

const STYLES: [(&str, Style); 7] = [
    ("", Style::Plain),
    ("tagged", Style::Tagged),
    ("single", Style::Single),
    ("double", Style::Double),
    ("literal", Style::Literal),
    ("folded", Style::Folded),
    ("flow", Style::Flow),
];

impl<'a> Scope<'a, '_> {
    pub(super) fn assign(
        self,
        operator: Operator,
        left: &Expression,
        right: &Expression,
        input: &[Node<'a>],
    ) -> Result<()> {
        for group in super::groups(input) {
            let targets = self.eval(left, group)?;
            // What lies inside a target changes before the target does.
            let is_relative = matches!(
                operator,
                Operator::Assign {
                    is_relative: true,
                    ..
                }
            );
            let targets = if is_relative {
                list(targets.iter().rev().copied())
            } else {
                targets
            };
            for &target in targets.iter() {
                self.assign_one(operator, target, right, group)?;
            }
        }
        Ok(())
    }

    fn assign_one(
        self,
        operator: Operator,
        target: Node<'a>,
        right: &Expression,
        input: &[Node<'a>],
    ) -> Result<()> {
        match operator {
            Operator::Assign {
                is_relative: true,
                clobbers_tags,
            } => {
                if let Some(&value) = self.eval(right, &[target])?.first() {
                    update(target, value, clobbers_tags);
                }
            }
            Operator::Assign { clobbers_tags, .. } => {
                for &value in self.reading().eval(right, input)?.iter() {
                    update(target, value, clobbers_tags);
                }
            }
            Operator::Update(operation) => {
                let old = target.copy();
                for &operand in self.reading().eval(right, input)?.iter() {
                    if let Some(value) = calculate(operation, Some(old), Some(operand))? {
                        update(target, value, false);
                    }
                }
            }
            Operator::SetProperty {
                property,
                is_relative,
            } => {
                let own = [target];
                let values = self
                    .reading()
                    .eval(right, if is_relative { &own } else { input })?;
                set_property(
                    target,
                    property,
                    values.first().map(|it| it.text()).unwrap_or_default(),
                )?;
            }
            _ => {}
        }
        Ok(())
    }
}

/// Gives `target` the value of `source`. It keeps its anchor, and its comments and quotes where it can.
pub(super) fn update<'a>(target: Node<'a>, source: Node<'a>, clobbers_tags: bool) {
    if target == source {
        return;
    }
    // The source may be inside the target, or around it.
    let source = source.copy();
    let is_empty = target.is_collection() && target.len() == 0;
    if is_empty || target.core_tag() != source.core_tag() {
        target.edit().style = source.get().style;
    }
    target.take_children();
    update_attributes(target, source, clobbers_tags);
    target.edit().text = source.text();
    for &child in source.take_children().iter() {
        target.push(child.key.get(), child);
    }
}

pub(super) fn update_attributes<'a>(target: Node<'a>, source: Node<'a>, clobbers_tags: bool) {
    let source = source.get().clone();
    let keeps_tag = target.has_custom_tag() && !clobbers_tags;
    let mut target = if target.tag() == source.tag {
        target.restyle()
    } else {
        target.edit()
    };
    if !keeps_tag {
        target.shows_tag = source.shows_tag || (target.shows_tag && target.tag == source.tag);
        target.tag = source.tag;
    }
    target.kind = source.kind;
    target.target = source.target;
    if target.style == Style::Plain {
        target.style = source.style;
    }
    let comments = &mut target.comments;
    for (old, new) in [
        (&mut comments.head, source.comments.head),
        (&mut comments.line, source.comments.line),
        (&mut comments.foot, source.comments.foot),
    ] {
        if !new.is_empty() {
            *old = new;
        }
    }
}

/// Puts copies of a key and its value in a mapping.
pub(super) fn set_field<'a>(mapping: Node<'a>, key: Node<'a>, value: Node<'a>) {
    let Some(old) = mapping.field(&key.text()) else {
        return grow(mapping, Some(key.copy()), value.copy());
    };
    update(old, value, true);
    old.edit().style = value.get().style;
}

pub(super) fn property(node: Node, property: Property) -> Text {
    let attributes = node.get();
    let comments = &attributes.comments;
    let comment = match property {
        Property::Tag => return node.tag(),
        Property::Anchor => return attributes.anchor.clone(),
        Property::Alias => return node.text(),
        Property::Style => {
            let named = STYLES.iter().find(|(_, style)| *style == attributes.style);
            return named.map_or("", |(name, _)| name).into();
        }
        Property::HeadComment if !comments.leading.is_empty() => comments.leading.trim_ascii_end(),
        Property::HeadComment => &comments.head,
        Property::FootComment => &comments.foot,
        Property::LineComment | Property::Comments => &comments.line,
    };
    let mut text = Text::default();
    for line in comment
        .lines_with_terminator()
        .filter(|line| !line.starts_with(b"---"))
    {
        text.push(line.strip_prefix(b"# ").unwrap_or(line));
    }
    text
}

fn set_property(node: Node, property: Property, text: Text) -> Result<()> {
    if property == Property::Alias {
        if !text.is_empty() {
            let mut all = list([]);
            node.root().descendants(true, &mut all)?;
            let target = all
                .iter()
                .rev()
                .find(|it| it.get().anchor == text && **it != node)
                .copied();
            node.take_children();
            let mut attributes = node.edit();
            attributes.kind = Kind::Alias;
            attributes.target = target;
            attributes.tag = Text::default();
            attributes.text = text;
        }
        return Ok(());
    }
    let mut attributes = node.edit();
    match property {
        Property::Tag => attributes.tag = text,
        Property::Anchor | Property::Alias => attributes.anchor = text,
        Property::Style => {
            let named = STYLES.iter().find(|(name, _)| *name == as_str(&text));
            attributes.style = named
                .ok_or_else(|| Error::new(format_args!("unknown style {text}")))?
                .1;
            attributes.shows_tag = false;
        }
        Property::LineComment => attributes.comments.line = text,
        Property::FootComment => attributes.comments.foot = text,
        Property::HeadComment | Property::Comments => {
            attributes.comments.leading = Text::default();
            attributes.comments.head = text.clone();
            if property == Property::Comments {
                attributes.comments.line = text.clone();
                attributes.comments.foot = text;
            }
        }
    }
    Ok(())
}

/// Replaces each alias and `<<` by what it stands for, and drops the anchors.
pub(super) fn explode(node: Node, depth: usize) -> Result<()> {
    let depth = descend(depth)?;
    if node.kind() == Kind::Alias {
        let named = node.get().target;
        let named =
            named.ok_or_else(|| Error::new(format_args!("unknown anchor {}", node.text())))?;
        let comments = node.get().comments.clone();
        update(node, named, true);
        node.edit().comments = comments;
    }
    node.edit().anchor = Text::default();
    let children = node.merged_children()?;
    node.take_children();
    for &child in children.iter() {
        if child.parent.get() == Some(node) {
            node.push(child.key.get(), child);
        } else {
            node.push_copy(child);
        }
    }
    for child in node.children() {
        child.key.get().map_or(Ok(()), |key| explode(key, depth))?;
        explode(child, depth)?;
    }
    Ok(())
}

/// Takes nodes out of their collections.
pub(super) fn delete(nodes: &[Node]) {
    for siblings in nodes.chunk_by(|a, b| a.parent.get() == b.parent.get()) {
        let Some(parent) = siblings[0].parent.get() else {
            continue;
        };
        let mut doomed = list(siblings.iter().copied());
        doomed.sort_unstable_by_key(|node| node.address());
        let is_doomed = |node: Node| {
            doomed
                .binary_search_by_key(&node.address(), |it| it.address())
                .is_ok()
        };
        parent.retain(|child| !is_doomed(child) && !child.key.get().is_some_and(is_doomed));
    }
}

//! The syntax of Rust's regex crate, which its own parser reads.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};
use vbash_kernel::{Error, Lease, Result, tick};

use super::set::SetBuilder;
use super::tree::{MAX_DEPTH, Node, Tree, UNBOUNDED};
use super::{Options, Syntax, run_foreign};

/// The most that the table of one class, such as `\w`, takes.
const CLASS_SIZE: usize = 16 << 10;
const MAX_QUICK_PATTERN: usize = 128;

pub(super) fn parse(pattern: &[u8], options: &Options, tree: &mut Tree) -> Result<Node> {
    let Ok(text) = String::from_utf8(pattern.to_vec()) else {
        return Err(Error::new("the pattern is not valid UTF-8"));
    };
    // The parser copies a table for each class, and cannot charge it.
    let class_count = pattern
        .windows(2)
        .filter(|pair| pair[0] == b'\\' && pair[1].is_ascii_alphabetic())
        .count();
    let _tables = Lease::new(class_count * CLASS_SIZE)?;
    let mut builder = ParserBuilder::new();
    builder
        .utf8(false)
        .unicode(options.utf8)
        .nest_limit(MAX_DEPTH as u32)
        .case_insensitive(options.ignore_case)
        .multi_line(options.multiline)
        .dot_matches_new_line(options.dot_all);
    let may_take_long =
        text.len() > MAX_QUICK_PATTERN || text.contains("\\p") || text.contains("\\P");
    let parsed = run_foreign(may_take_long, move || {
        let parsed = builder.build().parse(&text);
        parsed.map_err(|error| error.to_string())
    })?;
    let hir = parsed.map_err(Error::new)?;
    convert(&hir, tree)
}

fn convert(hir: &Hir, tree: &mut Tree) -> Result<Node> {
    tick()?;

    Ok(match hir.kind() {
        HirKind::Empty => Node::Empty,
        HirKind::Literal(literal) => Node::text(&literal.0),
        HirKind::Look(look) => Node::Look(*look),
        HirKind::Concat(parts) => Node::sequence(convert_all(parts, tree)?),
        HirKind::Alternation(parts) => Node::choice(convert_all(parts, tree)?),
        HirKind::Class(class) => convert_class(class)?,
        HirKind::Repetition(repetition) => {
            let inner = convert(&repetition.sub, tree)?;
            let max = repetition.max.unwrap_or(UNBOUNDED);
            inner.repeat(repetition.min, max, repetition.greedy)
        }
        HirKind::Capture(capture) => {
            let group = capture.index as usize;
            tree.group_count = tree.group_count.max(group);
            if let Some(name) = &capture.name {
                tree.names.push((name.to_string(), group));
            }
            let inner = convert(&capture.sub, tree)?;
            Node::Group(group, Box::new(inner))
        }
    })
}

fn convert_all(parts: &[Hir], tree: &mut Tree) -> Result<Vec<Node>> {
    parts.iter().map(|part| convert(part, tree)).collect()
}

fn convert_class(class: &Class) -> Result<Node> {
    // The parser has already applied the flags, such as ignoring case.
    let is_unicode = matches!(class, Class::Unicode(_));
    let mut set = SetBuilder::new(&Options::new(Syntax::Rust, is_unicode));
    match class {
        Class::Unicode(class) => {
            for range in class.iter() {
                set.add_range(range.start(), range.end())?;
            }
        }
        Class::Bytes(class) => {
            for range in class.iter() {
                set.add_range(range.start().into(), range.end().into())?;
            }
        }
    }
    Ok(Node::Set(set.finish(false)))
}

//! The syntax of Rust's regex crate, which its own parser reads.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};
use vbash_kernel::{Error, Lease, Result, tick};

use super::set::SetBuilder;
use super::tree::{MAX_DEPTH, Node, Tree, UNBOUNDED};
use super::{Options, run_foreign};

/// The most that the table of one class, such as `\w`, takes.
const CLASS_SIZE: usize = 16 << 10;
const MAX_QUICK_PATTERN: usize = 128;

pub(super) fn parse(pattern: &[u8], options: &Options, tree: &mut Tree) -> Result<Node> {
    let text = str::from_utf8(pattern)
        .map_err(|_| Error::new("the pattern is not valid UTF-8"))?
        .to_owned();
    let class_count = pattern
        .windows(2)
        .filter(|pair| pair[0] == b'\\' && pair[1].is_ascii_alphabetic())
        .count();
    let _tables = Lease::new(class_count * CLASS_SIZE)?;
    let mut builder = ParserBuilder::new();
    builder
        .utf8(false)
        .unicode(options.utf8)
        .nest_limit(MAX_DEPTH as u32);
    builder
        .case_insensitive(options.ignore_case)
        .multi_line(options.multiline)
        .dot_matches_new_line(options.dot_all);
    let may_take_long =
        text.len() > MAX_QUICK_PATTERN || text.contains("\\p") || text.contains("\\P");
    let parsed = run_foreign(may_take_long, move || {
        builder
            .build()
            .parse(&text)
            .map_err(|error| error.to_string())
    })?;
    convert(&parsed.map_err(Error::new)?, tree)
}

fn convert(hir: &Hir, tree: &mut Tree) -> Result<Node> {
    tick()?;
    let mut convert_all = |parts: &[Hir]| {
        parts
            .iter()
            .map(|part| convert(part, tree))
            .collect::<Result<Vec<_>>>()
    };
    Ok(match hir.kind() {
        HirKind::Empty => Node::Empty,
        HirKind::Literal(literal) => Node::text(&literal.0),
        HirKind::Look(look) => Node::Look(*look),
        HirKind::Concat(parts) => Node::sequence(convert_all(parts)?),
        HirKind::Alternation(parts) => Node::choice(convert_all(parts)?),
        HirKind::Class(class) => convert_class(class)?,
        HirKind::Repetition(repetition) => convert(&repetition.sub, tree)?.repeat(
            repetition.min,
            repetition.max.unwrap_or(UNBOUNDED),
            repetition.greedy,
        ),
        HirKind::Capture(capture) => {
            let group = capture.index as usize;
            tree.group_count = tree.group_count.max(group);
            tree.names
                .extend(capture.name.as_deref().map(|name| (name.to_owned(), group)));
            Node::Group(group, Box::new(convert(&capture.sub, tree)?))
        }
    })
}

fn convert_class(class: &Class) -> Result<Node> {
    let mut set = SetBuilder::new(&Options::new(
        super::Syntax::Rust,
        matches!(class, Class::Unicode(_)),
    ));
    match class {
        Class::Unicode(class) => class
            .iter()
            .try_for_each(|range| set.add_range(range.start(), range.end()))?,
        Class::Bytes(class) => class
            .iter()
            .try_for_each(|range| set.add_range(range.start().into(), range.end().into()))?,
    }
    Ok(Node::Set(set.finish(false)))
}

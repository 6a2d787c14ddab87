//! Patterns without groups. They are runs of fixed length with stars between them, so each run is simply placed
//! as early or as late as it fits, and nothing is tried twice.

use std::ops::Range;

use bstr::ByteSlice;
use vbash_kernel::{Result, tick, tick_bytes};

use super::parse::Node;
use super::unit::Subject;

type Run = [Node];

/// The runs before the first star, between the stars and after the last. `None` if there is no star.
fn split(nodes: &[Node]) -> Option<(&Run, impl DoubleEndedIterator<Item = &Run>, &Run)> {
    let mut runs = nodes.split(|node| matches!(node, Node::Star));
    let (first, last) = (runs.next()?, runs.next_back()?);
    Some((first, runs, last))
}

fn match_at(run: &Run, subject: Subject<'_>, start: usize) -> Option<usize> {
    run.iter()
        .try_fold(start, |at, node| subject.step(node, at))
}

/// The first or last place where `run` fits wholly inside `within`.
fn place(
    run: &Run,
    subject: Subject<'_>,
    within: Range<usize>,
    is_last: bool,
) -> Result<Option<Range<usize>>> {
    if let [Node::Literal(bytes)] = run {
        let window = &subject.text[within.clone()];
        let found = if is_last {
            window.rfind(bytes)
        } else {
            window.find(bytes)
        };
        tick_bytes(found.filter(|_| !is_last).unwrap_or(window.len()))?;
        return Ok(found.map(|at| within.start + at..within.start + at + bytes.len()));
    }
    for step in 0..=within.len() {
        tick_bytes(run.len())?;
        let start = if is_last {
            within.end - step
        } else {
            within.start + step
        };
        if let Some(end) = match_at(run, subject, start)
            .filter(|&end| end <= within.end && subject.is_boundary(start))
        {
            return Ok(Some(start..end));
        }
    }
    Ok(None)
}

/// Where `run` starts if it ends the text.
fn match_at_end(run: &Run, subject: Subject<'_>) -> Option<usize> {
    run.iter().rev().try_fold(subject.text.len(), |end, node| {
        let start = match node {
            Node::Literal(bytes) => end.checked_sub(bytes.len())?,
            _ => (0..end).rev().find(|&at| subject.is_boundary(at))?,
        };
        (subject.step(node, start) == Some(end)).then_some(start)
    })
}

/// Places `runs` one after the other from one end of `free`, and gives what is left of it.
fn pack<'a>(
    runs: impl Iterator<Item = &'a Run>,
    subject: Subject<'_>,
    mut free: Range<usize>,
    from_end: bool,
) -> Result<Option<Range<usize>>> {
    for run in runs {
        let Some(found) = place(run, subject, free.clone(), from_end)? else {
            return Ok(None);
        };
        free = if from_end {
            free.start..found.start
        } else {
            found.end..free.end
        };
    }
    Ok(Some(free))
}

pub(super) fn matches(nodes: &[Node], subject: Subject<'_>) -> Result<bool> {
    tick()?;
    let Some((first, middle, last)) = split(nodes) else {
        return Ok(match_at(nodes, subject, 0) == Some(subject.text.len()));
    };
    match match_at(first, subject, 0).zip(match_at_end(last, subject)) {
        Some((start, end)) if start <= end => {
            Ok(pack(middle, subject, start..end, false)?.is_some())
        }
        _ => Ok(false),
    }
}

pub(super) fn prefix(nodes: &[Node], subject: Subject<'_>, longest: bool) -> Result<Option<usize>> {
    tick()?;
    let Some((first, middle, last)) = split(nodes) else {
        return Ok(match_at(nodes, subject, 0));
    };
    let Some(start) = match_at(first, subject, 0) else {
        return Ok(None);
    };
    let Some(free) = pack(middle, subject, start..subject.text.len(), false)? else {
        return Ok(None);
    };
    Ok(place(last, subject, free, longest)?.map(|found| found.end))
}

pub(super) fn suffix(nodes: &[Node], subject: Subject<'_>, longest: bool) -> Result<Option<usize>> {
    tick()?;
    let Some((first, middle, last)) = split(nodes) else {
        return Ok(match_at_end(nodes, subject));
    };
    let Some(end) = match_at_end(last, subject) else {
        return Ok(None);
    };
    let Some(free) = pack(middle.rev(), subject, 0..end, true)? else {
        return Ok(None);
    };
    Ok(place(first, subject, free, !longest)?.map(|found| found.start))
}

/// The first place from `from` on where the run before any star fits.
pub(super) fn first_start(
    nodes: &[Node],
    subject: Subject<'_>,
    from: usize,
) -> Result<Option<usize>> {
    if from > subject.text.len() {
        return Ok(None);
    }
    let first = split(nodes).map_or(nodes, |(first, ..)| first);
    Ok(place(first, subject, from..subject.text.len(), false)?.map(|found| found.start))
}

//! Patterns with groups. Each step maps the set of places reached so far to the next such set.

use vbash_kernel::{Buffer, Result, catch_stop, or_unwind, tick, tick_bytes};

use super::parse::{Node, Repeat};
use super::unit::Subject;

/// Offsets in the text, ascending.
type Places = Buffer<usize>;

pub(super) fn prefix(nodes: &[Node], subject: Subject<'_>, longest: bool) -> Result<Option<usize>> {
    let ends = advance(nodes, subject, &[0])?;
    Ok(if longest { ends.last() } else { ends.first() }.copied())
}

fn collect(places: impl Iterator<Item = usize>) -> Result<Places> {
    let mut collected = Places::new();
    for place in places {
        tick()?;
        collected.push(place)?;
    }
    Ok(collected)
}

fn union(mut places: Places, more: &[usize]) -> Result<Places> {
    places.extend_from_slice(more)?;
    catch_stop(|| places.sort_by(|a, b| or_unwind(tick().map(|()| a.cmp(b)))))?;
    collect(places.chunk_by(|a, b| a == b).map(|equal| equal[0]))
}

fn advance(nodes: &[Node], subject: Subject<'_>, starts: &[usize]) -> Result<Places> {
    let mut places = collect(starts.iter().copied())?;
    for node in nodes {
        let Some(&first) = places.first() else { break };
        places = match node {
            Node::Star => collect(boundaries(subject, first))?,
            Node::Group(repeat, alternatives) => group(*repeat, alternatives, subject, places)?,
            _ => {
                tick_bytes(places.len())?;
                collect(places.iter().filter_map(|&at| subject.step(node, at)))?
            }
        };
    }
    Ok(places)
}

fn boundaries(subject: Subject<'_>, from: usize) -> impl Iterator<Item = usize> {
    (from..=subject.text.len()).filter(move |&at| subject.is_boundary(at))
}

fn group(
    repeat: Repeat,
    alternatives: &[Vec<Node>],
    subject: Subject<'_>,
    starts: Places,
) -> Result<Places> {
    let once = |starts: &[usize]| {
        alternatives.iter().try_fold(Places::new(), |ends, nodes| {
            union(ends, &advance(nodes, subject, starts)?)
        })
    };
    match repeat {
        Repeat::Once => once(&starts),
        Repeat::Optional => union(once(&starts)?, &starts),
        Repeat::Not => starts.iter().try_fold(Places::new(), |ends, &start| {
            let matched = once(&[start])?;
            union(
                ends,
                &collect(
                    boundaries(subject, start).filter(|end| matched.binary_search(end).is_err()),
                )?,
            )
        }),
        Repeat::AnyNumber | Repeat::AtLeastOnce => {
            let mut frontier = if repeat == Repeat::AnyNumber {
                starts
            } else {
                once(&starts)?
            };
            let mut reached = Places::new();
            while let Some(&lowest) = frontier.first() {
                // Usually each round lies beyond the last, and then nothing needs sorting.
                if reached.last().is_none_or(|&last| last < lowest) {
                    reached.extend_from_slice(&frontier)?;
                } else {
                    reached = union(reached, &frontier)?;
                }
                frontier = once(&frontier)?;
                frontier.retain(|end| reached.binary_search(end).is_err());
            }
            Ok(reached)
        }
    }
}

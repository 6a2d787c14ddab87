//! `tsort`. Where several orders are right, it picks the one that GNU's does.

use std::collections::{BTreeMap, VecDeque};

use vbash_toolkit::framework::prelude::*;

use super::{is_blank, open};

pub(super) static TSORT: Tool<()> = Tool::new(
    "tsort",
    "[FILE]",
    "Order items so that the first of each pair comes before the second",
    opt_table![],
    run,
);

/// Roughly what a word costs, as a node and as an edge.
const WORD_COST: usize = 160;

#[derive(Default)]
struct Node<'a> {
    name: &'a [u8],
    successors: Vec<usize>,
    /// How many edges from nodes that are not printed yet lead here.
    blockers: usize,
    is_printed: bool,
}

fn run(cx: &Context, (): (), operands: Operands) -> Result<()> {
    vbash_toolkit::framework::limit_operands(&operands, 1)?;
    let name = operands.first().map_or(&b"-"[..], Vec::as_slice);
    let text = open(cx, name)?
        .read_all()
        .context(|| format!("{}: read error", quote_if_needed(name)))?;
    let mut lease = Lease::new(0)?;
    let mut nodes = parse(&text, &mut lease).context(|| quote_if_needed(name))?;
    loop {
        let is_free = |&index: &usize| nodes[index].blockers == 0 && !nodes[index].is_printed;
        print_from(
            (0..nodes.len()).filter(is_free).collect(),
            &mut nodes,
            &cx.out,
        )?;
        let Some(blocked) = nodes.iter().position(|node| !node.is_printed) else {
            return Ok(());
        };
        cx.report(Error::new(format_args!(
            "{}: input contains a loop:",
            quote_if_needed(name)
        )))?;
        for member in break_loop(&mut nodes, blocked)? {
            cx.write_stderr(&[b"tsort: ", nodes[member].name, b"\n"].concat())?;
        }
    }
}

/// The nodes, sorted by name.
fn parse<'a>(text: &'a [u8], lease: &mut Lease) -> Result<Vec<Node<'a>>> {
    let words = || text.split(is_blank).filter(|word| !word.is_empty());
    let (mut indexes, mut nodes) = (BTreeMap::new(), Vec::new());
    for word in words() {
        tick()?;
        lease.grow(WORD_COST)?;
        indexes.insert(word, 0);
    }
    for (&name, index) in &mut indexes {
        *index = nodes.len();
        nodes.push(Node {
            name,
            ..Node::default()
        });
    }
    let mut ends = words().map(|word| indexes[word]);
    while let Some(from) = ends.next() {
        tick()?;
        let to = ends
            .next()
            .ok_or_else(|| Error::new("input contains an odd number of tokens"))?;
        if from != to {
            nodes[from].successors.push(to);
            nodes[to].blockers += 1;
        }
    }
    Ok(nodes)
}

fn print_from(mut free: VecDeque<usize>, nodes: &mut [Node], out: &Output) -> Result<()> {
    while let Some(index) = free.pop_front() {
        tick()?;
        out.line(nodes[index].name)?;
        nodes[index].is_printed = true;
        for next in std::mem::take(&mut nodes[index].successors)
            .into_iter()
            .rev()
        {
            nodes[next].blockers -= 1;
            free.extend((nodes[next].blockers == 0).then_some(next));
        }
    }
    Ok(())
}

/// Walks edges backwards from `start` until it comes round, removes the last one, and gives the loop's members.
fn break_loop(nodes: &mut [Node], start: usize) -> Result<Vec<usize>> {
    let (mut trail, mut current) = (Vec::new(), start);
    for candidate in (0..nodes.len()).cycle().skip(start + 1) {
        tick_bytes(8 * nodes[candidate].successors.len())?;
        let Some(edge) = nodes[candidate]
            .successors
            .iter()
            .rposition(|&next| next == current)
        else {
            continue;
        };
        tick_bytes(8 * trail.len())?;
        if let Some(at) = trail.iter().position(|&visited| visited == candidate) {
            nodes[candidate].successors.remove(edge);
            nodes[current].blockers -= 1;
            trail.drain(..at);
            break;
        }
        trail.push(candidate);
        current = candidate;
    }
    trail.reverse();
    Ok(trail)
}

//! The functions that need more than relocation, because they can recurse.
//!
//! Recursion can take any time without a loop, and it is what grows the native stack. So one
//! function of every cycle of calls counts down. A cycle either has a call through a pointer, or an
//! edge that leads back in a depth-first walk.
//!
//! CPython measures its recursion by the stack in the linear memory, which many functions never
//! use. Those that make that check are given a frame there, so that it raises a `RecursionError`
//! before the native stack runs out.

use foldhash::HashSet;
use wasmparser::Operator;
use wasmtime::Result;

use super::glue::FUNCTIONS;
use super::layout::Layout;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    NotYet,
    OnPath,
    Done,
}

/// Sets of functions, by their indexes.
pub(super) struct Recursion {
    pub(super) counting_down: HashSet<u32>,
    pub(super) checking_depth: HashSet<u32>,
}

pub(super) fn analyse(layout: &Layout) -> Result<Recursion> {
    let mut chosen = HashSet::default();
    let mut callees = vec![Vec::new(); FUNCTIONS as usize + layout.functions.len()];
    for (index, function) in (FUNCTIONS..).zip(&layout.functions) {
        let Some(body) = function.body else {
            continue;
        };
        let in_module = &layout.placements[function.library].functions;
        for operator in body.get_operators_reader()? {
            match operator? {
                Operator::Call { function_index } | Operator::ReturnCall { function_index } => {
                    callees[index as usize].push(in_module[function_index as usize]);
                }
                Operator::CallIndirect { .. } | Operator::ReturnCallIndirect { .. } => {
                    chosen.insert(index);
                }
                _ => {}
            }
        }
    }

    let checks = [
        layout.function_named("_Py_CheckRecursiveCall")?,
        layout.function_named("Py_EnterRecursiveCall")?,
    ];
    // That one puts an object off until later when the stack is nearly full.
    let mut checking_depth = HashSet::from_iter([layout.function_named("_Py_Dealloc")?]);
    for (index, callees) in (0..).zip(&callees) {
        if callees.iter().any(|callee| checks.contains(callee)) {
            checking_depth.insert(index);
        }
    }
    break_cycles(callees, &mut chosen);
    Ok(Recursion {
        counting_down: chosen,
        checking_depth,
    })
}

/// Adds to `chosen` until every cycle in `callees` has one of them.
fn break_cycles(mut callees: Vec<Vec<u32>>, chosen: &mut HashSet<u32>) {
    let mut visits = vec![Visit::NotYet; callees.len()];
    for root in 0..callees.len() {
        let mut path = vec![root];
        while let Some(&caller) = path.last() {
            visits[caller] = Visit::OnPath;
            let Some(callee) = callees[caller].pop() else {
                visits[caller] = Visit::Done;
                path.pop();
                continue;
            };
            match visits[callee as usize] {
                _ if chosen.contains(&callee) => {}
                Visit::NotYet => path.push(callee as usize),
                Visit::OnPath => {
                    chosen.insert(callee);
                }
                Visit::Done => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen_for(callees: &[&[u32]], already: &[u32]) -> Vec<u32> {
        let mut chosen = already.iter().copied().collect();
        break_cycles(
            callees.iter().map(|list| list.to_vec()).collect(),
            &mut chosen,
        );
        let mut chosen: Vec<u32> = chosen.into_iter().collect();
        chosen.sort_unstable();
        chosen
    }

    #[test]
    fn every_cycle_gets_one_function() {
        assert_eq!(chosen_for(&[&[1, 2], &[2], &[]], &[]), [0u32; 0]);
        assert_eq!(chosen_for(&[&[1], &[1]], &[]), [1]);
        assert_eq!(chosen_for(&[&[1], &[2], &[0, 3], &[4], &[3]], &[]), [0, 3]);
        assert_eq!(chosen_for(&[&[1], &[2], &[0]], &[2]), [2]);
    }
}

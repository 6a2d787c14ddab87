//! Which functions must count down when they are entered.
//!
//! Recursion can take any time without a loop, and it is what grows the native stack. Every cycle
//! of calls either has a call through a pointer, or an edge that leads back in a depth-first walk.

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

/// The indexes of some functions, of which every cycle of calls has one.
pub(super) fn entry_points(layout: &Layout) -> Result<HashSet<u32>> {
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
    break_cycles(callees, &mut chosen);
    Ok(chosen)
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

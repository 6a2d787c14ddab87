//! Finds the parameters that a function may use as arrays. A caller must share an untyped variable with those.

use vbash_kernel::{Result, tick};

use crate::awk::syntax::{Expression, ExpressionId, Name, Tree};

/// For each function, and each of its parameters, whether it may become an array.
pub(super) fn array_parameters(tree: &Tree) -> Result<Vec<Vec<bool>>> {
    let mut found: Vec<_> = tree
        .functions
        .values()
        .map(|function| vec![false; function.parameters.len()])
        .collect();
    let mut has_news = true;
    while std::mem::take(&mut has_news) {
        for (index, function) in tree.functions.values().enumerate() {
            for node in &tree.expressions[function.expressions.clone()] {
                tick()?;
                for name in used_as_arrays(tree, &node.kind, &found) {
                    if let Some(parameter) = function.parameters.get_index_of(&name) {
                        has_news |= !std::mem::replace(&mut found[index][parameter], true);
                    }
                }
            }
        }
    }
    Ok(found)
}

fn used_as_arrays(tree: &Tree, expression: &Expression, found: &[Vec<bool>]) -> Vec<Name> {
    match expression {
        Expression::Array(name) => vec![*name],
        Expression::Call(callee, arguments) => {
            let roles = tree
                .functions
                .get_index_of(callee)
                .map_or(&[][..], |callee| &found[callee]);
            let passed = |(&argument, &is_array): (&ExpressionId, &bool)| match tree[argument].kind
            {
                Expression::Variable(name) if is_array => Some(name),
                _ => None,
            };
            arguments.iter().zip(roles).filter_map(passed).collect()
        }
        _ => Vec::new(),
    }
}

//! Compiles conditions to jumps.

use vbash_kernel::Result;

use super::{Compiler, Label};
use crate::awk::bytecode::Op;
use crate::awk::syntax::{Expression, ExpressionId};

impl Compiler<'_, '_> {
    /// Jumps to `target` if the truth of the expression is `when`.
    pub(super) fn branch(&mut self, id: ExpressionId, when: bool, target: Label) -> Result<()> {
        use Expression::*;
        let node = &self.tree[id];
        self.scoped(node.location, |this| {
            let op = match node.kind {
                Group(ref items) => return this.branch(this.only(items)?, when, target),
                Not(operand) => return this.branch(operand, !when, target),
                And(left, right) | Or(left, right) => {
                    let (decisive, end) = (matches!(node.kind, Or(..)), this.label());
                    this.branch(left, decisive, if decisive == when { target } else { end })?;
                    return this
                        .branch(right, when, target)
                        .map(|()| this.place_label(end));
                }
                Compare(comparison, left, right) => {
                    let (left, right) = this.pair(left, right)?;
                    let comparison = if when {
                        comparison
                    } else {
                        comparison.negated()
                    };
                    Op::JumpIfOrdered {
                        comparison,
                        left,
                        right,
                        target,
                    }
                }
                Regex(ref text) => Op::JumpIfRecordMatch {
                    pattern: this.regex(text)?,
                    when,
                    target,
                },
                Match {
                    text,
                    pattern,
                    is_negated,
                } => {
                    // The record needs no copy, since a constant pattern cannot change it.
                    if this.is_record(text)
                        && !this.may_lint()
                        && let Regex(source) = &this.tree[pattern].kind
                    {
                        let pattern = this.regex(source)?;
                        let when = when != is_negated;
                        this.emit(Op::JumpIfRecordMatch {
                            pattern,
                            when,
                            target,
                        });
                        return Ok(());
                    }
                    let text = this.operand(text)?;
                    let text = this.preserve(text, this.tree[pattern].has_effects);
                    Op::JumpIfMatch {
                        text,
                        pattern: this.pattern(pattern)?,
                        when: when != is_negated,
                        target,
                    }
                }
                In {
                    array,
                    ref subscripts,
                } => Op::JumpIfIn {
                    key: this.key(subscripts)?,
                    array: this.array(array)?,
                    when,
                    target,
                },
                _ => Op::JumpIf {
                    value: this.operand(id)?,
                    when,
                    target,
                },
            };
            this.emit(op);
            Ok(())
        })
    }
}

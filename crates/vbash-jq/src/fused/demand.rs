//! Finding which parts of its inputs a filter can see.
//!
//! An error's message shows a part of a value too. Indexing and iterating only ever name a container's type, and any
//! other operation is taken to see all of its operands.

use super::{Fold, Fused, Sight, Step};
use crate::json::Demand;
use crate::{Value, tick};

/// A filter with more steps than this is taken to see everything.
const MAX_STEPS: usize = 256;

/// What is wanted of the filter's own input, and of those that it reads with `inputs`.
pub(crate) fn demands(main: &Step) -> (Demand, Demand) {
    let mut survey = Survey {
        variables: Vec::new(),
        inputs: Demand::surface(),
        steps: 0,
    };
    let own = survey.input_of(main, &Demand::ALL);
    if survey.steps > MAX_STEPS {
        return (Demand::ALL, Demand::ALL);
    }
    (own, survey.inputs)
}

struct Survey {
    /// What is wanted of each variable, by the uses that have been met. A body is surveyed before its source.
    variables: Vec<(usize, Demand)>,
    inputs: Demand,
    steps: usize,
}

impl Survey {
    /// What a step wants of its input, if `wanted` is what is wanted of its outputs.
    fn input_of(&mut self, step: &Step, wanted: &Demand) -> Demand {
        tick();
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return Demand::ALL;
        }
        match step {
            Step::Input => wanted.clone(),
            Step::Constant(_) | Step::Variable(_) => Demand::surface(),
            Step::Local(variable) => {
                self.variables.push((*variable, wanted.clone()));
                Demand::surface()
            }
            Step::Inputs => {
                self.inputs = self.inputs.and(wanted);
                Demand::surface()
            }
            Step::Field(name) => Demand::of_field(name.clone(), wanted.clone()),
            Step::Index { key, .. } => match &**key {
                Step::Constant(Value::String(name)) => {
                    Demand::of_field(name.clone(), wanted.clone())
                }
                Step::Constant(Value::Number(_)) => Demand::of_children(wanted.clone(), None),
                Step::Constant(Value::Object(_)) => Demand::of_children(wanted.item(), None),
                _ => self.sees_all([key]),
            },
            Step::Children { .. } => Demand::of_children(wanted.clone(), Some(wanted.clone())),
            Step::Pipe(left, right) => {
                let between = self.input_of(right, wanted);
                self.input_of(left, &between)
            }
            Step::Comma(items) => self.input_of_all(items, wanted),
            Step::Alternative(left, right) => self.input_of_all([left, right], wanted),
            Step::Array(source) => self.input_of(source, &wanted.item()),
            Step::Record(keys, values) => {
                let entries = keys.iter().zip(values);
                entries.fold(Demand::surface(), |so_far, (key, value)| {
                    so_far.and(&self.input_of(value, &wanted.member(key)))
                })
            }
            Step::Object(entries) => {
                self.operands(entries.iter().flat_map(|(key, value)| [key, value]))
            }
            Step::Negate(operand) => self.operands([operand]),
            Step::Math(_, left, right) | Step::Compare(_, left, right) => {
                self.operands([left, right])
            }
            Step::Range(bounds) => self.operands(bounds),
            Step::Interpolate(parts) => self.operands(parts),
            Step::Logic { left, right, .. } => self.input_of_all([left, right], &Demand::surface()),
            Step::If {
                condition,
                then,
                otherwise,
            } => {
                let branches = self.input_of_all([then, otherwise], wanted);
                branches.and(&self.input_of(condition, &Demand::surface()))
            }
            Step::Try(attempt, handler) => {
                self.input_of(handler, wanted);
                self.input_of(attempt, wanted)
            }
            Step::Call(_, sight, arguments) => self.operands(arguments).and(&seen(*sight, wanted)),
            Step::Shared { body: source, .. } | Step::First(source) => {
                self.input_of(source, wanted)
            }
            Step::Limit { count, source } => {
                self.input_of(source, wanted).and(&self.operands([count]))
            }
            Step::Bind {
                source,
                variable,
                body,
            } => {
                let own = self.input_of(body, wanted);
                own.and(&self.source_of(*variable, source))
            }
            Step::Reduce(fold) => self.fold(fold),
            Step::Foreach(fold, extract) => {
                self.operands([extract]);
                self.fold(fold)
            }
            Step::SortKeys(key) => {
                let each = self.operands([key]);
                Demand::of_children(each.clone(), Some(each))
            }
            Step::Descendants => Demand::ALL,
            Step::Substitute {
                pattern,
                flags,
                source,
            } => self.sees_all([pattern, flags, source]),
            Step::Path(source) => self.sees_all([source]),
            Step::Assign { keys, right, .. } => self.sees_all(keys.iter().chain([right])),
            Step::AssignEach { source, right, .. } => self.sees_all([source, right]),
        }
    }

    fn input_of_all<'s>(
        &mut self,
        steps: impl IntoIterator<Item = &'s Fused>,
        wanted: &Demand,
    ) -> Demand {
        let steps = steps.into_iter();
        steps.fold(Demand::surface(), |so_far, step| {
            so_far.and(&self.input_of(step, wanted))
        })
    }

    /// What some steps want of their input, if all of their outputs is wanted.
    fn operands<'s>(&mut self, steps: impl IntoIterator<Item = &'s Fused>) -> Demand {
        self.input_of_all(steps, &Demand::ALL)
    }

    /// For a step that sees all of its input. Its parts may still use variables, or read inputs.
    fn sees_all<'s>(&mut self, parts: impl IntoIterator<Item = &'s Fused>) -> Demand {
        self.operands(parts);
        Demand::ALL
    }

    /// What the step that gives a variable its values wants of its input.
    fn source_of(&mut self, variable: usize, source: &Step) -> Demand {
        let uses = self.variables.iter().filter(|(used, _)| *used == variable);
        let wanted = uses.fold(Demand::surface(), |so_far, (_, demand)| so_far.and(demand));
        self.input_of(source, &wanted)
    }

    /// All of the state is wanted.
    fn fold(&mut self, fold: &Fold) -> Demand {
        self.operands([&fold.body]);
        for (variable, step) in fold.parts.iter().rev() {
            self.source_of(*variable, step);
        }
        let source = self.source_of(fold.variable, &fold.source);
        source.and(&self.operands([&fold.start]))
    }
}

/// What a native wants of its input.
fn seen(sight: Sight, wanted: &Demand) -> Demand {
    // Given an object, those that order an array show it in their error.
    let of_items = |each| Demand::of_children(each, Some(Demand::ALL));
    match sight {
        Sight::All => Demand::ALL,
        Sight::Surface => Demand::surface(),
        Sight::Keys => Demand::of_children(Demand::surface(), Some(Demand::surface())),
        Sight::Reorders => of_items(wanted.item()),
        Sight::Groups => of_items(wanted.item().item()),
        Sight::PicksOne => of_items(wanted.clone()),
    }
}

//! Following a step's paths, and assigning to them.

use vbash_kernel::{Buffer, or_unwind};

use super::single::output;
use super::{Frame, Fused, Step, Take};
use crate::syntax::Assignment;
use crate::value::check_path_len;
use crate::{Array, Outcome, Value, tick};

/// The keys that lead to a value.
type Trail = Buffer<Value>;
/// What is given each value that a step reaches. It leaves the trail as it found it.
type Arrive<'t> = &'t mut dyn FnMut(&Value, &mut Trail) -> Outcome<()>;

/// A path of up to this many keys needs no allocation.
const SHORT_PATH: usize = 3;

fn step_into(key: Value, child: &Value, trail: &mut Trail, arrive: Arrive) -> Outcome<()> {
    tick();
    or_unwind(trail.push(key));
    arrive(child, trail)?;
    trail.pop();
    Ok(())
}

/// `..`, with a stack of its own, so that no depth is too much.
fn descend(root: &Value, trail: &mut Trail, arrive: Arrive) -> Outcome<()> {
    arrive(root, trail)?;
    let outer_len = trail.len();
    let mut ancestors = Buffer::new();
    or_unwind(ancestors.push((root.clone(), 0)));
    while let Some(depth) = ancestors.len().checked_sub(1) {
        tick();
        trail.truncate(outer_len + depth);
        let (parent, position) = &mut ancestors[depth];
        let Some(child) = parent.child(*position) else {
            ancestors.pop();
            continue;
        };
        or_unwind(trail.push(parent.key_at(*position)));
        *position += 1;
        arrive(&child, trail)?;
        or_unwind(ancestors.push((child, 0)));
    }
    Ok(())
}

impl Frame<'_, '_> {
    /// Runs a step that [`is_path`](Step::is_path).
    fn follow(&self, step: &Step, input: &Value, trail: &mut Trail, arrive: Arrive) -> Outcome<()> {
        tick();
        match step {
            Step::Input => arrive(input, trail),
            Step::Field(name) => {
                let key = Value::from(name.clone());
                let child = input.get(&key)?;
                step_into(key, &child, trail, arrive)
            }
            Step::Index { key, is_optional } => {
                let Some(key) = self.read(key, input)? else {
                    return Ok(());
                };
                match input.get(&key) {
                    Err(_) if *is_optional => Ok(()),
                    child => step_into(key, &child?, trail, arrive),
                }
            }
            Step::Children { is_optional: true } if !input.is_container() => Ok(()),
            Step::Children { .. } => (0..input.child_count()?).try_for_each(|position| {
                let child = input.child(position).unwrap_or_default();
                step_into(input.key_at(position), &child, trail, arrive)
            }),
            Step::Descendants => descend(input, trail, arrive),
            Step::Pipe(left, right) => self.follow(left, input, trail, &mut |value, trail| {
                self.follow(right, value, trail, arrive)
            }),
            Step::Comma(items) => items
                .iter()
                .try_for_each(|item| self.follow(item, input, trail, arrive)),
            Step::If {
                condition,
                then,
                otherwise,
            } => match self.holds(condition, input)? {
                Some(true) => self.follow(then, input, trail, arrive),
                Some(false) => self.follow(otherwise, input, trail, arrive),
                None => Ok(()),
            },
            _ => unreachable!("the step has been found to be a path"),
        }
    }

    #[inline(never)]
    pub(super) fn each_path(&self, source: &Step, input: Value, take: Take) -> Outcome<()> {
        self.follow(source, &input, &mut Trail::new(), &mut |_, trail| {
            take(trail.iter().cloned().collect())
        })
    }

    /// The value of an assignment's right side. That of `|=` runs later, on each old value.
    fn right_side(
        &self,
        assignment: Assignment,
        right: &Step,
        input: &Value,
    ) -> Outcome<Option<Value>> {
        match assignment {
            Assignment::Update => Ok(Some(Value::Null)),
            _ => self.read(right, input),
        }
    }

    /// What takes the place of an old value.
    #[inline]
    fn changed(
        &self,
        old: Value,
        assignment: Assignment,
        right: &Step,
        operand: Value,
    ) -> Outcome<Option<Value>> {
        match assignment {
            Assignment::Default if old.is_truthy() => Ok(Some(old)),
            Assignment::Set | Assignment::Default => Ok(Some(operand)),
            Assignment::Math(math) => math.run(old, operand).map(Some),
            Assignment::Update => self.single(right, old),
        }
    }

    #[inline(never)]
    pub(super) fn assign(
        &self,
        keys: &[Fused],
        assignment: Assignment,
        right: &Step,
        mut input: Value,
    ) -> Outcome<Option<Value>> {
        let operand = output!(self.right_side(assignment, right, &input));
        let mut short: [Value; SHORT_PATH] = Default::default();
        let path = match short.get_mut(..keys.len()) {
            Some(path) => path,
            None => &mut vec![Value::Null; keys.len()],
        };
        for (value, key) in path.iter_mut().zip(keys).rev() {
            match self.read(key, &input)? {
                Some(key) => *value = key,
                None => return Ok(Some(input)),
            }
        }
        if !input.change_path(path, |old| self.changed(old, assignment, right, operand))? {
            input.delete_paths(&mut [path.iter().cloned().collect()])?;
        }
        Ok(Some(input))
    }

    /// All the paths come first: while they are being found, the input is shared, and each change would copy it.
    #[inline(never)]
    pub(super) fn assign_each(
        &self,
        source: &Step,
        assignment: Assignment,
        right: &Step,
        mut input: Value,
    ) -> Outcome<Option<Value>> {
        let operand = output!(self.right_side(assignment, right, &input));
        let mut keys = Trail::new();
        let mut lengths = Buffer::new();
        self.follow(source, &input, &mut Trail::new(), &mut |_, trail| {
            or_unwind(keys.extend_from_slice(trail));
            or_unwind(lengths.push(trail.len()));
            Ok(())
        })?;

        let mut doomed = Array::default();
        let mut rest = &keys[..];
        for &len in lengths.iter() {
            tick();
            let path;
            (path, rest) = rest.split_at(len);
            check_path_len(len)?;
            let change = |old| self.changed(old, assignment, right, operand.clone());
            if matches!(assignment, Assignment::Set) {
                input.set_path(path, operand.clone())?;
            } else if !input.change_path(path, change)? {
                doomed.push(path.iter().cloned().collect());
            }
        }
        input.delete_paths(&mut doomed)?;
        Ok(Some(input))
    }
}

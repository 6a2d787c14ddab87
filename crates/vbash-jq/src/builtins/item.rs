//! What flows through a filter: a value, or in a path expression a value and where it lies.

use jaq_core::compile::TermId;
use jaq_core::{PathsPtr, ValX};

use super::{Context, Stream};
use crate::engine::Jq;
use crate::{Array, Outcome, Value};

/// A filter argument, with the names that it sees.
pub(super) type Closure<'a> = (TermId, Context<'a>);

pub(super) trait Item: Clone + 'static {
    fn value(&self) -> &Value;

    /// The outputs of `filter` for this input.
    fn through(self, filter: Closure<'_>) -> Stream<'_, Self>;

    /// Checks that a path may go on from here: by `key`, or by every key.
    fn check_step(&self, key: Option<&Value>) -> Outcome<()>;

    /// The item of a `child` of this one's value.
    fn step(&self, key: impl FnOnce() -> Value, child: Value) -> Self;

    /// The outputs of `filter`, which makes new values and knows nothing of paths.
    fn compute(self, filter: Closure<'_>) -> Stream<'_, Self>;

    /// The item of a new value that takes this one's place.
    fn replaced(&self, value: Value) -> Self;

    /// The same place with nothing in it, so that keeping it does not share the value.
    fn emptied(&self) -> Self;
}

impl Item for Value {
    fn value(&self) -> &Value {
        self
    }

    fn through(self, (id, context): Closure<'_>) -> Stream<'_> {
        id.run((context, self))
    }

    fn check_step(&self, _: Option<&Value>) -> Outcome<()> {
        Ok(())
    }

    fn step(&self, _: impl FnOnce() -> Value, child: Value) -> Self {
        child
    }

    fn compute(self, filter: Closure<'_>) -> Stream<'_> {
        self.through(filter)
    }

    fn replaced(&self, value: Value) -> Self {
        value
    }

    fn emptied(&self) -> Self {
        Value::Null
    }
}

/// Names the list in which jaq-core carries a path, which it does not export.
pub(super) trait CarriesTrail {
    type Trail;
}

impl<T> CarriesTrail for for<'a> fn((Context<'a>, (Value, T))) -> Stream<'a, (Value, T)> {
    type Trail = T;
}

/// The list is neither charged nor safe to drop when long, so it holds the whole path as one array. Once a filter
/// has left the path, the value that lies there comes first.
type Trail = <PathsPtr<Jq> as CarriesTrail>::Trail;

pub(super) type Located = (Value, Trail);

fn located(value: Value, path: Value) -> Located {
    (value, Trail::default().cons(path))
}

/// The path, and what lies there if that is not the item's own value.
fn unpack(trail: &Trail) -> (&Value, Option<&Value>) {
    trail
        .get(1)
        .map_or((trail.head().unwrap_or(&Value::Null), None), |path| {
            (path, trail.head())
        })
}

/// What `path(filter)` gives.
pub(super) fn paths_of(filter: Closure<'_>, input: Value) -> impl Iterator<Item = ValX<'_, Value>> {
    located(input, Array::default().into())
        .through(filter)
        .map(|item| {
            let (value, trail) = item?;
            match unpack(&trail) {
                (path, None) => Ok(path.clone()),
                _ => Err(error!("Invalid path expression with result {}", value.excerpt()).into()),
            }
        })
}

impl Item for Located {
    fn value(&self) -> &Value {
        &self.0
    }

    fn through(self, (id, context): Closure<'_>) -> Stream<'_, Self> {
        id.paths((context, self))
    }

    fn check_step(&self, key: Option<&Value>) -> Outcome<()> {
        let attempt = match key {
            _ if unpack(&self.1).1.is_none() => return Ok(()),
            Some(key) => format!("access element {} of", key.excerpt()),
            None => "iterate through".into(),
        };
        Err(error!(
            "Invalid path expression near attempt to {attempt} {}",
            self.0.excerpt()
        ))
    }

    fn step(&self, key: impl FnOnce() -> Value, child: Value) -> Self {
        let keys = unpack(&self.1).0.as_array().unwrap_or_default();
        located(child, keys.iter().cloned().chain([key()]).collect())
    }

    fn compute(self, filter: Closure<'_>) -> Stream<'_, Self> {
        Box::new(
            self.0
                .clone()
                .through(filter)
                .map(move |output| Ok(self.replaced(output?))),
        )
    }

    fn replaced(&self, value: Value) -> Self {
        let (path, original) = unpack(&self.1);
        let original = original.unwrap_or(&self.0);
        let (value, trail) = located(value, path.clone());
        if value.is_identical(original) {
            (value, trail)
        } else {
            (value, trail.cons(original.clone()))
        }
    }

    fn emptied(&self) -> Self {
        self.replaced(Value::Null)
    }
}

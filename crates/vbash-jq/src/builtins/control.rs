//! Generators, errors, comparisons, and the state of `foreach`.

use std::cell::RefCell;
use std::cmp::Ordering;

use jaq_core::box_iter::box_once;
use vbash_kernel::{Buffer, or_unwind};

use super::{Context, Item, Native, Outputs, Parameter, Stream, nothing, one, pop_arguments};
use crate::fused::Frame;
use crate::{Error, Outcome, Value, tick};

pub(super) const NATIVES: &[Native] = &[
    function!("==", |_, left, right| left.equals(&right).map(Value::from)),
    function!("!=", |_, left, right| left
        .equals(&right)
        .map(|equal| (!equal).into())),
    function!("<", |_, left, right| ordered(
        &left,
        &right,
        Ordering::is_lt
    )),
    function!("<=", |_, left, right| ordered(
        &left,
        &right,
        Ordering::is_le
    )),
    function!(">", |_, left, right| ordered(
        &left,
        &right,
        Ordering::is_gt
    )),
    function!(">=", |_, left, right| ordered(
        &left,
        &right,
        Ordering::is_ge
    )),
    function!("not", |input| Ok((!input.is_truthy()).into())),
    function!("error", |input| Err(Error::new(input))),
    path_aware!("empty", [], One, empty),
    path_aware!("select", [Value], One, select),
    path_aware!("first", [Source], One, first),
    path_aware!("last", [Source], One, last),
    path_aware!("_last_or_null", [Source], One, last_or_null),
    path_aware!("_limit", [Value, Source], Many, limit),
    path_aware!("_skip", [Value, Source], Many, skip),
    path_aware!("_alternative", [Source, Source], AsFilters, alternative),
    path_aware!("_no_tail_call", [Source], Many, no_tail_call),
    Native::new(
        "_fused",
        &[Parameter::Value; 1],
        Outputs::One,
        |(context, input)| fused(context, input),
    ),
    Native::new(
        "_fused",
        &[Parameter::Value; 2],
        Outputs::One,
        |(context, input)| fused(context, input),
    ),
    Native::new(
        "_fused",
        &[Parameter::Value; 3],
        Outputs::One,
        |(context, input)| fused(context, input),
    ),
    Native::new(
        "_fused",
        &[Parameter::Value; 4],
        Outputs::One,
        |(context, input)| fused(context, input),
    ),
    Native::new(
        "_range",
        &[Parameter::Value; 3],
        Outputs::Many,
        |(context, _)| range(context),
    ),
    Native::new("_new_cell", &[], Outputs::Many, |(context, input)| {
        new_cell(&context.data().program.cells, input)
    }),
    function!("_take_cell", runtime, |_, cell| Ok(runtime
        .program
        .cells
        .borrow_mut()
        .replace(&cell, Value::Null))),
    function!("_set_cell", runtime, |input, cell| {
        runtime
            .program
            .cells
            .borrow_mut()
            .replace(&cell, input.clone());
        Ok(input)
    }),
];

fn ordered(left: &Value, right: &Value, test: fn(Ordering) -> bool) -> Outcome {
    left.compare(right).map(|order| test(order).into())
}

/// The arguments are the number of a fused expression, and its variables.
fn fused(mut context: Context<'_>, input: Value) -> Stream<'_> {
    let program = context.data().program;
    let Some((step, variable_count)) = program.fused.get(pop_number(&mut context) as usize) else {
        return nothing();
    };
    let variables = pop_arguments(&mut context, *variable_count);
    let output = Frame::new(context.data(), &variables).single(step, input);
    output.transpose().map_or_else(nothing, one)
}

fn empty<T: Item>(_: Context, _: T) -> Stream<T> {
    nothing()
}

fn select<T: Item>(mut context: Context, item: T) -> Stream<T> {
    if context.pop_var().is_truthy() {
        one(Ok(item))
    } else {
        nothing()
    }
}

fn first<T: Item>(mut context: Context, item: T) -> Stream<T> {
    Box::new(item.through(context.pop_fun()).next().into_iter())
}

fn last<T: Item>(mut context: Context, item: T) -> Stream<T> {
    Box::new(
        item.through(context.pop_fun())
            .try_fold(None, |_, output| output.map(Some))
            .transpose()
            .into_iter(),
    )
}

fn last_or_null<T: Item>(mut context: Context, item: T) -> Stream<T> {
    let null = item.emptied();
    box_once(
        item.through(context.pop_fun())
            .try_fold(null, |_, output| output),
    )
}

/// A number that the prelude has checked.
fn pop_number(context: &mut Context) -> f64 {
    context.pop_var().as_f64().unwrap_or_default()
}

fn limit<T: Item>(mut context: Context, item: T) -> Stream<T> {
    let count = pop_number(&mut context).ceil() as usize;
    Box::new(item.through(context.pop_fun()).take(count))
}

fn skip<T: Item>(mut context: Context, item: T) -> Stream<T> {
    let count = pop_number(&mut context) as usize;
    let outputs = item.through(context.pop_fun()).enumerate();
    Box::new(
        outputs
            .filter(move |(index, output)| *index >= count || output.is_err())
            .map(|(_, output)| output),
    )
}

/// `//`. In a path expression, jaq-core's own keeps false outputs.
fn alternative<T: Item>(mut context: Context, item: T) -> Stream<T> {
    let (left, right) = (context.pop_fun(), context.pop_fun());
    let mut outputs = item
        .clone()
        .through(left)
        .filter(|output| output.as_ref().map_or(true, |it| it.value().is_truthy()));
    match outputs.next() {
        Some(head) => Box::new(std::iter::once(head).chain(outputs)),
        None => item.through(right),
    }
}

/// Holds the caller's bindings while the call runs, so that a chain of them is dropped one link at a time.
fn no_tail_call<T: Item>(mut context: Context, item: T) -> Stream<T> {
    let call = context.pop_fun();
    let bindings = call.1.clone();
    Box::new(item.through(call).inspect(move |_| _ = bindings.data()))
}

fn range(mut context: Context) -> Stream {
    let [start, end, step] = pop_arguments(&mut context, 3);
    match numbers(start, &end, &step) {
        Ok(numbers) => Box::new(numbers.map(Ok)),
        Err(error) => one(Err(error)),
    }
}

/// What `range` gives. The prelude has checked the step.
pub(crate) fn numbers(
    start: Value,
    end: &Value,
    step: &Value,
) -> Outcome<impl Iterator<Item = Value> + use<>> {
    let step = step.as_f64().unwrap_or_default();
    let Some((from, end)) = start.as_f64().zip(end.as_f64()) else {
        return Err(error!("Range bounds must be numeric"));
    };
    let is_past_end = move |number: &f64| {
        if step > 0.0 {
            *number >= end
        } else {
            *number <= end
        }
    };
    let numbers = std::iter::successors(Some(from), move |number| Some(number + step))
        .take_while(move |it| !is_past_end(it));
    // The first output is the argument itself, which may be a literal.
    let mut start = Some(start);
    Ok(numbers
        .inspect(|_| tick())
        .map(move |number| start.take().unwrap_or_else(|| number.into())))
}

/// The states of the running `foreach` loops. A filter refers to one by its number.
#[derive(Default)]
pub(crate) struct Cells {
    values: Buffer<Value>,
    free: Vec<usize>,
}

impl Cells {
    fn replace(&mut self, number: &Value, value: Value) -> Value {
        let cell = number
            .as_f64()
            .and_then(|number| self.values.get_mut(number as usize));
        cell.map(|cell| std::mem::replace(cell, value))
            .unwrap_or_default()
    }
}

/// Yields a cell's number once. Its length is unknown to jaq-core, which therefore keeps it until the loop ends.
struct CellOwner<'a> {
    cells: &'a RefCell<Cells>,
    number: usize,
    is_spent: bool,
}

fn new_cell(cells: &RefCell<Cells>, value: Value) -> Stream<'_> {
    let mut store = cells.borrow_mut();
    let number = store.free.pop().unwrap_or_else(|| {
        or_unwind(store.values.push(Value::Null));
        store.values.len() - 1
    });
    store.values[number] = value;
    Box::new(
        CellOwner {
            cells,
            number,
            is_spent: false,
        }
        .map(Ok),
    )
}

impl Iterator for CellOwner<'_> {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        (!std::mem::replace(&mut self.is_spent, true)).then(|| self.number.into())
    }
}

impl Drop for CellOwner<'_> {
    fn drop(&mut self) {
        let mut store = self.cells.borrow_mut();
        store.values[self.number] = Value::Null;
        store.free.push(self.number);
    }
}

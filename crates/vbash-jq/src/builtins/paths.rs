//! Indexing, paths and assignment.

use std::rc::Rc;

use jaq_core::ValX;
use jaq_core::box_iter::box_once;
use vbash_kernel::{Buffer, or_unwind};

use super::item::paths_of;
use super::{Closure, Context, Item, Native, Outputs, Parameter, Stream, nothing, one};
use crate::value::path_keys;
use crate::{Array, Outcome, Value, tick};

pub(super) const NATIVES: &[Native] = &[
    path_aware!("_get", [Value], One, get_constant),
    path_aware!("_index", [Value], One, index),
    path_aware!("_index_if_possible", [Value], One, index_if_possible),
    path_aware!("_children", [], Many, children),
    path_aware!("_children_if_any", [], Many, children_if_any),
    path_aware!("_computed", [Filter], AsFilters, computed),
    path_aware!("recurse", [], Many, descendants),
    path_aware!("getpath", [Value], One, get_path),
    function!("_constant", runtime, |_, number| Ok(constant(
        &runtime.program.constants,
        &number
    )
    .clone())),
    function!("setpath", |input, path, value| set_path(
        input, &path, value
    )),
    function!("delpaths", |input, paths| delete_paths(input, paths)),
    Native::new(
        "path",
        &[Parameter::Paths],
        Outputs::AsFilters,
        |(mut context, input)| Box::new(paths_of(context.pop_fun(), input)),
    ),
    Native::new(
        "_assign",
        &[Parameter::Paths, Parameter::Value],
        Outputs::One,
        |(mut context, input)| box_once(assign(input, context.pop_fun(), &context.pop_var())),
    ),
    Native::new(
        "_modify",
        &[Parameter::Paths, Parameter::Filter],
        Outputs::One,
        |(mut context, input)| box_once(modify(input, context.pop_fun(), &context.pop_fun())),
    ),
];

fn constant<'a>(constants: &'a [Value], number: &Value) -> &'a Value {
    number
        .as_f64()
        .and_then(|number| constants.get(number as usize))
        .unwrap_or(&Value::Null)
}

#[inline]
fn follow<T: Item>(item: T, keys: &[Value]) -> Outcome<T> {
    keys.iter().try_fold(item, |item, key| {
        item.check_step(Some(key))?;
        Ok(item.step(|| key.clone(), item.value().get(key)?))
    })
}

fn get_constant<T: Item>(mut context: Context, item: T) -> Stream<T> {
    let number = context.pop_var();
    one(follow(
        item,
        constant(&context.data().program.constants, &number)
            .as_array()
            .unwrap_or_default(),
    ))
}

fn get_path<T: Item>(mut context: Context, item: T) -> Stream<T> {
    one(path_keys(&context.pop_var()).and_then(|keys| follow(item, keys)))
}

fn index<T: Item>(mut context: Context, item: T) -> Stream<T> {
    one(follow(item, &[context.pop_var()]))
}

fn index_if_possible<T: Item>(mut context: Context, item: T) -> Stream<T> {
    let key = context.pop_var();
    match item.check_step(Some(&key)) {
        Ok(()) => Box::new(follow(item, &[key]).ok().map(Ok).into_iter()),
        Err(error) => one(Err(error)),
    }
}

fn child<T: Item>(item: &T, position: usize) -> Option<T> {
    tick();
    let value = item.value();
    Some(item.step(|| value.key_at(position), value.child(position)?))
}

fn children<T: Item>(_: Context, item: T) -> Stream<T> {
    match item
        .check_step(None)
        .and_then(|()| item.value().child_count())
    {
        Ok(count) => Box::new(
            (0..count)
                .filter_map(move |position| child(&item, position))
                .map(Ok),
        ),
        Err(error) => one(Err(error)),
    }
}

fn children_if_any<T: Item>(context: Context, item: T) -> Stream<T> {
    if item.value().is_container() || item.check_step(None).is_err() {
        children(context, item)
    } else {
        nothing()
    }
}

/// `..`, with a stack of its own, so that no depth is too much.
fn descendants<T: Item>(_: Context, root: T) -> Stream<T> {
    let mut ancestors: Buffer<(T, usize)> = Buffer::new();
    let mut first = Some(root);
    Box::new(std::iter::from_fn(move || {
        let mut next = first.take();
        while next.is_none() {
            let (parent, position) = ancestors.last_mut()?;
            if let Err(error) = parent.check_step(None) {
                ancestors.clear();
                return Some(Err(error.into()));
            }
            next = child(parent, *position);
            *position += 1;
            if next.is_none() {
                ancestors.pop();
            }
        }
        next.inspect(|item| {
            if item.value().is_container() {
                or_unwind(ancestors.push((item.clone(), 0)));
            }
        })
        .map(Ok)
    }))
}

fn computed<T: Item>(mut context: Context, item: T) -> Stream<T> {
    item.compute(context.pop_fun())
}

fn set_path(mut input: Value, path: &Value, value: Value) -> Outcome {
    input.set_path(path_keys(path)?, value).map(|()| input)
}

fn delete_paths(mut input: Value, paths: Value) -> Outcome {
    let Value::Array(mut paths) = paths else {
        return Err(error!("Paths must be specified as an array"));
    };
    input
        .delete_paths(&mut Rc::make_mut(&mut paths)[..])
        .map(|()| input)
}

/// All the paths come first: while they are being found, the input is shared, and each change would copy it.
fn all_paths<'a>(paths: Closure<'a>, input: &Value) -> ValX<'a, Array, Value> {
    let mut found = Array::default();
    paths_of(paths, input.clone())
        .try_for_each(|path| path.map(|path| found.push(path)))
        .map(|()| found)
}

fn assign<'a>(input: Value, paths: Closure<'a>, value: &Value) -> ValX<'a, Value> {
    Ok(all_paths(paths, &input)?
        .iter()
        .try_fold(input, |input, path| set_path(input, path, value.clone()))?)
}

/// `|=` takes the update's first output, and deletes the paths for which it has none.
fn modify<'a>(mut input: Value, paths: Closure<'a>, update: &Closure<'a>) -> ValX<'a, Value> {
    let mut doomed = Vec::new();
    for path in all_paths(paths, &input)?.iter() {
        let keys = path_keys(path)?;
        let change = |old: Value| old.through(update.clone()).next().transpose();
        if !input.change_path(keys, change)? {
            doomed.push(path.clone());
        }
    }
    input.delete_paths(&mut doomed)?;
    Ok(input)
}

//! Arrays and objects.

use std::cmp::Ordering;
use std::rc::Rc;

use vbash_kernel::{Buffer, memory_left, or_unwind};

use super::{Native, Outputs};
use crate::value::{Keys, Ranked, boxed_buffer, sort_values, sorted_order};
use crate::{Array, Object, Outcome, Text, Value, tick};

pub(super) const NATIVES: &[Native] = &[
    function!("length", |input| length(&input)),
    function!("type", |input| Ok(input.kind().into())),
    function!("add", |input| add(input)),
    function!("keys", |input| sorted_keys(&input)),
    function!("keys_unsorted", |input| Ok(keys(&input)?.collect())),
    function!("has", |input, key| input.has(&key).map(Value::from)),
    function!("contains", |input, part| input
        .contains(&part)
        .map(Value::from)),
    function!("to_entries", |input| to_entries(&input)),
    function!("from_entries", |input| from_entries(&input)),
    function!("sort", |input| sort(input)),
    function!("unique", |input| unique(&input, &input)),
    function!("min", |input| extreme(&input, &input, Ordering::is_lt)),
    function!("max", |input| extreme(&input, &input, Ordering::is_ge)),
    function!("_sort_by", |input, keys| sort_by(&input, keys)),
    function!("_group_by", |input, keys| group_by(&input, keys)),
    function!("_unique_by", |input, keys| unique(&input, &keys)),
    function!("_min_by", |input, keys| extreme(
        &input,
        &keys,
        Ordering::is_lt
    )),
    function!("_max_by", |input, keys| extreme(
        &input,
        &keys,
        Ordering::is_ge
    )),
    function!("_flatten", |input, depth| flatten(
        &input,
        depth.as_f64().unwrap_or(f64::INFINITY)
    )),
    function!("reverse", |input| reverse(&input)),
    function!("bsearch", |input, target| binary_search(&input, &target)),
];

const NOT_SORTABLE: &str = "cannot be sorted, as it is not an array";

fn length(value: &Value) -> Outcome {
    match value {
        Value::Null => Ok(0usize.into()),
        Value::Bool(_) => Err(value.error("has no length")),
        Value::Number(number) if number.value().is_sign_negative() => Ok(number.negated().into()),
        Value::Number(_) => Ok(value.clone()),
        Value::String(text) => Ok(text.char_count().into()),
        _ => value.child_count().map(Value::from),
    }
}

fn add(items: Value) -> Outcome {
    let mut sum = Value::Null;
    items.give_children(|item| {
        sum = (std::mem::take(&mut sum) + item)?;
        Ok(())
    })?;
    Ok(sum)
}

fn keys(value: &Value) -> Outcome<impl Iterator<Item = Value>> {
    let count = value
        .child_count()
        .map_err(|_| value.error("has no keys"))?;
    Ok((0..count).map(|position| value.key_at(position)))
}

fn sorted_keys(value: &Value) -> Outcome {
    let Value::Object(object) = value else {
        return Ok(keys(value)?.collect());
    };
    Ok(object
        .sorted_entries()
        .iter()
        .map(|(key, _)| Value::from(Text::clone(key)))
        .collect())
}

fn to_entries(value: &Value) -> Outcome {
    let names = Keys::distinct(["key", "value"].into_iter().map(Text::from));
    let names = Rc::new(names.expect("the names differ"));
    let entry = |(key, value): (Value, &Value)| {
        let mut fields = boxed_buffer(2);
        or_unwind(fields.push(key));
        or_unwind(fields.push(value.clone()));
        Value::from(Object::with_keys(&names, fields))
    };
    Ok(keys(value)?.zip(value.children()?).map(entry).collect())
}

fn from_entries(entries: &Value) -> Outcome {
    let key_names = ["key", "Key", "name", "Name"].map(Value::from);
    let value_names = ["value", "Value"].map(Value::from);
    let mut object = Object::with_capacity(entries.child_count()?);
    // An entry that cannot be read is reported before a key that is not a string.
    let mut bad_key = None;
    for entry in entries.children()? {
        let mut key = Value::Null;
        for name in &key_names {
            key = entry.get(name)?;
            if key.is_truthy() {
                break;
            }
        }
        let value_name = &value_names[usize::from(!entry.has(&value_names[0])?)];
        let value = entry.get(value_name)?;
        match key.into_key() {
            Ok(key) => object.insert(key, value),
            Err(error) => bad_key = bad_key.or(Some(error)),
        }
    }
    bad_key.map_or(Ok(object.into()), Err)
}

fn sort(input: Value) -> Outcome {
    let Value::Array(mut items) = input else {
        return Err(input.error(NOT_SORTABLE));
    };
    // Sorting in place is slower, and needs less than half of the memory.
    if size_of_val(&items[..]) * 2 < memory_left() {
        return Ok(items.pick(positions(&sorted_order(&items)?)));
    }
    sort_values(&mut Rc::make_mut(&mut items)[..])?;
    Ok(Value::Array(items))
}

/// The items, and the key of each.
fn with_keys<'i, 'k>(items: &'i Value, keys: &'k Value) -> Outcome<(&'i Array, &'k [Value])> {
    match (items, keys) {
        (Value::Array(items), Value::Array(keys)) => {
            Ok((items, &keys[..keys.len().min(items.len())]))
        }
        _ => Err(items.error_with(keys, "cannot be sorted, as they are not both arrays")),
    }
}

fn positions(order: &[Ranked]) -> impl ExactSizeIterator<Item = usize> {
    order.iter().map(|ranked| ranked.position)
}

/// The runs of equal keys.
fn groups<'a>(order: &'a [Ranked], keys: &'a [Value]) -> impl Iterator<Item = &'a [Ranked]> {
    order.chunk_by(|left, right| keys[left.position] == keys[right.position])
}

fn sort_by(items: &Value, key_list: Value) -> Outcome {
    let (items, keys) = with_keys(items, &key_list)?;
    let order = sorted_order(keys)?;
    // The keys make room for the result.
    drop(key_list);
    Ok(items.pick(positions(&order)))
}

fn group_by(items: &Value, key_list: Value) -> Outcome {
    let (items, keys) = with_keys(items, &key_list)?;
    let order = sorted_order(keys)?;
    let mut sizes = Buffer::new();
    for group in groups(&order, keys) {
        or_unwind(sizes.push(group.len()));
    }
    // The keys make room for the result.
    drop(key_list);
    let mut rest = &order[..];
    let next_group = |&size: &usize| {
        let group;
        (group, rest) = rest.split_at(size);
        items.pick(positions(group))
    };
    Ok(sizes.iter().map(next_group).collect())
}

fn unique(items: &Value, keys: &Value) -> Outcome {
    if std::ptr::eq(items, keys) && items.as_array().is_none() {
        return Err(items.error(NOT_SORTABLE));
    }
    let (items, keys) = with_keys(items, keys)?;
    let order = sorted_order(keys)?;
    let mut firsts = Buffer::new();
    for group in groups(&order, keys) {
        or_unwind(firsts.push(group[0].position));
    }
    Ok(items.pick(firsts.iter().copied()))
}

/// The item whose key beats all those before it.
fn extreme(items: &Value, keys: &Value, beats: fn(Ordering) -> bool) -> Outcome {
    let (Value::Array(items), Value::Array(keys)) = (items, keys) else {
        return Err(items.error_with(keys, "cannot be iterated over"));
    };
    let mut best = 0;
    for (position, key) in keys.iter().enumerate().skip(1) {
        if beats(key.compare(&keys[best])?) {
            best = position;
        }
    }
    Ok(items.item(best).unwrap_or_default())
}

fn flatten(value: &Value, depth: f64) -> Outcome {
    let mut flat = Array::default();
    let mut open = Buffer::new();
    for child in value.children()? {
        or_unwind(open.push(std::slice::from_ref(child).iter()));
        while let Some(rest) = open.last_mut() {
            tick();
            match rest.next() {
                // Counting down a fraction never reaches zero, so that jq flattens all the way.
                Some(Value::Array(inner)) if (open.len() - 1) as f64 != depth => {
                    or_unwind(open.push(inner.iter()))
                }
                Some(item) => flat.push(item.clone()),
                None => drop(open.pop()),
            }
        }
    }
    Ok(flat.into())
}

fn reverse(value: &Value) -> Outcome {
    if let Value::Array(items) = value {
        return Ok(items.pick((0..items.len()).rev()));
    }
    let count = length(value)?.as_f64().unwrap_or_default().ceil() as usize;
    (0..count)
        .rev()
        .map(|position| value.get(&position.into()))
        .collect()
}

fn binary_search(items: &Value, target: &Value) -> Outcome {
    let items = items
        .as_array()
        .ok_or_else(|| items.error("cannot be searched from"))?;
    let (mut start, mut end) = (0, items.len());
    while start < end {
        let middle = start + (end - start) / 2;
        match target.compare(&items[middle])? {
            Ordering::Equal => return Ok(middle.into()),
            Ordering::Less => end = middle,
            Ordering::Greater => start = middle + 1,
        }
    }
    Ok((-1.0 - start as f64).into())
}

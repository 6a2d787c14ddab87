//! Arrays and objects.

use std::cmp::Ordering;
use std::rc::Rc;

use jaq_core::ValT;
use vbash_kernel::{Buffer, or_unwind};

use super::{Native, Outputs};
use crate::value::sort_by_key;
use crate::{Array, Outcome, Value, tick};

pub(super) const NATIVES: &[Native] = &[
    function!("length", |input| length(&input)),
    function!("type", |input| Ok(input.kind().into())),
    function!("add", |input| input
        .children()?
        .try_fold(Value::Null, |sum, item| sum + item.clone())),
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
    function!("_sort_by", |input, keys| Ok(items_of(&sorted_pairs(
        &input, &keys
    )?))),
    function!("_group_by", |input, keys| Ok(groups(&sorted_pairs(
        &input, &keys
    )?)
    .map(items_of)
    .collect())),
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
        .map(|(key, _)| Value::from(key.clone()))
        .collect())
}

fn to_entries(value: &Value) -> Outcome {
    let entries = keys(value)?.zip(value.children()?);
    Ok(entries
        .map(|(key, value)| Value::from_iter([("key", key), ("value", value.clone())]))
        .collect())
}

fn from_entries(entries: &Value) -> Outcome {
    let key_names = ["key", "Key", "name", "Name"].map(Value::from);
    let value_names = ["value", "Value"].map(Value::from);
    let mut pairs = Buffer::new();
    for entry in entries.children()? {
        let mut key = Value::Null;
        for name in &key_names {
            key = if key.is_truthy() {
                key
            } else {
                entry.get(name)?
            };
        }
        let value_name = &value_names[usize::from(!entry.has(&value_names[0])?)];
        or_unwind(pairs.push((key, entry.get(value_name)?)));
    }
    Value::from_map(pairs.drain(..).inspect(|_| tick()))
}

fn sort(input: Value) -> Outcome {
    let Value::Array(mut items) = input else {
        return Err(input.error(NOT_SORTABLE));
    };
    sort_by_key(&mut Rc::make_mut(&mut items)[..], |item| item)?;
    Ok(Value::Array(items))
}

/// A key and its item.
type Pair<'a> = (Value, &'a Value);

fn sorted_pairs<'a>(items: &'a Value, keys: &Value) -> Outcome<Buffer<Pair<'a>>> {
    let (Value::Array(key_list), Value::Array(item_list)) = (keys, items) else {
        return Err(items.error_with(keys, "cannot be sorted, as they are not both arrays"));
    };
    // Keys come wrapped in arrays. If each holds one value, comparing those is the same and quicker.
    let are_all_single = !std::ptr::eq(items, keys)
        && key_list
            .iter()
            .all(|key| matches!(key.as_array(), Some([_])));
    let mut pairs = or_unwind(Buffer::with_capacity(item_list.len()));
    for (key, item) in keys.children()?.zip(item_list.iter()) {
        or_unwind(
            pairs.push((
                key.child(0)
                    .filter(|_| are_all_single)
                    .unwrap_or(key)
                    .clone(),
                item,
            )),
        );
    }
    sort_by_key(&mut pairs, |(key, _)| key)?;
    Ok(pairs)
}

fn items_of(pairs: &[Pair]) -> Value {
    pairs.iter().map(|&(_, item)| item.clone()).collect()
}

fn groups<'a>(pairs: &'a [Pair<'a>]) -> impl Iterator<Item = &'a [Pair<'a>]> {
    pairs.chunk_by(|left, right| left.0 == right.0)
}

fn unique(items: &Value, keys: &Value) -> Outcome {
    if std::ptr::eq(items, keys) && items.as_array().is_none() {
        return Err(items.error(NOT_SORTABLE));
    }
    Ok(groups(&sorted_pairs(items, keys)?)
        .map(|group| group[0].1.clone())
        .collect())
}

/// The item whose key beats all those before it.
fn extreme(items: &Value, keys: &Value, beats: fn(Ordering) -> bool) -> Outcome {
    let (keys, items) = keys
        .as_array()
        .zip(items.as_array())
        .ok_or_else(|| items.error_with(keys, "cannot be iterated over"))?;
    let mut best = 0;
    for (position, key) in keys.iter().enumerate().skip(1) {
        if beats(key.compare(&keys[best])?) {
            best = position;
        }
    }
    Ok(items.get(best).cloned().unwrap_or_default())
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

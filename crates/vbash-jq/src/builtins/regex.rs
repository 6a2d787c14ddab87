//! Regular expressions, in Oniguruma's syntax on the toolkit's engine.

use std::rc::Rc;

use bstr::ByteSlice;
use jaq_core::ValX;
use vbash_toolkit::regex::{self, Options, Regex, Syntax};

use super::{Item, Native, Outputs, Parameter, Stream};
use crate::engine::catchable;
use crate::fused::Take;
use crate::{Array, Error, Host, Outcome, Text, Value};

pub(super) const NATIVES: &[Native] = &[
    function!("test", runtime, |input, pattern, flags| Search::new(
        runtime.host,
        &input,
        &pattern,
        &flags
    )?
    .test()),
    function!("_matches", runtime, |input, pattern, flags| Search::new(
        runtime.host,
        &input,
        &pattern,
        &flags
    )?
    .matches()),
    function!("_split", runtime, |input, pattern, flags| Search::new(
        runtime.host,
        &input,
        &pattern,
        &flags
    )?
    .split()),
    Native::new(
        "_sub",
        &[Parameter::Value, Parameter::Value, Parameter::Filter],
        Outputs::Many,
        |(mut context, input)| {
            let (pattern, flags, replacement) =
                (context.pop_var(), context.pop_var(), context.pop_fun());
            let replace = |groups: Value, insert: Take| {
                let mut outputs = groups.through(replacement.clone());
                outputs.try_for_each(|output| Ok(insert(output?)?))
            };
            let host = context.data().host;
            outputs(substitute(host, &input, &pattern, &flags, replace))
        },
    ),
];

/// The outputs of `sub`. For each match, `replace` is given the named groups, and inserts its outputs.
pub(crate) fn substitute<E: From<Error>>(
    host: &dyn Host,
    input: &Value,
    pattern: &Value,
    flags: &Value,
    replace: impl Fn(Value, Take) -> Result<(), E>,
) -> Result<Array, E> {
    Search::new(host, input, pattern, flags)?.substitute(replace)
}

fn outputs(results: ValX<Array, Value>) -> Stream {
    match results {
        Ok(results) => {
            Box::new((0..results.len()).map(move |position| Ok(results[position].clone())))
        }
        Err(error) => Box::new(std::iter::once(Err(error))),
    }
}

/// Where a match lies, followed by where each group that took part does.
type Groups = Vec<Option<std::ops::Range<usize>>>;

/// A pattern on its way through a text.
struct Search {
    regex: Rc<Regex>,
    text: Text,
    is_global: bool,
    skips_empty: bool,
    wants_longest: bool,
    /// Where the next match may start.
    start: Option<usize>,
}

impl Search {
    fn new(host: &dyn Host, input: &Value, pattern: &Value, letters: &Value) -> Outcome<Self> {
        let text = input
            .as_text()
            .ok_or_else(|| input.error("cannot be matched, as it is not a string"))?
            .clone();
        let pattern = pattern
            .as_text()
            .ok_or_else(|| pattern.error("is not a string"))?;
        let letters = match letters {
            Value::Null => &Text::default(),
            _ => letters
                .as_text()
                .ok_or_else(|| letters.error("is not a string"))?,
        };
        if letters.find_not_byteset("gixnsmpl").is_some() {
            return Err(error!("{letters} is not a valid modifier string"));
        }
        let has = |letter| letters.contains(&letter);
        let options = Options {
            ignore_case: has(b'i'),
            ignore_whitespace: has(b'x'),
            dot_all: has(b'm') || has(b'p'),
            longest: has(b'l'),
            ..Options::new(Syntax::Oniguruma, true)
        };
        let regex = regex::compile(host.process(), pattern, options)
            .map_err(|error| catchable(error.context("Regex failure")))?;
        Ok(Self {
            regex,
            text,
            is_global: has(b'g'),
            skips_empty: has(b'n'),
            wants_longest: options.longest,
            start: Some(0),
        })
    }

    fn test(mut self) -> Outcome {
        let found = if self.skips_empty {
            self.next()?.is_some()
        } else {
            self.regex.is_match(&self.text).map_err(catchable)?
        };
        Ok(found.into())
    }

    /// The next match, and its groups.
    fn next(&mut self) -> Outcome<Option<(std::ops::Range<usize>, Groups)>> {
        while let Some(start) = self.start.take() {
            let Some(groups) = self.find(start)? else {
                break;
            };
            let whole = groups.first().cloned().flatten().unwrap_or(start..start);
            let is_skipped = whole.is_empty() && self.skips_empty;
            let step = if whole.is_empty() {
                bstr::decode_utf8(&self.text[whole.end..]).1.max(1)
            } else {
                0
            };
            self.start = Some(whole.end + step)
                .filter(|&next| next <= self.text.len() && (self.is_global || is_skipped));
            if !is_skipped {
                return Ok(Some((whole, groups)));
            }
        }
        Ok(None)
    }

    /// The first match from `start` on, or with the flag `l` the longest, wherever it is.
    fn find(&self, mut start: usize) -> Outcome<Option<Groups>> {
        let whole = |groups: &Groups| groups.first().cloned().flatten().unwrap_or_default();
        let mut best: Option<Groups> = None;
        while start <= self.text.len()
            && let Some(found) = self.find_groups(start)?
        {
            if !self.wants_longest {
                return Ok(Some(found));
            }
            let span = whole(&found);
            start = span.start + bstr::decode_utf8(&self.text[span.start..]).1.max(1);
            best = best
                .filter(|best| whole(best).len() >= span.len())
                .or(Some(found));
        }
        Ok(best)
    }

    fn find_groups(&self, start: usize) -> Outcome<Option<Groups>> {
        let found = self
            .regex
            .captures_at(&self.text, start)
            .map_err(catchable)?;
        let groups = 0..=self.regex.group_count();
        Ok(found.map(|found| groups.map(|group| found.get(group)).collect()))
    }

    fn part(&self, range: std::ops::Range<usize>) -> Value {
        Text::valid(self.text.get(range).unwrap_or_default()).into()
    }

    /// An array of what `match` gives.
    fn matches(mut self) -> Outcome {
        let mut matches = Array::default();
        // The characters before the latest match, so that a long text is counted only once.
        let (mut counted_bytes, mut counted_chars) = (0, 0);
        while let Some((whole, groups)) = self.next()? {
            counted_chars += Text::count_chars(&self.text[counted_bytes..whole.start]);
            counted_bytes = whole.start;
            let fields = |range: Option<std::ops::Range<usize>>| {
                let Some(range) = range else {
                    return [
                        ("offset", Value::from(-1.0)),
                        ("string", Value::Null),
                        ("length", Value::from(0.0)),
                    ];
                };
                let offset = match self.text.get(counted_bytes..range.start) {
                    Some(between) => counted_chars + Text::count_chars(between),
                    None => Text::count_chars(&self.text[..range.start]),
                };
                let length = Text::count_chars(&self.text[range.clone()]);
                [
                    ("offset", offset.into()),
                    ("length", length.into()),
                    ("string", self.part(range)),
                ]
            };
            let captures = groups
                .into_iter()
                .enumerate()
                .skip(1)
                .map(|(group, range)| {
                    let mut fields = fields(range.clone());
                    if range.is_some_and(|range| range.is_empty()) {
                        fields.swap(1, 2);
                    }
                    let name = self
                        .regex
                        .group_name(group)
                        .map_or(Value::Null, Value::from);
                    fields
                        .into_iter()
                        .chain([("name", name)])
                        .collect::<Value>()
                });
            matches.push(
                fields(Some(whole))
                    .into_iter()
                    .chain([("captures", captures.collect())])
                    .collect(),
            );
        }
        Ok(matches.into())
    }

    fn split(mut self) -> Outcome {
        let (mut parts, mut done) = (Array::default(), 0);
        while let Some((whole, _)) = self.next()? {
            parts.push(self.part(done..whole.start));
            done = whole.end;
        }
        parts.push(self.part(done..self.text.len()));
        Ok(parts.into())
    }

    /// The nth result is made of the nth output of the replacement at each match.
    fn substitute<E: From<Error>>(
        mut self,
        replace: impl Fn(Value, Take) -> Result<(), E>,
    ) -> Result<Array, E> {
        let (mut results, mut done) = (Array::default(), 0);
        while let Some((whole, groups)) = self.next()? {
            let named = groups
                .into_iter()
                .enumerate()
                .skip(1)
                .filter_map(|(group, range)| {
                    Some((
                        self.regex.group_name(group)?,
                        range.map(|range| self.part(range)).unwrap_or_default(),
                    ))
                });
            let mut position = 0;
            replace(named.collect(), &mut |inserted| {
                let piece = (self.part(done..whole.start) + inserted)?;
                results.pad_to(position + 1);
                results[position] = (std::mem::take(&mut results[position]) + piece)?;
                position += 1;
                Ok(())
            })?;
            done = whole.end;
        }
        if results.is_empty() {
            results.push(Value::Null);
            done = 0;
        }
        for result in results.iter_mut() {
            *result = (std::mem::take(result) + self.part(done..self.text.len()))?;
        }
        Ok(results)
    }
}

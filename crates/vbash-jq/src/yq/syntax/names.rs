//! The names of the functions.

use std::ops::RangeInclusive;

pub(super) struct Function {
    pub(super) name: &'static str,
    synonyms: &'static str,
    pub(super) arity: RangeInclusive<usize>,
}

macro_rules! functions {
    ($($arity:expr => [$($name:literal $(= $synonyms:literal)?),*],)*) => {
        &[$($(Function { name: $name, synonyms: concat!($($synonyms)?), arity: $arity },)*)*]
    };
}

#[rustfmt::skip]
const FUNCTIONS: &[Function] = functions! {
    0..=0 => [
        "length", "keys", "not", "to_entries", "from_entries", "path", "key", "is_key", "parents", "root", "sort",
        "reverse", "unique", "min", "max", "any", "all", "trim", "to_string", "to_number", "kind", "line", "column",
        "upcase" = "ascii_upcase", "downcase" = "ascii_downcase", "document_index" = "di", "file_index" = "fi",
        "filename", "split_doc", "array_to_map", "envsubst", "now", "tag" = "type", "style", "anchor", "alias",
        "head_comment", "line_comment", "foot_comment", "@json", "@xml", "@yaml", "@props" = "to_props",
        "@csv" = "to_csv", "@tsv" = "to_tsv", "@base64", "@base64d", "@uri", "@urid", "@sh",
        "from_yaml" = "from_json @yamld @jsond", "from_xml" = "@xmld", "from_csv" = "@csvd", "from_tsv" = "@tsvd"
    ],
    0..=1 => ["flatten", "parent", "first", "to_json", "to_yaml", "to_xml"],
    1..=1 => [
        "select", "has", "map", "map_values", "filter", "with_entries", "del", "del_paths", "sort_by", "sort_keys",
        "unique_by", "group_by", "any_c", "all_c", "contains", "join", "split", "explode", "pick", "omit", "eval",
        "error", "load", "load_str" = "str_load", "load_xml" = "xml_load"
    ],
    1..=2 => ["test", "match", "capture"],
    2..=2 => ["with", "set_path", "sub"],
};

/// yq has these too.
const UNSUPPORTED: &str = "format_datetime from_unix to_unix tz with_dtf shuffle pivot from_props @propsd load_props \
    load_base64 system to_kyaml @kyaml";

/// A name may also be written in camel case, or in one word.
fn is_same(name: &str, word: &str) -> bool {
    let letters = |text: &str| text.replace('_', "").to_ascii_lowercase();
    letters(name) == letters(word)
}

pub(super) fn function(word: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| {
        is_same(function.name, word)
            || function
                .synonyms
                .split_whitespace()
                .any(|it| is_same(it, word))
    })
}

pub(super) fn is_unsupported(word: &str) -> bool {
    UNSUPPORTED
        .split_whitespace()
        .any(|name| is_same(name, word))
}

/// What `.a style = "double"` and its like set.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::yq) enum Property {
    Tag,
    Style,
    Anchor,
    Alias,
    HeadComment,
    LineComment,
    FootComment,
    Comments,
}

impl Property {
    pub(in crate::yq) fn named(word: &str) -> Option<Self> {
        Some(
            match function(word).map_or(word, |function| function.name) {
                "tag" => Self::Tag,
                "style" => Self::Style,
                "anchor" => Self::Anchor,
                "alias" => Self::Alias,
                "head_comment" => Self::HeadComment,
                "line_comment" => Self::LineComment,
                "foot_comment" => Self::FootComment,
                "comments" => Self::Comments,
                _ => return None,
            },
        )
    }
}

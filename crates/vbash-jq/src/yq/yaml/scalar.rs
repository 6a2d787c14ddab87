//! The types of plain scalars, and the styles that a text can be written in.

use crate::yq::node::{BOOL, FLOAT, INT, MERGE, NULL, STR, Style, TIMESTAMP};

pub(in crate::yq) fn implied_tag(text: &str) -> &'static str {
    let starts_as_number =
        text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first));
    match text {
        "" | "~" | "null" | "Null" | "NULL" => NULL,
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => BOOL,
        "<<" => MERGE,
        _ if !starts_as_number => STR,
        _ if is_timestamp(text) => TIMESTAMP,
        _ if parse_integer(text).is_some() || text.parse::<u64>().is_ok() => INT,
        _ if parse_float(text).is_some() => FLOAT,
        _ => STR,
    }
}

/// Leading zeros do not make it octal.
pub(in crate::yq) fn parse_integer(text: &str) -> Option<i64> {
    let text = text.replace('_', "");
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(&text);
    let radix = match unsigned.get(..2) {
        Some("0x" | "0X") => 16,
        Some("0o") => 8,
        Some("0b") => 2,
        _ => return text.parse().ok(),
    };
    let sign = &text[..text.len() - unsigned.len()];
    let digits = Some(&unsigned[2..]).filter(|digits| !digits.starts_with(['-', '+']))?;
    i64::from_str_radix(&format!("{sign}{digits}"), radix).ok()
}

pub(in crate::yq) fn parse_float(text: &str) -> Option<f64> {
    match text.strip_prefix(['-', '+']).unwrap_or(text) {
        ".inf" | ".Inf" | ".INF" if text.starts_with('-') => Some(f64::NEG_INFINITY),
        ".inf" | ".Inf" | ".INF" => Some(f64::INFINITY),
        ".nan" | ".NaN" | ".NAN" => Some(f64::NAN),
        _ => text
            .replace('_', "")
            .parse()
            .ok()
            .filter(|it: &f64| it.is_finite()),
    }
}

fn is_timestamp(text: &str) -> bool {
    let Some((date, time)) = text.split_at_checked("2000-01-01".len()) else {
        return false;
    };
    let is_date = date.matches('-').count() == 2 && date.parse::<jiff::civil::Date>().is_ok();
    is_date
        && match time.as_bytes() {
            [] => true,
            [b' ', _, _, b':', _, _, b':', ..] => time[1..].parse::<jiff::civil::Time>().is_ok(),
            [b'T' | b't', _, _, b':', _, _, b':', ..] => text.parse::<jiff::Timestamp>().is_ok(),
            _ => false,
        }
}

/// Whether YAML 1.1 takes it for true or false.
pub(in crate::yq) fn is_old_boolean(text: &[u8]) -> bool {
    let words = ["y", "yes", "n", "no", "on", "off"];
    words
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

pub(super) fn is_printable(character: char) -> bool {
    crate::tick();
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}')
        && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

/// The style that is nearest to `wanted` and can hold `text`.
pub(super) fn possible_style(text: &str, wanted: Style, is_in_flow: bool, is_key: bool) -> Style {
    let needs_escapes =
        text.contains(" \n") || !text.chars().all(|it| it == '\t' || is_printable(it));
    let has_lines = text.contains('\n');
    match wanted {
        _ if needs_escapes || (has_lines && is_key) => Style::Double,
        Style::Double => Style::Double,
        Style::Single if text.contains("\n ") || text.contains('\t') => Style::Double,
        Style::Single => Style::Single,
        Style::Literal | Style::Folded if text.is_empty() || text.ends_with(' ') => Style::Double,
        Style::Literal | Style::Folded if is_in_flow || is_key => Style::Double,
        Style::Literal | Style::Folded => wanted,
        _ if has_lines => possible_style(text, Style::Literal, is_in_flow, is_key),
        _ if text.contains('\t') => Style::Double,
        _ if text.is_empty() && (is_in_flow || is_key) => Style::Single,
        _ if has_indicators(text, is_in_flow) => Style::Single,
        _ => Style::Plain,
    }
}

fn has_indicators(text: &str, is_in_flow: bool) -> bool {
    let starts_with_one = match text.as_bytes() {
        [] => false,
        [b'-' | b'?'] | [b'-' | b'?', b' ', ..] => true,
        [first, ..] => b" #,[]{}&*!|>'\"%@`".contains(first),
    };
    starts_with_one
        || text.starts_with("---")
        || text.starts_with("...")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
        || (is_in_flow && text.contains([',', '?', ':', '[', ']', '{', '}']))
}

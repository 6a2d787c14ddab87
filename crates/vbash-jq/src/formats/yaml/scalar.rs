//! What a scalar without quotes means, and which strings can be written so.

use vbash_kernel::{Error, Result};

use crate::{Number, Value};

/// The value of a plain scalar, unless it is a string.
pub(super) fn resolve(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        ".nan" | ".NaN" | ".NAN" => f64::NAN.into(),
        _ if matches!(unsigned, ".inf" | ".Inf" | ".INF") => if text.starts_with('-') {
            f64::NEG_INFINITY
        } else {
            f64::INFINITY
        }
        .into(),
        _ => match unsigned.as_bytes() {
            [b'0', b'x', ..] => Number::parse_radix(text.strip_prefix("0x")?, 16)?.into(),
            [b'0', b'o', ..] => Number::parse_radix(text.strip_prefix("0o")?, 8)?.into(),
            // As in YAML 1.1, on which files with `mode: 0644` rely.
            [b'0', b'0'..=b'9', ..] if !text.contains('.') => Number::parse_radix(text, 8)?.into(),
            [b'0'..=b'9' | b'.', ..] => Number::parse(text.as_bytes())?.into(),
            _ => return None,
        },
    })
}

/// The value of a scalar that has the tag `!!name`.
pub(super) fn tagged(text: &str, name: &str) -> Result<Value> {
    let kind = match name {
        "null" => "null",
        "bool" => "boolean",
        "int" | "float" => "number",
        _ => return Ok(text.into()),
    };
    let value = resolve(text).filter(|value| value.kind() == kind);
    value.ok_or_else(|| {
        Error::new(format_args!(
            "{} is not a valid !!{name}",
            Value::from(text).excerpt()
        ))
    })
}

/// Whether a character may stand for itself outside double quotes.
pub(super) fn is_printable(character: char) -> bool {
    crate::tick();
    !character.is_control()
        && !matches!(
            character,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// Whether a string without quotes would be read back as it is, by readers of YAML 1.1 too.
pub(super) fn can_be_plain(text: &str) -> bool {
    let starts_well = match text.as_bytes() {
        []
        | [b'-' | b'?' | b':']
        | [b'-' | b'?' | b':', b' ', ..]
        | [b'-', b'-', b'-', ..]
        | [b'.', b'.', b'.', ..] => false,
        [first, ..] => !b" ,[]{}#&*!|>'\"%@`".contains(first),
    };
    starts_well
        && text.chars().all(is_printable)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && resolve(text).is_none()
        && !is_special_in_old_yaml(text)
}

/// `yes`, `22:22`, `1_000`, `0b1`, `2020-01-01` and the like.
fn is_special_in_old_yaml(text: &str) -> bool {
    let digits = text.trim_start_matches(['-', '+']).trim_start_matches("0b");
    let is_numeric = digits.starts_with(|first: char| first.is_ascii_digit())
        && digits
            .bytes()
            .all(|byte| byte.is_ascii_digit() || b"_:.".contains(&byte))
        && digits.matches('.').count() <= 1;
    let is_date = matches!(
        text.as_bytes(),
        [
            b'0'..=b'9',
            _,
            _,
            b'0'..=b'9',
            b'-',
            b'0'..=b'1',
            _,
            b'-',
            b'0'..=b'3',
            _,
            ..
        ]
    );
    is_numeric
        || is_date
        || ["yes", "no", "on", "off", "<<", "="]
            .iter()
            .any(|word| text.eq_ignore_ascii_case(word))
}

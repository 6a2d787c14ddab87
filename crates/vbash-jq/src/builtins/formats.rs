//! `@csv`, `@uri`, `@base64` and the other formats.

use std::sync::LazyLock;

use data_encoding::{BASE64, BASE64_NOPAD, Encoding, HEXUPPER, HEXUPPER_PERMISSIVE};
use vbash_kernel::{Buffer, or_unwind};

use super::{Native, Outputs};
use crate::{Outcome, Text, Value, tick_bytes};

pub(super) const NATIVES: &[Native] = &[function!("format", |input, name| format(&input, &name)
    .map(Value::from))];

/// Each byte that is replaced, and its replacement.
type Escapes = &'static [(u8, &'static str)];

const HTML: Escapes = &[
    (b'<', "&lt;"),
    (b'>', "&gt;"),
    (b'&', "&amp;"),
    (b'\'', "&apos;"),
    (b'"', "&quot;"),
    (0, "\\0"),
];
const CSV: Escapes = &[(b'"', "\"\""), (0, "\\0")];
const TSV: Escapes = &[
    (b'\t', "\\t"),
    (b'\n', "\\n"),
    (b'\r', "\\r"),
    (b'\\', "\\\\"),
    (0, "\\0"),
];
const SHELL: Escapes = &[(b'\'', "'\\''"), (0, "\\0")];

/// Converted between two ticks. It is a whole number of base64's groups, in both directions.
const STEP: usize = 12 << 10;

const USUAL_ROW_BYTES: usize = 200;

fn format(input: &Value, name: &Value) -> Outcome<Text> {
    let name = name
        .as_text()
        .ok_or_else(|| name.error("is not a valid format"))?;
    let mut output = Text::default();
    match &name[..] {
        b"text" => return Ok(input.to_text()),
        b"json" => return Ok(input.to_json()),
        b"csv" => row(
            input,
            "csv",
            ",",
            |text, output| escape(text, CSV, "\"", output),
            &mut output,
        )?,
        b"tsv" => row(
            input,
            "tsv",
            "\t",
            |text, output| escape(text, TSV, "", output),
            &mut output,
        )?,
        b"sh" => shell_words(input, &mut output)?,
        b"html" => escape(&input.to_text(), HTML, "", &mut output),
        b"uri" => encode_uri(&input.to_text(), &mut output),
        b"base64" => {
            steps(&input.to_text()).for_each(|piece| output.push(BASE64.encode(piece).as_bytes()))
        }
        b"urid" => return decode(input, decode_uri),
        b"base64d" => return decode(input, decode_base64),
        _ => return Err(error!("{name} is not a valid format")),
    }
    Ok(output.trimmed())
}

fn steps(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.chunks(STEP).inspect(|piece| tick_bytes(piece.len()))
}

fn escape(text: &[u8], escapes: Escapes, quote: &str, output: &mut Text) {
    let replacement = |byte: &u8| {
        escapes
            .iter()
            .find(|(special, _)| special == byte)
            .map(|(_, text)| text.as_bytes())
    };
    // All of the special bytes are ASCII.
    let specials = escapes.iter().fold(0u128, |set, (byte, _)| set | 1 << byte);
    let is_special = |byte: &u8| byte.is_ascii() && specials >> byte & 1 == 1;
    output.push(quote.as_bytes());
    for run in steps(text).flat_map(|piece| piece.split_inclusive(is_special)) {
        match run.last().and_then(replacement) {
            Some(escaped) => {
                output.push(&run[..run.len() - 1]);
                output.push(escaped);
            }
            None => output.push(run),
        }
    }
    output.push(quote.as_bytes());
}

fn row(
    input: &Value,
    name: &str,
    separator: &str,
    quote: fn(&[u8], &mut Text),
    output: &mut Text,
) -> Outcome<()> {
    let fields = input
        .as_array()
        .ok_or_else(|| input.error(&format!("cannot be {name}-formatted, only array")))?;
    *output = Text::with_capacity(USUAL_ROW_BYTES);
    for (position, field) in fields.iter().enumerate() {
        crate::tick();
        output.push(if position > 0 { separator } else { "" }.as_bytes());
        match field {
            Value::Array(_) | Value::Object(_) => {
                return Err(field.error("is not valid in a csv row"));
            }
            Value::String(text) => quote(text, output),
            Value::Number(number) if number.value().is_nan() => {}
            Value::Null => {}
            _ => output.push(&field.to_json()),
        }
    }
    Ok(())
}

fn shell_words(input: &Value, output: &mut Text) -> Outcome<()> {
    for (position, word) in input
        .as_array()
        .unwrap_or(std::slice::from_ref(input))
        .iter()
        .enumerate()
    {
        crate::tick();
        output.push(if position > 0 { b" " } else { b"" });
        match word {
            Value::Array(_) | Value::Object(_) => {
                return Err(word.error("can not be escaped for shell"));
            }
            Value::String(text) => escape(text, SHELL, "'", output),
            _ => output.push(&word.to_json()),
        }
    }
    Ok(())
}

fn encode_uri(text: &[u8], output: &mut Text) {
    for &byte in steps(text).flatten() {
        if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) {
            output.push(&[byte]);
        } else {
            let mut escape = [b'%'; 3];
            HEXUPPER.encode_mut(&[byte], &mut escape[1..]);
            output.push(&escape);
        }
    }
}

fn decode(
    input: &Value,
    decoder: fn(&[u8], &mut Buffer) -> Result<(), &'static str>,
) -> Outcome<Text> {
    let (text, mut bytes) = (input.to_text(), Buffer::new());
    decoder(&text, &mut bytes).map_err(|problem| Value::from(text).error(problem))?;
    Ok(Text::lossy(&bytes))
}

fn decode_uri(mut text: &[u8], bytes: &mut Buffer) -> Result<(), &'static str> {
    const INVALID: &str = "is not a valid uri encoding";
    while let Some(&byte) = text.split_off_first() {
        crate::tick();
        let mut decoded = [byte];
        if byte == b'%' {
            HEXUPPER_PERMISSIVE
                .decode_mut(text.split_off(..2).ok_or(INVALID)?, &mut decoded)
                .map_err(|_| INVALID)?;
        }
        or_unwind(bytes.push(decoded[0]));
    }
    str::from_utf8(bytes).map(drop).map_err(|_| INVALID)
}

/// jq stops at the first `=`, and does not mind spare bits.
fn decode_base64(text: &[u8], bytes: &mut Buffer) -> Result<(), &'static str> {
    static LENIENT: LazyLock<Encoding> = LazyLock::new(|| {
        let mut specification = BASE64_NOPAD.specification();
        specification.check_trailing_bits = false;
        specification.encoding().unwrap_or(BASE64_NOPAD)
    });
    let is_symbol = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    for piece in steps(&text[..memchr::memchr(b'=', text).unwrap_or(text.len())]) {
        let problem = || {
            if piece.iter().all(is_symbol) {
                "trailing base64 byte found"
            } else {
                "is not valid base64 data"
            }
        };
        or_unwind(bytes.extend_from_slice(&LENIENT.decode(piece).map_err(|_| problem())?));
    }
    Ok(())
}

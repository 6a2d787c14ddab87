//! Strings in double quotes.

use crate::Format;

/// `text`, written so that the tool reads it back the same.
pub(crate) fn quote(format: Format, text: &str) -> String {
    // These have no quotes, and their values no line breaks.
    if matches!(format, Format::GoEnv | Format::Pip) {
        return text.to_owned();
    }
    let mut quoted = String::from('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => quoted.extend(['\\', letter]),
            '\n' => quoted.push_str("\\n"),
            '\t' => quoted.push_str("\\t"),
            // JSON, TOML and YAML share this escape. Git lacks it, and takes the letter as it is.
            _ if letter.is_control() && format != Format::Git => {
                quoted.push_str(&format!("\\u{:04x}", u32::from(letter)));
            }
            _ => quoted.push(letter),
        }
    }
    quoted + "\""
}

/// The meaning and the length of the JSON string that starts `text`.
pub(super) fn json_string(text: &str) -> Option<(String, usize)> {
    let mut letters = text.strip_prefix('"')?.chars();
    let mut meaning = String::new();
    loop {
        match letters.next()? {
            '"' => return Some((meaning, text.len() - letters.as_str().len())),
            '\\' => meaning.push(unescape(&mut letters)?),
            letter => meaning.push(letter),
        }
    }
}

fn unescape(letters: &mut std::str::Chars<'_>) -> Option<char> {
    match letters.next()? {
        'b' => Some('\x08'),
        'f' => Some('\x0c'),
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'u' => {
            let digits: String = letters.take(4).collect();
            let code = u32::from_str_radix(&digits, 16).ok()?;
            Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
        }
        letter @ ('"' | '\\' | '/') => Some(letter),
        _ => None,
    }
}

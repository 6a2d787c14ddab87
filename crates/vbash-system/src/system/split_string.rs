//! `env -S`, which lets a `#!` line give a command several arguments.

use vbash_kernel::Environment;
use vbash_toolkit::framework::prelude::*;

/// Ends the options after `-S TEXT`, since TEXT decides what the later arguments mean.
pub(super) fn end_options(arguments: &mut Vec<Vec<u8>>) -> Result<()> {
    let mut index = 0;
    while let Some([b'-', option @ ..]) = arguments
        .get(index)
        .map(Vec::as_slice)
        .filter(|word| *word != b"--")
    {
        let valued = option.trim_start_with(|flag| "i0v".contains(flag));
        let takes_next = matches!(
            valued,
            b"S" | b"u" | b"C" | b"-split-string" | b"-unset" | b"-chdir"
        );
        index += 1 + usize::from(takes_next);
        if valued.starts_with(b"S") || valued.starts_with(b"-split-string") {
            arguments.splice(
                index.min(arguments.len())..index.min(arguments.len()),
                (index <= arguments.len()).then(|| b"--".to_vec()),
            );
            break;
        }
    }
    Ok(())
}

pub(super) fn split(mut text: &[u8], environment: &Environment) -> Result<Buffer<Vec<u8>>> {
    let (mut words, mut word, mut open_quote) = (Buffer::new(), None::<Vec<u8>>, None);
    words.hold(Lease::new(text.len())?);
    while let Some(&byte) = text.split_off_first() {
        tick()?;
        let literal = match (byte, open_quote) {
            (b'\'' | b'"', None) => {
                (open_quote, word) = (Some(byte), word.or(Some(Vec::new())));
                continue;
            }
            _ if Some(byte) == open_quote => {
                open_quote = None;
                continue;
            }
            (b' ' | b'\t'..=b'\r', None) => None,
            (b'#', None) if word.is_none() => break,
            (b'\\', Some(b'\'')) if !matches!(text, [b'\\' | b'\'', ..]) => Some(byte),
            (b'\\', _) => match text.split_off_first() {
                Some(b'c') if open_quote.is_none() => break,
                Some(b'_') => open_quote.map(|_| b' '),
                Some(&letter) => Some(escaped(letter)?),
                None => return Err(Error::new("invalid backslash at end of string in -S")),
            },
            (b'$', None | Some(b'"')) => {
                let refusal = || {
                    Error::new(format_args!(
                        "only ${{VARNAME}} expansion is supported, error at: ${}",
                        text.as_bstr()
                    ))
                };
                let name;
                (name, text) = text
                    .strip_prefix(b"{")
                    .and_then(|rest| rest.split_once_str("}"))
                    .filter(|(name, _)| is_name(name))
                    .ok_or_else(refusal)?;
                if let Some(value) = environment.get(name) {
                    words.hold(Lease::new(value.len())?);
                    word.get_or_insert_default().extend(value);
                }
                continue;
            }
            _ => Some(byte),
        };
        match literal {
            Some(byte) => word.get_or_insert_default().push(byte),
            None => word.take().map_or(Ok(()), |word| words.push(word))?,
        }
    }
    if open_quote.is_some() {
        return Err(Error::new("no terminating quote in -S string"));
    }
    word.map_or(Ok(()), |word| words.push(word)).map(|()| words)
}

fn is_name(text: &[u8]) -> bool {
    let starts_well = text.first().is_some_and(|first| !first.is_ascii_digit());
    starts_well
        && text
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}

fn escaped(letter: u8) -> Result<u8> {
    let index = b"\"#$'\\fnrtv".find_byte(letter);
    let invalid = || {
        Error::new(format_args!(
            "invalid sequence '\\{}' in -S",
            char::from(letter)
        ))
    };
    index
        .map(|index| b"\"#$'\\\x0c\n\r\t\x0b"[index])
        .ok_or_else(invalid)
}

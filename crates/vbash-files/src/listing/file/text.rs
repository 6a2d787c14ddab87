//! Text: its encoding, its line ends and its language.

use vbash_jq::json::Parser;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{Options, Regex, Syntax};

use super::Verdict;

/// How much of the start tells the encoding, and how much the language.
const ENCODING_SAMPLE: usize = 64 << 10;
const LANGUAGE_SAMPLE: usize = 8 << 10;
const LONG_LINE: usize = 300;

/// A pattern, a description in which `{}` stands for the encoding, and the MIME type. The first that matches wins.
const LANGUAGES: &[(&str, &str, &str)] = &[
    (
        r"\A#! ?/(usr/)?bin/sh\b",
        "POSIX shell script, {} executable",
        "text/x-shellscript",
    ),
    (
        r"\A#!.*[/ ]bash\b",
        "Bourne-Again shell script, {} executable",
        "text/x-shellscript",
    ),
    (
        r"\A#!.*[/ ]zsh\b",
        "Paul Falstad's zsh script, {} executable",
        "text/x-shellscript",
    ),
    (
        r"\A#!.*[/ ]python",
        "Python script, {} executable",
        "text/x-script.python",
    ),
    (
        r"\A#!.*[/ ]perl\b",
        "Perl script text executable",
        "text/x-perl",
    ),
    (
        r"\A#!.*[/ ]node(js)?\b",
        "Node.js script executable, {}",
        "application/javascript",
    ),
    (
        r"\A#!.*[/ ]awk\b",
        "awk script, {} executable",
        "text/x-awk",
    ),
    (
        r"\A#!.*[/ ]ruby\b",
        "Ruby script, {} executable",
        "text/x-ruby",
    ),
    (
        r"\A#! ?(?:/usr/bin/env )?([^\r\n]+)",
        "a $1 script, {} executable",
        "text/plain",
    ),
    (
        r"\A(<\?xml[^>]*>\s*)?<svg",
        "SVG Scalable Vector Graphics image",
        "image/svg+xml",
    ),
    (
        r#"\A<\?xml version=["'](...)"#,
        "XML $1 document, {}",
        "text/xml",
    ),
    (r"\A<\?php", "PHP script, {}", "text/x-php"),
    (
        r"(?i)<!doctype html|<(html|head|title|script|style|table)[ >]|<a href=",
        "HTML document, {}",
        "text/html",
    ),
    (
        r"\A-----BEGIN CERTIFICATE-----",
        "PEM certificate",
        "text/plain",
    ),
    (
        r"\A-----BEGIN OPENSSH PRIVATE KEY-----",
        "OpenSSH private key",
        "text/plain",
    ),
    (r"\Adiff ", "diff output, {}", "text/x-diff"),
    (
        r"^--- .*\n\+\+\+ .*\n@@",
        "unified diff output, {}",
        "text/x-diff",
    ),
    (
        r"^(class \w+[^\n;]*\{\s*$|using namespace |template\s*<)",
        "C++ source, {}",
        "text/x-c++",
    ),
    (
        r#"^#\s*include\s*["<]|^#\s*(ifn?def|pragma) "#,
        "C source, {}",
        "text/x-c",
    ),
    (r"^import [\w.]+;", "Java source, {}", "text/x-java"),
    (
        r#"\A"""|^from [\w.]+ import |^[ \t]*def \w+\(.*\):\s*$|^class \w+(\(.*\))?:\s*$"#,
        "Python script, {} executable",
        "text/x-script.python",
    ),
    (
        r"^(CFLAGS|LDFLAGS|VPATH|all:|\.PRECIOUS)",
        "makefile script, {}",
        "text/x-makefile",
    ),
];

pub(super) fn recognize(sample: &[u8]) -> Result<Option<Verdict>> {
    let Some((encoding, charset, text)) = decode(&sample[..sample.len().min(ENCODING_SAMPLE)])
    else {
        return Ok(None);
    };
    let verdict = |description: &str, mime| {
        Ok(Some(Verdict {
            description: description.into(),
            mime,
            charset,
        }))
    };
    match json_values(sample) {
        0 if is_csv(&text) => return verdict("CSV text", "text/csv"),
        0 => {}
        1 => return verdict("JSON text data", "application/json"),
        _ => return verdict("New Line Delimited JSON text data", "application/x-ndjson"),
    }
    let start = &text.as_bytes()[..text.len().min(LANGUAGE_SAMPLE)];
    let (mut description, mut mime) = (String::from("{}"), "text/plain");
    for (pattern, wording, its_mime) in LANGUAGES {
        let regex = Regex::new(
            pattern.as_bytes(),
            Options {
                multiline: true,
                ..Options::new(Syntax::Perl, false)
            },
        )?;
        if let Some(captures) = regex.captures_at(start, 0)? {
            (description, mime) = (
                wording.replace("$1", &captures.text(1, start).to_str_lossy()),
                its_mime,
            );
            break;
        }
    }
    match description.rsplit_once("{}") {
        Some((before, after)) => verdict(
            &format!("{before}{encoding} text{after}{}", peculiarities(&text)),
            mime,
        ),
        None => verdict(&description, mime),
    }
}

/// The encoding's name, its MIME name, and the text.
fn decode(bytes: &[u8]) -> Option<(&'static str, &'static str, String)> {
    let is_utf8 = str::from_utf8(bytes).map_or_else(
        |error| error.error_len().is_none() && bytes.len() == ENCODING_SAMPLE,
        |_| true,
    );
    let unicode = || encoding_rs::UTF_8.decode(bytes).0.into_owned();
    let latin = || encoding_rs::mem::decode_latin1(bytes).into_owned();
    let decoded = match bytes {
        _ if bytes.is_ascii() => ("ASCII", "us-ascii", latin()),
        [0xef, 0xbb, 0xbf, ..] if is_utf8 => ("Unicode text, UTF-8 (with BOM)", "utf-8", unicode()),
        _ if is_utf8 => ("Unicode text, UTF-8", "utf-8", unicode()),
        [0xff, 0xfe, ..] => ("Unicode text, UTF-16, little-endian", "utf-16le", unicode()),
        [0xfe, 0xff, ..] => ("Unicode text, UTF-16, big-endian", "utf-16be", unicode()),
        _ if bytes
            .iter()
            .all(|byte| !matches!(byte, 0x80..=0x84 | 0x86..=0x9f)) =>
        {
            ("ISO-8859", "iso-8859-1", latin())
        }
        _ => ("Non-ISO extended-ASCII", "unknown-8bit", latin()),
    };
    (!decoded
        .2
        .contains(|c| matches!(c, '\0'..='\x06' | '\x0e'..='\x19' | '\x1c'..='\x1f' | '\x7f')))
    .then_some(decoded)
}

fn json_values(sample: &[u8]) -> usize {
    let is_structured = matches!(sample.trim_ascii_start(), [b'{' | b'[', ..]);
    is_structured
        .then(|| Parser::parse_all(sample).ok())
        .flatten()
        .map_or(0, |values| values.len())
}

/// Whether the first lines, three or more, have the same number of fields, three or more.
fn is_csv(text: &str) -> bool {
    let commas = |line: &str| {
        line.split('"')
            .step_by(2)
            .map(|unquoted| unquoted.matches(',').count())
            .sum()
    };
    let counts: Vec<usize> = text.lines().take(10).map(commas).collect();
    counts.len() > 2 && counts[0] > 1 && counts.iter().all(|&count| count == counts[0])
}

fn peculiarities(text: &str) -> String {
    let both = text.matches("\r\n").count();
    let has = |end: char, within_pairs| text.matches(end).count() > within_pairs;
    let ends = [
        ("CRLF", both > 0),
        ("CR", has('\r', both)),
        ("LF", has('\n', both)),
        ("NEL", has('\u{85}', 0)),
    ];
    let ends: Vec<_> = ends
        .into_iter()
        .filter_map(|(name, is_there)| is_there.then_some(name))
        .collect();
    let longest = text
        .split(['\r', '\n'])
        .map(|line| line.chars().count())
        .max()
        .unwrap_or(0);
    let notes = [
        (longest > LONG_LINE, format!("very long lines ({longest})")),
        (
            ends != ["LF"],
            format!(
                "{} line terminators",
                if ends.is_empty() {
                    "no".into()
                } else {
                    ends.join(", ")
                }
            ),
        ),
        (text.contains('\x1b'), "escape sequences".into()),
        (text.contains('\x08'), "overstriking".into()),
    ];
    notes
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, note)| format!(", with {note}"))
        .collect()
}

//! The secrets in text without structure: a value, a comment, or a file that does not parse.

use super::setting::Role;
use super::url::{self, Doubt};
use super::variable::PRIVATE_KEY;
use super::word::{has_digit, is_known_token, is_literal, is_opaque, is_random, is_token_letter};
use super::{Secret, parts};
use crate::Format;

/// How far from a name its value is looked for. The limit keeps a search linear.
const REACH: usize = 128;

/// The secrets within a key or a value, in order and without overlaps.
pub(crate) fn secrets(text: &str, role: Role, doubt: Doubt) -> Vec<Secret> {
    let mut found = url::secrets(text, doubt);
    if role == Role::Proxy && !text.contains("//") {
        found.extend(url::in_url(text, 0, false, doubt));
    }
    for (at, word) in words(text).filter(|(_, word)| is_known_token(word)) {
        found.push(Secret::redacted(at, word));
    }
    // A command's arguments, as in `--password=x` or `-H "Authorization: Bearer x"`.
    for pair in pairs(text) {
        let role = Role::of(Format::Npmrc, pair.name);
        let is_assigned = pair.separator == "=" && role == Role::Secret;
        let is_argument = pair.name.starts_with("--") || pair.name.eq_ignore_ascii_case("bearer");
        let is_labelled = is_argument || pair.separator.contains([':', '=']) && !pair.is_in_url;
        let is_meant = is_assigned || is_labelled && looks_made_up(pair.value);
        let is_computed = pair.value.starts_with(['$', '`', '%']);
        if is_meant && !is_computed && role.is_credential(Format::Npmrc, pair.value) {
            found.push(Secret::redacted(pair.start, pair.value));
        }
    }
    found.sort_by_key(|secret| secret.span.start);
    found.dedup_by(|later, earlier| later.span.start < earlier.span.end);
    found
}

/// `text` with each of `secrets` replaced.
pub(crate) fn replace(text: &str, secrets: &[Secret]) -> String {
    let mut clean = String::new();
    let mut at = 0;
    for secret in secrets {
        clean.push_str(&text[at..secret.span.start]);
        clean.push_str(secret.replacement);
        at = secret.span.end;
    }
    clean + &text[at..]
}

/// Whether a comment holds an old token. Prose about tokens does not count.
pub(crate) fn is_secret_comment(format: Format, comment: &str) -> bool {
    let body = comment.trim_start_matches(['#', ';']).trim();
    let is_commit = body.len() == 40 && body.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_lone_token = !body.contains([' ', ':', '.']) && is_opaque(body) && !is_commit;
    let is_old_setting = |pair: Pair<'_>| {
        let is_assigned =
            pair.separator.contains(['=', '"']) || pair.separator.contains(':') && pair.is_last;
        let is_meant = is_assigned || looks_made_up(pair.value);
        is_meant && Role::of(format, pair.name).is_credential(format, pair.value)
    };
    is_lone_token
        || body.contains(PRIVATE_KEY)
        || body
            .split_whitespace()
            .any(|word| !word.contains('/') && is_random(word))
        || !secrets(body, Role::Ordinary, Doubt::Keep).is_empty()
        || pairs(body).any(is_old_setting)
}

/// Whether text that does not parse may hold a secret.
pub(crate) fn may_hold_secret(format: Format, text: &str) -> bool {
    // The value may be on a later line than its key.
    let is_credential = |pair: Pair<'_>| {
        pair.separator.contains(['=', ':'])
            && Role::of(format, pair.name).is_credential(format, pair.value)
    };
    text.lines().any(|line| is_secret_comment(format, line)) || pairs(text).any(is_credential)
}

/// Whether `word` is more likely a secret than a word of a sentence.
fn looks_made_up(word: &str) -> bool {
    let is_mixed = has_digit(word) && word.contains(char::is_alphabetic);
    is_opaque(word) || word.len() >= 8 && is_mixed && !word.contains(['/', '.'])
}

fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    parts(text, |letter| !is_token_letter(letter))
}

/// A word, and the next one, which may be its value.
struct Pair<'a> {
    name: &'a str,
    separator: &'a str,
    value: &'a str,
    /// Where the value is.
    start: usize,
    /// Whether the value ends the text.
    is_last: bool,
    /// Whether the name is a URL's user or host.
    is_in_url: bool,
}

fn pairs(text: &str) -> impl Iterator<Item = Pair<'_>> {
    let is_separator = |letter: char| letter.is_whitespace() || "=:\"'\\".contains(letter);
    let is_end = |letter: char| letter.is_whitespace() || "\"'\\,;&".contains(letter);
    let mut value_end = 0;
    words(text).filter_map(move |(at, name)| {
        let after = &text[at + name.len()..];
        let rest = after.trim_start_matches(is_separator);
        let separator = &after[..after.len() - rest.len()];
        let is_in_url = separator == ":" && text[..at].ends_with(['/', '.', '{']);
        let is_default = text[..at].ends_with("${");
        if separator.is_empty() || is_default {
            return None;
        }
        let start = text.len() - rest.len();
        // A value inside the one before it is cut short, or `a=a=a=` would be read over and over.
        let reach = if start < value_end {
            rest.floor_char_boundary(REACH)
        } else {
            rest.len()
        };
        let value = rest[..reach].split(is_end).next().unwrap_or_default();
        value_end = value_end.max(start + value.len());
        // A blank to fill in, such as `<your token>`, may have spaces.
        if value.starts_with('<') || !is_literal(value) {
            return None;
        }
        let is_last = rest.len() - value.len() <= 1;
        Some(Pair {
            name,
            separator,
            value,
            start,
            is_last,
            is_in_url,
        })
    })
}

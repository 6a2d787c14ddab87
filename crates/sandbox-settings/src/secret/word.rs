//! What a word looks like: a token, or something that only stands for one.

use super::variable::{SHORTEST_TOKEN, TOKEN_PREFIXES};

/// How the tokens of registries start. Files are searched for these as well as for `TOKEN_PREFIXES`.
const REGISTRY_PREFIXES: &[&str] = &[
    "AKCp",
    "ATBB",
    "cmVmdGtu",
    "ghr_",
    "gldt-",
    "hf_",
    "npm_",
    "rubygems_",
];

/// The prefixes that start no ordinary name, unlike those in `pypi-mirror` and `npm_config_cache`.
const SURE_PREFIXES: &[&str] = &["gh", "github_pat_", "gl", "sk_live_", "xox"];

/// Values that switch something, or that fill in for a secret.
const STAND_INS: &[&str] = &[
    "0",
    "1",
    "always",
    "auto",
    "basic",
    "bearer",
    "changeme",
    "dummy",
    "empty",
    "false",
    "never",
    "no",
    "none",
    "null",
    "off",
    "on",
    "placeholder",
    "redacted",
    "todo",
    "true",
    "undefined",
    "unset",
    "yes",
];

const SHORTEST_RANDOM: usize = 16;

/// Whether `word` has the start and the length of a well-known token.
pub(crate) fn is_known_token(word: &str) -> bool {
    let mut prefixes = TOKEN_PREFIXES.iter().chain(REGISTRY_PREFIXES);
    if word.len() < SHORTEST_TOKEN || !prefixes.any(|prefix| word.starts_with(prefix)) {
        return false;
    }
    if !word.chars().all(is_token_letter) || is_stand_in(word) {
        return false;
    }
    let is_aws_key = word.len() == 20 && word.bytes().all(|byte| byte.is_ascii_uppercase());
    SURE_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        || is_aws_key
        || is_opaque(word)
        || runs(word).any(|run| run.len() >= 32)
}

pub(super) fn is_token_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}

fn runs(word: &str) -> impl Iterator<Item = &str> {
    word.split(|letter: char| !letter.is_ascii_alphanumeric())
}

pub(super) fn has_digit(word: &str) -> bool {
    word.bytes().any(|byte| byte.is_ascii_digit())
}

/// Whether a machine made `word`. It may be a token, or as well a hash or an id.
pub(super) fn is_opaque(word: &str) -> bool {
    let is_uuid = word.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let is_long_mix = |run: &str| run.len() >= SHORTEST_RANDOM && has_digit(run);
    is_uuid && has_digit(word) || runs(word).any(is_long_mix) || is_random(word)
}

/// Whether `word` jumps between capitals, small letters and digits more than a name does. No hash has both cases.
pub(super) fn is_random(word: &str) -> bool {
    let kind = |byte: &u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let is_random_run = |run: &str| {
        let bytes = run.as_bytes();
        let jumps = bytes
            .windows(2)
            .filter(|pair| kind(&pair[0]) != kind(&pair[1]));
        // Camel case alone jumps twice a word.
        let least_percent = if has_digit(run) { 45 } else { 60 };
        bytes.len() >= SHORTEST_RANDOM
            && bytes.iter().any(u8::is_ascii_uppercase)
            && bytes.iter().any(u8::is_ascii_lowercase)
            && jumps.count() * 100 >= bytes.len() * least_percent
    };
    runs(word).any(is_random_run)
}

/// Whether `value`, in a place for a secret, really is one.
pub(super) fn is_literal(value: &str) -> bool {
    !is_stand_in(value) && !is_reference(value)
}

/// Whether `value` is empty, a switch, or a blank to fill in such as `<token>` or `YOUR_TOKEN`.
fn is_stand_in(value: &str) -> bool {
    let value = value.trim().to_ascii_lowercase();
    let is_blank = value.starts_with('<') && value.ends_with('>')
        || value.starts_with("your") && value.contains(['_', '-']);
    let tail = value.rsplit('_').next().unwrap_or_default();
    let is_crossed_out = tail.len() >= 3 && tail.chars().all(|letter| "x*.".contains(letter));
    value.is_empty()
        || STAND_INS.contains(&value.as_str())
        || is_crossed_out
        || is_blank && !is_opaque(&value)
}

/// Whether `value` takes its secret from a variable or a command, as `${TOKEN}` and `me:$PASSWORD` do.
fn is_reference(value: &str) -> bool {
    let Some((before, after)) = value.split_once('$') else {
        return false;
    };
    let is_plain_start = before.is_empty() || before.ends_with([':', ' ']) && !is_opaque(before);
    if !is_plain_start {
        return false;
    }
    after.starts_with('(') || after.starts_with("{{") || after.split('$').all(is_variable)
}

/// Whether `text`, which followed a `$`, names a variable and has no secret to fall back on.
fn is_variable(text: &str) -> bool {
    let is_name_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let name = text.strip_prefix('{').unwrap_or(text);
    let rest = name.trim_start_matches(is_name_letter);
    let name = &name[..name.len() - rest.len()];
    // A password may start with `$` too.
    let is_name = text.starts_with('{') || name.contains('_') || name == name.to_ascii_uppercase();
    is_name && is_stand_in(rest.trim_matches(|letter: char| !letter.is_alphanumeric()))
}

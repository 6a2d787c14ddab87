//! Reads a file of ignore rules or attributes so that a sandbox may see it.

use std::iter;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use sandbox_core::Guard;
use sandbox_settings::is_secret_variable;

use crate::files::route;
use crate::names::{self, fold};
use crate::{Guards, LARGEST_INSPECTED, read_small};

/// No token's well-known prefix is shorter, so this much of one tells nothing.
const PUBLIC_START: usize = 3;

/// The rules in a file of patterns, without its comments. A file that is a secret gives none.
pub(super) fn rules_in(guards: &Guards, file: &Path) -> Vec<u8> {
    let Some(text) = read_small(file).filter(|_| may_be_shown(guards, file)) else {
        return Vec::new();
    };
    if text.len() as u64 > LARGEST_INSPECTED || text.contains_str("PRIVATE KEY-----") {
        return Vec::new();
    }
    let mut rules = Vec::new();
    for line in text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text).lines() {
        if line.is_empty() || line.starts_with(b"#") {
            continue;
        }
        let rule = without_secrets(line);
        // A wider exception would leave more files to `git clean`.
        if rule == line || !line.starts_with(b"!") {
            rules.extend(rule);
            rules.push(b'\n');
        }
    }
    rules
}

/// Whether a sandbox may get the content of a host file that a setting names.
pub fn may_be_shown(guards: &Guards, file: &Path) -> bool {
    let route = route(file);
    // A command could have made such a link, to have any file of the host read.
    let is_planted = route.links.iter().any(|link| guards.is_granted(link));
    if is_planted && !guards.is_granted(&route.target) {
        return false;
    }
    let has_secret_name = |path: &PathBuf| {
        let mut names = path.iter().rev().map(fold);
        let name = names.next().unwrap_or_default();
        names::secrecy(&names.next().unwrap_or_default(), &name).is_some()
    };
    let is_barred =
        |place: &PathBuf| is_denied_outside_grants(guards, place) || has_secret_name(place);
    let mut places = route.links.iter().chain([&route.target]);
    if places.any(is_barred) {
        return false;
    }
    let mut hidden = guards.hidden();
    if hidden.any(|(place, _)| route.target.starts_with(place)) {
        return false;
    }
    !guards.guard_on(&route.target).is_some_and(Guard::is_mask)
}

/// `Guards::guard_on` judges only what is granted.
fn is_denied_outside_grants(guards: &Guards, path: &Path) -> bool {
    let Some(deny) = guards.0.deny.as_ref().filter(|_| !guards.is_granted(path)) else {
        return false;
    };
    path.ancestors()
        .any(|step| deny.matches(step, iter::empty()))
}

/// The rule, with wildcards for what looks like a secret. It still matches all that it did.
fn without_secrets(line: &[u8]) -> Vec<u8> {
    let mut rule = Vec::new();
    for piece in line.split_inclusive(u8::is_ascii_whitespace) {
        let word = piece.trim_ascii_end();
        let (plain, secret) = word.split_at(secret_start(word).unwrap_or(word.len()));
        let names = secret.split_str("/").map(wildcards_for);
        rule.extend(plain);
        rule.extend(bstr::join("/", names));
        rule.extend(&piece[word.len()..]);
    }
    rule
}

/// A rule such as `secret_token.rb` only names a secret file, and holds no secret.
fn secret_start(word: &[u8]) -> Option<usize> {
    let (name, value, start) = match word.split_once_str("=") {
        Some((name, value)) => (name, value, name.len() + 1),
        None => (&b""[..], word, PUBLIC_START),
    };
    is_secret_variable(&name.to_str_lossy(), &value.to_str_lossy()).then_some(start)
}

fn wildcards_for(name: &[u8]) -> Vec<u8> {
    // With a class or an escape, the length of a match is not that of the pattern.
    if name.find_byteset(br"[\").is_some() {
        return b"*".into();
    }
    let wildcard = |&byte| if byte == b'*' { b'*' } else { b'?' };
    name.iter().map(wildcard).collect()
}

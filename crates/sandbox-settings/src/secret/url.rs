//! The secrets in URLs: before the host, in the path and in the query.

use super::variable::is_secret_name;
use super::word::{is_known_token, is_literal, is_opaque, is_random};
use super::{Secret, parts};

/// User names that tell a server what kind of token will follow.
const FIXED_USERS: &[&str] = &[
    "__token__",
    "gitlab-ci-token",
    "oauth",
    "oauth2",
    "oauth2accesstoken",
    "pat",
    "token",
    "vsssessiontoken",
    "x-access-token",
    "x-token-auth",
];

/// Hosts whose paths hold names and ids, and never a token.
const FORGES: &[&str] = &[
    "bitbucket.org",
    "dev.azure.com",
    "github.com",
    "githubusercontent.com",
    "gitlab.com",
    "visualstudio.com",
];

/// A lone name this long is taken for a token.
const LONG_USER: usize = 20;

/// What to do with a part of a path that may be a token, or as well a hash or an id.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Doubt {
    Keep,
    Remove,
}

/// The secrets in every URL in `text`.
pub(super) fn secrets(text: &str, doubt: Doubt) -> Vec<Secret> {
    let mut found = Vec::new();
    let mut starts = text
        .match_indices("//")
        .map(|(at, _)| at)
        .filter(|&at| starts_url(&text[..at]))
        .peekable();
    while let Some(slashes) = starts.next() {
        // To stop at the next URL keeps the search linear.
        let rest = &text[slashes + 2..starts.peek().copied().unwrap_or(text.len())];
        let is_end = |letter: char| letter.is_whitespace() || letter == '"';
        let url = rest.split(is_end).next().unwrap_or_default();
        let is_ssh = text[..slashes].ends_with("ssh:");
        found.extend(in_url(url, slashes + 2, is_ssh, doubt));
    }
    found
}

/// Npm and Yarn name a registry as `//host/`, without a scheme.
fn starts_url(before: &str) -> bool {
    before.is_empty() || before.ends_with([':', ' ', '"', '\'', '#', ';'])
}

/// `url` lacks its scheme, and is at `start` in the text.
pub(super) fn in_url(url: &str, start: usize, is_ssh: bool, doubt: Doubt) -> Vec<Secret> {
    let mut found = Vec::new();
    let host_start = user_length(url);
    let address = &url[host_start..];
    let (place, query) = address.split_at(address.find(['?', '#']).unwrap_or(address.len()));
    let (host, path) = place.split_at(place.find('/').unwrap_or(place.len()));
    let path_start = start + host_start + host.len();
    let host = host
        .split(':')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    if host_start > 0 && is_secret_user(&url[..host_start - 1], &host, path, is_ssh) {
        let span = start..start + host_start;
        found.push(Secret {
            span,
            replacement: "",
        });
    }
    if !is_ssh && !FORGES.iter().any(|forge| is_within(&host, forge)) {
        let tokens = in_path(&host, path, doubt);
        found.extend(tokens.map(|(at, token)| Secret::redacted(path_start + at, token)));
    }
    let query_start = path_start + path.len();
    for (at, pair) in parts(query, |letter| "?&#,|'".contains(letter)) {
        if let Some((name, value)) = pair.split_once('=')
            && (is_secret_name(name) || name == "sig" || name.ends_with("ignature"))
            && is_literal(value)
        {
            found.push(Secret::redacted(query_start + at + name.len() + 1, value));
        }
    }
    found
}

/// The length of the `user:password@` that starts `url`, or 0.
fn user_length(url: &str) -> usize {
    let authority = url.split('/').next().unwrap_or_default();
    if let Some(at) = authority.rfind('@') {
        return at + 1;
    }
    // What follows a colon is a port, or else a password with a slash in it.
    let is_password = authority.split_once(':').is_some_and(|(host, port)| {
        let after_port = port.trim_start_matches(|letter: char| letter.is_ascii_digit());
        !host.contains(['[', '$']) && after_port.starts_with(char::is_alphanumeric)
    });
    match url.find('@') {
        Some(at) if is_password && !url[..at].ends_with('/') => at + 1,
        _ => 0,
    }
}

fn is_secret_user(user: &str, host: &str, path: &str, is_ssh: bool) -> bool {
    // A variable's default, as in `${USER:-me}`, has a colon of its own.
    let name_end = user
        .strip_prefix("${")
        .and_then(|rest| rest.find('}'))
        .unwrap_or(0);
    let (name, password) = match user.bytes().skip(name_end).position(|byte| byte == b':') {
        Some(at) => (&user[..name_end + at], &user[name_end + at + 1..]),
        None => (user, ""),
    };
    // GitHub takes the token as the name, with this as the password.
    if is_literal(password) && password != "x-oauth-basic" || is_known_token(name) {
        return true;
    }
    let is_owner = path.split('/').any(|part| part.eq_ignore_ascii_case(name));
    let is_email = name.contains('@') || name.contains("%40");
    let is_fixed = FIXED_USERS
        .iter()
        .any(|fixed| fixed.eq_ignore_ascii_case(name));
    let is_variable = name.starts_with('$') && !is_opaque(name) || !is_literal(name);
    if is_ssh || is_owner || is_email || is_fixed || is_variable {
        return false;
    }
    name.len() >= LONG_USER
        || password == "x-oauth-basic"
        || is_opaque(name)
        || is_secret_name(name)
        || is_within(host, "fury.io") && !host.starts_with("git.")
}

fn in_path<'a>(host: &str, path: &'a str, doubt: Doubt) -> impl Iterator<Item = (usize, &'a str)> {
    let segments: Vec<_> = parts(path, |letter| "/,|':".contains(letter)).collect();
    let names: Vec<&str> = segments.iter().map(|&(_, name)| name).collect();
    let known = token_position(host, &names);
    segments
        .into_iter()
        .enumerate()
        .filter_map(move |(index, (at, name))| {
            let follows_label =
                index > 0 && matches!(names[index - 1], "auth" | "priv" | "t" | "token");
            let is_suspect = follows_label || doubt == Doubt::Remove;
            let looks_like_token = is_random(name) || is_suspect && is_opaque(name);
            let is_token = known == Some(index) || looks_like_token && !name.ends_with(".git");
            (is_token && is_literal(name)).then_some((at, name))
        })
}

/// Which part of the path is the token, at the registries that put one there.
fn token_position(host: &str, path: &[&str]) -> Option<usize> {
    let is_cloudsmith = matches!(host, "dl.cloudsmith.io" | "dl.fontawesome.com");
    let is_gemfury = is_within(host, "fury.io") && !host.starts_with("git.");
    match path {
        ["public" | "basic", ..] => None,
        [_, _, ..] if is_cloudsmith => Some(0),
        // An account's name comes first, or else second after a token.
        [_, "simple" | "_auth" | "_authToken" | "always-auth", ..] => None,
        [_, _, ..] if is_gemfury => Some(0),
        ["t", _, ..] if is_within(host, "anaconda.org") => Some(1),
        _ => None,
    }
}

fn is_within(host: &str, domain: &str) -> bool {
    let rest = host.strip_suffix(domain);
    rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

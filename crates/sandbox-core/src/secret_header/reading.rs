//! Whether a request only reads, and only below a path, however its server takes it.

use super::Outgoing;

/// With one of these, a server may act on another method or path, or stop speaking HTTP.
const OVERRIDES: [&str; 7] = [
    "upgrade",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-method",
    "x-original-url",
    "x-rewrite-url",
];

/// Where npm, pnpm, Yarn and Bun ask about known flaws, below a registry's URL.
const AUDITS: [&str; 3] = [
    "/-/npm/v1/security/advisories/bulk",
    "/-/npm/v1/security/audits",
    "/-/npm/v1/security/audits/quick",
];

/// Each proxy in front of a server may decode once. No honest path needs more.
const MOST_DECODINGS: usize = 4;

pub(super) fn normal_prefix(prefix: &str) -> String {
    match prefix.trim_matches('/') {
        "" => String::new(),
        inner => format!("/{inner}"),
    }
}

pub(super) fn is_read_below(request: &Outgoing<'_>, prefix: &str) -> bool {
    let (path, query) = split(request.target);
    let mut names = request.header_names.iter().copied();
    (matches!(request.method, "GET" | "HEAD") || is_audit(request))
        && !names.any(is_override)
        && !query_overrides_method(query)
        && is_below(path, prefix)
}

/// Only JSON, since a form can override the method. Only a plain path, since a server may end one at `;`.
fn is_audit(request: &Outgoing<'_>) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_.@".contains(&byte);
    let is_json = |kind: &str| kind.split(';').next() == Some("application/json");
    request.method == "POST"
        && matches!(request.content_types, [kind] if is_json(kind))
        && request.target.bytes().all(is_plain)
        && AUDITS.iter().any(|end| request.target.ends_with(end))
}

/// Whether its sender most likely meant to change something.
pub(super) fn is_write(request: &Outgoing<'_>) -> bool {
    let (path, _) = split(request.target);
    match request.method {
        "PUT" | "PATCH" | "DELETE" => true,
        // npm's audit and git's fetch ask their questions this way.
        "POST" => !path.contains("/-/npm/v1/security/") && !path.ends_with("/git-upload-pack"),
        _ => false,
    }
}

/// Whether some server could find one of these rows of segments in the path.
pub(super) fn may_have_any(request: &Outgoing<'_>, rows: &[String]) -> bool {
    let (path, _) = split(request.target);
    let Some(path) = fully_decoded(path) else {
        return !rows.is_empty();
    };
    let path = path.to_ascii_lowercase();
    let segments: Vec<&str> = path
        .split(['/', '\\'])
        .filter_map(|segment| segment.split([';', '#', '?']).next())
        .map(str::trim)
        .filter(|segment| !matches!(*segment, "" | "."))
        .collect();
    let matches = |(wanted, segment): (&&str, &&str)| match wanted.strip_suffix('*') {
        Some(start) => segment.starts_with(start),
        None => wanted == segment,
    };
    rows.iter().any(|row| {
        let row: Vec<&str> = row.split('/').collect();
        let mut windows = segments.windows(row.len());
        windows.any(|window| row.iter().zip(window).all(matches))
    })
}

fn split(target: &str) -> (&str, &str) {
    target.split_once('?').unwrap_or((target, ""))
}

fn is_override(name: &str) -> bool {
    // CGI gives both spellings one name.
    OVERRIDES.contains(&name.replace('_', "-").as_str())
}

fn query_overrides_method(query: &str) -> bool {
    let Some(query) = fully_decoded(query) else {
        return true;
    };
    query.split(['&', ';']).any(|pair| {
        let key = pair.split(['=', '[']).next().unwrap_or_default();
        let key = key.trim_matches([' ', '+']).to_ascii_lowercase();
        // PHP reads a dot as an underscore.
        matches!(key.as_str(), "_method" | ".method" | "$httpmethod") || is_override(&key)
    })
}

fn is_below(path: &str, prefix: &str) -> bool {
    // Only a literal slash ends the prefix, since servers disagree about `%2f` and `;`.
    let mut segments = path.split('/');
    for wanted in prefix.split('/') {
        let fits = |segment: &str| match wanted {
            "*" => !segment.is_empty() && segment.bytes().all(|byte| byte.is_ascii_digit()),
            _ => decoded_once(segment) == decoded_once(wanted),
        };
        if !segments.next().is_some_and(fits) {
            return false;
        }
    }
    // Some servers take what follows two slashes for a host.
    !path.starts_with("//") && !segments.any(may_climb)
}

fn may_climb(segment: &str) -> bool {
    let Some(segment) = fully_decoded(segment) else {
        return true;
    };
    // `..;x` and `.. ` are `..` to some servers, and `%u002e` is a dot to others.
    let mut parts = segment.split(['/', '\\', ';']);
    parts.any(|part| part.trim_start().starts_with(".."))
        || segment.contains("%u")
        || segment.contains(char::is_control)
}

/// `None` if it is encoded too deeply, or is no UTF-8 in the end, as an overlong dot is not.
fn fully_decoded(text: &str) -> Option<String> {
    let mut text = text.to_owned();
    for _ in 0..MOST_DECODINGS {
        let decoded = String::from_utf8(decoded_once(&text)).ok()?;
        if decoded == text {
            return Some(text);
        }
        text = decoded;
    }
    None
}

fn decoded_once(text: &str) -> Vec<u8> {
    percent_encoding::percent_decode_str(text).collect()
}

//! Copies of a user's `gradle.properties` and init scripts, without their secrets.

use crate::secret::{REDACTED, property};
use crate::syntax;

/// Any build may read a trust store, so its password guards nothing. Without it, Java finds no certificate there.
const TRUST_STORE_PASSWORD: &str = "javax.net.ssl.trustStorePassword";

/// Whether a system property holds a secret, as `https.proxyPassword` does.
pub fn is_secret_property(name: &str, value: &str) -> bool {
    !name.ends_with(TRUST_STORE_PASSWORD) && property::is_secret(name, value)
}

/// Whether a system property leads to a proxy, which is out of a sandbox's reach.
pub fn is_proxy_property(name: &str) -> bool {
    let last = name.rsplit('.').next().unwrap_or(name);
    let starts = ["proxy", "nonProxyHosts", "socksProxy"];
    starts.iter().any(|start| last.starts_with(start))
}

/// A new `gradle.properties`. A secret one stays with an empty value, since many builds stop if it is missing.
pub fn allowed_properties(text: &[u8]) -> Vec<u8> {
    // The format is Latin-1, so this keeps every byte.
    let text: String = text.iter().copied().map(char::from).collect();
    let mut file = String::new();
    for line in logical_lines(&text) {
        let (name, value) = name_and_value(&line);
        let is_system = name.starts_with("systemProp.");
        if is_system && is_proxy_property(name) {
            continue;
        }
        // Users often escape the colon of a URL, which would hide its credentials.
        let value = value.replace("\\:", ":").replace("\\=", "=");
        let value = if is_secret_property(name, &value) {
            String::new()
        } else if name.ends_with("jvmargs") {
            allowed_options(&value, false)
        } else {
            property::without_secrets(&value)
        };
        file.push_str(&format!("{name}={value}\n"));
    }
    file.chars().map(|letter| letter as u8).collect()
}

/// A JVM's options, less the system properties that hold a secret or, unless it `keeps_proxies`, name a proxy.
pub fn allowed_options(options: &str, keeps_proxies: bool) -> String {
    let is_allowed = |option: &&str| {
        let unquoted = option.replace(['"', '\''], "");
        let setting = unquoted.trim().strip_prefix("-D");
        let Some((name, value)) = setting.and_then(|setting| setting.split_once('=')) else {
            return true;
        };
        !is_secret_property(name, value) && (keeps_proxies || !is_proxy_property(name))
    };
    let kept: String = split_options(options).filter(is_allowed).collect();
    kept.trim_end().to_owned()
}

/// The trust stores that a JVM's options or the lines of a `gradle.properties` name.
pub fn trust_stores(text: &str) -> Vec<String> {
    let mut stores = Vec::new();
    for option in text.lines().flat_map(split_options) {
        if let Some((_, path)) = option.split_once("javax.net.ssl.trustStore=") {
            stores.push(path.trim().replace(['"', '\''], ""));
        }
    }
    stores
}

/// Each option with the blank after it. A blank in quotes ends none.
fn split_options(options: &str) -> impl Iterator<Item = &str> {
    let mut open_quote = None;
    options.split_inclusive(move |letter: char| {
        if open_quote == Some(letter) {
            open_quote = None;
        } else if open_quote.is_none() && "\"'".contains(letter) {
            open_quote = Some(letter);
        }
        open_quote.is_none() && letter.is_whitespace()
    })
}

/// Without comments, and joined where a backslash ends one.
fn logical_lines(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut current = String::new();
    for line in text.lines().map(str::trim_start) {
        if current.is_empty() && (line.is_empty() || line.starts_with(['#', '!'])) {
            continue;
        }
        current.push_str(line);
        let backslashes = line.len() - line.trim_end_matches('\\').len();
        if backslashes % 2 == 1 {
            current.pop();
        } else {
            lines.push(std::mem::take(&mut current));
        }
    }
    if !current.is_empty() {
        lines.push(current);
    }
    lines
}

fn name_and_value(line: &str) -> (&str, &str) {
    let end = line.find(['=', ':', ' ', '\t']).unwrap_or(line.len());
    let (name, rest) = line.split_at(end);
    let rest = rest.trim_start();
    let value = rest.strip_prefix(['=', ':']).unwrap_or(rest);
    (name, value.trim_start())
}

/// An init script in Groovy or Kotlin, without its comments and the texts that look secret.
pub fn script_without_secrets(text: &[u8]) -> Vec<u8> {
    let (_, text) = syntax::split_mark(text);
    let text = String::from_utf8_lossy(text);
    let passwords = password_variables(&text);
    let mut script = String::new();
    // Where the statement that is being copied starts in `script`.
    let mut statement = 0;
    let mut rest = &*text;
    while let Some(letter) = rest.chars().next() {
        if let Some(after) = after_comment(rest) {
            rest = after;
        } else if let Some((quote, content, after)) = literal(rest) {
            let content = literal_without_secrets(&script[statement..], content, &passwords);
            script.extend([quote, &content, quote]);
            rest = after;
        } else {
            let goes_on = letter == '\n' && script.trim_end().ends_with(['=', '(', ',', ':', '+']);
            script.push(letter);
            if "\n;{}".contains(letter) && !goes_on {
                statement = script.len();
            }
            rest = &rest[letter.len_utf8()..];
        }
    }
    script.into_bytes()
}

fn after_comment(text: &str) -> Option<&str> {
    if text.starts_with("//") {
        return Some(&text[text.find('\n').unwrap_or(text.len())..]);
    }
    let (_, after) = text.strip_prefix("/*")?.split_once("*/")?;
    Some(after)
}

/// The quote and the content of the literal that `text` starts with, and what follows it.
fn literal(text: &str) -> Option<(&'static str, &str, &str)> {
    let quotes = ["\"\"\"", "'''", "\"", "'"];
    let quote = quotes.into_iter().find(|quote| text.starts_with(quote))?;
    let body = &text[quote.len()..];
    let mut is_escaped = false;
    for (at, letter) in body.char_indices() {
        if !is_escaped && body[at..].starts_with(quote) {
            return Some((quote, &body[..at], &body[at + quote.len()..]));
        }
        if letter == '\n' && quote.len() == 1 {
            break;
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    None
}

fn names(code: &str) -> impl Iterator<Item = &str> {
    let words = code.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty())
}

/// Each `x` of a `password = x` or a `password "$x"`.
fn password_variables(script: &str) -> Vec<&str> {
    let mut variables = Vec::new();
    for statement in script.split(['\n', ';', '}']) {
        if let [.., "password", variable] = Vec::from_iter(names(statement))[..] {
            variables.push(variable);
        }
    }
    variables
}

/// `before` is the statement up to the literal.
fn literal_without_secrets(before: &str, content: &str, passwords: &[&str]) -> String {
    let call = before.trim_end().trim_end_matches(['(', '[']);
    let lookups = ["env", "Property", "property", "Variable", "properties"];
    let is_a_name = lookups.iter().any(|lookup| call.ends_with(lookup));
    let mut words = before.split(|letter: char| !letter.is_alphanumeric());
    let follows_secret_name = words.any(|word| property::is_secret(word, ""))
        || names(before).any(|name| passwords.contains(&name));
    let is_header = ["Basic ", "Bearer "]
        .iter()
        .any(|scheme| content.starts_with(scheme));
    let is_secret = follows_secret_name && !is_a_name && !content.starts_with('$');
    if is_secret || is_header || property::is_lone_token(content) {
        return REDACTED.to_owned();
    }
    property::without_secrets(content)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_variable_that_is_used_as_a_password_loses_its_text() {
        let text = "def x = 'summer'\ndef y = 'spring'\ncredentials { username y; password x }";
        let copy = String::from_utf8(super::script_without_secrets(text.as_bytes())).unwrap();
        assert_eq!(copy, text.replace("summer", super::REDACTED));
    }
}

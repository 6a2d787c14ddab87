//! The logins in a `.netrc`.

use crate::syntax;

/// The user name and password of the first entry for `machine`. The `default` entry is for no host in
/// particular, so it is never given.
pub fn login(text: &[u8], machine: &str) -> Option<(String, String)> {
    let (_, text) = syntax::split_mark(text);
    let mut words = words(&String::from_utf8_lossy(text)).into_iter();
    let mut is_wanted = false;
    let mut name = String::new();
    let mut password = None;
    while let Some(word) = words.next() {
        match word.as_str() {
            "machine" | "default" if is_wanted => break,
            "default" => {}
            "machine" => is_wanted = words.next()?.eq_ignore_ascii_case(machine),
            "login" | "user" if is_wanted => name = words.next()?,
            "password" if is_wanted => password = words.next(),
            "login" | "user" | "password" | "account" => drop(words.next()),
            _ => {}
        }
    }
    Some((name, password?))
}

/// The words outside comments and macros.
fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut is_in_macro = false;
    for line in text.lines().map(str::trim) {
        if is_in_macro || line.starts_with("macdef") {
            is_in_macro = !line.is_empty();
        } else if !line.starts_with('#') {
            split(line, &mut words);
        }
    }
    words
}

fn split(line: &str, words: &mut Vec<String>) {
    let mut letters = line.chars();
    while let Some(first) = letters.find(|letter| !letter.is_whitespace()) {
        let mut word = String::new();
        if first == '"' {
            while let Some(letter) = letters.next().filter(|&letter| letter != '"') {
                match letter {
                    '\\' => word.extend(letters.next()),
                    _ => word.push(letter),
                }
            }
        } else {
            word.push(first);
            let rest = letters.by_ref();
            word.extend(rest.take_while(|letter| !letter.is_whitespace()));
        }
        words.push(word);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_gets_its_own_login_and_never_the_default() {
        let text = "\u{feff}# machine b.test login no password no\r\n\
            machine a.test login machine password default\r\n\
            macdef init\r\nmachine b.test password no\r\n\r\n\
            machine B.test\r\n  password \"a \\\"b\"\r\n  login me\r\n\
            default login any password all\r\n";
        let of = |machine| login(text.as_bytes(), machine);
        assert_eq!(of("a.test"), Some(("machine".into(), "default".into())));
        assert_eq!(of("b.test"), Some(("me".into(), "a \"b".into())));
        assert_eq!(of("c.test"), None);
    }
}

//! Gives system properties to Java, which takes neither its home, its proxy nor its trust from the usual variables.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::environment::Variables;

/// The variables that Maven, Gradle and their wrappers read without a word.
pub const BUILD_TOOLS: &[&str] = &["GRADLE_OPTS", "MAVEN_OPTS"];

/// The variable that every JVM reads. Each then says so on standard error, so it is the last resort.
pub const EVERY_JVM: &[&str] = &["JAVA_TOOL_OPTIONS"];

/// Sets a system property in each of `readers`, after the options that they have, so that it wins.
///
/// Maven's script splits its options at blanks, so a value with one reaches Maven only through [`EVERY_JVM`].
pub fn set_property(
    variables: &mut Variables,
    readers: &[&str],
    name: &str,
    value: impl AsRef<OsStr>,
) {
    let option = [b"-D", name.as_bytes(), b"=", value.as_ref().as_bytes()].concat();
    let is_plain = |byte: &u8| !byte.is_ascii_whitespace() && !b"'\"".contains(byte);
    if option.iter().all(is_plain) {
        for reader in readers {
            append(variables, reader.as_bytes(), &option);
        }
        return;
    }
    for reader in EVERY_JVM {
        append(variables, reader.as_bytes(), &quoted(&option));
    }
}

/// Puts `more` on top of `variables`. Java's options are added to those that are there, and all else replaces.
pub fn extend(variables: &mut Variables, more: Variables) {
    for (name, value) in more {
        let mut readers = BUILD_TOOLS.iter().chain(EVERY_JVM);
        if readers.any(|reader| reader.as_bytes() == name) {
            append(variables, &name, &value);
        } else {
            variables.insert(name, value);
        }
    }
}

/// Gives every JVM the build tools' options in `more`, if `variables` make each announce its options anyway.
pub fn share_if_announced(variables: &mut Variables, more: &Variables) {
    let reader = EVERY_JVM[0].as_bytes();
    if let Some(options) = more.get(BUILD_TOOLS[0].as_bytes())
        && variables.contains_key(reader)
    {
        append(variables, reader, options);
    }
}

fn append(variables: &mut Variables, name: &[u8], options: &[u8]) {
    let value = variables.entry(name.to_vec()).or_default();
    if !value.is_empty() {
        value.push(b' ');
    }
    value.extend_from_slice(options);
}

/// The JVM knows quotes of both kinds, and no backslash.
fn quoted(option: &[u8]) -> Vec<u8> {
    let parts: Vec<&[u8]> = option.split(|&byte| byte == b'"').collect();
    [b"\"", &parts.join(&br#""'"'""#[..])[..], b"\""].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::environment::variable;

    #[test]
    fn the_users_options_stay() {
        let mut variables = Variables::from([variable("MAVEN_OPTS", "-Xmx1g")]);
        let mut more = Variables::new();
        set_property(&mut more, BUILD_TOOLS, "a", "1");
        set_property(&mut more, BUILD_TOOLS, "b", "my home");
        extend(&mut variables, more);
        let expected = [
            variable("GRADLE_OPTS", "-Da=1"),
            variable("JAVA_TOOL_OPTIONS", "\"-Db=my home\""),
            variable("MAVEN_OPTS", "-Xmx1g -Da=1"),
        ];
        assert_eq!(variables, Variables::from(expected));
    }
}

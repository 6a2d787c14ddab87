//! Which of Maven's and Gradle's properties are secret. Users choose their names, so no allowlist can tell.

use super::setting::Role;
use super::text;
use super::url::Doubt;
use super::variable::{is_secret_variable, without_url_credentials};
use super::word::is_opaque;

/// Beyond those that make a variable secret.
const SECRET_WORDS: &[&str] = &["LOGIN", "PIN", "PW", "PWD"];

/// Whether a property must be withheld whole. A URL only loses its credentials.
pub(crate) fn is_secret(name: &str, value: &str) -> bool {
    if ["true", "false"].contains(&value) {
        return false;
    }
    let name = in_capitals(name);
    is_secret_variable(&name, &without_url_credentials(value))
        || name.split('_').any(|word| SECRET_WORDS.contains(&word))
        || is_lone_token(value)
}

/// `value`, less the credentials and tokens within it.
pub(crate) fn without_secrets(value: &str) -> String {
    let secrets = text::secrets(value, Role::Ordinary, Doubt::Remove);
    without_url_credentials(&text::replace(value, &secrets))
}

/// `signing.secretKey` as `SIGNING_SECRET_KEY`.
fn in_capitals(name: &str) -> String {
    let mut capitals = String::new();
    let mut follows_lower_case = false;
    for letter in name.chars() {
        if letter.is_uppercase() && follows_lower_case {
            capitals.push('_');
        }
        follows_lower_case = letter.is_lowercase();
        if letter.is_alphanumeric() {
            capitals.push(letter.to_ascii_uppercase());
        } else {
            capitals.push('_');
        }
    }
    capitals
}

/// Whether all of `value` is one word that a machine made.
pub(crate) fn is_lone_token(value: &str) -> bool {
    !value.starts_with('/') && !value.contains([' ', ':', '$']) && is_opaque(value)
}

//! The variables whose names look secret, and that are not. Names come in capitals.

use super::variable::{SHORTEST_TOKEN, is_plainly_secret};
use super::word::{is_known_token, is_opaque};

/// A bundler writes these into what every visitor downloads.
const FOR_BROWSERS: &[&str] = &[
    "EXPO_PUBLIC_",
    "GATSBY_",
    "NEXT_PUBLIC_",
    "NG_APP_",
    "NUXT_ENV_",
    "NUXT_PUBLIC_",
    "PLASMO_PUBLIC_",
    "PUBLIC_",
    "REACT_APP_",
    "REDWOOD_ENV_",
    "STORYBOOK_",
    "VITE_",
    "VUE_APP_",
];

/// The public halves of keys.
const PUBLIC_ENDINGS: &[&str] = &[
    "_ANON_KEY",
    "_PUBLIC_KEY",
    "_PUBLIC_KEYS",
    "_PUBLISHABLE_KEY",
    "_PUB_KEY",
    "_SITE_KEY",
];

/// They name a key, a program or a setting, and hold no secret.
const ORDINARY_NAMES: &[&str] = &[
    "CACHE_KEY",
    "COREPACK_INTEGRITY_KEYS",
    "GPG_KEY",
    "GPG_KEYS",
    "PARTITION_KEY",
    "PRIMARY_KEY",
    "SORT_KEY",
];

/// `MAX_TOKENS` and `JWT_EXPIRES_IN` are about a secret, if their value is a plain amount.
const AMOUNTS: &[&str] = &[
    "AGE",
    "BITS",
    "COUNT",
    "EXPIRATION",
    "EXPIRES",
    "EXPIRY",
    "LENGTH",
    "LIFETIME",
    "LIMIT",
    "MAX",
    "MIN",
    "PORT",
    "ROUNDS",
    "SIZE",
    "TIMEOUT",
    "TTL",
];

/// `AUTH_URL` and `COOKIE_DOMAIN` are about a secret too.
const DESCRIPTIONS: &[&str] = &[
    "ALGORITHM",
    "AUDIENCE",
    "DOMAIN",
    "HOST",
    "ISSUER",
    "METHOD",
    "MODE",
    "ORIGIN",
    "PROVIDER",
    "REGION",
    "STRATEGY",
    "TYPE",
    "URI",
    "URL",
];

/// How secret keys start that are easily put where the public one belongs.
const PRIVATE_STARTS: &[&str] = &["rk_live_", "rk_test_", "sb_secret_", "sk_test_", "whsec_"];

/// Whether the variable is harmless in spite of its name.
pub(super) fn is_harmless(name: &str, value: &str) -> bool {
    let words: Vec<&str> = name.split('_').collect();
    let is_switch = ["true", "false"].contains(&value.to_ascii_lowercase().as_str());
    let is_amount = words.iter().any(|word| AMOUNTS.contains(word))
        && is_amount(value)
        && !words.last().is_some_and(|word| is_plainly_secret(word));
    let describes = words.last().is_some_and(|word| DESCRIPTIONS.contains(word))
        && !is_plainly_secret(name)
        && is_plain(value);
    is_switch || is_amount || describes || ORDINARY_NAMES.contains(&name) && !is_private(value)
}

/// Whether the variable is meant for everyone to see.
pub(super) fn is_public(name: &str, value: &str) -> bool {
    let is_public = FOR_BROWSERS.iter().any(|start| name.starts_with(start))
        || PUBLIC_ENDINGS
            .iter()
            .any(|end| name.ends_with(end) || name == &end[1..]);
    // The prefix is then a mistake, or a coincidence.
    is_public && !is_plainly_secret(name) && !is_private(value)
}

fn is_private(value: &str) -> bool {
    let has_start = PRIVATE_STARTS.iter().any(|start| value.starts_with(start));
    is_known_token(value) || has_start && value.len() >= SHORTEST_TOKEN
}

/// Such as `4096` or `15m`.
fn is_amount(value: &str) -> bool {
    let unit = value.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let digits = value.len() - unit.len();
    (1..=9).contains(&digits) && ["", "ms", "s", "m", "h", "d", "w", "y"].contains(&unit)
}

/// A short word or a plain address, with no query and nothing that a machine made.
fn is_plain(value: &str) -> bool {
    let is_ordinary = |letter: char| letter.is_ascii_alphanumeric() || "-./:_".contains(letter);
    !value.is_empty() && value.chars().all(is_ordinary) && !is_opaque(value)
}

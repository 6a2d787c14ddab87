//! Which variables are secret. These rules are broad, since to withhold a variable costs little.

use super::public::{is_harmless, is_public};
use super::word::is_known_token;

/// A name is secret if it has one of these anywhere...
const SECRET_FRAGMENTS: &[&str] = &[
    "ACCESSKEY",
    "APIKEY",
    "CREDENTIAL",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PRIVATEKEY",
    "SECRET",
    "WEBHOOK",
];

/// ...or a word that ends with one of these, which leaves `TOKENIZERS` and `AUTHOR` alone...
const SECRET_ENDINGS: &[&str] = &[
    "AUTH",
    "AUTHORIZATION",
    "AUTHIDENT",
    "COOKIE",
    "TOKEN",
    "TOKENS",
];

/// ...or one of these words.
const SECRET_WORDS: &[&str] = &[
    "BEARER", "CREDS", "DSN", "JWT", "KEY", "KEYS", "OTP", "PASS", "PAT", "PSK", "SALT", "SOCK",
];

/// Ways to the user's agents and session, and secrets with plain names.
const SECRET_NAMES: &[&str] = &[
    "BW_SESSION",
    "DBUS_SESSION_BUS_ADDRESS",
    "DOCKER_HOST",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "GPG_AGENT_INFO",
    "KRB5CCNAME",
    "KUBECONFIG",
    "SSH_AGENT_PID",
    "XAUTHORITY",
];

/// Git's settings often carry a header with a token, and git refuses a partial set of them.
const SECRET_STARTS: &[&str] = &["GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_", "OP_SESSION_"];

/// With one of these, no prefix makes a name public.
const PLAIN_FRAGMENTS: &[&str] = &["AUTH_TOKEN", "PRIVATE", "SERVICE_KEY", "SERVICE_ROLE"];
const PLAIN_WORDS: &[&str] = &["ADMIN", "CREDS", "MASTER", "PASS", "PAT", "PSK", "PWD"];

/// How well-known tokens start.
pub(super) const TOKEN_PREFIXES: &[&str] = &[
    "AKIA",
    "ASIA",
    "gho_",
    "ghp_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "pypi-",
    "sk-",
    "sk_live_",
    "xoxb-",
    "xoxp-",
];
pub(super) const SHORTEST_TOKEN: usize = 20;

/// How the first and the last line of a private key end, in PEM.
pub(crate) const PRIVATE_KEY: &str = "PRIVATE KEY-----";

/// Whether a variable or setting of this name is likely to hold a secret.
pub(super) fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_secret_word = |word: &str| {
        SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    is_always_secret(&name)
        || SECRET_FRAGMENTS
            .iter()
            .any(|fragment| name.contains(fragment))
        || name
            .split(|letter: char| !letter.is_ascii_alphabetic())
            .any(is_secret_word)
        || name.ends_with("_PWD") && !name.starts_with("OLD")
}

/// Whatever its value is. `name` is in capitals.
fn is_always_secret(name: &str) -> bool {
    SECRET_NAMES.contains(&name) || SECRET_STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether `name`, in capitals, says more than that it has to do with a key or a token.
pub(super) fn is_plainly_secret(name: &str) -> bool {
    let mut fragments = SECRET_FRAGMENTS.iter().filter(|it| **it != "APIKEY");
    fragments.any(|fragment| name.contains(fragment))
        || PLAIN_FRAGMENTS.iter().any(|part| name.contains(part))
        || name.split('_').any(|word| PLAIN_WORDS.contains(&word))
}

/// `text`, with the user name and password taken out of each URL. A lone name is kept where it cannot be a token.
pub fn without_url_credentials(text: &str) -> String {
    let mut parts = text.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part
            .split(|letter: char| letter == '/' || letter.is_whitespace())
            .next()
            .unwrap_or_default();
        let is_web = clean.ends_with("http") || clean.ends_with("https");
        let user = authority
            .rsplit_once('@')
            .map(|(user, _)| user)
            .filter(|user| is_web || user.contains(':'));
        clean.push_str("://");
        clean.push_str(&part[user.map_or(0, |user| user.len() + 1)..]);
    }
    clean
}

/// Whether a variable must be withheld from a sandbox.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    let is_token = value.len() >= SHORTEST_TOKEN
        && TOKEN_PREFIXES
            .iter()
            .any(|prefix| value.starts_with(prefix));
    let name = name.to_ascii_uppercase();
    if is_token || value.contains(PRIVATE_KEY) || is_always_secret(&name) {
        return true;
    }
    let is_public = is_public(&name, value);
    // Sentry's address for browsers has a key where a user's name would be.
    if is_public && name.ends_with("_DSN") {
        return has_url_password(value);
    }
    let looks_secret = is_secret_name(&name) && !is_public && !is_harmless(&name, value);
    looks_secret || without_url_credentials(value) != value
}

fn has_url_password(text: &str) -> bool {
    text.split("://").skip(1).any(|rest| {
        let authority = rest.split('/').next().unwrap_or_default();
        let user = authority.rsplit_once('@').map(|(user, _)| user);
        user.is_some_and(|user| user.contains(':') || is_known_token(user))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_ordinary_variables() {
        let names = "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY GH_TOKEN npm_config__authToken SSH_AUTH_SOCK PGPASSWORD \
                     MYSQL_PWD stripe_api_key DB_PASS SENTRY_DSN";
        for name in names.split_whitespace() {
            assert!(is_secret_variable(name, "x"), "{name}");
        }
        for name in
            "PATH PWD OLDPWD GIT_AUTHOR_NAME TOKENIZERS_PARALLELISM KEYBOARD AWS_REGION BYPASS"
                .split(' ')
        {
            assert!(!is_secret_variable(name, "x"), "{name}");
        }
        for value in [
            "postgres://app:pw@db.test/x",
            "https://token@host.test",
            "ghp_0123456789abcdefghij",
        ] {
            assert!(is_secret_variable("SETTING", value), "{value}");
        }
        for value in [
            "postgres://app@db.test/x",
            "https://host.test/@scope",
            "ssh://git@host.test",
            "sk-SK",
        ] {
            assert!(!is_secret_variable("SETTING", value), "{value}");
        }
    }

    #[test]
    fn public_variables_pass_unless_they_plainly_hold_a_secret() {
        for (name, value) in [
            ("NEXT_PUBLIC_API_KEY", "a1b2c3d4e5f6a7b8c9d0e1f2"),
            ("VITE_MAPBOX_TOKEN", "pk.abc"),
            ("REACT_APP_SENTRY_DSN", "https://0a1b2c@sentry.test/1"),
            ("STRIPE_PUBLISHABLE_KEY", "pk_live_0123456789abcdefghij"),
            ("JWT_PUBLIC_KEY", "-----BEGIN PUBLIC KEY-----"),
            ("PUBLIC_KEY", "x"),
            ("VITE_APIKEY", "x"),
            ("VITE_ADMIN_URL", "https://app.test/admin"),
            ("PASSWORD_MIN_LENGTH", "12"),
            ("MAX_TOKENS", "4096"),
            ("JWT_EXPIRES_IN", "15m"),
            ("SKIP_AUTH", "true"),
            ("NEXTAUTH_URL", "http://localhost:3000"),
            ("COOKIE_DOMAIN", "app.test"),
        ] {
            assert!(!is_secret_variable(name, value), "{name}");
        }
        for (name, value) in [
            ("NEXT_PUBLIC_API_KEY", "sk_live_0123456789abcdefghij"),
            ("STRIPE_PUBLISHABLE_KEY", "sk_test_0123456789abcdefghij"),
            ("VITE_TOKEN", "npm_0123456789abcdefghij0123456789abcdef"),
            ("VITE_CLIENT_SECRET", "x"),
            ("VITE_DATABASE_URL", "postgres://app:pw@db.test/x"),
            ("JWT_PUBLIC_KEY", "-----BEGIN PRIVATE KEY-----"),
            ("REPUBLIC_KEY", "x"),
            ("DB_PASSWORD", "4096"),
            ("MAX_TOKEN", "hunter2"),
            ("AUTH_URL", "https://app.test/?key=x"),
            ("SLACK_WEBHOOK_URL", "https://hooks.test/x"),
            ("DOCKER_HOST", "tcp://docker.test"),
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_VALUE_0", "true"),
            ("JWT_SECRET_BACKEND", "hunter2"),
            ("API_KEY_BACKEND", "hunter2"),
            ("DB_PASSWORD_HOST", "hunter2"),
            ("MAX_PASSWORD", "123456"),
            ("VITE_DB_PASS", "x"),
            ("REACT_APP_PASSWD", "x"),
            ("PUBLIC_AWS_CREDENTIALS", "x"),
            ("VITE_SENTRY_AUTH_TOKEN", "x"),
            ("NEXT_PUBLIC_SUPABASE_SERVICE_KEY", "x"),
            ("NEXT_PUBLIC_ALGOLIA_ADMIN_KEY", "x"),
            ("NEXT_PUBLIC_SLACK_WEBHOOK", "https://hooks.test/x"),
            ("VITE_REPOSITORY", "https://0a1b2c@git.test/x"),
        ] {
            assert!(is_secret_variable(name, value), "{name}");
        }
    }

    #[test]
    fn every_url_loses_its_credentials() {
        let text = "a https://u:p@ss@one.test/x http://t@two.test";
        assert_eq!(
            without_url_credentials(text),
            "a https://one.test/x http://two.test"
        );
    }
}

//! Which settings are credentials as a whole.

use super::variable::{PRIVATE_KEY, is_secret_name};
use super::word::{has_digit, is_known_token, is_literal, is_opaque};
use crate::Format;

/// A key that ends so tells how or where to get a secret, and holds none.
const HARMLESS_ENDINGS: &[&str] = &[
    "alwaysauth",
    "cachekeys",
    "cmd",
    "command",
    "dir",
    "emptyauth",
    "file",
    "format",
    "helper",
    "method",
    "mode",
    "path",
    "proactiveauth",
    "prompt",
    "provider",
    "providers",
    "publickey",
    "registry",
    "signingkey",
    "smtpauth",
    "sock",
    "store",
    "subject",
    "timeout",
    "type",
    "user",
    "username",
];

/// The keys in a table that ends so are names of the user's choice, such as the package `jsonwebtoken`.
const TABLES_OF_NAMES: &[&str] = &[
    "alias",
    "catalog",
    "dependencies",
    "package",
    "plugins",
    "pretty",
    "remotes",
    "scopes",
    "tools",
];

/// `key` in lower case and without `-` and `_`, since tools take several spellings.
pub(crate) fn normal(key: &str) -> String {
    let letters = key.chars().filter(|letter| !matches!(letter, '-' | '_'));
    letters.map(|letter| letter.to_ascii_lowercase()).collect()
}

/// Whether the keys directly in `table` say nothing about their values.
pub(crate) fn has_names_as_keys(table: &str) -> bool {
    let table = normal(table);
    TABLES_OF_NAMES.iter().any(|name| table.ends_with(name))
}

/// What a key says about its value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Ordinary,
    /// A token or a password.
    Secret,
    /// A key, which may also be given as the path of a file.
    KeyOrPath,
    /// The name of a host, in Bundler's file.
    Host,
    /// Bundler's other settings, among which a host without a dot can hide.
    MaybeHost,
    /// RubyGems lets an API key have any name.
    MaybeApiKey,
    /// A proxy's address, which needs no scheme.
    Proxy,
    /// A command that gives git a password.
    Helper,
}

impl Role {
    pub fn of(format: Format, key: &str) -> Role {
        // Npm's keys for one registry are `//host/path/:key`.
        let name = key.rsplit(':').next().unwrap_or_default();
        let name = name.trim_end_matches("[]");
        let plain = normal(name);
        let is_harmless = HARMLESS_ENDINGS.iter().any(|end| plain.ends_with(end));
        let is_secret = is_secret_name(name) && !is_harmless
            || matches!(plain.as_str(), "extraheader" | "smtppass");
        match format {
            Format::Bundle if key.to_ascii_uppercase().starts_with("BUNDLE_") => bundler_role(key),
            Format::Gemrc if key.contains("://") => Role::Host,
            Format::Git if plain == "helper" => Role::Helper,
            _ if is_secret && plain.ends_with("key") => Role::KeyOrPath,
            _ if is_secret => Role::Secret,
            _ if plain.ends_with("proxy") => Role::Proxy,
            Format::Gemrc => Role::MaybeApiKey,
            _ => Role::Ordinary,
        }
    }

    /// Whether a setting with this role and `value` is a credential.
    pub fn is_credential(self, format: Format, value: &str) -> bool {
        let value = value.trim();
        if is_known_token(value) || value.contains(PRIVATE_KEY) || is_authorization(value) {
            return true;
        }
        let is_bun_variable = format == Format::Bunfig && is_bare_variable(value);
        // A URL may be a registry's, so it only loses its secret parts.
        let is_url = value.starts_with("http://") || value.starts_with("https://");
        if !is_literal(value) || is_bun_variable || is_url {
            return false;
        }
        let is_path = value.starts_with(['/', '~', '.']) && !is_opaque(value);
        let is_one_word = !value.contains([' ', '/', '\\']);
        match self {
            // Many of git's add-ons run a value that starts with `!`.
            Role::Secret => {
                !(format == Format::Git && value.starts_with('!') && value.contains(' '))
            }
            Role::KeyOrPath => !is_path,
            Role::Host => !is_path && !value.starts_with("--"),
            Role::MaybeHost => is_one_word && value.contains(':'),
            Role::MaybeApiKey => is_one_word && is_opaque(value),
            Role::Helper => gives_password(value),
            Role::Ordinary | Role::Proxy => false,
        }
    }
}

/// Bundler writes each dot as `__`, both in a host's name and in a setting such as `gem.test`.
fn bundler_role(key: &str) -> Role {
    let key = key.to_ascii_lowercase();
    let parts: Vec<&str> = key.split("__").collect();
    match parts[..] {
        ["bundle_with" | "bundle_without" | "bundle_only"] => Role::Ordinary,
        [.., "fallback_timeout"] => Role::Ordinary,
        ["bundle_build" | "bundle_gem" | "bundle_local", _] => Role::MaybeHost,
        [name] if is_secret_name(name) && !name.contains("signing") => Role::KeyOrPath,
        [name] if !name.contains("://") => Role::MaybeHost,
        // A gem's name with a dash in it, which is written as `___`.
        ["bundle_build" | "bundle_local", _, ref rest @ ..]
            if rest.iter().all(|part| part.starts_with('_')) =>
        {
            Role::MaybeHost
        }
        _ => Role::Host,
    }
}

fn is_bare_variable(value: &str) -> bool {
    let name = value.strip_prefix('$');
    name.is_some_and(|name| {
        name.chars()
            .all(|letter| letter.is_alphanumeric() || letter == '_')
    })
}

/// Whether `value` is that of an `Authorization` header.
fn is_authorization(value: &str) -> bool {
    let Some((scheme, token)) = value.split_once(' ') else {
        return false;
    };
    let is_scheme =
        scheme == "Bearer" || scheme == "Basic" && (has_digit(token) || token.ends_with('='));
    is_scheme && !token.contains(' ') && is_literal(token)
}

/// Whether a credential helper has the password written in it.
fn gives_password(command: &str) -> bool {
    let has_substitution = command.contains(['$', '`']);
    command.split("password=").skip(1).any(|rest| {
        let rest = rest.trim_start_matches(['"', '\'', '\\']);
        // With `printf`, the password comes later.
        let is_elsewhere = rest.starts_with("%s") || rest.starts_with([' ', ';']);
        !(rest.starts_with(['$', '`']) || is_elsewhere && has_substitution)
    })
}

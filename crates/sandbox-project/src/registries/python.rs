//! The settings of pip, uv, Poetry, PDM and Pipenv.

use sandbox_settings::{Format, Settings};

use super::address::Address;
use super::found::{Found, Login, Registry};
use super::source::{Source, Value, in_variable};

const PIP_FILES: &[&str] = &[
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    "/etc/pip.conf",
    "/etc/xdg/pip/pip.conf",
];
const REQUIREMENTS: &[&str] = &[
    "requirements.txt",
    "requirements-dev.txt",
    "requirements.in",
];

pub(super) fn read(found: &mut Found<'_>) {
    variables(found);
    let manifests = ["uv.toml", "pyproject.toml", "Pipfile"];
    for source in found.sources(&manifests, &[".config/uv/uv.toml", "/etc/uv/uv.toml"]) {
        manifest(found, &source);
    }
    for source in found.sources(REQUIREMENTS, &[]) {
        requirements(found, &source);
    }
    for source in found.sources(&[".venv/pip.conf", "venv/pip.conf"], PIP_FILES) {
        pip(found, &source);
    }
    stored_by_uv(found);
    found.netrc();
}

fn variables(found: &mut Found<'_>) {
    let source = Source::variables();
    for (name, replaces_for) in [
        ("PIP_INDEX_URL", "pip"),
        ("PIP_EXTRA_INDEX_URL", ""),
        ("PIP_FIND_LINKS", ""),
        ("UV_DEFAULT_INDEX", "uv"),
        ("UV_INDEX_URL", "uv"),
        ("UV_EXTRA_INDEX_URL", ""),
        ("UV_FIND_LINKS", ""),
        ("UV_INDEX", ""),
    ] {
        let Some(Value { text, variables }) = Value::of_variable(name) else {
            continue;
        };
        for word in text.split_whitespace() {
            // Uv takes `NAME=URL`.
            let named = word.split_once('=').filter(|(name, _)| !name.contains('/'));
            let url = Value {
                text: named.map_or(word, |(_, url)| url).to_owned(),
                variables: variables.clone(),
            };
            let registry = found.registry(&source, &url, found.tool == replaces_for);
            if let (Some(registry), Some((name, _))) = (registry, named) {
                login_by_name(found, &registry, name);
            }
        }
    }
    for name in ["PIP_CERT", "REQUESTS_CA_BUNDLE"] {
        if let Some(file) = Value::of_variable(name) {
            found.certificate(&source, &file.text);
        }
    }
}

fn pip(found: &mut Found<'_>, source: &Source) {
    for (keys, value) in source.settings(Format::Pip).iter() {
        let [_, key] = keys[..] else { continue };
        match key.to_ascii_lowercase().replace('_', "-").as_str() {
            "cert" => found.certificate(source, value),
            key @ ("index-url" | "extra-index-url" | "find-links") => {
                let is_main = key == "index-url" && found.tool == "pip";
                for url in value.split_whitespace() {
                    found.registry(source, &Value::literal(url), is_main);
                }
            }
            _ => {}
        }
    }
}

fn requirements(found: &mut Found<'_>, source: &Source) {
    for line in source.lines() {
        let Some((option, rest)) = line.split_once([' ', '\t', '=']) else {
            continue;
        };
        if matches!(
            option,
            "-i" | "--index-url" | "--extra-index-url" | "-f" | "--find-links"
        ) && let Some(url) = rest.split_whitespace().next()
        {
            // It holds for this file alone, so other installs still use the main registry.
            found.written_registry(source, url, false);
        }
    }
}

fn manifest(found: &mut Found<'_>, source: &Source) {
    let settings = source.settings(Format::Uv);
    let is_uv = found.tool == "uv";
    for (keys, value) in settings.iter() {
        let is_main = match keys.strip_prefix(&["tool", "uv"]).unwrap_or(&keys) {
            ["index-url"] => is_uv,
            ["index", _, "url"] => is_uv && settings.beside(&keys, "default") == Some("true"),
            ["extra-index-url" | "find-links"]
            | ["pip", "index-url" | "extra-index-url" | "find-links"]
            | ["tool", "poetry" | "pdm", "source", _, "url"]
            | ["source", _, "url"] => false,
            _ => continue,
        };
        if let Some(registry) = found.written_registry(source, value, is_main)
            && let Some(name) = settings.beside(&keys, "name")
        {
            login_by_name(found, &registry, name);
        }
    }
}

/// Uv and Poetry keep a login under the name of its index.
fn login_by_name(found: &mut Found<'_>, registry: &Registry, name: &str) {
    for prefix in ["UV_INDEX", "POETRY_HTTP_BASIC"] {
        let get = |field| Value::of_variable(&format!("{prefix}_{}_{field}", in_variable(name)));
        if let Some(password) = get("PASSWORD") {
            let login = Login::basic(&get("USERNAME").unwrap_or_default().text, password);
            found.token(registry, &Source::variables(), login);
        }
    }
    for source in Source::of_user(&[".config/pypoetry/auth.toml"]) {
        let settings = source.settings(Format::Uv);
        if let Some(login) = login_beside(&settings, &["http-basic", name, "password"]) {
            found.token(registry, &source, login);
        }
    }
}

fn login_beside(settings: &Settings, keys: &[&str]) -> Option<Login> {
    if let Some(token) = settings.beside(keys, "token") {
        return Some(Login::bearer(Value::literal(token)));
    }
    let password = Value::literal(settings.beside(keys, "password")?);
    Some(Login::basic(
        settings.beside(keys, "username").unwrap_or_default(),
        password,
    ))
}

/// What `uv auth login` has stored.
fn stored_by_uv(found: &mut Found<'_>) {
    for source in Source::of_user(&[".local/share/uv/credentials/credentials.toml"]) {
        let settings = source.settings(Format::Uv);
        for (keys, value) in settings.iter() {
            let (["credential", _, "service"], Some(service)) = (&keys[..], Address::parse(value))
            else {
                continue;
            };
            let Some(login) = login_beside(&settings, &keys) else {
                continue;
            };
            for registry in found.registries.clone() {
                if registry.address.is_within(&service) {
                    found.token_of_host(registry, login.clone());
                }
            }
        }
    }
}

//! The settings of cargo.

use sandbox_settings::Format;

use super::found::{Found, Login, Registry, STAND_IN};
use super::source::{Source, Value, in_variable, variables_with};

const CONFIGS: &[&str] = &[".cargo/config", ".cargo/config.toml"];
const CREDENTIALS: &[&str] = &[".cargo/credentials", ".cargo/credentials.toml"];

pub(super) fn read(found: &mut Found<'_>) {
    let mut files = Vec::new();
    for source in found.sources(CONFIGS, &[CREDENTIALS, CONFIGS].concat()) {
        let settings = source.settings(Format::Cargo);
        files.push((source, settings));
    }
    let replacement = files
        .iter()
        .find_map(|(_, settings)| settings.get(&["source", "crates-io", "replace-with"]));

    let variables = Source::variables();
    let mut named: Vec<(String, Registry)> = Vec::new();
    for (rest, url) in variables_with("CARGO_REGISTRIES_") {
        if let Some(name) = rest.strip_suffix("_INDEX") {
            let is_main = replacement.is_some_and(|main| in_variable(main) == name);
            let registry = found.registry(&variables, &url, is_main);
            named.extend(registry.map(|registry| (name.to_owned(), registry)));
        }
    }
    if let Some(file) = Value::of_variable("CARGO_HTTP_CAINFO") {
        found.certificate(&variables, &file.text);
    }
    for (source, settings) in &files {
        for (keys, value) in settings.iter() {
            match keys[..] {
                ["registries", name, "index"] | ["source", name, "registry"] => {
                    let is_main = replacement == Some(name);
                    let registry = found.registry(source, &Value::literal(value), is_main);
                    named.extend(registry.map(|registry| (in_variable(name), registry)));
                }
                // It counts from the folder that holds `.cargo`.
                ["http", "cainfo"] if !value.starts_with('/') => {
                    found.certificate(source, &format!("../{value}"));
                }
                ["http", "cainfo"] => found.certificate(source, value),
                _ => {}
            }
        }
    }

    for (name, registry) in &named {
        let variable = format!("CARGO_REGISTRIES_{name}_TOKEN");
        let in_files = files.iter().flat_map(|(source, settings)| {
            settings
                .iter()
                .filter_map(move |(keys, token)| match keys[..] {
                    ["registries", key, "token"] if in_variable(key) == *name => {
                        Some((source, Value::literal(token)))
                    }
                    _ => None,
                })
        });
        let in_variables = Value::of_variable(&variable).map(|token| (&variables, token));
        let Some((source, token)) = in_variables.into_iter().chain(in_files).next() else {
            continue;
        };
        found.token(registry, source, Login::authorization(token));
        // Cargo asks a private registry nothing until it has a token, and a provider for that.
        found.stand_ins.insert(variable, STAND_IN.into());
        let provider = format!("CARGO_REGISTRIES_{name}_CREDENTIAL_PROVIDER");
        found.stand_ins.insert(provider, "cargo:token".into());
    }
}

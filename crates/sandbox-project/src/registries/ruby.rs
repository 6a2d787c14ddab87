//! The settings of RubyGems and Bundler.

use sandbox_settings::Format;

use super::address::decoded;
use super::found::{Found, Login, Tie};
use super::source::{Source, Value, variables_with};

pub(super) fn read(found: &mut Found<'_>) {
    for source in found.sources(&["Gemfile", "gems.rb"], &[]) {
        for line in source.lines().iter().filter(|line| !line.starts_with('#')) {
            if let Some((_, after)) = line.split_once("source")
                && let Some(url) = after.split(['"', '\'']).nth(1)
            {
                found.registry(&source, &Value::literal(url), false);
            }
        }
    }
    for source in Source::of_user(&[".gemrc", ".config/gem/gemrc"]) {
        for (keys, value) in source.settings(Format::Gemrc).iter() {
            match keys[..] {
                [":sources" | "sources"] => {
                    drop(found.registry(&source, &Value::literal(value), false))
                }
                [":ssl_ca_cert" | "ssl_ca_cert"] => found.certificate(&source, value),
                _ => {}
            }
        }
    }
    bundler(found);
}

fn bundler(found: &mut Found<'_>) {
    let mut files = vec![(Source::variables(), variables_with("BUNDLE_"))];
    for source in found.sources(&[".bundle/config"], &[".bundle/config"]) {
        let mut settings = Vec::new();
        for (keys, value) in source.settings(Format::Bundle).iter() {
            let key = keys.concat();
            settings.extend(
                key.strip_prefix("BUNDLE_")
                    .map(|key| (key.to_owned(), Value::literal(value))),
            );
        }
        files.push((source, settings));
    }
    for (source, settings) in &files {
        for (key, value) in settings {
            if key.starts_with("MIRROR__") {
                found.registry(source, value, false);
            } else if key == "SSL_CA_CERT" {
                found.certificate(source, &value.text);
            }
        }
    }

    // A login's key is its host, or its whole URL.
    for registry in found.registries.clone() {
        let address = registry.address;
        let scheme = if address.is_encrypted() {
            "https"
        } else {
            "http"
        };
        let url = format!("{scheme}://{}{}", address.authority(), address.path());
        let keys =
            [url.as_str(), address.name()].map(|name| name.replace('-', "___").replace('.', "__"));
        let is_its_key = |key: &str| keys.iter().any(|wanted| wanted.eq_ignore_ascii_case(key));
        let mut settings = files.iter().flat_map(|(_, settings)| settings);
        if let Some((_, pair)) = settings.find(|(key, _)| is_its_key(key)) {
            let (name, password) = pair.text.split_once(':').unwrap_or((&pair.text, ""));
            let password = Value {
                text: decoded(password),
                variables: pair.variables.clone(),
            };
            found.tied_token(address, Login::basic(&decoded(name), password), Tie::Whole);
        }
    }
}

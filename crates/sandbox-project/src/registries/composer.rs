//! The settings of Composer.

use serde_json::Value as Json;

use super::found::{Found, Login};
use super::source::{Source, Value};

const CONFIGS: &[&str] = &[".config/composer/config.json", ".composer/config.json"];
const LOGINS: &[&str] = &[".config/composer/auth.json", ".composer/auth.json"];

pub(super) fn read(found: &mut Found<'_>) {
    for source in found.sources(&["composer.json"], CONFIGS) {
        let repositories = match json(&source)["repositories"].take() {
            Json::Array(list) => list,
            Json::Object(by_name) => by_name.into_values().collect(),
            _ => Vec::new(),
        };
        for url in repositories
            .iter()
            .filter_map(|repository| repository["url"].as_str())
        {
            found.registry(&source, &Value::literal(url), false);
        }
    }

    let in_variable = Value::of_variable("COMPOSER_AUTH");
    let mut logins =
        Vec::from_iter(in_variable.and_then(|value| serde_json::from_str(&value.text).ok()));
    logins.extend(found.sources(&["auth.json"], LOGINS).iter().map(json));
    for registry in found.registries.clone() {
        let host = registry.address.authority();
        if let Some(login) = logins.iter().find_map(|logins| login(logins, &host)) {
            found.token_of_host(registry, login);
        }
    }
}

fn json(source: &Source) -> Json {
    serde_json::from_slice(&source.text).unwrap_or_default()
}

fn login(logins: &Json, host: &str) -> Option<Login> {
    if let Some(token) = logins["bearer"][host].as_str() {
        return Some(Login::bearer(Value::literal(token)));
    }
    let basic = &logins["http-basic"][host];
    let password = Value::literal(basic["password"].as_str()?);
    Some(Login::basic(basic["username"].as_str()?, password))
}

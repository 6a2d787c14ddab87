//! The settings of npm, pnpm, Yarn and Bun.

use std::net::Ipv4Addr;

use data_encoding::BASE64;
use sandbox_settings::{Format, Settings};

use super::address::Address;
use super::found::{Found, Login, Registry};
use super::source::{Source, Value, variables_with};

const NPM_REGISTRY: &str = "https://registry.npmjs.org/";
/// Another name for the same registry.
const YARN_REGISTRY: &str = "https://registry.yarnpkg.com/";

pub(super) fn read(found: &mut Found<'_>) {
    // Where two tools have a login for one registry, each gets its own.
    let readers: [fn(&mut Found<'_>); 3] = match found.tool {
        "yarn" => [yarn, npm, bun],
        "bun" => [bun, npm, yarn],
        _ => [npm, yarn, bun],
    };
    for read in readers {
        read(found);
    }
    corepack(found);
    reach_addresses_directly(found);
}

/// Through a proxy, npm and pnpm check an IP address's certificate for the name `localhost`. Where there is a token,
/// the proxy's own certificate has that name.
fn reach_addresses_directly(found: &mut Found<'_>) {
    let mut direct = Vec::new();
    for Registry { address, .. } in &found.registries {
        let has_token = found
            .tokens
            .iter()
            .any(|it| it.address.host == address.host);
        if address.is_encrypted() && !has_token && address.name().parse::<Ipv4Addr>().is_ok() {
            direct.push(address.name());
        }
    }
    if !direct.is_empty() {
        let name = "npm_config_noproxy".to_owned();
        found.stand_ins.insert(name, direct.join(","));
    }
}

/// Variables as the settings of a file, each of which refers to its variable.
fn as_settings(prefix: &str, key: impl Fn(&str) -> String) -> Settings {
    let setting = |(name, value): (String, Value)| {
        // A name such as `npm_config_//my-host/:_authToken` would read as one with a default.
        let written = match value.variables.first() {
            Some(variable) if !variable.contains('-') => format!("${{{variable}}}"),
            _ => value.text,
        };
        (vec![key(&name)], written)
    };
    variables_with(prefix).into_iter().map(setting).collect()
}

fn npm(found: &mut Found<'_>) {
    let key = |name: &str| {
        if name.starts_with("//") {
            name.to_owned()
        } else {
            name.to_ascii_lowercase()
        }
    };
    let mut files = vec![(Source::variables(), as_settings("npm_config_", key))];
    let mut of_user = vec![
        ".npmrc",
        "/etc/npmrc",
        "/usr/etc/npmrc",
        "/usr/local/etc/npmrc",
    ];
    if found.tool == "pnpm" {
        of_user.splice(0..0, [".config/pnpm/auth.ini", ".config/pnpm/rc"]);
    }
    for source in found.sources(&[".npmrc"], &of_user) {
        let settings = source.settings(Format::Npmrc);
        files.push((source, settings));
    }

    for (source, settings) in &files {
        npm_registries(found, source, settings, true);
    }
    for source in found.sources(&[".yarnrc"], &[".yarnrc"]) {
        let settings = source.settings(Format::Yarnrc);
        npm_registries(found, &source, &settings, found.tool == "yarn");
    }
    if found.tool == "pnpm" {
        pnpm_workspace(found);
    }
    for (source, settings) in &files {
        npm_logins(found, source, settings);
    }
}

fn npm_registries(found: &mut Found<'_>, source: &Source, settings: &Settings, is_read: bool) {
    for (keys, value) in settings.iter() {
        let [key] = keys[..] else { continue };
        let key = key.to_ascii_lowercase();
        if key == "registry" || key.ends_with(":registry") {
            found.written_registry(source, value, is_read && key == "registry");
        } else if key == "cafile" || key.ends_with(":cafile") {
            found.certificate(source, value);
        }
    }
}

fn pnpm_workspace(found: &mut Found<'_>) {
    for source in found.sources(&["pnpm-workspace.yaml"], &[".config/pnpm/config.yaml"]) {
        for (keys, value) in source.settings(Format::YarnrcYml).iter() {
            let is_main = matches!(keys[..], ["registry"] | ["registries", "default"]);
            if is_main || matches!(keys[..], ["registries", _]) {
                found.written_registry(&source, value, is_main);
            }
        }
    }
}

/// Keys such as `//host/path/:_authToken`.
fn npm_logins(found: &mut Found<'_>, source: &Source, settings: &Settings) {
    for (keys, _) in settings.iter() {
        let [key] = keys[..] else { continue };
        let (place, field) = key.rsplit_once(':').unwrap_or(("", key));
        if !matches!(field, "_authToken" | "_auth" | "_password") {
            continue;
        }
        let start = &key[..key.len() - field.len()];
        let get = |field: &str| Value::expand(settings.get(&[&format!("{start}{field}")])?);
        let Some(login) = npm_login(get) else {
            continue;
        };
        let registry = match place {
            // Npm no longer takes a login without a host, but the others do.
            "" => main_registry(found, source, NPM_REGISTRY),
            _ => registry_at(found, source, place),
        };
        if let Some(registry) = registry {
            add(found, &registry, source, login);
        }
    }
}

fn npm_login(get: impl Fn(&str) -> Option<Value>) -> Option<Login> {
    let get = |field| get(field).filter(|value| !value.text.is_empty());
    if let Some(token) = get("_authToken") {
        return Some(Login::bearer(token));
    }
    if let Some(pair) = get("_auth") {
        return Some(Login::with_scheme("Basic", pair));
    }
    let mut password = get("_password")?;
    password.text = String::from_utf8(BASE64.decode(password.text.as_bytes()).ok()?).ok()?;
    Some(Login::basic(&get("username")?.text, password))
}

/// The registry that `source` names as a URL or as `//host/path`, which is not granted for that alone.
fn registry_at(found: &Found<'_>, source: &Source, place: &str) -> Option<Registry> {
    let Value {
        text: place,
        variables,
    } = Value::expand(place)?;
    let address = if place.starts_with("//") {
        let plain = Address::parse(&format!("http:{place}"))?;
        let is_plain =
            |known: &Registry| known.address.host == plain.host && !known.address.is_encrypted();
        if found.registries.iter().any(is_plain) {
            plain
        } else {
            Address::parse(&format!("https:{place}"))?
        }
    } else {
        Address::parse(&place)?
    };
    Some(Registry {
        address,
        owner: source.owner,
        file: source.path.clone(),
        has_variables: !variables.is_empty(),
        is_main: false,
    })
}

fn main_registry(found: &Found<'_>, source: &Source, public: &str) -> Option<Registry> {
    let main = found.registries.iter().find(|registry| registry.is_main);
    main.cloned().or_else(|| registry_at(found, source, public))
}

fn add(found: &mut Found<'_>, registry: &Registry, source: &Source, login: Login) {
    let is_npm = Address::parse(NPM_REGISTRY).is_some_and(|npm| npm.host == registry.address.host);
    found.token(registry, source, login.clone());
    if is_npm
        && found.tool == "yarn"
        && let Some(alias) = registry_at(found, source, YARN_REGISTRY)
    {
        found.token(&alias, source, login);
    }
}

fn yarn(found: &mut Found<'_>) {
    let key = |name: &str| {
        let key = match name.to_ascii_lowercase().as_str() {
            "registry" | "npm_registry_server" => "npmRegistryServer",
            "npm_auth_token" => "npmAuthToken",
            "npm_auth_ident" => "npmAuthIdent",
            "https_ca_file_path" | "ca_file_path" => "httpsCaFilePath",
            _ => "",
        };
        key.to_owned()
    };
    let mut files = vec![(Source::variables(), as_settings("yarn_", key))];
    for source in found.sources(&[".yarnrc.yml"], &[".yarnrc.yml"]) {
        let settings = source.settings(Format::YarnrcYml);
        files.push((source, settings));
    }

    // Yarn merges the files, so one may have the login for a scope whose registry is in another.
    let mut by_table: Vec<(Vec<&str>, Registry)> = Vec::new();
    for (source, settings) in &files {
        for (keys, value) in settings.iter() {
            match &keys[..] {
                [table @ .., "npmRegistryServer"] => {
                    let is_main = table.is_empty() && found.tool == "yarn";
                    let registry = found.written_registry(source, value, is_main);
                    by_table.extend(registry.map(|registry| (table.to_vec(), registry)));
                }
                [.., "httpsCaFilePath" | "caFilePath"] => found.certificate(source, value),
                _ => {}
            }
        }
    }
    for (source, settings) in &files {
        for (keys, value) in settings.iter() {
            let Some((field, table)) = keys.split_last() else {
                continue;
            };
            let Some(login) = yarn_login(field, value) else {
                continue;
            };
            let of = |table: &[&str]| by_table.iter().find(|(known, _)| known == table);
            let registry = match (table, of(table).or(of(&[]))) {
                (["npmRegistries", place], _) => registry_at(found, source, place),
                (_, Some((_, registry))) => Some(registry.clone()),
                (_, None) => registry_at(found, source, YARN_REGISTRY),
            };
            if let Some(registry) = registry {
                add(found, &registry, source, login);
            }
        }
    }
}

fn yarn_login(field: &str, written: &str) -> Option<Login> {
    let mut value = Value::expand(written).filter(|value| !value.text.is_empty())?;
    match field {
        "npmAuthToken" => Some(Login::bearer(value)),
        "npmAuthIdent" => {
            // It is `name:password`, or that in base 64 already.
            if value.text.contains(':') {
                value.text = BASE64.encode(value.text.as_bytes());
            }
            Some(Login::with_scheme("Basic", value))
        }
        _ => None,
    }
}

fn bun(found: &mut Found<'_>) {
    let is_read = found.tool == "bun";
    if let Some(url) = Value::of_variable("BUN_CONFIG_REGISTRY") {
        found.registry(&Source::variables(), &url, is_read);
    }
    for source in found.sources(&["bunfig.toml"], &[".config/.bunfig.toml", ".bunfig.toml"]) {
        let settings = source.settings(Format::Bunfig);
        for (keys, value) in settings.iter() {
            let is_main = match keys[..] {
                ["install", "registry"] | ["install", "registry", "url"] => is_read,
                ["install", "scopes", _] | ["install", "scopes", _, "url"] => false,
                ["install", "cafile"] => {
                    found.certificate(&source, value);
                    continue;
                }
                _ => continue,
            };
            let Some(registry) =
                bun_value(value).and_then(|url| found.registry(&source, &url, is_main))
            else {
                continue;
            };
            let get = |field| bun_value(settings.beside(&keys, field)?);
            let basic = || Some(Login::basic(&get("username")?.text, get("password")?));
            if let Some(login) = get("token").map(Login::bearer).or_else(basic) {
                found.token(&registry, &source, login);
            }
        }
    }
}

/// Bun also takes a whole value of the form `$NAME`.
fn bun_value(written: &str) -> Option<Value> {
    match written.strip_prefix('$') {
        Some(name) if !name.starts_with('{') => Value::of_variable(name),
        _ => Value::expand(written),
    }
}

/// Corepack fetches pnpm and Yarn themselves, on their first use.
fn corepack(found: &mut Found<'_>) {
    let source = Source::variables();
    if let Some(url) = Value::of_variable("COREPACK_NPM_REGISTRY")
        && let Some(registry) = found.registry(&source, &url, found.tool == "corepack")
        && let Some(token) = Value::of_variable("COREPACK_NPM_TOKEN")
    {
        found.token(&registry, &source, Login::bearer(token));
    }
}

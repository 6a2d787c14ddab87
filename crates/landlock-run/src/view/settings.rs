//! Copies the user's registry settings into a private home, without their secrets.

use std::fs;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use sandbox_core::Result;
use sandbox_process::{Context, Layout, Node, Reason, home};
use sandbox_settings::{is_secret_name, without_url_credentials};

/// Which lines of a file are worth copying.
#[derive(Clone, Copy)]
enum Keep {
    All,
    /// Section headers of git's, and these keys. The others could hold anything.
    Only(&'static [&'static str]),
}

/// The files, relative to home.
const FILES: &[(&str, Keep)] = &[
    (".bundle/config", Keep::Only(&["bundle_mirror"])),
    (".bunfig.toml", Keep::All),
    (".cargo/config", Keep::All),
    (".cargo/config.toml", Keep::All),
    (".config/git/config", GIT),
    (".config/git/ignore", Keep::All),
    (".config/go/env", Keep::All),
    (".config/mise/config.toml", Keep::All),
    (".config/pip/pip.conf", Keep::All),
    (".config/pnpm/rc", Keep::All),
    (".config/uv/uv.toml", Keep::All),
    (".gemrc", Keep::All),
    (".gitconfig", GIT),
    (".npmrc", Keep::All),
    (".pip/pip.conf", Keep::All),
    (".tool-versions", Keep::All),
    (".yarnrc", Keep::All),
    (".yarnrc.yml", Keep::All),
];

const GIT: Keep = Keep::Only(&[
    "[",
    "autocrlf",
    "defaultbranch",
    "directory",
    "email",
    "name",
]);

/// The user's own copy of the file that a tool looks for at `name` within home.
pub(crate) fn host_file(name: &str) -> Option<PathBuf> {
    match (name, name.split_once('/')) {
        (".npmrc", _) => home::configured("NPM_CONFIG_USERCONFIG", name),
        (".config/pip/pip.conf", _) if std::env::var_os("PIP_CONFIG_FILE").is_some() => {
            home::configured("PIP_CONFIG_FILE", name)
        }
        (_, Some((".cargo", rest))) => Some(home::configured("CARGO_HOME", ".cargo")?.join(rest)),
        (_, Some((".config", rest))) => {
            Some(home::configured("XDG_CONFIG_HOME", ".config")?.join(rest))
        }
        _ => Some(std::env::home_dir()?.join(name)),
    }
}

/// Commands can write to `private_home`, so nothing in it is trusted to be what its name says.
pub(super) fn copy_into(private_home: &Path) -> Result<()> {
    let folder =
        Dir::open_ambient_dir(private_home, ambient_authority()).context(private_home.display())?;
    for &(name, keep) in FILES {
        let Some(original) = host_file(name).and_then(|path| fs::read(path).ok()) else {
            continue;
        };
        let clean = without_secrets(&String::from_utf8_lossy(&original), keep);
        let is_same_size = folder
            .symlink_metadata(name)
            .is_ok_and(|now| now.is_file() && now.len() == clean.len() as u64);
        if is_same_size && folder.read(name).is_ok_and(|now| now == clean.as_bytes()) {
            continue;
        }
        let _ = folder.remove_file(name);
        let parent = Path::new(name).parent().unwrap_or("".as_ref());
        let written = folder
            .create_dir_all(parent)
            .and_then(|()| folder.write(name, clean));
        written.context(format!(
            "copying {name} into the private home {}, which is safe to delete",
            private_home.display()
        ))?;
    }
    Ok(())
}

/// The certificate files that the user's settings name.
pub(super) fn certificates() -> Vec<PathBuf> {
    let files = [".npmrc", ".config/pip/pip.conf", ".cargo/config.toml"]
        .into_iter()
        .filter_map(host_file);
    let text: String = files
        .filter_map(|file| fs::read_to_string(file).ok())
        .map(|text| text + "\n")
        .collect();
    let settings = text.lines().filter_map(|line| line.split_once('='));
    let named = settings.filter(|(key, _)| ["cafile", "cainfo", "cert"].contains(&key.trim()));
    named
        .map(|(_, path)| path.trim().trim_matches(['"', '\'']).into())
        .collect()
}

/// Without mounts, cargo sees that a folder above the project has a config, and stops if it cannot read it.
pub(super) fn show_cargo_configs_above(project: &Path, layout: &mut Layout) {
    let names = [".cargo/config", ".cargo/config.toml"];
    let configs = project
        .ancestors()
        .skip(1)
        .flat_map(|folder| names.map(|name| folder.join(name)));
    let is_free_of_secrets = |text: String| {
        without_url_credentials(&text) == text && !text.lines().flat_map(keys).any(is_secret_name)
    };
    for config in configs
        .filter(|config| config.is_file())
        .filter_map(|config| config.canonicalize().ok())
    {
        if layout.host_path(&config).is_none()
            && fs::read_to_string(&config).is_ok_and(is_free_of_secrets)
        {
            layout.set(&config, Node::read_only(&config), Reason::Toolchain);
        }
    }
}

fn without_secrets(text: &str, keep: Keep) -> String {
    let is_wanted = |line: &&str| {
        let start = line.trim_start().to_ascii_lowercase();
        match keep {
            // A comment is often an old token.
            Keep::All => {
                !start.starts_with(['#', ';'])
                    && !keys(&start).any(|key| is_secret_name(key) || leads_outside(key))
            }
            Keep::Only(keys) => keys.iter().any(|key| start.starts_with(key)),
        }
    };
    let lines = text.trim_start_matches('\u{feff}').lines();
    lines
        .filter(is_wanted)
        .map(|line| without_url_credentials(line) + "\n")
        .collect()
}

/// The user's proxy and cache folders are out of reach. Without these settings, tools use the sandbox's.
fn leads_outside(key: &str) -> bool {
    key.ends_with("proxy") && !key.starts_with("go")
        || ["cache", "cache-dir", "store-dir", "target-dir"].contains(&key)
}

/// The keys on a line such as `key = value`, `key: value` or `key value`. An inline table has several.
fn keys(line: &str) -> impl Iterator<Item = &str> {
    fn last_name(text: &str) -> Option<&str> {
        text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter))
            .rfind(|name| !name.is_empty())
    }
    let before_each_equals = line.split('=').rev().skip(1);
    let first_word = line
        .split_whitespace()
        .next()
        .filter(|word| !word.contains(['=', '[']) && !word.contains("://"));
    before_each_equals.chain(first_word).filter_map(last_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registries_stay_and_secrets_go() {
        for (original, clean) in [
            (
                "registry=https://me:pw@npm.test/\r\n//npm.test/:_authToken=abc==\r\n",
                "registry=https://npm.test/\n",
            ),
            (
                "\u{feff}@a:registry=https://auth.test/\n; _password=old\nhttps-proxy=http://p.test",
                "@a:registry=https://auth.test/\n",
            ),
            (
                "npmRegistryServer: \"https://y.test\"\n  npmAuthToken: abc\n",
                "npmRegistryServer: \"https://y.test\"\n",
            ),
            ("\"//y.test/:_authToken\" \"abc\"\n", ""),
            (
                "[registries.key]\nindex = \"sparse+https://c.test/\"\ntoken = \"abc\"\n",
                "[registries.key]\nindex = \"sparse+https://c.test/\"\n",
            ),
            (
                "scope = { url = \"https://b.test\", password = \"abc\" }\n",
                "",
            ),
            ("GOPROXY=https://go.test\n", "GOPROXY=https://go.test\n"),
        ] {
            assert_eq!(without_secrets(original, Keep::All), clean);
        }
    }

    #[test]
    fn git_keeps_only_who_the_user_is() {
        let original = "[user]\n\tname = Ada\n[url \"https://abc@git.test/\"]\n\tinsteadOf = x\n[http]\n\textraHeader = abc\n";
        assert_eq!(
            without_secrets(original, GIT),
            "[user]\n\tname = Ada\n[url \"https://git.test/\"]\n[http]\n"
        );
    }
}

//! Copies the user's registry settings into a private home, without their secrets.

use std::fs;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use sandbox_core::Result;
use sandbox_process::environment::{is_secret_name, without_url_credentials};
use sandbox_process::{Context, home};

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

const GIT: Keep = Keep::Only(&["[", "autocrlf", "defaultbranch", "directory", "email", "name"]);

/// The user's own copy of the file that a tool looks for at `name` within home.
pub(crate) fn host_file(name: &str) -> Option<PathBuf> {
    match (name, name.split_once('/')) {
        (".npmrc", _) => home::configured("NPM_CONFIG_USERCONFIG", name),
        (".config/pip/pip.conf", _) if std::env::var_os("PIP_CONFIG_FILE").is_some() => {
            home::configured("PIP_CONFIG_FILE", name)
        }
        (_, Some((".cargo", rest))) => Some(home::configured("CARGO_HOME", ".cargo")?.join(rest)),
        (_, Some((".config", rest))) => Some(home::configured("XDG_CONFIG_HOME", ".config")?.join(rest)),
        _ => Some(std::env::home_dir()?.join(name)),
    }
}

/// Commands can write to `private_home`, so nothing in it is trusted to be what its name says.
pub(super) fn copy_into(private_home: &Path) -> Result<()> {
    let folder = Dir::open_ambient_dir(private_home, ambient_authority()).context(private_home.display())?;
    for &(name, keep) in FILES {
        let Some(original) = host_file(name).and_then(|path| fs::read(path).ok()) else { continue };
        let clean = without_secrets(&String::from_utf8_lossy(&original), keep);
        let is_same_size =
            folder.symlink_metadata(name).is_ok_and(|now| now.is_file() && now.len() == clean.len() as u64);
        if is_same_size && folder.read(name).is_ok_and(|now| now == clean.as_bytes()) {
            continue;
        }
        let _ = folder.remove_file(name);
        let parent = Path::new(name).parent().unwrap_or("".as_ref());
        let written = folder.create_dir_all(parent).and_then(|()| folder.write(name, clean));
        written.context(format!(
            "copying {name} into the private home {}, which is safe to delete",
            private_home.display()
        ))?;
    }
    Ok(())
}

fn without_secrets(text: &str, keep: Keep) -> String {
    let is_wanted = |line: &&str| {
        let start = line.trim_start().to_ascii_lowercase();
        match keep {
            // A comment is often an old token.
            Keep::All => !start.starts_with(['#', ';']) && !names_secret_or_proxy(line),
            Keep::Only(keys) => keys.iter().any(|key| start.starts_with(key)),
        }
    };
    text.trim_start_matches('\u{feff}')
        .lines()
        .filter(is_wanted)
        .map(|line| without_url_credentials(line) + "\n")
        .collect()
}

/// A proxy of the user's is out of reach, and a setting for it would keep a tool from using the sandbox's.
fn names_secret_or_proxy(line: &str) -> bool {
    // Settings look like `key = value`, `key: value` or `key value`, and an inline table holds several.
    let is_key_letter = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    let before_equals = line
        .split('=')
        .rev()
        .skip(1)
        .filter_map(|part| part.trim_end_matches([' ', '\t', '"']).rsplit(|letter| !is_key_letter(letter)).next());
    let first_word = line.split_whitespace().next().filter(|word| !word.contains('=') && !word.starts_with('['));
    let leading = first_word
        .filter(|word| !word.contains("://"))
        .and_then(|word| word.split(|letter| !is_key_letter(letter)).rfind(|part| !part.is_empty()));
    before_equals.chain(leading).any(|key| {
        let key = key.to_ascii_lowercase();
        is_secret_name(&key) || key.ends_with("proxy") && !key.starts_with("go")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registries_stay_and_secrets_go() {
        for (original, clean) in [
            ("registry=https://me:pw@npm.test/\r\n//npm.test/:_authToken=abc==\r\n", "registry=https://npm.test/\n"),
            (
                "\u{feff}@a:registry=https://auth.test/\n; _password=old\nhttps-proxy=http://p.test",
                "@a:registry=https://auth.test/\n",
            ),
            ("npmRegistryServer: \"https://y.test\"\n  npmAuthToken: abc\n", "npmRegistryServer: \"https://y.test\"\n"),
            ("\"//y.test/:_authToken\" \"abc\"\n", ""),
            (
                "[registries.key]\nindex = \"sparse+https://c.test/\"\ntoken = \"abc\"\n",
                "[registries.key]\nindex = \"sparse+https://c.test/\"\n",
            ),
            ("scope = { url = \"https://b.test\", password = \"abc\" }\n", ""),
            ("GOPROXY=https://go.test\n", "GOPROXY=https://go.test\n"),
        ] {
            assert_eq!(without_secrets(original, Keep::All), clean);
        }
    }

    #[test]
    fn git_keeps_only_who_the_user_is() {
        let original =
            "[user]\n\tname = Ada\n[url \"https://abc@git.test/\"]\n\tinsteadOf = x\n[http]\n\textraHeader = abc\n";
        assert_eq!(without_secrets(original, GIT), "[user]\n\tname = Ada\n[url \"https://git.test/\"]\n[http]\n");
    }
}

//! The registries that each package manager is set up to use.
//!
//! A sandboxed command can edit a project's settings. So what they name is recorded on the first shimmed run, and
//! anything new must be trusted by the user before it is granted.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use sandbox_core::{Error, HostPattern, Remedy, Result};
use sandbox_process::Context;
use sandbox_settings::without_url_credentials;

use crate::view::settings::host_file;
use sandbox_project::state;

const HEADER: &str = "sandbox registries 1\n";

struct Ecosystem {
    tools: &'static [&'static str],
    /// The public registry.
    defaults: &'static [&'static str],
    /// Variables and settings whose names hold one of these name a registry.
    keys: &'static [&'static str],
    /// Of those, the ones that take the public registry's place.
    replacing: &'static [&'static str],
    variable_prefixes: &'static [&'static str],
    /// Relative to home, or absolute.
    user_files: &'static [&'static str],
    project_files: &'static [&'static str],
}

const ECOSYSTEMS: &[Ecosystem] = &[
    Ecosystem {
        tools: &["npm", "npx", "pnpm", "yarn", "bun"],
        defaults: &["registry.npmjs.org:443", "registry.yarnpkg.com:443"],
        keys: &["registry"],
        replacing: &[
            "registry",
            "npm_config_registry",
            "npmregistryserver",
            "yarn_npm_registry_server",
        ],
        variable_prefixes: &["npm_config_", "yarn_", "bun_config_"],
        user_files: &[
            ".npmrc",
            ".yarnrc",
            ".yarnrc.yml",
            ".bunfig.toml",
            ".config/pnpm/rc",
            "/etc/npmrc",
        ],
        project_files: &[".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml"],
    },
    Ecosystem {
        tools: &["pip", "pip3", "uv", "poetry"],
        defaults: &["pypi.org:443", "files.pythonhosted.org:443"],
        keys: &["index", "poetry.source"],
        replacing: &[
            "index-url",
            "index_url",
            "pip_index_url",
            "uv_index_url",
            "uv_default_index",
        ],
        variable_prefixes: &["pip_", "uv_"],
        user_files: &[
            ".config/pip/pip.conf",
            ".pip/pip.conf",
            ".config/uv/uv.toml",
            "/etc/pip.conf",
        ],
        project_files: &["pyproject.toml", "uv.toml"],
    },
    Ecosystem {
        tools: &["cargo"],
        defaults: &["index.crates.io:443", "static.crates.io:443"],
        keys: &["index", "registry"],
        replacing: &["registry"],
        variable_prefixes: &["cargo_registries_"],
        user_files: &[".cargo/config.toml", ".cargo/config"],
        project_files: &[".cargo/config.toml"],
    },
    Ecosystem {
        tools: &["go"],
        defaults: &["proxy.golang.org:443", "sum.golang.org:443"],
        keys: &["goproxy"],
        replacing: &["goproxy"],
        variable_prefixes: &["goproxy"],
        user_files: &[".config/go/env"],
        project_files: &[],
    },
    Ecosystem {
        tools: &["bundle"],
        defaults: &["rubygems.org:443", "index.rubygems.org:443"],
        keys: &["bundle_mirror", "source"],
        replacing: &[],
        variable_prefixes: &["bundle_mirror"],
        user_files: &[".bundle/config"],
        project_files: &["Gemfile"],
    },
    Ecosystem {
        tools: &["composer"],
        defaults: &["repo.packagist.org:443", "packagist.org:443"],
        keys: &["\"url\""],
        replacing: &[],
        variable_prefixes: &[],
        user_files: &[".config/composer/config.json", ".composer/config.json"],
        project_files: &[],
    },
];

/// What a shimmed tool may reach.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Registries {
    /// Its registries. An interpreter has none.
    pub granted: Vec<HostPattern>,
    /// What the project's settings have come to name since they were last trusted. These are not granted.
    pub untrusted: Vec<HostPattern>,
}

/// A registry that a setting names.
struct Mention {
    key: String,
    /// As `HOST:PORT`.
    host: String,
}

/// The registries of `tool` when it runs in `project`.
pub fn registries(tool: &str, project: &Path) -> Result<Registries> {
    let trusted = trusted_hosts(project)?;
    let Some(ecosystem) = ECOSYSTEMS
        .iter()
        .find(|ecosystem| ecosystem.tools.contains(&tool))
    else {
        return Ok(Registries::default());
    };
    let (mut mentions, untrusted): (Vec<_>, Vec<_>) = ecosystem
        .in_project(project)
        .into_iter()
        .partition(|mention| trusted.contains(&mention.host));
    mentions.extend(ecosystem.of_user());
    let is_public = |mention: &Mention| ecosystem.defaults.contains(&mention.host.as_str());
    let is_replaced = mentions
        .iter()
        .any(|mention| ecosystem.replacing.contains(&mention.key.as_str()));
    let defaults = if is_replaced && !mentions.iter().any(is_public) {
        &[]
    } else {
        ecosystem.defaults
    };
    let granted: BTreeSet<&str> = mentions
        .iter()
        .map(|mention| mention.host.as_str())
        .chain(defaults.iter().copied())
        .collect();
    let untrusted = untrusted
        .iter()
        .map(|mention| mention.host.as_str())
        .filter(|host| !granted.contains(host));
    Ok(Registries {
        untrusted: untrusted.filter_map(|host| host.parse().ok()).collect(),
        granted: granted
            .iter()
            .filter_map(|host| host.parse().ok())
            .collect(),
    })
}

/// Trusts the registries that the settings of `project` name now, and gives them as `HOST:PORT`.
pub fn trust_project(project: &Path) -> Result<BTreeSet<String>> {
    let mentions = ECOSYSTEMS
        .iter()
        .flat_map(|ecosystem| ecosystem.in_project(project));
    let hosts: BTreeSet<String> = mentions.map(|mention| mention.host).collect();
    let lines: String = hosts.iter().map(|host| format!("{host}\n")).collect();
    state::store(&record_path(project)?, [HEADER, &lines].concat().as_bytes())?;
    Ok(hosts)
}

fn record_path(project: &Path) -> Result<PathBuf> {
    state::state_path(
        "registries",
        &project.canonicalize().context(project.display())?,
    )
}

fn trusted_hosts(project: &Path) -> Result<BTreeSet<String>> {
    state::load(&record_path(project)?)?
        .map_or_else(|| trust_project(project), |record| parse_record(&record))
}

fn parse_record(record: &[u8]) -> Result<BTreeSet<String>> {
    let damaged = || {
        Error::refused(
            "the list of trusted registries is damaged",
            Remedy::TrustRegistries,
        )
    };
    Ok(String::from_utf8_lossy(record)
        .strip_prefix(HEADER)
        .ok_or_else(damaged)?
        .lines()
        .map(String::from)
        .collect())
}

impl Ecosystem {
    fn in_project(&self, project: &Path) -> Vec<Mention> {
        self.project_files
            .iter()
            .flat_map(|name| self.in_file(&project.join(name)))
            .collect()
    }

    fn of_user(&self) -> Vec<Mention> {
        let variables = env::vars_os().map(|(name, value)| {
            format!(
                "{}={}",
                name.to_string_lossy().to_lowercase(),
                value.display()
            )
        });
        let variables = variables.filter(|line| {
            self.variable_prefixes
                .iter()
                .any(|prefix| line.starts_with(prefix))
        });
        let files = self.user_files.iter().filter_map(|name| host_file(name));
        variables
            .flat_map(|line| self.in_text(&line))
            .chain(files.flat_map(|path| self.in_file(&path)))
            .collect()
    }

    fn in_file(&self, path: &Path) -> Vec<Mention> {
        let content = path.is_file().then(|| fs::read(path).ok()).flatten();
        self.in_text(&String::from_utf8_lossy(&content.unwrap_or_default()))
    }

    /// INI, TOML and YAML agree enough for this: a URL belongs to the last key and section before it.
    fn in_text(&self, text: &str) -> Vec<Mention> {
        let (mut section, mut key, mut mentions) = (String::new(), String::new(), Vec::new());
        let text =
            without_url_credentials(text.trim_start_matches('\u{feff}')).to_ascii_lowercase();
        for line in text
            .lines()
            .map(str::trim)
            .filter(|line| !line.starts_with(['#', ';']))
        {
            let before_url = line.split("://").next().unwrap_or_default();
            if line.starts_with('[') {
                line.clone_into(&mut section);
            } else if let Some((name, _)) = before_url.split_once(['=', ' ', '\t']) {
                name.trim_end_matches(':').clone_into(&mut key);
            }
            if self
                .keys
                .iter()
                .any(|wanted| key.contains(wanted) || key == "url" && section.contains(wanted))
            {
                mentions.extend(hosts(line).map(|host| Mention {
                    key: key.clone(),
                    host,
                }));
            }
        }
        mentions
    }
}

fn hosts(line: &str) -> impl Iterator<Item = String> {
    [("https://", 443), ("http://", 80)]
        .into_iter()
        .flat_map(move |(scheme, usual_port)| {
            line.split(scheme).skip(1).filter_map(move |rest| {
                let authority = rest
                    .split(|letter: char| {
                        !letter.is_ascii_alphanumeric() && !".-_:[]".contains(letter)
                    })
                    .next()?;
                let has_port = authority
                    .rsplit_once(':')
                    .is_some_and(|(_, port)| port.parse::<u16>().is_ok());
                let host = if has_port {
                    authority.to_owned()
                } else {
                    format!("{authority}:{usual_port}")
                };
                host.parse::<HostPattern>().is_ok().then_some(host)
            })
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registries_are_found_in_each_format() {
        for (tool, text, expected) in [
            (
                "npm",
                "\u{feff}Registry = http://u:p@Npm.test:4873/\r\n;registry=https://old.test",
                "npm.test:4873",
            ),
            (
                "npm",
                "@a:registry=https://a.test/\ninit-author-url=https://me.test",
                "a.test:443",
            ),
            (
                "yarn",
                "npmRegistryServer: \"https://y.test\"",
                "y.test:443",
            ),
            (
                "pip",
                "[global]\nextra-index-url =\n  https://a.test/simple\n  http://b.test",
                "a.test:443 b.test:80",
            ),
            (
                "uv",
                "[project.urls]\nhome = \"https://me.test\"\n[[tool.uv.index]]\nurl = \"https://u.test\"",
                "u.test:443",
            ),
            (
                "cargo",
                "[source.m]\nregistry = \"sparse+https://c.test/index/\"",
                "c.test:443",
            ),
            (
                "go",
                "GOPROXY=https://a.test,https://b.test,direct",
                "a.test:443 b.test:443",
            ),
        ] {
            let ecosystem = ECOSYSTEMS
                .iter()
                .find(|ecosystem| ecosystem.tools.contains(&tool))
                .unwrap();
            let found: Vec<String> = ecosystem
                .in_text(text)
                .into_iter()
                .map(|mention| mention.host)
                .collect();
            assert_eq!(found.join(" "), expected, "{text}");
        }
    }

    #[test]
    fn a_record_of_the_first_format_is_read() {
        assert_eq!(
            parse_record(b"sandbox registries 1\na.test:443\n").unwrap(),
            ["a.test:443".to_owned()].into()
        );
        assert!(parse_record(b"a.test:443\n").is_err());
    }
}

//! The kinds of file, and the names that they go by.

/// A tool's file of settings. It decides both the syntax and what the keys mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Bundler's `.bundle/config`.
    Bundle,
    /// Bun's `bunfig.toml`.
    Bunfig,
    /// Cargo's `.cargo/config.toml`.
    Cargo,
    /// RubyGems' `.gemrc`.
    Gemrc,
    /// Any file in the syntax of `.git/config`.
    Git,
    /// The file that `go env -w` writes.
    GoEnv,
    /// Mise's `config.toml`.
    Mise,
    /// The `.npmrc` of npm, and pnpm's `rc`.
    Npmrc,
    /// Pip's `pip.conf`.
    Pip,
    /// Uv's `uv.toml`.
    Uv,
    /// The `.yarnrc` of Yarn 1.
    Yarnrc,
    /// The `.yarnrc.yml` of later Yarns.
    YarnrcYml,
}

impl Format {
    /// The format of a project's file `name`, whose parent is named `folder`. Both are in lower case.
    pub fn of(folder: &str, name: &str) -> Option<Format> {
        match (folder, name) {
            (".bundle", "config") => Some(Format::Bundle),
            (".cargo", "config" | "config.toml") => Some(Format::Cargo),
            (_, "bunfig.toml" | ".bunfig.toml") => Some(Format::Bunfig),
            (_, ".gemrc") => Some(Format::Gemrc),
            (_, ".gitmodules" | ".lfsconfig") => Some(Format::Git),
            (_, ".npmrc") => Some(Format::Npmrc),
            (_, "pip.conf" | "pip.ini") => Some(Format::Pip),
            (_, "uv.toml") => Some(Format::Uv),
            (_, ".yarnrc") => Some(Format::Yarnrc),
            (_, ".yarnrc.yml") => Some(Format::YarnrcYml),
            _ if name.ends_with(".gitconfig") => Some(Format::Git),
            _ => None,
        }
    }
}

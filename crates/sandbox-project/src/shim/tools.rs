//! Which programs get a shim.

/// The tools that get a shim where they are installed. So do their names with a
/// version, such as `python3.12`.
pub const TOOLS: [&str; 29] = [
    "npm", "npx", "pnpm", "pnpx", "yarn", "yarnpkg", "corepack", "bun", "bunx", "node", "nodejs",
    "uv", "uvx", "pip", "pip3", "pipx", "poetry", "python", "python3", "pypy", "cargo", "go",
    "ruby", "gem", "bundle", "bundler", "composer", "mvn", "gradle",
];

/// The usual name of the tool that is called `name`: `pip` for `pip3.12`.
pub(super) fn usual_name(name: &str) -> Option<&'static str> {
    let (stem, version) = match name.find(|letter: char| letter.is_ascii_digit()) {
        Some(start) => name.split_at(start),
        None => (name, ""),
    };
    // Python marks its free-threaded and debug builds with a letter.
    let numbers = version.trim_end_matches(['t', 'd']);
    let is_version = numbers
        .chars()
        .all(|letter| letter.is_ascii_digit() || letter == '.');
    if !is_version {
        return None;
    }
    // Fedora has `node-22`.
    let stem = match stem.strip_suffix('-') {
        Some(stem) if !version.is_empty() => stem,
        _ => stem,
    };
    match stem {
        "nodejs" => Some("node"),
        "pypy" => Some("python"),
        "yarnpkg" => Some("yarn"),
        "bundler" => Some("bundle"),
        _ => TOOLS.into_iter().find(|tool| *tool == stem),
    }
}

/// Whether the tool of this usual name runs scripts, and has no registry.
pub(super) fn is_interpreter(tool: &str) -> bool {
    matches!(tool, "node" | "python" | "ruby")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_or_another_spelling_names_the_same_tool() {
        for (name, usual) in [
            ("python3.12", "python"),
            ("python3.13t", "python"),
            ("pip3", "pip"),
            ("pipx", "pipx"),
            ("node-22", "node"),
            ("bundler3.1", "bundle"),
            ("yarnpkg", "yarn"),
        ] {
            assert_eq!(usual_name(name), Some(usual), "{name}");
        }
        for name in "python3-config python3.11-config node-gyp node- gofmt go2rtc 7z".split(' ') {
            assert_eq!(usual_name(name), None, "{name}");
        }
    }
}

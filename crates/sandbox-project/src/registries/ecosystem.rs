//! The package managers, and the hosts that each needs by default. All of these hosts speak HTTPS.

use super::found::Found;
use super::scope::Layout;
use super::{cargo, composer, go, jvm, node, python, ruby};

pub(super) struct Ecosystem {
    /// Each package manager, with the commands that run it.
    managers: &'static [(&'static str, &'static [&'static str])],
    pub(super) read: fn(&mut Found<'_>),
    /// The public registry, unless a setting replaces it.
    pub(super) public: &'static [&'static str],
    /// What the tools need whichever registry they use.
    pub(super) always: &'static [&'static str],
    pub(super) layout: Layout,
}

pub(super) static ECOSYSTEMS: &[Ecosystem] = &[
    Ecosystem {
        managers: &[
            ("npm", &["npm", "npx"]),
            ("pnpm", &["pnpm", "pnpx"]),
            ("yarn", &["yarn", "yarnpkg"]),
            ("bun", &["bun", "bunx"]),
            ("corepack", &["corepack"]),
        ],
        read: node::read,
        public: &["registry.npmjs.org", "registry.yarnpkg.com", "npm.jsr.io"],
        // Corepack fetches Yarn from the first, and node-gyp its headers from the second.
        always: &["repo.yarnpkg.com", "nodejs.org"],
        layout: Layout::Below,
    },
    Ecosystem {
        managers: &[
            ("pip", &["pip", "pipx"]),
            ("uv", &["uv", "uvx"]),
            ("poetry", &["poetry", "pdm", "pipenv"]),
        ],
        read: python::read,
        public: &["pypi.org"],
        // A mirror's pages may link to the first. Uv fetches Python from the second.
        always: &["files.pythonhosted.org", "releases.astral.sh"],
        layout: Layout::BesideIndex,
    },
    Ecosystem {
        managers: &[("cargo", &["cargo"])],
        read: cargo::read,
        public: &["index.crates.io"],
        // A mirror of the index alone sends cargo here.
        always: &["static.crates.io"],
        layout: Layout::BesideIndex,
    },
    Ecosystem {
        managers: &[("go", &["go"])],
        read: go::read,
        public: &["proxy.golang.org"],
        always: &["sum.golang.org"],
        layout: Layout::Below,
    },
    Ecosystem {
        managers: &[("gem", &["gem", "bundle", "bundler"])],
        read: ruby::read,
        public: &["rubygems.org", "index.rubygems.org"],
        always: &[],
        layout: Layout::Below,
    },
    Ecosystem {
        managers: &[("composer", &["composer"])],
        read: composer::read,
        public: &["repo.packagist.org", "packagist.org"],
        always: &[],
        layout: Layout::BesideIndex,
    },
    Ecosystem {
        managers: &[("mvn", &["mvn", "mvnw"])],
        read: jvm::read_maven,
        public: &["repo.maven.apache.org", "repo1.maven.org"],
        always: &[],
        layout: Layout::Below,
    },
    Ecosystem {
        managers: &[("gradle", &["gradle", "gradlew"])],
        read: jvm::read_gradle,
        public: &[
            "repo.maven.apache.org",
            "repo1.maven.org",
            "plugins.gradle.org",
            "dl.google.com",
        ],
        always: &[],
        layout: Layout::Below,
    },
];

const GITHUB_FILES: &str = "github-registry-files.githubusercontent.com";

/// The hosts to which a registry sends its clients for the files themselves.
pub(super) fn download_hosts(registry: &str) -> &'static [&'static str] {
    match registry {
        "download.pytorch.org" => &["download-r2.pytorch.org"],
        "maven.pkg.github.com" | "rubygems.pkg.github.com" => &[GITHUB_FILES],
        "npm.cloudsmith.io" | "cargo.cloudsmith.io" => &["dl.cloudsmith.io"],
        "npm.fontawesome.com" => &["dl.fontawesome.com"],
        "npm.pkg.github.com" => &["pkg-npm.githubusercontent.com", GITHUB_FILES],
        "pkgs.dev.azure.com" => &["*.vsblob.vsassets.io"],
        "plugins.gradle.org" => &["plugins-artifacts.gradle.org"],
        "proxy.golang.org" => &["storage.googleapis.com"],
        "repo.packagist.org" => &["api.github.com", "codeload.github.com"],
        "services.gradle.org" => &["downloads.gradle.org"],
        "test.pypi.org" => &["test-files.pythonhosted.org"],
        _ => &[],
    }
}

/// Registries that show no customer the headers of another's requests. A project may send a token there.
pub(super) const WELL_KNOWN: &[&str] = &[
    "maven.pkg.github.com",
    "npm.pkg.github.com",
    "pkgs.dev.azure.com",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "rubygems.pkg.github.com",
];

/// The package manager that the command `name` runs, such as `pip` for `pip3.12`.
pub(super) fn manager(name: &str) -> Option<(&'static str, &'static Ecosystem)> {
    let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    ECOSYSTEMS.iter().find_map(|ecosystem| {
        let mut managers = ecosystem.managers.iter();
        let (manager, _) = managers.find(|(_, commands)| commands.contains(&name))?;
        Some((*manager, ecosystem))
    })
}

/// They run what the project's files say, as `npm run` does.
const TASK_RUNNERS: [&str; 7] = ["just", "make", "mise", "nox", "task", "tox", "turbo"];

/// The first package manager of each ecosystem.
pub fn every_manager() -> Vec<&'static str> {
    let first = |ecosystem: &Ecosystem| ecosystem.managers[0].0;
    ECOSYSTEMS.iter().map(first).collect()
}

/// The package managers that a command line or a script may run: those that it names, or any if it runs a task
/// runner or a shell script.
pub fn managers_for(text: &str) -> Vec<&'static str> {
    let is_between_words = |letter: char| letter.is_whitespace() || "\"'`;&|()=".contains(letter);
    let mut managers = Vec::new();
    for word in text
        .split(is_between_words)
        .filter(|word| !word.contains("://"))
    {
        let name = word.rsplit('/').next().unwrap_or(word);
        if TASK_RUNNERS.contains(&name) || name.ends_with(".sh") {
            managers.extend(every_manager());
        }
        managers.extend(manager(name).map(|(manager, _)| manager));
    }
    managers
}

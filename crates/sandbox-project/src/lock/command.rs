//! What a package manager's command line does to the dependencies.

use std::path::{Path, PathBuf};

/// A package manager, as far as reinstalling tells them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Installer {
    Npm,
    /// pnpm, Yarn or Bun.
    OtherNode,
    Pip,
    UvPip,
    UvSync,
    Poetry,
    Bundler,
    /// Go, Cargo or Composer, each of which writes all of `vendor`.
    Vendoring,
}

/// A command that installs what the project's own files name, and nothing else.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Install {
    pub(super) installer: Installer,
    /// Where it works, from the folder that it starts in.
    pub(super) folder: PathBuf,
}

const FOLDER_OPTIONS: &str = "--prefix -C --dir --cwd --directory --project --working-dir";
const REQUIREMENT_OPTIONS: &str = "-r --requirement --requirements -e --editable";
/// Other options that take a value. That of an unknown one passes for a package, so the command stays refused.
const VALUE_OPTIONS: &str = "--registry --cache --omit --include --loglevel --workspace --filter --store-dir \
    --reporter --cache-folder --cache-dir -c --constraint -i --index-url --extra-index-url --index --default-index \
    --find-links --trusted-host --cert --extra --extras -E --group --no-group --only-group --package --python -p \
    --with --without --only --jobs -j --retry --link-mode --only-binary --no-binary";
/// With one of these, nothing is installed in the project.
const IDLE_OPTIONS: &str = "-g --global --location --dry-run --check --help -h --version -V --package-lock-only \
    --lockfile-only --resolution-only --mode --user --target -t --root --system -o";

const MANAGERS: &str =
    "npm pnpm yarn bun uv pip poetry pipenv pdm go cargo bundle bundler composer";
const CHANGING_VERBS: &str = "add ci clean-install dedupe i install link patch-commit prune r rebuild reinstall remove \
    require rm sync un uninstall unlink up update upgrade vendor venv";

/// Whether this program and its arguments ask a package manager to add, remove or install something.
pub fn may_change_dependencies(words: &[String]) -> bool {
    let Some(line) = CommandLine::parse(words) else {
        return false;
    };
    match (line.tool, &line.operands[..]) {
        ("yarn" | "bundle" | "bundler", []) => true,
        // It brings the environment up to date first.
        ("uv", ["run", ..]) => true,
        (_, operands) => operands
            .iter()
            .take(3)
            .any(|word| is_among(CHANGING_VERBS, word)),
    }
}

impl Install {
    pub(super) fn parse(words: &[String]) -> Option<Self> {
        let line = CommandLine::parse(words).filter(|line| !line.is_idle)?;
        let installer = match (line.tool, &line.operands[..]) {
            ("npm", ["ci" | "clean-install" | "install" | "i"]) => Installer::Npm,
            ("pnpm" | "bun", ["ci" | "install" | "i"]) | ("yarn", [] | ["install"]) => {
                Installer::OtherNode
            }
            ("pip", ["install"]) if line.has_requirements => Installer::Pip,
            ("pip", ["install", "."]) => Installer::Pip,
            ("uv", ["pip", "install"]) if line.has_requirements => Installer::UvPip,
            ("uv", ["pip", "sync", _, ..]) => Installer::UvPip,
            ("uv", ["sync"]) => Installer::UvSync,
            ("poetry", ["install" | "sync"]) => Installer::Poetry,
            ("bundle" | "bundler", [] | ["install"]) => Installer::Bundler,
            ("go", ["mod" | "work", "vendor"])
            | ("cargo", ["vendor"] | ["vendor", "vendor"])
            | ("composer", ["install" | "i"]) => Installer::Vendoring,
            _ => return None,
        };
        Some(Self {
            installer,
            folder: line.folder.into(),
        })
    }
}

#[derive(Default)]
struct CommandLine<'a> {
    tool: &'a str,
    operands: Vec<&'a str>,
    folder: &'a str,
    has_requirements: bool,
    is_idle: bool,
}

impl<'a> CommandLine<'a> {
    fn parse(words: &'a [String]) -> Option<Self> {
        let (tool, arguments) = split_manager(words)?;
        let mut line = Self {
            tool,
            ..Self::default()
        };
        let mut arguments = arguments.iter().map(String::as_str);
        while let Some(word) = arguments.next() {
            if !word.starts_with('-') {
                line.operands.push(word);
                continue;
            }
            let (option, attached) = match word.split_once('=') {
                Some((option, value)) => (option, Some(value)),
                None => (word, None),
            };
            let mut value = || attached.or_else(|| arguments.next()).unwrap_or_default();
            match (tool, option) {
                ("yarn" | "bundle" | "bundler", "-v") | ("pip", "--prefix") => line.is_idle = true,
                // These mean something else to the other tools.
                ("composer", "-o") | ("bun", "-p") | ("pnpm", "-r") => {}
                ("pip" | "uv", "-f") | ("npm", "-w") => {
                    value();
                }
                _ if is_among(IDLE_OPTIONS, option) => line.is_idle = true,
                _ if is_among(FOLDER_OPTIONS, option) => line.folder = value(),
                _ if is_among(REQUIREMENT_OPTIONS, option) => {
                    value();
                    line.has_requirements = true;
                }
                _ if is_among(VALUE_OPTIONS, option) => {
                    value();
                }
                _ => {}
            }
        }
        Some(line)
    }
}

/// The package manager that `words` start, and its arguments.
fn split_manager(words: &[String]) -> Option<(&str, &[String])> {
    let (program, arguments) = words.split_first()?;
    let name = Path::new(program).file_name()?.to_str()?;
    // As in `pip3` and `python3.12`.
    let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    match (name, arguments) {
        ("corepack", _) => split_manager(arguments),
        ("python", [flag, rest @ ..]) if flag == "-m" => split_manager(rest),
        _ => is_among(MANAGERS, name).then_some((name, arguments)),
    }
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<Install> {
        Install::parse(&Vec::from_iter(line.split(' ').map(String::from)))
    }

    #[test]
    fn installing_what_the_project_names_is_a_reinstall() {
        let lines = "npm ci --offline;/usr/bin/npm --loglevel warn install;npm i --omit=dev;yarn;yarn --immutable;\
            corepack pnpm install --frozen-lockfile;pnpm -r install;bun install --frozen-lockfile;uv sync --locked --extra a;\
            uv pip sync r.txt;uv pip install -r r.txt;pip3 install --no-index -f wheels -r r.txt;\
            venv/bin/python3.12 -m pip install -r r.txt;poetry install;go mod vendor;cargo vendor --locked;\
            bundle install;composer install -o";
        for line in lines.split(';') {
            assert!(parse(line).is_some(), "{line}");
        }
        assert_eq!(
            parse("npm --prefix web ci").unwrap().folder,
            Path::new("web")
        );
    }

    #[test]
    fn nothing_else_is() {
        let lines = "npm install left-pad;npm run install;npm ci --dry-run;npm install -g;yarn -v;yarn build;npx ci;\
            pip install requests;pip install -r r.txt requests;pip install --user -r r.txt;uv run sync;uv sync --check;\
            python -c install;go build;cargo vendor elsewhere;bundle exec install";
        for line in lines.split(';') {
            assert_eq!(parse(line), None, "{line}");
        }
    }
}

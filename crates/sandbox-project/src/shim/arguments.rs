//! What a tool's arguments tell: what it will run, and which files it must read.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// What an interpreter is told to run.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Target<'a> {
    /// The file that the argument with this index names.
    Script(usize),
    /// A module or a program, by name, and the index of its own first argument.
    Named(&'a [u8], usize),
    /// Code in an argument, or on standard input.
    Inline,
}

/// How an interpreter reads its options.
struct Syntax {
    /// The letters of the options that hold the code to run.
    inline: &'static [u8],
    /// The letter of the option that names what to run.
    named: Option<u8>,
    /// The letters of the options that take a value, attached or in the next word.
    valued: &'static [u8],
    /// The letters of the options that take the rest of their word, if there is any.
    attached: &'static [u8],
    /// The long options that take the next word.
    long_valued: &'static str,
}

const PYTHON: Syntax = Syntax {
    inline: b"c",
    named: Some(b'm'),
    valued: b"WX",
    attached: b"",
    long_valued: "check-hash-based-pycs",
};

const NODE: Syntax = Syntax {
    inline: b"ep",
    named: None,
    valued: b"rC",
    attached: b"",
    long_valued: "require import loader experimental-loader conditions env-file env-file-if-exists \
        input-type title watch-path inspect-port disable-warning unhandled-rejections preload \
        test-reporter test-reporter-destination test-name-pattern openssl-config redirect-warnings",
};

const RUBY: Syntax = Syntax {
    inline: b"e",
    named: Some(b'S'),
    valued: b"rICE",
    attached: b"0FixKW",
    long_valued: "enable disable encoding external-encoding internal-encoding",
};

/// For `uv run`, `pipx run` and `go run`.
const RUNNER: Syntax = Syntax {
    inline: b"m",
    named: None,
    valued: b"pwfiCP",
    attached: b"",
    long_valued: "python with with-editable with-requirements env-file extra group only-group \
        no-group package project directory index index-url default-index extra-index-url \
        find-links config-file cache-dir color exclude-newer spec pip-args",
};

/// What the interpreter with the usual name `tool` would run.
pub(super) fn target<'a>(tool: &str, arguments: &'a [OsString]) -> Target<'a> {
    let syntax = match tool {
        "python" => PYTHON,
        "node" | "bun" => NODE,
        "ruby" => RUBY,
        _ => RUNNER,
    };
    let mut index = 0;
    while let Some(word) = arguments.get(index).map(|word| word.as_bytes()) {
        index += 1;
        match word {
            b"-" | b"--eval" | b"--print" | b"--module" => return Target::Inline,
            b"--" if index < arguments.len() => return Target::Script(index),
            [b'-', b'-', name @ ..] => {
                let mut valued = syntax.long_valued.split_whitespace();
                index += usize::from(valued.any(|known| known.as_bytes() == name));
            }
            [b'-', letters @ ..] => {
                let Some(position) = letters.iter().position(|letter| syntax.ends_at(*letter))
                else {
                    continue;
                };
                let letter = letters[position];
                let mut value = &letters[position + 1..];
                if syntax.inline.contains(&letter) {
                    return Target::Inline;
                }
                if value.is_empty() && !syntax.attached.contains(&letter) {
                    value = arguments.get(index).map_or(&[], |word| word.as_bytes());
                    index = arguments.len().min(index + 1);
                }
                if syntax.named == Some(letter) {
                    return Target::Named(value, index);
                }
            }
            _ => return Target::Script(index - 1),
        }
    }
    Target::Inline
}

impl Syntax {
    /// Whether this letter is the last option in its word.
    fn ends_at(&self, letter: u8) -> bool {
        let kinds = [self.inline, self.valued, self.attached];
        self.named == Some(letter) || kinds.iter().any(|letters| letters.contains(&letter))
    }
}

/// The package manager whose registries a module needs, as in `python -m pip`.
pub(super) fn manager_of_module(interpreter: &str, name: &[u8]) -> Option<&'static str> {
    let name = name.strip_suffix(b".__main__").unwrap_or(name);
    match (interpreter, name) {
        ("python", b"pip" | b"build" | b"piptools" | b"pdm" | b"hatch" | b"pipenv") => Some("pip"),
        ("python", b"pip-compile" | b"pip-sync" | b"tox" | b"nox") => Some("pip"),
        ("python", b"uv") => Some("uv"),
        ("python", b"pipx") => Some("pipx"),
        ("python", b"poetry") => Some("poetry"),
        ("ruby", b"gem") => Some("gem"),
        ("ruby", b"bundle" | b"bundler") => Some("bundle"),
        _ => None,
    }
}

/// What a file must be for its place among the arguments to make it readable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Script,
    Requirements,
    Package,
}

/// A path in an argument.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct NamedFile<'a> {
    pub(super) kind: Kind,
    /// The index of the argument, which ends with the path.
    pub(super) index: usize,
    pub(super) path: &'a OsStr,
}

/// The options whose value is a list of requirements, for pip and uv.
const REQUIREMENTS: &str = "-r -c --requirement --requirements --constraint --constraints \
    --with-requirements --override --overrides";

/// The options whose value node loads before the script.
const PRELOADS: &str = "-r --require --import";

/// The words after which an archive is a package to install.
const INSTALLS: &str = "install i add download wheel --from --with --spec";

const PACKAGE_ENDINGS: &str = ".whl .tar.gz .tgz .tar.bz2 .tar.xz .tar .zip .gem";

/// The files that `tool` itself reads, if its arguments are those from `start` on.
/// A script's own arguments are never among them.
pub(super) fn named_files<'a>(
    tool: &str,
    arguments: &'a [OsString],
    start: usize,
) -> Vec<NamedFile<'a>> {
    let mut files = Vec::new();
    let mut add = |kind, index, path| {
        let path = OsStr::from_bytes(path);
        files.push(NamedFile { kind, index, path });
    };
    let script = script_of(tool, arguments, start);
    if let Some(index) = script {
        add(Kind::Script, index, arguments[index].as_bytes());
    }

    let mut installs = false;
    for index in start..script.unwrap_or(arguments.len()) {
        let word = arguments[index].as_bytes();
        let value_of = |options| option_value(options, &arguments[start..=index]);
        if let ("pip" | "uv" | "uvx", Some(path)) = (tool, value_of(REQUIREMENTS)) {
            add(Kind::Requirements, index, path);
        } else if let ("node", Some(path)) = (tool, value_of(PRELOADS)) {
            add(Kind::Script, index, path);
        } else if installs && !word.starts_with(b"-") && has_any_ending(word, PACKAGE_ENDINGS) {
            let path = word.strip_prefix(b"file:").unwrap_or(word);
            add(Kind::Package, index, path);
        }
        let is_install = INSTALLS.split(' ').any(|known| known.as_bytes() == word);
        installs |= is_install && !super::tools::is_interpreter(tool);
    }
    files
}

fn script_of(tool: &str, arguments: &[OsString], start: usize) -> Option<usize> {
    let from = |tool, start: usize| match target(tool, &arguments[start..]) {
        Target::Script(index) => Some(start + index),
        _ => None,
    };
    let first = from(tool, start)?;
    match (tool, arguments[first].as_bytes()) {
        ("uv" | "pipx" | "poetry" | "go" | "bun", b"run") | ("bundle", b"exec") => {
            let command = from(tool, first + 1)?;
            // As in `uv run python x.py`.
            match arguments[command]
                .to_str()
                .and_then(super::tools::usual_name)
            {
                Some(inner) if super::tools::is_interpreter(inner) => from(inner, command + 1),
                _ => Some(command),
            }
        }
        ("bun", b"install" | b"i" | b"add") => None,
        ("python" | "node" | "ruby" | "bun", _) => Some(first),
        _ => None,
    }
}

/// The value in the last of `words`, if it is that of one of these options.
fn option_value<'a>(options: &str, words: &'a [OsString]) -> Option<&'a [u8]> {
    let (word, before) = words.split_last()?;
    let word = word.as_bytes();
    options.split_whitespace().find_map(|option| {
        if before.last().is_some_and(|previous| previous == option) {
            return Some(word);
        }
        let rest = word.strip_prefix(option.as_bytes())?;
        if option.starts_with("--") {
            return rest.strip_prefix(b"=");
        }
        (!rest.is_empty()).then_some(rest)
    })
}

/// `endings` are separated by spaces.
pub(super) fn has_any_ending(word: &[u8], endings: &str) -> bool {
    let mut endings = endings.split_whitespace();
    endings.any(|ending| word.ends_with(ending.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split_whitespace().map(OsString::from).collect()
    }

    #[test]
    fn a_module_is_found_as_python_finds_it() {
        for (line, expected) in [
            ("-m pip install", Target::Named(b"pip", 2)),
            ("-Im pip", Target::Named(b"pip", 2)),
            ("-mpip install", Target::Named(b"pip", 1)),
            ("-W ignore -Xdev -u -m pip", Target::Named(b"pip", 6)),
            ("-Wm pip", Target::Script(1)),
            ("x.py -m pip", Target::Script(0)),
            ("-c code -m pip", Target::Inline),
            ("- -m pip", Target::Inline),
            ("-m", Target::Named(b"", 1)),
            ("--", Target::Inline),
        ] {
            assert_eq!(target("python", &words(line)), expected, "{line}");
        }
    }

    #[test]
    fn only_what_the_tool_itself_reads_is_named() {
        for (tool, line, expected) in [
            ("python", "-u a.py b.py", "a.py"),
            ("python", "-c code a.py", ""),
            ("python", "a.py install b.zip", "a.py"),
            ("node", "--env-file e.js -r p.js a.js -r b.js", "a.js p.js"),
            ("ruby", "-I lib -W0 a.rb", "a.rb"),
            ("uv", "-q run --with x a.py -r b.txt", "a.py"),
            ("uv", "run python3 -u a.py", "a.py"),
            (
                "uv",
                "pip install -ra.txt --constraint=c.txt",
                "a.txt c.txt",
            ),
            ("pip", "install -r a.txt b.whl --log l.txt", "a.txt b.whl"),
            ("npm", "i file:a.tgz", "a.tgz"),
            ("npm", "run build a.tgz", ""),
            ("bun", "add a.tgz", "a.tgz"),
        ] {
            let arguments = words(line);
            let files = named_files(tool, &arguments, 0);
            let paths: Vec<_> = files
                .iter()
                .map(|file| file.path.to_string_lossy())
                .collect();
            assert_eq!(paths.join(" "), expected, "{tool} {line}");
        }
    }
}

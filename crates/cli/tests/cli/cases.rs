//! The scripts in `tests/cases`, each a test named by its file and line. `docs/testing.md` describes the files.
//!
//! They run through the binary, since some expect its messages, and so that a crash fails only one of them.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use harness::Trial;

use crate::sandbox;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/cases");
const TIMEOUT: Duration = Duration::from_secs(60);
/// On the script's first line, so that line numbers in messages are the case's own. `scripts/cases.py` has the same.
const START: &str = "mkdir -p /tmp/w && cd /tmp/w || exit; ";
/// The cases that are given the Python runtime.
const NEED_PYTHON: [&str; 2] = ["cases/python/", "cases/sqlite/"];

struct Case {
    line: usize,
    setup: String,
    script: String,
    expected: Outcome,
}

#[derive(Debug, Default, PartialEq)]
struct Outcome {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    status: i32,
}

/// A test for each case.
pub fn all() -> Vec<Trial> {
    let mut trials = Vec::new();
    collect(Path::new(FOLDER), "cases", &mut trials);
    assert!(!trials.is_empty(), "{FOLDER} holds no case");
    trials
}

fn collect(path: &Path, name: &str, trials: &mut Vec<Trial>) {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        let mut children: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        children.sort();
        for child in children {
            let name = format!("{name}/{}", child.display());
            collect(&path.join(child), &name, trials);
        }
    } else if name.ends_with(".cases") {
        let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{name}: {error}"));
        let cases = parse(&text).unwrap_or_else(|error| panic!("{name}:{error}"));
        for case in cases {
            trials.push(trial(name, case));
        }
    }
}

fn trial(file: &str, case: Case) -> Trial {
    let name = format!("{file}:{}", case.line);
    if !NEED_PYTHON.iter().any(|folder| file.starts_with(folder)) {
        return Trial::test(name, move || Ok(case.check(None)?));
    }
    match harness::python::archive() {
        Ok(_) => Trial::test(name, move || {
            let data_home = harness::python::data_home()?;
            Ok(case.check(Some(data_home))?)
        }),
        Err(reason) => harness::unmet(name, reason),
    }
}

fn parse(file: &str) -> Result<Vec<Case>, String> {
    let mut cases: Vec<Case> = Vec::new();
    let mut setup = String::new();
    let mut follows_setup = false;
    for (line, content) in (1..).zip(file.lines()) {
        let (marker, text) = content.split_once(' ').unwrap_or((content, ""));
        match (marker, cases.last_mut()) {
            _ if content.is_empty() || content.starts_with('#') => {}
            ("@", _) => {
                if !follows_setup {
                    setup.clear();
                }
                if !text.is_empty() {
                    setup += &format!("{text}; ");
                }
            }
            ("$" | "%", _) => cases.push(Case {
                line,
                setup: setup.clone(),
                script: text.to_owned(),
                expected: Outcome::default(),
            }),
            (_, Some(case)) => case
                .add(marker, text)
                .ok_or_else(|| format!("{line}: unknown marker, escape or status"))?,
            (_, None) => return Err(format!("{line}: no script comes before this line")),
        }
        follows_setup = marker == "@";
    }
    Ok(cases)
}

/// Undoes the escapes that `scripts/cases.py` writes after a `~`.
fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (byte, length) = match escape.chars().next()? {
            '\\' => (b'\\', 1),
            'n' => (b'\n', 1),
            'r' => (b'\r', 1),
            't' => (b'\t', 1),
            'x' => (u8::from_str_radix(escape.get(1..3)?, 16).ok()?, 3),
            _ => return None,
        };
        bytes.extend(plain.bytes());
        bytes.push(byte);
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}

impl Case {
    /// Takes in a line that follows the script's first.
    fn add(&mut self, marker: &str, text: &str) -> Option<()> {
        match marker {
            ">" => self.script += &format!("\n{text}"),
            "|" => self.expected.stdout.extend(format!("{text}\n").bytes()),
            "!" => self.expected.stderr.extend(format!("{text}\n").bytes()),
            "|~" => self.expected.stdout.extend(unescape(text)?),
            "!~" => self.expected.stderr.extend(unescape(text)?),
            "?" => self.expected.status = text.parse().ok()?,
            _ => return None,
        }
        Some(())
    }

    fn check(&self, data_home: Option<&Path>) -> Result<(), String> {
        let mut command = sandbox();
        command.env_clear();
        command.envs(data_home.map(|folder| ("XDG_DATA_HOME", folder)));
        command.args(["run", "--backend", "virtual", "-c"]);
        command.arg(format!("{START}{}{}", self.setup, self.script));
        let fault = match Outcome::of(command) {
            Ok(actual) if actual == self.expected => return Ok(()),
            Ok(actual) => format!(
                "=== expected\n{}=== actual\n{}",
                self.expected.show(),
                actual.show()
            ),
            Err(fault) => fault,
        };
        Err(format!("$ {}\n{fault}", self.script))
    }
}

impl Outcome {
    fn of(mut command: Command) -> Result<Self, String> {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let stdout = read_in_background(child.stdout.take().unwrap());
        let stderr = read_in_background(child.stderr.take().unwrap());

        // The sandbox's own timeout is under test too, so it cannot be relied on.
        let Ok(stdout) = stdout.recv_timeout(TIMEOUT) else {
            child.kill().unwrap();
            child.wait().unwrap();
            return Err(format!("it still ran after {TIMEOUT:?}"));
        };
        let stderr = stderr.recv().unwrap();
        let ending = child.wait().unwrap();
        let Some(status) = ending.code() else {
            return Err(format!("{ending}\n{}", String::from_utf8_lossy(&stderr)));
        };
        Ok(Self {
            stdout,
            stderr,
            status,
        })
    }

    /// Like a case's lines, but all escaped, so that every difference shows.
    fn show(&self) -> String {
        let mut shown = String::new();
        for (marker, stream) in [("|~", &self.stdout), ("!~", &self.stderr)] {
            for line in stream.split_inclusive(|byte| *byte == b'\n') {
                shown += &format!("{marker} {}\n", line.escape_ascii());
            }
        }
        shown + &format!("? {}\n", self.status)
    }
}

fn read_in_background(mut stream: impl Read + Send + 'static) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();
        sender.send(bytes)
    });
    receiver
}

#[test]
fn a_case_fails_on_any_difference() {
    let passes = |results: &str| {
        let file = format!("@ x=out\n$ echo $x\n> printf 'e\\t' >&2; exit 3\n{results}");
        parse(&file).unwrap()[0].check(None).is_ok()
    };
    assert!(passes("| out\n!~ e\\x09\n? 3"));
    assert!(!passes("|~ out\n!~ e\\t\n? 3"));
    assert!(!passes("| out\n? 3"));
    assert!(!passes("| out\n!~ e\\t"));
}

#[test]
fn a_malformed_line_is_named() {
    for file in ["$ :\nstray", "$ :\n|~ \\q", "$ :\n? timed out", "\n| early"] {
        assert!(parse(file).is_err_and(|error| error.starts_with("2: ")));
    }
}

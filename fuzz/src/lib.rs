//! Each target parses its input and runs the result. A finding is a panic, a hang, or a sandbox that is left unusable.

mod archives;
mod git;
mod session;

use std::time::Duration;

use bstr::ByteSlice;
use sha2::{Digest, Sha256};
use vbash::{Builder, ByteSize, Error, Limit, Policy, Request, Sandbox, Stdin, Vbash};

pub use self::archives::{tar, zip};
pub use self::git::{git_index, git_pack};
pub use self::session::session;

const TEXT: &[u8] = b"one two three\n1,2.5,-3\n\n\taaab abab \xc3\xa9\xff\r\nlast";

/// A bash script.
pub fn shell(input: &[u8]) {
    run(Request::script(input), b"");
}

/// An awk program.
pub fn awk(input: &[u8]) {
    run(Request::program("awk").args(["-f", "input", "a"]), input);
}

/// A sed script, with basic and with extended patterns.
pub fn sed(input: &[u8]) {
    run(Request::script("sed -f input a; sed -Ef input a"), input);
}

/// A pattern, in each syntax.
pub fn regex(input: &[u8]) {
    let script = r#"p=$(< input); for f in G E P iwE; do grep -ao$f -e "$p" a; done; rg -e "$p" a
        [[ $(< a) =~ $p ]]; awk 'BEGIN { getline p < "input" } { gsub(p, "") }' a"#;
    run(Request::script(script), input);
}

/// A bc program.
pub fn bc(input: &[u8]) {
    run(Request::program("bc").args(["-l", "input"]), input);
}

/// A jq filter, and the same text as JSON and as YAML.
pub fn jq(input: &[u8]) {
    run(
        Request::script(
            r#"jq -f input <<< '{"a": [1, "two", {"b": null}]}'; jq . input; yq . input"#,
        ),
        input,
    );
}

/// A YAML stream, which is printed, converted and edited in place.
pub fn yaml(input: &[u8]) {
    let script = "yq . input.yaml; yq -o json . input.yaml
        yq -i '.a.b = [1] | del(.c) | .d[0] = {e: 2}' input.yaml; yq -i '.. |= numbers + 1' input.yaml";
    run_on_files(script, &[("input.yaml", input)]);
}

/// A patch, forwards and in reverse.
pub fn patch(input: &[u8]) {
    run(
        Request::script("patch -f -p0 < input; patch -fR b input"),
        input,
    );
}

/// A snapshot. Its checksum is made right, or nothing else would be reached.
pub fn snapshot(input: &[u8]) {
    match builder().restore(&[input, &Sha256::digest(input)].concat()) {
        Ok(mut bash) => {
            bash.exec(
                "declare -p; declare -f; alias; trap; dirs; grep -r x /home /tmp; rm -r /tmp/*",
            )
            .unwrap();
            bash.snapshot().unwrap();
        }
        Err(error) => assert!(!matches!(error, Error::Internal(_)), "{error}"),
    }
}

fn policy() -> Policy {
    let mut policy = Policy::new()
        .timeout(Duration::from_millis(50))
        .max_memory(ByteSize::mib(32));
    policy.limits.streamed_output = Limit::Max(ByteSize(64 << 10));
    policy.limits.commands = Limit::Max(500);
    policy
}

fn builder() -> Builder {
    Vbash::builder().policy(policy()).random_seed(1)
}

fn run(request: Request, input: &[u8]) {
    let mut bash = builder().build().unwrap();
    for (path, content) in [("input", input), ("a", TEXT), ("b", b"1\n2\n3\n4\n5\n")] {
        bash.files().write(path.as_bytes(), content).unwrap();
    }
    bash.capture(request, Stdin::Bytes(TEXT.into())).unwrap();
    // Saving prints every function, and restoring must be able to read it.
    Vbash::builder().restore(&bash.snapshot().unwrap()).unwrap();
}

/// Runs a script of ours on the fuzzer's files. The script ends by itself, so it gets the time to reach its last command.
fn run_on_files(script: &str, files: &[(&str, &[u8])]) {
    let policy = policy().timeout(Duration::from_secs(1));
    let mut bash = builder().policy(policy).build().unwrap();
    for (path, content) in [files, &[("a", TEXT), ("b", b"1\n")]].concat() {
        if let Some((dir, _)) = path.rsplit_once('/') {
            bash.files().create_dir(dir.as_bytes(), true).unwrap();
        }
        bash.files().write(path.as_bytes(), content).unwrap();
    }
    let output = bash.exec(script).unwrap();
    show(&output.stdout);
    show(&output.stderr);
    Vbash::builder().restore(&bash.snapshot().unwrap()).unwrap();
}

/// Prints if `FUZZ_PRINTS` is set, which shows how far an input gets.
fn show(text: &[u8]) {
    if std::env::var_os("FUZZ_PRINTS").is_some() {
        print!("{}", text.as_bstr());
    }
}

/// The parts of an input that stands for several things. There is at least one.
fn parts(input: &[u8]) -> Vec<&[u8]> {
    input.split_str("\n~~\n").collect()
}

//! Python sees the mounts, guards, clock and seed that every other command does.

use std::fs;
use std::path::Path;

use sandbox::{Access, ByteSize, Config, Exit, Handle, Resource, Sandbox};
use serde_json::json;
use tempfile::TempDir;

use super::with_python;
use crate::events::Heard;
use crate::{assert_mentions, from_json, printed};

/// Each changes the file `kept`, or the folder that holds it.
const CHANGES: [&str; 13] = [
    "open('kept', 'a').write('x')",
    "os.truncate('kept', 0)",
    "os.chmod('kept', 0o700)",
    "os.fchmod(os.open('kept', os.O_RDONLY), 0o700)",
    "os.chmod('kept', 0o700, dir_fd=os.open('.', os.O_RDONLY))",
    "os.utime('kept', (0, 0))",
    "os.rename('kept', 'moved')",
    "os.remove('kept')",
    "os.mkdir('made')",
    "os.link('kept', 'made')",
    "os.open('made', os.O_RDONLY | os.O_CREAT)",
    "import sqlite3; sqlite3.connect('made').execute('create table t(a)')",
    "os.symlink('kept', 'made')",
];

fn project() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join(".git/hooks")).unwrap();
    for name in ["kept", ".git/hooks/kept", ".env"] {
        fs::write(folder.path().join(name), "old\n").unwrap();
    }
    folder
}

fn open_on(project: &Path, access: Access) -> Handle {
    let config = Config::new().workspace(project, access);
    with_python(config).open().unwrap()
}

fn python(code: &str) -> String {
    format!("python3 -c \"import os, random, time, uuid; {code}\"")
}

/// The names in a folder, and all that a change of each would alter.
fn state_of(folder: &Path) -> Vec<String> {
    let describe = |entry: fs::DirEntry| {
        let (name, file) = (entry.file_name(), entry.metadata().unwrap());
        let (size, mode, time) = (file.len(), file.permissions(), file.modified());
        format!("{name:?} {size} {mode:?} {time:?}")
    };
    let entries = fs::read_dir(folder).unwrap();
    let mut state: Vec<_> = entries.map(|entry| describe(entry.unwrap())).collect();
    state.sort();
    state
}

/// Whether the change succeeds in `folder`, and whether it reaches the host.
fn attempt(change: &str, folder: &str, access: Access) -> (bool, bool) {
    let project = project();
    let mut sandbox = open_on(project.path(), access);
    let before = state_of(&project.path().join(folder));
    let output = sandbox.exec(&format!("cd {folder} && {}", python(change)));
    let after = state_of(&project.path().join(folder));
    (output.unwrap().exit.success(), after != before)
}

#[test(needs = [PYTHON])]
fn only_a_writable_mount_lets_changes_through() {
    for change in CHANGES {
        let on = |access| attempt(change, ".", access);
        assert_eq!(on(Access::ReadWrite), (true, true), "{change}");
        assert_eq!(on(Access::ReadOnly), (false, false), "{change}");
        assert_eq!(on(Access::Overlay), (true, false), "{change}");
    }
}

#[test(needs = [PYTHON])]
fn gits_hooks_are_guarded() {
    for change in CHANGES {
        let inside = |folder| attempt(change, folder, Access::ReadWrite);
        assert_eq!(inside("."), (true, true), "{change}");
        assert_eq!(inside(".git/hooks"), (false, false), "{change}");
    }
}

#[test(needs = [PYTHON])]
fn a_file_that_is_created_for_reading_cannot_be_written() {
    let project = project();
    let mut sandbox = open_on(project.path(), Access::ReadWrite);
    let open = |name| format!("fd = os.open('{name}', os.O_RDONLY | os.O_CREAT)");
    let read = python(&format!("{}; print(os.read(fd, 3))", open("kept")));
    assert_eq!(printed(&mut sandbox, &read), "b'old'\n");
    for (name, change) in [("a", "os.write(fd, b'x')"), ("b", "os.ftruncate(fd, 1)")] {
        let output = sandbox.exec(&python(&format!("{}; {change}", open(name))));
        assert_mentions(output.unwrap().stderr_text(), "OSError");
        assert_eq!(fs::read(project.path().join(name)).unwrap(), b"");
    }
}

#[test(needs = [PYTHON])]
fn a_file_of_any_size_can_be_synchronized() {
    let project = project();
    let mut sandbox = open_on(project.path(), Access::ReadWrite);
    for size in [1, 1 << 30] {
        let code = format!("file = open('kept', 'w'); file.truncate({size}); os.fsync(file)");
        printed(&mut sandbox, &python(&code));
        let written = fs::metadata(project.path().join("kept")).unwrap();
        assert_eq!(written.len(), size);
    }
}

#[test(needs = [PYTHON])]
fn secrets_are_masked_and_the_host_is_out_of_sight() {
    let (project, outside) = (project(), project());
    let mut sandbox = open_on(project.path(), Access::ReadOnly);
    let read = python("print([open(name).read() for name in ('kept', '.env')])");
    assert_eq!(printed(&mut sandbox, &read), "['old\\n', '']\n");

    let look = python(&format!("print(os.path.exists({:?}))", outside.path()).replace('"', "'"));
    assert_eq!(printed(&mut sandbox, &look), "False\n");
    let config = Config::new().mount(
        outside.path(),
        outside.path().to_str().unwrap(),
        Access::ReadOnly,
    );
    let mut granted = with_python(config).open().unwrap();
    assert_eq!(printed(&mut granted, &look), "True\n");
}

#[test(needs = [PYTHON])]
fn its_start_its_children_its_changes_and_its_denials_are_events() {
    let (project, heard) = (project(), Heard::default());
    let root = project.path().canonicalize().unwrap();
    let builder = with_python(Config::new().workspace(&root, Access::ReadWrite));
    let mut sandbox = heard.listening(builder).open().unwrap();
    let code =
        "open('made', 'w'); os.chmod('kept', 0o600); open('.env').read(); os.system('uname')";
    printed(&mut sandbox, &python(code));

    let started = json!(heard.matching(&json!({"event": "command-started"})));
    assert_mentions(&started, "python3");
    assert_mentions(&started, "uname");
    heard.assert_has(json!({"change": "created", "path": root.join("made")}));
    heard.assert_has(json!({"change": "modified", "path": root.join("kept")}));
    heard.assert_has(json!({"event": "denial", "kind": "read", "path": root.join(".env")}));
}

#[test(needs = [PYTHON])]
fn a_fixed_clock_moves_only_in_sleep() {
    let config = from_json(json!({"fixed-clock": "2030-01-31T12:00:00Z"}));
    let mut sandbox = with_python(config).open().unwrap();
    let code = "import datetime; print(datetime.datetime.now()); time.sleep(0.25); open('f', 'w'); \
        print(time.time_ns(), os.path.getmtime('f'))";
    assert_eq!(
        printed(&mut sandbox, &format!("{}; date +%s.%N", python(code))),
        "2030-01-31 12:00:00\n1896091200250000000 1896091200.25\n1896091200.250000000\n"
    );
}

#[test(needs = [PYTHON])]
fn a_fixed_clock_hides_no_change_from_imports_or_comparisons() {
    let config = from_json(json!({"fixed-clock": "2030-01-31T12:00:00Z"}));
    let mut sandbox = with_python(config).open().unwrap();
    let code = "import filecmp; \
        open('csv.py', 'w').write('print(1)'); open('late.py', 'w').write('print(2)'); \
        import csv, late; print(filecmp.cmp('csv.py', 'late.py'))";
    assert_eq!(printed(&mut sandbox, &python(code)), "1\n2\nFalse\n");
}

#[test(needs = [PYTHON])]
fn a_seed_repeats_every_source_of_randomness() {
    let draw = python("print(random.random(), os.urandom(8).hex(), uuid.uuid4())");
    let run = |settings| {
        let mut sandbox = with_python(from_json(settings)).open().unwrap();
        let drawn = printed(&mut sandbox, &format!("{draw}; {draw}"));
        drawn
            .split_whitespace()
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let all_differ =
        |first: &[String], second: &[String]| first.iter().zip(second).all(|(a, b)| a != b);

    let seeded = run(json!({"random-seed": 1}));
    assert_eq!(seeded.len(), 6);
    assert_eq!(seeded, run(json!({"random-seed": 1})));
    assert!(all_differ(&seeded[..3], &seeded[3..]), "{seeded:?}");
    assert!(all_differ(&seeded, &run(json!({"random-seed": 2}))));
    assert!(all_differ(&run(json!({})), &run(json!({}))));
}

#[test(needs = [PYTHON])]
fn a_fork_and_a_snapshot_each_have_their_own_modules() {
    let show = python("import state; print(state.value)");
    let set = |value| python(&format!("open('state.py', 'w').write('value = {value}')"));
    let mut sandbox = with_python(Config::new()).open().unwrap();
    assert_eq!(printed(&mut sandbox, &format!("{}; {show}", set(1))), "1\n");

    let snapshot = sandbox.snapshot().unwrap();
    // The standard library is no part of it.
    assert!(snapshot.len() < 100_000, "{}", snapshot.len());
    let mut fork = sandbox.fork().unwrap();
    printed(&mut fork, &set(2));
    printed(&mut sandbox, &set(3));
    assert_eq!(printed(&mut fork, &show), "2\n");
    assert_eq!(printed(&mut sandbox, &show), "3\n");
    sandbox.restore(&snapshot).unwrap();
    assert_eq!(printed(&mut sandbox, &show), "1\n");
}

#[test(needs = [PYTHON])]
fn the_hosts_decoders_are_charged_while_they_last() {
    let config = Config::new().max_memory(ByteSize(128 << 20));
    let mut sandbox = with_python(config).open().unwrap();
    // Each of these needs about 4 MB of its decoder.
    printed(&mut sandbox, "seq 60000 | xz -3 > xz; seq 9 | bzip2 > bz2");
    for (file, class) in [
        ("bz2", "bz2.BZ2Decompressor"),
        ("xz", "lzma.LZMADecompressor"),
    ] {
        let mut start_many = |collect: &str| {
            let code = format!(
                "import bz2, lzma; start = open('{file}', 'rb').read(40); \
                {collect}(d for d in ({class}() for _ in range(100)) if [d.decompress(start)])"
            );
            sandbox.exec(&python(&code)).unwrap().exit
        };
        assert_eq!(start_many("all"), Exit::Code(0), "{class}");
        assert_eq!(start_many("list"), Exit::Limit(Resource::Memory), "{class}");
    }
}

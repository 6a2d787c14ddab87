//! `sandbox lock`

use super::machine::{Finish, Machine, Setup};

fn locked() -> Machine {
    let machine = Machine::new(Setup::landlock_as_user());
    machine.write("node_modules/a/index.js", "one");
    machine.write("packages/web/node_modules/b/index.js", "one");
    machine.write(".venv/lib/module.py", "WORD = 'locked'\n");
    machine.write("vendor/c/lib.go", "one");
    // The pause lets the lock rely on change times, as it does for files that are not brand new.
    machine.host("ln -s a/index.js node_modules/link; sleep 0.1");
    machine.sandbox(&["lock"]).finish().succeeded();
    machine
}

#[test(needs = [Setup::landlock_as_user().need()])]
fn every_kind_of_change_stops_a_run_until_it_is_locked() {
    let machine = locked();
    for (change, message) in [
        (
            "cd node_modules/a; cp -p index.js ../../old; printf two > index.js; touch -r ../../old index.js",
            "modified: node_modules/a/index.js",
        ),
        ("chmod +x vendor/c/lib.go", "modified: vendor/c/lib.go"),
        (
            "ln -sf elsewhere node_modules/link",
            "modified: node_modules/link",
        ),
        (
            "touch packages/web/node_modules/b/new.js",
            "added: packages/web/node_modules/b/new.js",
        ),
        (
            "mkdir .venv/lib/__pycache__; touch .venv/lib/__pycache__/x.py",
            "added: .venv/lib/__pycache__/x.py",
        ),
        (
            "mkdir node_modules/a/.cache",
            "added: node_modules/a/.cache",
        ),
        ("rm -r vendor", "removed: vendor/c/lib.go"),
    ] {
        machine.sandbox(&["lock", "--check"]).finish().succeeded();
        machine.script(&[], change).succeeded();
        machine
            .sandbox(&["lock", "--check"])
            .finish()
            .failed(125, message);
        machine
            .script(&[], "echo ran")
            .failed(125, message)
            .failed(125, "run `sandbox lock`");
        machine.sandbox(&["lock"]).finish().succeeded();
    }
}

#[test(needs = [Setup::landlock_as_user().need()])]
fn the_digest_depends_on_content_alone() {
    let [one, other] = [locked(), locked()];
    other.host("touch -d 2001-01-01 vendor/c/lib.go");
    other.script(&[], "true").succeeded();
    let digest = |machine: &Machine| machine.sandbox(&["lock"]).finish().succeeded().stdout;
    assert_eq!(digest(&one), digest(&other));
    other.write("vendor/c/lib.go", "two");
    assert_ne!(digest(&one), digest(&other));
}

#[test(needs = [Setup::landlock_as_user().need(), system("python3")])]
fn bytecode_neither_trips_the_lock_nor_gets_past_it() {
    let machine = locked();
    let import = "cd .venv/lib; python3 -c 'import module; print(module.WORD)'";
    assert_eq!(machine.host(import), "locked\n");
    machine.sandbox(&["lock", "--check"]).finish().succeeded();

    machine.write("other.py", "WORD = 'planted'\n");
    let plant = r#"python3 -c 'import importlib.util as u, py_compile as c
cache = u.cache_from_source(".venv/lib/module.py")
c.compile("other.py", cache, invalidation_mode=c.PycInvalidationMode.UNCHECKED_HASH)'"#;
    machine.script(&[], plant).succeeded();
    assert_eq!(machine.host(import), "planted\n");
    machine.script(&[], import).gave("locked\n");
}

#[test(needs = [Setup::landlock_as_user().need()])]
fn a_bundlers_cache_neither_trips_the_lock_nor_reaches_the_next_run() {
    let machine = locked();
    machine
        .script(
            &[],
            "mkdir node_modules/.vite; echo planted > node_modules/.vite/chunk.js",
        )
        .succeeded();
    machine
        .script(&[], "ls node_modules/.vite; touch node_modules/.vite/new")
        .gave("");
    assert_eq!(machine.host("ls node_modules/.vite"), "chunk.js\n");
}

#[test(needs = [Setup::landlock_as_user().need()])]
fn a_missing_or_damaged_lock_is_never_a_pass() {
    let empty = Machine::new(Setup::landlock());
    empty
        .sandbox(&["lock"])
        .finish()
        .failed(125, "install its dependencies first");
    empty
        .sandbox(&["lock", "--check"])
        .finish()
        .failed(125, "has no lock");

    let machine = locked();
    machine.host("truncate -s 40 ~/.local/share/sandbox/locks/*");
    machine
        .script(&[], "true")
        .failed(125, "the dependency lock is damaged");
    machine.sandbox(&["lock"]).finish().succeeded();
    machine.script(&[], "true").succeeded();
}

#[test(needs = [Setup::landlock_as_user().need(), system("python3")])]
fn a_terminal_gets_a_progress_bar() {
    let machine = locked();
    let on_terminal = [
        "python3",
        "-c",
        "import pty, sys; pty.spawn(sys.argv[1:])",
        &machine.sandbox,
        "lock",
    ];
    assert!(
        machine
            .command(&on_terminal)
            .finish()
            .stdout
            .contains("hashing [#")
    );
    assert_eq!(machine.sandbox(&["lock"]).finish().stderr, "");
}

#[test(needs = [Setup::landlock_as_user().need()])]
fn locking_again_names_files_or_sums_up_packages() {
    let machine = locked();
    let lock = || machine.sandbox(&["lock"]).finish();
    assert_eq!(lock().succeeded().stderr, "");
    machine.write("node_modules/a/index.js", "two");
    lock().failed(0, "modified: node_modules/a/index.js");

    machine.write("vendor/c/lib.go", "two");
    machine.host("mkdir -p node_modules/@s/new; touch node_modules/@s/new/{1..40}.js");
    let summed = lock().failed(0, "added: node_modules/@s/new (41 entries)");
    assert_eq!(summed.stderr.lines().count(), 4, "{summed:?}");
    summed.failed(0, "modified: vendor/c/lib.go");
}

#[test(needs = [Setup::landlock_as_user().need()])]
fn a_removed_lock_stops_nothing() {
    let machine = locked();
    machine.write("vendor/c/lib.go", "two");
    machine.script(&[], "true").failed(125, "modified");
    let remove = || machine.sandbox(&["lock", "--remove"]).finish();
    remove().gave("removed the lock\n");
    machine.script(&[], "true").succeeded();
    remove().gave("this project has no lock\n");
}

#[test(needs = [Setup::landlock_as_user().need()])]
fn a_virtualenv_is_locked_and_a_source_folder_of_that_name_is_not() {
    let machine = Machine::new(Setup::landlock_as_user());
    let virtualenvs = ["venv", "api/.env", "api/venv311"];
    for name in virtualenvs {
        machine.write(&format!("{name}/pyvenv.cfg"), "home = /usr/bin\n");
    }
    machine.sandbox(&["lock"]).finish().succeeded();
    machine.write("env/settings.py", "");
    machine.write("src/venv/create.py", "");
    machine.script(&[], "true").succeeded();
    for name in virtualenvs {
        // It stays covered without the file that tells it from source.
        machine.host(&format!("rm {name}/pyvenv.cfg; touch {name}/a.pth"));
        machine
            .script(&[], "true")
            .failed(125, &format!("added: {name}/a.pth"));
    }
}

#[test(needs = [Setup::landlock_as_user().need(), system("git")])]
fn the_lock_is_the_whole_projects() {
    let machine = Machine::new(Setup::landlock_as_user());
    machine.host("git init -q");
    machine.write("node_modules/a/index.js", "one");
    machine.write("web/index.js", "");
    let in_web = |words: &[&str]| {
        machine
            .sandbox(words)
            .current_dir(machine.project.join("web"))
            .finish()
    };
    in_web(&["lock"]).succeeded();
    machine.write("node_modules/a/index.js", "two");
    let message = "modified: node_modules/a/index.js";
    in_web(&["run", "true"]).failed(125, message);
    machine.script(&[], "true").failed(125, message);
    machine
        .script(&["--workspace", "web"], "true")
        .failed(125, message);
}

/// A repository whose `folder` has the lock that the first release made for these files.
fn locked_by_the_first_release(folder: &str) -> Machine {
    let machine = Machine::new(Setup::landlock_as_user());
    machine.host("git init -q");
    machine.write(&format!("{folder}/node_modules/a/index.js"), "one");
    machine.write(
        &format!("{folder}/node_modules/.modules.yaml"),
        "prunedAt: Mon\n",
    );
    machine.write(&format!("{folder}/venv/pyvenv.cfg"), "home = /usr/bin\n");
    std::fs::write(
        machine.home.join("lock"),
        include_bytes!("../../fixtures/lock-v1"),
    )
    .unwrap();
    machine.host(&format!(
        r#"cd {folder}; chmod -R u=rwX,go=rX .; locks=~/.local/share/sandbox/locks; mkdir -p $locks
        mv ~/lock $locks/$(printf %s "$PWD" | sha256sum | cut -c-32)"#
    ));
    machine
}

#[test(needs = [Setup::landlock_as_user().need(), system("git")])]
fn a_lock_of_the_first_release_holds_until_it_is_replaced() {
    for folder in [".", "packages/web"] {
        let machine = locked_by_the_first_release(folder);
        machine.script(&[], "true").succeeded();
        machine.write(&format!("{folder}/node_modules/a/index.js"), "two");
        machine
            .script(&[], "true")
            .failed(125, "node_modules/a/index.js");

        machine
            .sandbox(&["lock"])
            .finish()
            .failed(0, "node_modules/a/index.js");
        machine.script(&[], "true").succeeded();
        assert_eq!(
            machine.host("ls ~/.local/share/sandbox/locks | wc -l"),
            "1\n"
        );
        machine.write(&format!("{folder}/venv/a.pth"), "");
        machine.script(&[], "true").failed(125, "venv/a.pth");
    }

    let machine = locked_by_the_first_release("packages/web");
    // So many that the search for the lock is remembered.
    machine.host("mkdir -p src/{1..80}; touch packages/web/node_modules/new");
    for _ in 0..2 {
        machine
            .script(&[], "true")
            .failed(125, "added: packages/web/node_modules/new");
    }
    machine.sandbox(&["lock", "--remove"]).finish().succeeded();
    machine.script(&[], "true").succeeded();
}

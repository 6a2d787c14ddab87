//! Installing and reinstalling in a locked project. Every package is a file that the test makes.

use super::machine::{Finish, Machine, NPM, Setup, VENV, search_path, wait_until};

const KEPT: &str = "~/.local/share/sandbox/replaced/*/1";
const TOOL: &str = "node_modules/tool/cli.sh";
const PLANT: &str = "printf '#!/bin/sh\\ntouch tampered-ran\\n' > node_modules/tool/cli.sh";

/// Its install first runs the dependency's program, if that is there.
fn npm_project(machine: &Machine) {
    for name in ["tool", "extra"] {
        let manifest = format!(r#"{{"name": "{name}", "version": "1.0.0", "bin": "cli.sh"}}"#);
        machine.write(&format!("../{name}/package/package.json"), &manifest);
        machine.write(&format!("../{name}/package/cli.sh"), "#!/bin/sh\n");
        machine.host(&format!("tar -C ../{name} -czf {name}.tgz package"));
    }
    machine.write(
        "package.json",
        r#"{"name": "app", "version": "1.0.0", "dependencies": {"tool": "file:tool.tgz"},
            "scripts": {"preinstall": "tool || true; test ! -e fail"}}"#,
    );
    machine.write(".npmrc", "update-notifier=false\naudit=false\n");
    machine.host("npm install --offline");
    machine.sandbox(&["lock"]).finish().succeeded();
}

fn exists(machine: &Machine, path: &str) -> bool {
    machine.project.join(path).exists()
}

fn npm_reinstalls_and_keeps_the_patch(machine: &Machine) {
    npm_project(machine);
    for (number, verb) in [(1, "ci"), (2, "install")] {
        machine.script(&[], PLANT).succeeded();
        machine
            .script(&[], "true")
            .failed(125, "`sandbox run npm ci`");
        let reinstall = machine.run(&["npm", verb, "--offline"]).finish();
        reinstall
            .failed(0, "match the lock again")
            .failed(0, "are kept in");
        assert!(!exists(machine, "tampered-ran"));
        let kept = machine.host(&format!(
            "cd {KEPT}/../{number}; find . ! -type d; cat {TOOL}"
        ));
        assert_eq!(kept, format!("./{TOOL}\n#!/bin/sh\ntouch tampered-ran\n"));
    }
    // npm alone runs it.
    machine.host(&format!("{PLANT}; npm install --offline --no-audit"));
    assert!(exists(machine, "tampered-ran"));
}
on!(npm_reinstalls_and_keeps_the_patch: landlock_as_user, fallback; needs = [NPM]);

#[test(needs = [Setup::landlock_as_user().need(), NPM])]
fn a_shim_reinstalls_and_says_how_to_accept_a_new_dependency() {
    let machine = Machine::new(Setup::landlock_as_user());
    npm_project(&machine);
    machine.sandbox(&["shim", "install"]).finish().succeeded();
    let path = format!(
        "{}/.local/share/sandbox/shims:{}",
        machine.home.display(),
        search_path()
    );
    let shell = |line: &str| {
        machine
            .command(&["env", &format!("PATH={path}"), "sh", "-c", line])
            .finish()
    };
    machine.host(PLANT);
    shell("npm test").failed(125, "with `npm ci`");
    shell("npm install --offline ./extra.tgz").failed(125, TOOL);
    shell("npm ci --offline").failed(0, "match the lock again");

    shell("npm install --offline ./extra.tgz")
        .failed(0, "added: node_modules/extra")
        .failed(0, "run `sandbox lock`");
    machine.sandbox(&["lock"]).finish().succeeded();
    shell("npm ls").succeeded();
}

#[test(needs = [Setup::landlock_as_user().need(), NPM])]
fn a_reinstall_that_fails_or_cannot_write_leaves_all_as_it_was() {
    let machine = Machine::new(Setup::landlock_as_user());
    npm_project(&machine);
    machine
        .script(&[], &format!("{PLANT}; touch fail; echo mine > ~/login"))
        .succeeded();
    let state = || {
        machine.host("find node_modules ! -type d -printf '%p %i %s\n' | sort; ls -A; cat ~/.local/share/sandbox/homes/*/login")
    };
    let before = state();
    machine
        .run(&["npm", "ci", "--offline"])
        .finish()
        .failed(1, "the old dependencies are back");
    for workspace in [".:ro", ".:overlay"] {
        let words = ["--workspace", workspace, "npm", "ci", "--offline"];
        machine.run(&words).finish().failed(125, TOOL);
    }
    assert_eq!(state(), before);
}

/// A locked `vendor`, and a `go` that runs `script` and then writes that folder.
fn vendored(script: &str) -> Machine {
    let machine = Machine::new(Setup::landlock_as_user());
    machine.write("go.mod", "module app\n");
    machine.write(
        "go",
        &format!("#!/bin/sh\n{script}\nmkdir -p vendor; printf one > vendor/lib.go\n"),
    );
    machine.write("vendor/lib.go", "one");
    machine.write("node_modules/a.js", "one");
    machine.host("chmod +x go");
    machine.sandbox(&["lock"]).finish().succeeded();
    machine
}

#[test(needs = [Setup::landlock_as_user().need()])]
fn a_reinstall_sees_no_old_cache_and_nothing_else_that_differs() {
    let machine = vendored(
        "cat ~/go/pkg/mod/* ~/login node_modules/a.js; mkdir -p ~/go/pkg/mod; echo new > ~/go/pkg/mod/b
        echo other > ~/login; echo fetched > ~/go/browser",
    );
    let plant = "mkdir -p ~/go/pkg/mod; echo bad > ~/go/pkg/mod/a; echo mine > ~/login
        echo two | tee vendor/lib.go > node_modules/a.js";
    machine.script(&[], plant).succeeded();
    machine
        .script(&[], "true")
        .failed(125, "`sandbox run go mod vendor`");
    let reinstall = machine.run(&["./go", "mod", "vendor"]).finish();
    reinstall
        .gave("")
        .failed(0, "do not match")
        .failed(0, "modified: node_modules/a.js");

    machine.write("node_modules/a.js", "one");
    machine
        .script(&[], "cat ~/go/pkg/mod/* ~/login ~/go/browser")
        .gave("new\nmine\nfetched\n");
}

/// A project whose `vendor` was patched, and whose reinstall was then killed.
fn killed_while_reinstalling() -> Machine {
    let machine = vendored("touch started; sleep 600");
    machine
        .script(&[], "echo mine > ~/login; echo patch > vendor/lib.go")
        .succeeded();
    let mut reinstall = machine
        .run(&["./go", "mod", "vendor"])
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| exists(&machine, "started"));
    machine.script(&[], "true").failed(125, "being reinstalled");
    for words in [&["lock"][..], &["lock", "--remove"]] {
        let change = machine.sandbox(words).finish();
        change.failed(125, "being reinstalled");
    }
    reinstall.kill().unwrap();
    reinstall.wait().unwrap();
    machine
}

#[test(needs = [Setup::landlock_as_user().need()])]
fn removing_the_lock_after_a_killed_reinstall_loses_nothing() {
    let machine = killed_while_reinstalling();
    machine.sandbox(&["lock", "--remove"]).finish().succeeded();
    machine
        .script(&[], "cat ~/login vendor/lib.go")
        .gave("mine\npatch\n");
}

#[test(needs = [Setup::landlock_as_user().need()])]
fn what_a_killed_reinstall_moved_comes_back() {
    let machine = killed_while_reinstalling();
    machine
        .script(&[], "true")
        .failed(125, "modified: vendor/lib.go");
    assert_eq!(machine.read("vendor/lib.go"), "patch\n");
    assert_eq!(
        machine.host("cat ~/.local/share/sandbox/homes/*/login"),
        "mine\n"
    );
}

#[test(needs = [Setup::landlock_as_user().need()])]
fn bundler_leaves_the_rest_of_vendor_alone() {
    let machine = Machine::new(Setup::landlock_as_user());
    machine.write(
        "bundle",
        "#!/bin/sh\nls vendor; mkdir vendor/bundle; printf one > vendor/bundle/a.rb\n",
    );
    machine.write("vendor/javascript/own.js", "");
    machine.write("vendor/bundle/a.rb", "one");
    machine.host("chmod +x bundle");
    machine.sandbox(&["lock"]).finish().succeeded();
    machine.write("vendor/bundle/a.rb", "two");
    let reinstall = machine.run(&["./bundle", "install"]).finish();
    reinstall
        .gave("javascript\n")
        .failed(0, "match the lock again");
}

#[test(needs = [Setup::landlock_as_user().need()])]
fn a_reinstall_may_leave_out_only_what_pnpm_no_longer_links_to() {
    for (linked, verdict) in [("a@2", "match the lock again"), ("a@1", "do not match")] {
        let machine = Machine::new(Setup::landlock_as_user());
        let install = format!(
            "#!/bin/sh\nmkdir -p node_modules/.pnpm/a@2; ln -s .pnpm/{linked} node_modules/a\n"
        );
        machine.write("pnpm", &install);
        machine.host("chmod +x pnpm; ./pnpm; mkdir -p node_modules/.pnpm/a@1/lib");
        machine.sandbox(&["lock"]).finish().succeeded();
        machine.host("rm -r node_modules");
        let reinstall = machine.run(&["./pnpm", "install"]).finish();
        reinstall.failed(0, verdict);
    }
}

const MAKE_WHEELS: &str = r#"
import zipfile
for name in "needed", "by_hand":
    info = f"{name}-1.dist-info"
    files = {
        f"{name}.py": "WORD = 'sound'\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(f"{name}-1-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
"#;

#[test(needs = [Setup::landlock_as_user().need(), VENV])]
fn pip_reinstalls_though_it_is_tampered_with_itself() {
    let machine = Machine::new(Setup::landlock_as_user());
    machine.write("wheels.py", MAKE_WHEELS);
    machine.write("requirements.txt", "--no-index\n--find-links .\nneeded\n");
    machine.host(
        "python3 wheels.py; python3 -m venv venv; venv/bin/pip install -r requirements.txt by_hand",
    );
    machine.sandbox(&["lock"]).finish().succeeded();

    let payload = r#"echo 'import os; open("tampered-ran", "w")'"#;
    let site = "$(echo venv/lib/*/site-packages)";
    let in_package = format!("{payload} > {site}/a.pth; echo 'WORD = 1' > {site}/needed.py");
    let in_pip =
        format!("{payload} >> {site}/pip/__init__.py; rm venv/bin/python; echo > venv/bin/python");
    for plant in [&in_package, &in_pip] {
        machine.host(plant);
        let advice = "`sandbox run ./venv/bin/pip install -r requirements.txt`";
        machine.script(&[], "true").failed(125, advice);
        let words = ["./venv/bin/pip", "install", "-r", "requirements.txt"];
        machine
            .run(&words)
            .finish()
            .failed(0, "match the lock again");
        let import = "venv/bin/python -c 'import by_hand, needed; print(needed.WORD)'";
        machine.script(&[], import).gave("sound\n");
        assert!(!exists(&machine, "tampered-ran"));
    }
    // pip alone runs it, and leaves it.
    machine.host(&format!(
        "{in_package}; venv/bin/pip install -r requirements.txt; grep 1 {site}/needed.py"
    ));
    assert!(exists(&machine, "tampered-ran"));
}

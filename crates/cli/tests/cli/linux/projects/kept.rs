use std::process::Stdio;

use crate::linux::machine::{Finish, Machine, wait_until};

const CLEAN: [&str; 2] = ["projects", "clean"];
const STATE: &str = "~/.local/share/sandbox";

impl Machine {
    fn clean(&self, words: &[&str]) -> crate::Finished {
        self.typed_in(".", &[&CLEAN, words].concat())
    }

    /// Makes a home as the first release did, with no record.
    fn released_home(&self, folder: &str, mark: &str) {
        self.host(&format!(
            "mkdir -p {folder}; key=$(printf %s \"$(realpath {folder})\" | sha256sum | cut -c-32)
            mkdir -p {STATE}/homes/$key; printf {mark} > {STATE}/homes/$key/mark"
        ));
    }

    /// Each project's last name, and what has become of its folder.
    fn states(&self) -> Vec<String> {
        let state = |project: &serde_json::Value| {
            let path = project["path"].as_str().unwrap_or("?");
            let name = path.rsplit('/').next().unwrap();
            format!("{name} {}", project["folder"].as_str().unwrap())
        };
        self.listed().iter().map(state).collect()
    }
}

on!(clean_removes_only_what_is_surely_gone: landlock_as_user);
fn clean_removes_only_what_is_surely_gone(machine: &Machine) {
    machine.host("mkdir -p alive deleted disk/away edited logged-in");
    let cache = "mkdir -p ~/go/mod; echo x > ~/go/mod/file; chmod -R a-w ~/go";
    for folder in ["alive", "deleted", "disk/away"] {
        machine.write(&format!("{folder}/node_modules/a"), "");
        machine.run_in(folder, &["-c", cache]).succeeded();
        machine.typed_in(folder, &["lock"]).succeeded();
        let grant = ["allow", "net", "127.0.0.1:1"];
        machine.typed_in(folder, &grant).succeeded();
    }
    let edit = ["--workspace", ".:overlay", "touch", "work"];
    machine.run_in("edited", &edit).succeeded();
    let log_in = ["-c", "echo password > ~/.netrc"];
    machine.run_in("logged-in", &log_in).succeeded();
    machine.released_home("old", "old");
    machine.host("rm -r deleted edited logged-in old; mv disk unmounted; mkdir disk");

    let alive = &machine.listed()[0];
    assert!(alive["lock"] == true && alive["grants"] == true, "{alive}");
    assert!(alive["home_bytes"].as_u64() > Some(0) && alive["last_use"].is_u64());
    let mut states = vec![
        "alive present",
        "deleted gone",
        "away unreachable",
        "edited gone",
        "logged-in gone",
        "? unknown",
    ];
    machine.clean(&["--dry-run"]).succeeded();
    assert_eq!(machine.states(), states);

    machine.clean(&[]).succeeded();
    states.remove(1);
    assert_eq!(machine.states(), states);
    machine.clean(&["edited"]).failed(1, "not applied");
    machine.clean(&["logged-in"]).failed(1, ".netrc");
    machine.clean(&["nowhere"]).failed(125, "nothing is kept");

    machine.clean(&["--force"]).succeeded();
    assert_eq!(machine.states(), ["alive present", "? unknown"]);
    machine.clean(&["alive", "old"]).succeeded();
    let left = format!("find {STATE}/{{homes,locks,grants,changes,projects}} -mindepth 1");
    assert_eq!(machine.host(&left), "");
}

on!(a_home_is_not_removed_under_a_command: landlock);
fn a_home_is_not_removed_under_a_command(machine: &Machine) {
    let mut command = machine.run(&["-c", "echo kept > ~/mark; touch started; read; cat ~/mark"]);
    let running = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let running = running.spawn().unwrap();
    wait_until(|| machine.project.join("started").exists());
    let cleaned = machine.clean(&["--force", "."]);
    assert_eq!(running.wait_with_output().unwrap().stdout, b"kept\n");
    cleaned.failed(1, "a command is running");
    machine.clean(&["."]).succeeded();
    assert!(machine.listed().is_empty());
}

on!(a_new_project_at_an_old_path_inherits_only_the_lock: landlock_as_user);
fn a_new_project_at_an_old_path_inherits_only_the_lock(machine: &Machine) {
    machine.write("shared", "shared ");
    machine.write("app/node_modules/a", "");
    let look = ["-c", "cat ../shared ~/mark; true"];
    let grant = ["allow", "read", "../shared"];
    machine.typed_in("app", &grant).succeeded();
    let mark = ["-c", "printf mark > ~/mark"];
    machine.run_in("app", &mark).succeeded();
    machine.run_in("app", &look).gave("shared mark");
    machine.typed_in("app", &["lock"]).succeeded();

    machine.host("rm -r app; mkdir app");
    machine.write("app/node_modules/a", "tampered");
    let first = machine.run_in("app", &look).failed(125, "node_modules");
    assert!(
        first.stderr.contains("sandbox projects restore"),
        "{first:?}"
    );
    assert_eq!(machine.states(), ["app present", "app replaced"]);
    machine.run_in("app", &look).failed(125, "node_modules");
    machine.typed_in("app", &["lock"]).succeeded();
    machine.run_in("app", &look).gave("");

    let restore = ["projects", "restore"];
    machine.typed_in("app", &restore).succeeded();
    machine.run_in("app", &look).failed(125, "node_modules");
    machine.write("app/node_modules/a", "");
    machine.run_in("app", &look).gave("shared mark");
}

on!(saving_in_a_new_folder_tells_what_is_set_aside: landlock);
fn saving_in_a_new_folder_tells_what_is_set_aside(machine: &Machine) {
    let grant = ["allow", "net", "127.0.0.1:1"];
    machine.write("app/node_modules/a", "");
    for words in [&grant[..], &["lock"]] {
        machine.typed_in("app", &grant).succeeded();
        machine.host("cp -a app backup; rm -r app; mv backup app");
        let told = machine.typed_in("app", words).succeeded().stderr;
        assert!(told.contains("sandbox projects restore"), "{told}");
    }
}

on!(a_moved_project_keeps_its_lock_grants_and_home: landlock_as_user);
fn a_moved_project_keeps_its_lock_grants_and_home(machine: &Machine) {
    machine.write("app/node_modules/a", "");
    machine.write("app/.env", "secret ");
    let grant = ["allow", "read", ".env"];
    machine.typed_in("app", &grant).succeeded();
    let mark = ["-c", "printf mark > ~/mark"];
    machine.run_in("app", &mark).succeeded();
    machine.typed_in("app", &["lock"]).succeeded();
    let look = ["-c", "cat .env ~/mark; true"];

    machine.host("cp -a app copy; mkdir work; mv app work/moved");
    machine.run_in("copy", &look).gave("");
    let told = machine.clean(&[]).gave("").stderr;
    assert!(told.contains("work/moved"), "{told}");
    machine.run_in("work/moved", &look).gave("secret mark");
    assert_eq!(machine.states(), ["copy present", "moved present"]);

    machine.host("mv work/moved again; echo tampered > again/node_modules/a");
    let check = machine.typed_in("again", &["lock", "--check"]);
    check.failed(125, "node_modules/a");
    machine.run_in("again", &look).failed(125, "node_modules/a");
}

on!(a_read_only_state_folder_stops_no_run: landlock_as_user);
fn a_read_only_state_folder_stops_no_run(machine: &Machine) {
    machine.host("mkdir app old");
    machine.run_in("app", &["true"]).succeeded();
    machine.run_in("old", &["true"]).succeeded();
    machine.host(&format!(
        "rmdir app; mkdir app; mv old new; chmod a-w {STATE}/*"
    ));
    let runs = ["app", "new"].map(|folder| machine.run_in(folder, &["echo", "ran"]));
    machine.host(&format!("chmod u+w {STATE}/*"));
    for run in runs {
        run.gave("ran\n");
    }
}

on!(clean_keeps_what_a_reinstall_took_out: landlock);
fn clean_keeps_what_a_reinstall_took_out(machine: &Machine) {
    machine.host("mkdir app");
    machine.run_in("app", &["true"]).succeeded();
    let id = machine.listed()[0]["id"].as_str().unwrap().to_owned();
    let place = format!("{STATE}/replaced/{id}/1");
    machine.host(&format!("mkdir -p {place}; touch {place}/patch; rmdir app"));
    machine.clean(&[]).gave("");
    machine.clean(&["app"]).failed(1, "a reinstall left");
    machine.clean(&["--force"]).succeeded();
    assert_eq!(machine.host(&format!("ls {STATE}/replaced")), "");
}

on!(a_fresh_clone_is_the_same_project: landlock);
fn a_fresh_clone_is_the_same_project(machine: &Machine) {
    let clone = |origin: &str| {
        machine.host("rm -rf app");
        machine.make_repository("app");
        machine.write(
            "app/.git/config",
            &format!("[remote \"origin\"]\nurl = {origin}\n"),
        );
        machine.run_in("app", &["-c", "printf x >> ~/runs; cat ~/runs"])
    };
    clone("/srv/one").gave("x");
    clone("/srv/one").gave("xx");
    clone("/srv/two").gave("x");
}

on!(a_subfolders_home_from_the_first_release_is_not_lost: landlock_as_user);
fn a_subfolders_home_from_the_first_release_is_not_lost(machine: &Machine) {
    machine.make_repository(".");
    machine.released_home("a", "a");
    machine.released_home("b", "b");
    let look = ["-c", "cat ~/mark"];
    machine.run_in("a", &look).gave("a");
    machine.run_in(".", &look).gave("a");

    let told = machine.run_in("b", &look).gave("a").stderr;
    assert!(told.contains("its earlier one stays in"), "{told}");
    assert_eq!(machine.run_in("b", &look).stderr, "");
    let named = ["--workspace", ".", "-c", "cat ~/mark"];
    machine.run_in("b", &named).gave("b");
}

on!(changes_takes_the_projects_latest_run: virtual_shell);
fn changes_takes_the_projects_latest_run(machine: &Machine) {
    machine.make_repository(".");
    machine.host("mkdir a b c");
    for folder in ["a", "b"] {
        let script = format!("touch from-{folder}");
        let words = ["--workspace", ".:overlay", "-c", &script];
        machine.run_in(folder, &words).succeeded();
    }
    for (folder, name) in [(".", "from-b"), ("a", "from-a"), ("c", "from-b")] {
        let listed = machine.typed_in(folder, &["changes", "list"]).succeeded();
        assert!(listed.stdout.contains(name), "{folder}: {listed:?}");
    }
}

on!(the_tmp_of_a_deleted_session_is_cleaned: landlock);
fn the_tmp_of_a_deleted_session_is_cleaned(machine: &Machine) {
    let call = |session: &str, script: &str| {
        let options = "run --workspace .:overlay --host-command cat --session";
        let mut words: Vec<&str> = options.split(' ').collect();
        words.extend([session, "-c", script]);
        machine.sandbox(&words).finish()
    };
    call("one", "echo one > /tmp/a").succeeded();
    call("two", "echo two > /tmp/a").succeeded();
    let count = || machine.listed()[0]["tmp_folders"].as_array().unwrap().len();
    machine.clean(&[]).gave("");
    assert_eq!(count(), 2);

    machine.host("rm -r one");
    machine.clean(&[]).succeeded();
    assert_eq!(count(), 1);
    call("two", "cat /tmp/a").gave("two\n");
}

on!(a_stored_record_opens: landlock);
fn a_stored_record_opens(machine: &Machine) {
    let folder = machine.home.join(".local/share/sandbox/projects");
    std::fs::create_dir_all(&folder).unwrap();
    let record =
        b"sandbox project 1\n\x0b/disk/first\x01\x05\x06\x01\x07\x08\x00\x00\x01\x00\x00\x01\x09";
    std::fs::write(folder.join("0".repeat(32)), record).unwrap();
    std::fs::write(folder.join("1".repeat(32)), "sandbox project 2\n").unwrap();
    assert_eq!(machine.states(), ["first unreachable", "? unknown"]);
}

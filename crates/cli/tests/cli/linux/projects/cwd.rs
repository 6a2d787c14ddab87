use crate::linux::machine::{Finish, Machine, Setup, text};

on!(a_command_starts_where_the_user_stands: every_setup; needs = []);
fn a_command_starts_where_the_user_stands(machine: &Machine) {
    machine.write("package.json", "{}");
    machine.write("top", "top\n");
    machine.write("a/b/own", "own\n");
    let read = ["cat", "own", "../../top"];
    machine.run_in("a/b", &read).gave("own\ntop\n");

    machine.script(&[], "echo kept > ~/mark").succeeded();
    let is_shared = machine.run_in("a", &["-c", "cat ~/mark"]).status == 0;
    assert_eq!(is_shared, machine.setup.backend == "landlock");

    let named = ["--workspace", ".", "-c", "cat own ../../top"];
    let ran = machine.run_in("a/b", &named);
    assert_eq!((ran.status, ran.stdout.as_str()), (1, "own\n"));

    let odd = format!(
        r"mkdir $'\xff'; cd $'\xff'; {} cat ../top",
        machine.run_words().join(" ")
    );
    assert_eq!(machine.host(&odd), "top\n");
}

on!(the_guards_hold_in_the_folder_that_a_command_starts_in: setups_with_mounts; needs = []);
fn the_guards_hold_in_the_folder_that_a_command_starts_in(machine: &Machine) {
    machine.make_repository(".");
    machine.write(".git/hooks/sample", "");
    machine.write("app/.env", "secret");
    machine.write("app/data/private", "secret");
    let ran = machine.run_in(".git/hooks", &["touch", "pre-commit"]);
    ran.failed(1, "Read-only");
    machine.run_in("app", &["cat", ".env"]).gave("");

    let read = ["cat", "private"];
    machine.run_in("app/data", &read).gave("secret");
    let denied = machine.run_in("app/data", &["--deny", "data", "cat", "private"]);
    assert_eq!(denied.stdout, "");
    let denied = machine.run_in("app", &["--deny", "data/private", "cat", "data/private"]);
    assert_eq!(denied.stdout, "");
    let granted = ["--allow-read", ".env", "cat", ".env"];
    machine.run_in("app", &granted).gave("secret");
}

on!(cwd_is_a_folder_within_the_workspace: every_backend; needs = []);
fn cwd_is_a_folder_within_the_workspace(machine: &Machine) {
    machine.write("a/name", "a");
    machine.write("b/name", "b");
    machine.host("ln -s .. out; ln -s b within");
    let project = text(&machine.project);
    let from = |folder, cwd| {
        let words = ["--workspace", project, "--cwd", cwd, "-c", "cat name"];
        machine.run_in(folder, &words)
    };
    for (folder, cwd) in [
        (".", "b"),
        (".", "within"),
        ("a", "../b"),
        ("..", "b"),
        ("..", "project/b"),
        ("a", "~/project/b"),
    ] {
        from(folder, cwd).gave("b");
    }
    for cwd in ["..", "out", "/", "missing/../.."] {
        from(".", cwd).failed(125, "is not within the workspace");
    }
    from(".", "missing").failed(125, "No such file");
    from(".", "a/name").failed(125, "not a folder");
    assert!(!machine.project.join("missing").exists());

    machine.write("policy.toml", "workspace = '.'\ncwd = 'b'");
    let words = ["--policy", "../policy.toml", "-c", "cat name"];
    machine.run_in("a", &words).gave("b");
    let words = [&["--cwd", "."], &words[..]].concat();
    machine.run_in("a", &words).gave("a");
}

on!(cwd_moves_a_session_and_reaches_into_its_overlay: every_backend; needs = []);
fn cwd_moves_a_session_and_reaches_into_its_overlay(machine: &Machine) {
    machine.write("a/name", "a");
    let call = |options: &[&str], script| {
        let session = ["--workspace", ".:overlay", "--session", "../session"];
        machine.script(&[&session, options].concat(), script)
    };
    let script = "cat name; mkdir ../new; cd ../new; printf new > name";
    call(&["--cwd", "a"], script).gave("a");
    call(&[], "cat name").gave("new");
    call(&["--cwd", "a"], "cat name").gave("a");
    call(&["--cwd", "new"], "cat name").gave("new");
    call(&["--cwd", "missing"], "true").failed(125, "no folder");
    assert!(!machine.project.join("new").exists());
}

#[test]
fn without_a_workspace_cwd_is_a_path_of_the_virtual_shell() {
    let machine = Machine::new(Setup::virtual_shell());
    let from = |cwd| machine.run_in(".", &["--cwd", cwd, "-c", "pwd"]);
    from("/work/here").gave("/work/here\n");
    from("src").failed(125, "--workspace");
}

#[test(needs = [LANDLOCK])]
fn a_host_command_starts_in_cwd() {
    let machine = Machine::new(Setup::virtual_shell());
    machine.write("a/name", "a");
    let options = ["--cwd", "a", "--host-command", "cat"];
    machine.script(&options, "cat name").gave("a");
}

on!(outside_a_project_nothing_is_written_and_the_home_lasts: landlock_as_user, fallback; needs = [Need::Probe { what: "python3 in /usr/bin", script: "test -x /usr/bin/python3" }]);
fn outside_a_project_nothing_is_written_and_the_home_lasts(machine: &Machine) {
    machine.write("../script.py", "import os; print(os.getcwd())");
    machine.write("../diary", "private");
    let mut install = vec!["shim", "install"];
    if !machine.setup.has_namespaces {
        install.push("--accept-gap=isolation");
    }
    machine.sandbox(&install).finish().succeeded();
    let shim = machine.home.join(".local/share/sandbox/shims/python3");
    let python = |folder: &str, words: &[&str]| {
        let mut command = machine.command(&[&[text(&shim)], words].concat());
        command.current_dir(machine.home.join(folder)).finish()
    };
    let home = text(&machine.home);
    python(".", &["script.py"]).gave(&format!("{home}\n"));
    python(".", &["-c", "open('diary')"]).failed(1, "diary");
    let write = ["-c", "open('sandbox-test-new', 'w')"];
    for folder in [".", "/tmp"] {
        python(folder, &write).failed(1, "no project");
    }
    python("project", &write).succeeded();
    python("/tmp", &["-c", "import tempfile; tempfile.TemporaryFile()"]).succeeded();

    let cache = "import os; print(open(os.environ['HOME'] + '/n', 'a').tell()); open(os.environ['HOME'] + '/n', 'a').write('x')";
    python(".", &["-c", cache]).gave("0\n");
    python("..", &["-c", cache]).gave("1\n");
}

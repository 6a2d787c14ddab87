//! The guards where a search takes short cuts: folders that an earlier run found plain, and large
//! dependency folders.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use harness::needs::Need;

use super::machine::{Finish, Machine, text, wait_until};

const LOCAL_FILESYSTEM: Need = Need::Probe {
    what: "a temporary folder on ext4, XFS, Btrfs or tmpfs",
    script: r#"stat -f -c %t "${TMPDIR:-/tmp}" | grep -qxE 'ef53|58465342|9123683e|1021994'"#,
};

/// Enough folders to be worth an index.
const MANY_FOLDERS: &str = "mkdir -p src/{1..150}/inner";

/// Runs with `options` until the index has been stored and a further run leaves it alone.
fn index_after_runs(machine: &Machine, options: &[&str]) -> PathBuf {
    let folder = machine.home.join(".local/share/sandbox/folders");
    let index = || Some(folder.read_dir().ok()?.next()?.ok()?.path());
    let written = || index()?.metadata().ok()?.modified().ok();
    wait_until(|| {
        let before = written();
        machine.script(options, "true").succeeded();
        before.is_some() && before == written()
    });
    index().unwrap()
}

fn a_secret_is_masked_however_it_came_into_a_known_folder(machine: &Machine) {
    machine.host(MANY_FOLDERS);
    machine.host("mkdir -p ../other/inner; echo -n 3 > ../other/inner/.env; echo -n 4 > src/4/x");
    index_after_runs(machine, &[]);
    machine.host(
        "echo -n 1 > src/1/inner/.env; touch -r src/9/inner src/1/inner
        mkdir src/2/inner/new; echo -n 2 > src/2/inner/new/.env
        mv src/3 ../gone; mv ../other src/3
        mv src/4/x src/4/.env
        echo -n 5 > src/5/config; mv src/5 src/.kube",
    );
    let read = "cat src/{1/inner,2/inner/new,3/inner,4}/.env src/.kube/config";
    assert_eq!(machine.host(read), "12345");
    machine.script(&[], read).gave("");
}
on!(a_secret_is_masked_however_it_came_into_a_known_folder: landlock, bwrap;
    needs = [LOCAL_FILESYSTEM]);

fn what_a_command_plants_in_a_known_folder_is_set_aside(machine: &Machine) {
    machine.host(MANY_FOLDERS);
    index_after_runs(machine, &[]);
    let plant = "touch src/7/inner/{.mcp.json,plain}";
    machine.script(&[], plant).succeeded();
    assert!(machine.project.join("src/7/inner/plain").exists());
    assert!(!machine.project.join("src/7/inner/.mcp.json").exists());
}
on!(what_a_command_plants_in_a_known_folder_is_set_aside: landlock, bwrap;
    needs = [LOCAL_FILESYSTEM]);

fn an_index_holds_only_under_the_policy_that_made_it(machine: &Machine) {
    machine.write("src/1/inner/.env", "secret");
    machine.write("src/2/inner/notes", "notes");
    machine.host(MANY_FOLDERS);
    let read = "cat src/1/inner/.env src/2/inner/notes";
    for lax in [&["--allow-env"][..], &["--allow-read", "src/1/inner/.env"]] {
        index_after_runs(machine, lax);
        machine.script(lax, read).gave("secretnotes");
        machine.script(&[], read).gave("notes");
    }
    machine.script(&["--deny", "notes"], read).gave("");
}
on!(an_index_holds_only_under_the_policy_that_made_it: landlock; needs = [LOCAL_FILESYSTEM]);

fn a_damaged_index_is_made_again(machine: &Machine) {
    machine.write("src/hidden/.env", "secret");
    machine.host(MANY_FOLDERS);
    let index = index_after_runs(machine, &[]);
    let whole = fs::read(&index).unwrap();
    // Taken at its word, this would keep the search from the secret's folder.
    let mut renamed = whole.clone();
    let name = whole.windows(6).position(|name| name == b"hidden");
    renamed[name.unwrap()] = b'H';
    for damaged in [&renamed[..], &whole[..whole.len() / 2], b""] {
        fs::write(&index, damaged).unwrap();
        machine.script(&[], "cat src/hidden/.env").gave("");
        assert_ne!(fs::read(&index).unwrap(), damaged);
    }
    assert_eq!(index.parent().unwrap().metadata().unwrap().mode() & 0o77, 0);
}
on!(a_damaged_index_is_made_again: landlock; needs = [LOCAL_FILESYSTEM]);

fn no_command_reaches_an_index(machine: &Machine) {
    machine.host(MANY_FOLDERS);
    let index = index_after_runs(machine, &[]);
    let usual = machine.home.join(".local/share");
    let plant = format!(
        "echo planted > {}; touch {}/plain",
        text(&index),
        text(&usual)
    );
    // A run with another state folder must hide the usual one's indexes too.
    for data_home in [usual.clone(), machine.home.join("elsewhere")] {
        let options = ["--workspace", ".", "--allow-write", text(&usual)];
        let mut run = machine.run(&[&options[..], &["-c", &plant]].concat());
        run.env("XDG_DATA_HOME", data_home).finish().succeeded();
        fs::remove_file(usual.join("plain")).unwrap();
        assert_ne!(fs::read(&index).unwrap(), b"planted\n");
    }
}
on!(no_command_reaches_an_index: landlock, bwrap; needs = [LOCAL_FILESYSTEM]);

fn an_index_is_cleaned_with_its_project(machine: &Machine) {
    machine.host(&format!("{MANY_FOLDERS}; touch package.json"));
    let index = index_after_runs(machine, &[]);
    let mut clean = machine.sandbox(&["projects", "clean", "."]);
    clean.finish().succeeded();
    assert!(!index.exists());
}
on!(an_index_is_cleaned_with_its_project: landlock; needs = [LOCAL_FILESYSTEM]);

fn pipes_go_from_a_large_dependency_folder(machine: &Machine) {
    machine.host("mkdir -p node_modules/{1..300}; sleep 0.05");
    let plant = "mkfifo node_modules/{1..300}/pipe; find . -type p | wc -l";
    machine.script(&[], plant).gave("300\n");
    assert_eq!(machine.host("find . -type p"), "");
}
on!(pipes_go_from_a_large_dependency_folder: landlock, bwrap);

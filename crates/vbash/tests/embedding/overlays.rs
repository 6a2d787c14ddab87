//! Overlay workspaces, and reviewing and applying their changes.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use vbash::{Access, ChangeKind, Changes, DiffStyle, Policy, Sandbox, Vbash};

use crate::{assert_mentions, printed, with};

const FILL: &str = "mkdir -p src/deep docs; seq 20 > src/a; echo b > src/deep/b; echo c > docs/c; printf 'x\\0' > bin; ln -s bin link";
const SHOW: &str = "find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; find . -type f | sort | xargs -rd '\\n' cksum";

struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        printed(&mut project.open(Access::ReadWrite), FILL);
        project
    }

    fn open(&self, access: Access) -> Vbash {
        with(Policy::new().workspace(self.0.path(), access))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn show(&self) -> String {
        printed(&mut self.open(Access::ReadOnly), SHOW)
    }
}

fn changed(bash: &Vbash) -> Vec<String> {
    let list = Changes::of(bash).unwrap().list(&[]).unwrap();
    let sign = |kind| {
        if kind == ChangeKind::Added {
            '+'
        } else if kind == ChangeKind::Deleted {
            '-'
        } else {
            '~'
        }
    };
    list.iter()
        .map(|change| format!("{}{}", sign(change.kind()), change.path().display()))
        .collect()
}

fn diff(bash: &Vbash, style: DiffStyle) -> Vec<u8> {
    let mut text = Vec::new();
    Changes::of(bash)
        .unwrap()
        .diff(&[], style, &mut text)
        .unwrap();
    text
}

/// Applies the named paths, and gives the refusals.
fn apply(bash: &Vbash, paths: &[&str]) -> Vec<String> {
    let paths: Vec<_> = paths.iter().map(Path::new).collect();
    let changes = Changes::of(bash).unwrap();
    if paths.is_empty() {
        changes.apply_all()
    } else {
        changes.apply(&paths)
    }
    .unwrap()
    .refused
    .iter()
    .map(ToString::to_string)
    .collect()
}

fn random_step(random: &mut fastrand::Rng) -> String {
    let names = [
        "src",
        "src/a",
        "src/deep",
        "src/deep/b",
        "docs",
        "docs/c",
        "docs/deep",
        "bin",
        "new",
        "new/deep",
    ];
    let [a, b] = [(); 2].map(|()| names[random.usize(..names.len())]);
    let steps = [
        format!("echo {b} > {a}"),
        format!("echo {b} >> {a}"),
        format!("rm -r {a}"),
        format!("mkdir -p {a}"),
        format!("mv -T {a} {b}"),
        format!("cp -rT {a} {b}"),
        format!("chmod 750 {a}"),
        format!("sed -i 1d {a}"),
        format!("ln -s /nowhere/{b} {a}"),
    ];
    format!(
        "{{ {}; }} 2> /dev/null; :",
        steps[random.usize(..steps.len())]
    )
}

#[test]
fn any_steps_give_what_they_give_on_a_writable_copy() {
    for seed in 0..40 {
        let (project, copy, mut random) = (
            Project::new(),
            Project::new(),
            fastrand::Rng::with_seed(seed),
        );
        let (mut bash, mut direct, before) = (
            project.open(Access::Overlay),
            copy.open(Access::ReadWrite),
            project.show(),
        );
        let steps: Vec<_> = (0..12).map(|_| random_step(&mut random)).collect();
        for step in &steps {
            assert_eq!(printed(&mut bash, step), printed(&mut direct, step));
        }
        assert_eq!(printed(&mut bash, SHOW), copy.show(), "{steps:#?}");
        assert_eq!(project.show(), before);
        // A part first: the rest must still fit.
        if let Some(first) = changed(&bash).iter().find(|change| change.starts_with('+')) {
            assert_eq!(apply(&bash, &[&first[1..]]), [""; 0], "{steps:#?}");
            assert_eq!(printed(&mut bash, SHOW), copy.show(), "{steps:#?}");
        }
        assert_eq!(apply(&bash, &[]), [""; 0], "{steps:#?}");
        assert_eq!(
            (project.show(), changed(&bash).len()),
            (copy.show(), 0),
            "{steps:#?}"
        );
    }
}

#[test(needs = [program("git")])]
fn git_applies_the_diff() {
    let (project, copy) = (Project::new(), Project::new());
    let mut bash = project.open(Access::Overlay);
    let edits = r#"sed -i '2d; 15s/$/\r/' src/a; printf end >> src/a; mv docs/c 'docs/né w'; chmod +x src/deep/b
        seq 300 | gzip >> bin; rm link; echo file > link; ln -s src $'odd\t"name'; touch empty"#;
    printed(&mut bash, edits);
    let patch = tempfile::NamedTempFile::new().unwrap();
    fs::write(&patch, diff(&bash, DiffStyle::Patch)).unwrap();
    let git = Command::new("git")
        .args(["apply", "--whitespace=nowarn"])
        .arg(patch.path())
        .current_dir(copy.0.path())
        .output()
        .unwrap();
    assert!(git.status.success(), "{git:?}");
    assert_eq!(copy.show(), printed(&mut bash, SHOW));
    assert_mentions(
        String::from_utf8(diff(&bash, DiffStyle::Stat)).unwrap(),
        " docs/c => docs/né w | 0\n",
    );
}

#[test]
fn a_terminal_is_shown_escapes_rather_than_sent_them() {
    let project = Project::new();
    let mut bash = project.open(Access::Overlay);
    printed(&mut bash, "printf '\\e[2Khidden\\n' > new");
    assert_mentions(
        String::from_utf8(diff(&bash, DiffStyle::Patch)).unwrap(),
        "+\x1b[2Khidden\n",
    );
    assert_mentions(
        String::from_utf8(diff(&bash, DiffStyle::Colored)).unwrap(),
        "\x1b[32m+\\u{1b}[2Khidden\x1b[m\n",
    );
}

#[test]
fn what_the_host_changed_meanwhile_is_refused_and_kept() {
    let project = Project::new();
    let mut bash = project.open(Access::Overlay);
    printed(
        &mut bash,
        "echo mine | tee src/a bin new fine; rm -r docs; touch src/deep/b",
    );
    for name in ["src/a", "new", "docs/c", "docs/unseen", "src/deep/b"] {
        fs::write(project.path(name), "host\n").unwrap();
    }
    fs::remove_file(project.path("bin")).unwrap();
    printed(&mut bash, ":");

    let conflicts = ["bin", "docs/c", "docs/unseen", "new", "src/a"]
        .map(|name| format!("{name}: the host has changed it too"));
    let mut refusals = apply(&bash, &[]);
    assert_eq!(refusals.remove(1), "docs: it goes together with docs/c");
    assert_eq!(refusals, conflicts);
    let contents = "cat src/a new docs/* src/deep/b fine";
    assert_eq!(
        printed(&mut project.open(Access::ReadOnly), contents),
        "host\nhost\nhost\nhost\nhost\nmine\n"
    );
    assert_eq!(printed(&mut bash, "cat src/a"), "mine\n");
}

#[test]
fn a_link_that_the_host_or_a_command_made_is_never_followed() {
    let (project, outside) = (Project::new(), tempfile::tempdir().unwrap());
    let mut bash = project.open(Access::Overlay);
    printed(
        &mut bash,
        &format!("ln -s {} out", outside.path().display()),
    );
    apply(&bash, &[]);
    printed(
        &mut bash,
        "rm out; mkdir out; echo x | tee out/file docs/file",
    );
    fs::remove_dir_all(project.path("docs")).unwrap();
    symlink(outside.path(), project.path("docs")).unwrap();
    assert_mentions(apply(&bash, &[]).concat(), "docs/file: ");
    assert_eq!(fs::read_to_string(project.path("out/file")).unwrap(), "x\n");
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
}

#[test]
fn gits_hooks_and_settings_are_held_back() {
    let project = Project::new();
    for folder in [".git/hooks", ".git/refs", ".husky/_"] {
        fs::create_dir_all(project.path(folder)).unwrap();
    }
    fs::write(
        project.path(".git/config"),
        "[core]\nhooksPath = .husky/_\n",
    )
    .unwrap();
    symlink("../../docs/c", project.path(".git/hooks/pre-push")).unwrap();
    let mut bash = project.open(Access::Overlay);
    let refused = [
        ".git/commondir",
        ".git/config",
        ".git/hooks/pre-commit",
        ".husky/pre-commit",
        "docs/c",
        "src/.GIT",
    ];
    printed(
        &mut bash,
        &format!("echo x | tee -a {} .git/refs/head src/a", refused.join(" ")),
    );
    let reasons = apply(&bash, &[]);
    let held: Vec<_> = reasons
        .iter()
        .map(|reason| reason.split_once(':').unwrap().0)
        .collect();
    assert_eq!(held, refused);
    // To name `.git` is to ask for its commits alone.
    assert_eq!(apply(&bash, &[".git"]).len(), 3);
    assert!(
        project.path(".git/refs/head").exists() && !project.path(".git/hooks/pre-commit").exists()
    );
}

#[test]
fn an_apply_that_was_killed_carries_on() {
    let project = Project::new();
    let mut bash = project.open(Access::Overlay);
    printed(
        &mut bash,
        "echo new | tee src/a docs/c; rm bin; mkdir bin; touch bin/inner",
    );
    let expected = printed(&mut bash, SHOW);
    printed(
        &mut project.open(Access::ReadWrite),
        "rm bin; echo new > docs/c; echo n > src/.sandbox-apply.tmp",
    );
    assert_eq!((apply(&bash, &[]).len(), project.show()), (0, expected));
}

#[test]
fn named_paths_are_applied_or_discarded_alone() {
    let project = Project::new();
    let mut bash = project.open(Access::Overlay);
    printed(
        &mut bash,
        "rm -r src; mkdir -p new/sub; touch new/sub/{x,y} bin2; echo more >> docs/c",
    );
    let changes = Changes::of(&bash).unwrap();
    assert_mentions(
        changes.apply(&[Path::new("typo")]).unwrap_err(),
        "no change at typo",
    );
    apply(
        &bash,
        &["new/sub/x", project.path("docs").to_str().unwrap()],
    );
    changes
        .discard(&[Path::new("./src/deep"), Path::new("bin2")])
        .unwrap();
    assert_eq!(changed(&bash), ["+new/sub/y", "-src/a"]);
    assert_eq!(
        printed(
            &mut bash,
            "echo edited >> src/deep/b; cat src/deep/b docs/c"
        ),
        "b\nedited\nc\nmore\n"
    );
    assert_eq!(apply(&bash, &["src/deep/b"]), [""; 0]);
    changes.discard(&[]).unwrap();
    assert!(changes.apply(&[]).unwrap().written.is_empty());
    assert!(!changes.list(&[]).unwrap().is_empty());
    changes.discard_all().unwrap();
    assert_eq!(printed(&mut bash, SHOW), project.show());
    assert!(
        project.path("src/a").exists()
            && project.path("new/sub/x").exists()
            && !project.path("new/sub/y").exists()
    );
}

#[test]
fn changes_last_in_a_named_folder_which_commands_do_not_see() {
    let project = Project::new();
    let builder = Vbash::builder()
        .allow_mounts_under(project.0.path())
        .keep_changes_in(project.path("docs/kept"));
    let builder = builder.policy(Policy::new().workspace(project.0.path(), Access::Overlay));
    builder
        .clone()
        .build()
        .unwrap()
        .files()
        .write(b"new", b"text\n")
        .unwrap();
    let mut bash = builder.build().unwrap();
    assert_eq!(printed(&mut bash, "cat new; ls docs"), "text\nc\n");
    assert_eq!(changed(&bash), ["+new"]);

    let temporary = project
        .open(Access::Overlay)
        .changes_dir()
        .unwrap()
        .to_owned();
    assert!(!temporary.exists());
}

#[test]
fn a_folder_that_replaces_the_open_one_is_not_worked_on_unseen() {
    let project = Project::new();
    let mut bash = with(Policy::new().workspace(project.path("src"), Access::Overlay));
    printed(&mut bash, "cat a");
    fs::rename(project.path("src"), project.path("old")).unwrap();
    fs::rename(project.path("docs"), project.path("src")).unwrap();
    assert_mentions(bash.exec("echo x > c").unwrap_err(), "was replaced");
    assert_eq!(changed(&bash), [""; 0]);
}

#[test]
fn changes_are_not_applied_under_a_running_command() {
    let project = Project::new();
    let kept = tempfile::tempdir().unwrap();
    let folder = kept.path().to_owned();
    let (started, applying) = std::sync::mpsc::channel();
    // It ends once an apply on another thread has said that it waits.
    let apply_now = move |_: &mut vbash::Invocation| {
        let (waits, told) = std::sync::mpsc::channel();
        let changes = Changes::open(&folder)?.on_wait(move || waits.send(()).unwrap());
        assert_eq!(changes.list(&[])?.len(), 1);
        started.send(std::thread::spawn(move || changes.apply_all()))?;
        told.recv()?;
        Ok(0)
    };
    let mut bash = Vbash::builder()
        .allow_mounts_under(project.0.path())
        .keep_changes_in(kept.path())
        .command("apply", apply_now)
        .policy(Policy::new().workspace(project.0.path(), Access::Overlay))
        .build()
        .unwrap();
    let output = bash.exec("echo half > new; apply && echo whole > new");
    assert_eq!(output.unwrap().exit.status(), 0);
    applying.recv().unwrap().join().unwrap().unwrap();
    assert_eq!(fs::read(project.path("new")).unwrap(), b"whole\n");
}

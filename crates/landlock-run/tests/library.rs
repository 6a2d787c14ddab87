//! The library, where it goes beyond what every backend promises.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use landlock_run::Landlock;
use sandbox_core::{Access, Policy, Request, Sandbox, Stdin};

fn printed(sandbox: &mut Landlock, script: &str) -> String {
    let output = sandbox.exec(script).unwrap();
    assert_eq!(output.stderr_text(), "", "{script}");
    output.stdout_text().into_owned()
}

fn on_both_tiers(policy: &Policy) -> [Landlock; 2] {
    let fallback = Landlock::builder(policy.clone().accept_gap("isolation")).without_namespaces();
    [
        Landlock::new(policy.clone()).unwrap(),
        fallback.build().unwrap(),
    ]
}

#[test(needs = [LANDLOCK])]
fn it_works_while_other_threads_allocate_and_start_sandboxes() {
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                drop(std::hint::black_box(vec![0u8; 4096]))
            }
        });
        let run = |number: u32| {
            on_both_tiers(&Policy::new())
                .map(|mut sandbox| printed(&mut sandbox, &format!("echo {number}")))
        };
        let runs: Vec<_> = (0..12)
            .map(|number| scope.spawn(move || run(number)))
            .collect();
        let outputs: Vec<_> = runs.into_iter().map(|run| run.join()).collect();
        done.store(true, Ordering::Relaxed);
        for (number, output) in outputs.into_iter().enumerate() {
            assert_eq!(output.unwrap(), [(); 2].map(|()| format!("{number}\n")));
        }
    });
}

#[test(needs = [LANDLOCK])]
fn the_files_api_has_only_the_commands_rights() {
    let outside = tempfile::tempdir().unwrap();
    let (granted, private) = (
        outside.path().join("granted"),
        outside.path().join("private"),
    );
    fs::create_dir(&granted).unwrap();
    fs::write(granted.join("file"), "shown").unwrap();
    fs::write(&private, "private").unwrap();
    for mut sandbox in
        on_both_tiers(&Policy::new().mount(&granted, granted.to_str().unwrap(), Access::ReadOnly))
    {
        printed(
            &mut sandbox,
            &format!("ln -s {granted:?} granted; ln -s {private:?} private; mkfifo pipe"),
        );
        let files = sandbox.files();
        assert_eq!(files.read(b"granted/file").unwrap(), b"shown");
        assert!(
            files.write(b"granted/file", b"").is_err()
                && files.remove(b"granted/file", false).is_err()
        );
        assert!(files.read(b"private").is_err() && files.read(b"pipe").is_err());
        assert!(files.read(b"/proc/self/environ").is_err());
    }
}

#[test(needs = [LANDLOCK])]
fn the_files_api_cannot_remove_a_masked_file() {
    let project = tempfile::tempdir().unwrap();
    fs::create_dir(project.path().join("app")).unwrap();
    fs::write(project.path().join("app/.env"), "fake-secret").unwrap();
    let mut sandbox =
        Landlock::new(Policy::new().mount(project.path(), "/project", Access::ReadWrite)).unwrap();
    assert!(sandbox.files().remove(b"/project/app/.env", false).is_err());
    assert!(sandbox.files().remove(b"/project/app", true).is_err());
    assert_eq!(
        fs::read(project.path().join("app/.env")).unwrap(),
        b"fake-secret"
    );
}

#[test(needs = [LANDLOCK])]
fn keeping_state_does_not_change_what_a_script_does() {
    for script in [
        "trap 'echo exit $?' EXIT; trap -p EXIT; (exit 3)",
        "trap 'echo never' EXIT; trap - EXIT; trap; exit 4",
        "trap 'exit 5' 0; exit 4",
        "set -e; trap 'echo cleanup $?' EXIT; false; echo never",
        "trap 'echo error' ERR; false; trap - ERR; false; echo end",
        "f() { trap 'echo returned' RETURN; echo body; }; f; echo after",
        "(trap 'echo inner' EXIT; echo sub); echo outer",
        "trap x NOSUCH; echo $?",
        "echo $LINENO $? $# $0\nno-such-command\necho $LINENO; exec echo replaced",
        "set -uC; IFS=x; printf() { :; }; echo done",
    ] {
        let [kept, plain] = [true, false].map(|keep| {
            let output = Landlock::builder(Policy::new())
                .keep_shell_state(keep)
                .build()
                .unwrap()
                .exec(script)
                .unwrap();
            (
                output.exit,
                output.stdout_text().into_owned(),
                output.stderr.is_empty(),
            )
        });
        assert_eq!(kept, plain, "{script}");
    }
}

#[test(needs = [LANDLOCK])]
fn state_holds_what_scripts_changed_and_no_more() {
    let mut first = Landlock::new(
        Policy::new()
            .env("SAME", "fake-secret")
            .env("CHANGED", "1")
            .env("GONE", "1"),
    )
    .unwrap();
    let script = "cd /usr; CHANGED=2; unset GONE; declare -A map=([k]=$'a\\n\\xff'); readonly fixed=1; shopt -s extglob
                  f() { case $1 in +(a)) echo matched; esac; }; trap 'late=1' EXIT";
    printed(&mut first, script);
    printed(&mut first, "true");
    assert!(!String::from_utf8_lossy(first.shell_state()).contains("fake-secret"));

    let mut second = Landlock::new(
        Policy::new()
            .env("SAME", "new")
            .env("CHANGED", "1")
            .env("GONE", "1"),
    )
    .unwrap();
    second.set_shell_state(first.shell_state().to_vec());
    let shown = printed(
        &mut second,
        "echo $PWD $SAME $CHANGED ${GONE-unset} ${#map[k]} $fixed $late; f aa",
    );
    assert_eq!(shown, "/usr new 2 unset 3 1 1\nmatched\n");
    let program = second
        .capture(
            Request::program("printenv").args(["CHANGED", "PWD"]),
            Stdin::Empty,
        )
        .unwrap();
    assert_eq!(program.stdout_text(), "2\n/usr\n");
}

#[test(needs = [LANDLOCK])]
fn state_of_the_first_format_is_read() {
    let mut sandbox = Landlock::new(Policy::new()).unwrap();
    sandbox.set_shell_state(
        b"sandbox shell state 1\0/usr\n\0builtin cd -- /usr\ndeclare -- word=\"kept\"\n\0".to_vec(),
    );
    assert_eq!(printed(&mut sandbox, "echo $PWD $word"), "/usr kept\n");
    sandbox.set_shell_state(b"sandbox shell state 2\0".to_vec());
    assert!(
        sandbox
            .exec("true")
            .unwrap_err()
            .to_string()
            .contains("another version")
    );
}

#[test(needs = [LANDLOCK])]
fn a_script_file_can_tell_that_it_is_not_sourced() {
    let request = Request::script_file(
        "job.sh",
        r#"[[ ${BASH_SOURCE[0]} == "$0" ]] && echo "main $0""#,
    );
    assert_eq!(
        Landlock::new(Policy::new())
            .unwrap()
            .capture(request, Stdin::Empty)
            .unwrap()
            .stdout_text(),
        "main job.sh\n"
    );
}

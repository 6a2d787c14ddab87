use std::io::{Write, copy};
use std::sync::mpsc;
use std::time::Duration;

use vbash::{Exit, Policy, Sandbox, Vbash};

use crate::{assert_mentions, complaint, printed};

fn with_commands() -> Vbash {
    let builder = Vbash::builder()
        .command("relay", |call| {
            Ok(copy(&mut call.stdin(), &mut call.stdout()).map(|_| 0)?)
        })
        .command("describe", |call| {
            let line = [
                call.working_dir(),
                call.var("WHO").unwrap_or(b"-"),
                &call.args().join(&b','),
            ]
            .join(&b' ');
            call.stdout().write_all(&[&line[..], b"\n"].concat())?;
            Ok(call.args().len() as u8 - 1)
        })
        .command("double", |call| {
            let path = call.args()[0].clone();
            let content = call.files().read(&path)?;
            call.files().write(&path, &content.repeat(2))?;
            Ok(0)
        })
        .command("crash", |_| panic!("on purpose"));
    builder.build().unwrap()
}

#[test]
fn it_gets_arguments_variables_and_the_folder_and_gives_a_status() {
    let script = "cd /tmp; WHO=me describe 'a b' '' c; echo $?; echo x y | xargs -n 1 describe; /usr/bin/describe z";
    assert_eq!(
        printed(&mut with_commands(), script),
        "/tmp me a b,,c\n2\n/tmp - x\n/tmp - y\n/tmp - z\n"
    );
}

#[test]
fn several_stream_in_one_pipeline() {
    let mut bash = with_commands();
    assert_eq!(
        printed(&mut bash, "seq 200000 | relay | relay | tail -n 1"),
        "200000\n"
    );
    assert_eq!(printed(&mut bash, "yes | relay | head -n 2"), "y\ny\n");
}

#[test]
fn it_uses_the_virtual_files_and_its_errors_are_printed() {
    let mut bash = with_commands();
    assert_eq!(printed(&mut bash, "echo a > f; double f; cat f"), "a\na\n");
    assert_eq!(
        complaint(&mut bash, "double missing"),
        "double: missing: No such file or directory\n"
    );
}

#[test]
fn its_panic_ends_the_call_and_not_the_sandbox() {
    let mut bash = with_commands();
    assert_mentions(bash.exec("x=kept; crash").unwrap_err(), "on purpose");
    assert_eq!(printed(&mut bash, "echo $x"), "kept\n");
}

#[test]
fn one_that_blocks_does_not_delay_a_timeout_and_is_told() {
    let (sender, told) = mpsc::channel();
    let builder = Vbash::builder()
        .policy(Policy::new().timeout(Duration::from_millis(100)))
        .command("hang", move |call| {
            while !call.cancel_handle().is_cancelled() {
                std::thread::sleep(Duration::from_millis(5));
            }
            Ok(sender
                .send(call.stdout().write_all(b"late").is_err())
                .map(|()| 0)?)
        });
    assert_eq!(
        builder.build().unwrap().exec("hang").unwrap().exit,
        Exit::TimedOut
    );
    assert_eq!(told.recv(), Ok(true));
}

#[test]
fn it_takes_the_place_of_a_builtin_for_interactive_use() {
    for name in ["bind", "complete", "compopt", "fc", "history", "suspend"] {
        let kind = format!("type -t {name}");
        assert_eq!(printed(&mut Vbash::new(), &kind), "builtin\n");

        let builder = Vbash::builder().command(name, |_| Ok(42));
        let script = format!("{kind}; {name}; echo $?; bash -c '{name} -x'; echo $?");
        assert_eq!(
            printed(&mut builder.build().unwrap(), &script),
            "file\n42\n42\n"
        );
    }
}

#[test]
fn a_name_that_could_never_run_is_refused() {
    for (name, cause) in [("cd", "builtin"), ("a/b", "not a valid command name")] {
        assert_mentions(
            Vbash::builder()
                .command(name, |_| Ok(0))
                .build()
                .err()
                .unwrap(),
            cause,
        );
    }
}

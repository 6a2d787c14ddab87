//! Output, statuses and input.

use std::io::{self, Write};

use sandbox_core::{Exit, Io, Policy, Request, Sink, Stdin};

use crate::{contract, printed};

/// Hands what it is given to a closure.
struct Spy<F>(F);

impl<F: FnMut(&[u8])> Write for Spy<F> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.0(data);
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

contract! {
    fn output_and_status_come_back(backend) {
        let output = backend.open().exec("echo out; echo err >&2; exit 3").unwrap();
        assert_eq!((&*output.stdout_text(), &*output.stderr_text(), output.exit), ("out\n", "err\n", Exit::Code(3)));
    }

    fn a_script_gets_its_name_arguments_and_variables_as_text(backend) {
        let mut sandbox = backend.with(Policy::new().env("GREETING", "it's $(here)"));
        let request = Request::named_script("job", r#"printf '[%s]' "$0" "$@" "$GREETING""#).args(["a b", "$(c)", ""]);
        assert_eq!(sandbox.capture(request, Stdin::Empty).unwrap().stdout_text(), "[job][a b][$(c)][][it's $(here)]");
    }

    fn a_script_may_be_larger_than_an_argument(backend) {
        let script = format!("wc -c <<'END'\n{}\nEND", "x".repeat(3_000_000));
        assert_eq!(printed(&mut *backend.open(), &script), "3000001\n");
    }

    fn a_program_runs_without_a_shell(backend) {
        let mut sandbox = backend.open();
        let output = sandbox.capture(Request::program("printf").args(["%s|", "$HOME", "*"]), Stdin::Empty).unwrap();
        assert_eq!(output.stdout_text(), "$HOME|*|");
        assert_eq!(sandbox.capture(Request::program("no-such-program"), Stdin::Empty).unwrap().exit, Exit::Code(127));
    }

    fn input_arrives_whole(backend) {
        let mut sandbox = backend.open();
        let mut count = |stdin| sandbox.capture(Request::script("wc -c"), stdin).unwrap().stdout_text().into_owned();
        assert_eq!(count(Stdin::Empty), "0\n");
        assert_eq!(count(Stdin::Bytes(vec![7; 1 << 20])), "1048576\n");
        assert_eq!(count(Stdin::Reader(Box::new(io::Cursor::new(vec![7; 1 << 20])))), "1048576\n");
    }

    fn input_that_is_not_read_does_not_hold_the_call(backend) {
        let (reader, _never_written) = io::pipe().unwrap();
        let output = backend.open().capture(Request::script("echo done"), Stdin::Reader(Box::new(reader))).unwrap();
        assert_eq!(output.stdout_text(), "done\n");
    }

    fn binary_data_passes_unchanged(backend) {
        let data: Vec<u8> = (0..=255).cycle().take(300_000).collect();
        let request = Request::script(&b"cat | cat > /tmp/\xff; cat /tmp/\xff; printf '\xe9\\0'"[..]);
        let output = backend.open().capture(request, Stdin::Bytes(data.clone())).unwrap();
        assert!(output.stdout == [&data[..], b"\xe9\0"].concat());
    }

    fn output_streams_while_the_command_runs(backend) {
        // The script can only go on once its question has reached the caller.
        let (answers, mut answer) = io::pipe().unwrap();
        let mut heard = Vec::new();
        let mut stdout = Spy(|data: &[u8]| {
            heard.extend_from_slice(data);
            if heard == b"name?\n" {
                answer.write_all(b"world\n").unwrap();
            }
        });
        let io = Io::new(Stdin::Reader(Box::new(answers)), Sink::Writer(&mut stdout), Sink::Discard);
        let exit = backend.open().run(Request::script("echo 'name?'; read -r name; echo hello $name"), io).unwrap();
        assert_eq!((exit, &heard[..]), (Exit::Code(0), &b"name?\nhello world\n"[..]));
    }

    fn a_pipeline_ends_when_its_reader_does(backend) {
        assert_eq!(printed(&mut *backend.open(), "yes | head -n 2; echo ${PIPESTATUS[@]}"), "y\ny\n141 0\n");
    }

    fn a_call_waits_for_its_background_jobs(backend) {
        assert_eq!(printed(&mut *backend.open(), "{ sleep 0.2; echo late; } & echo early"), "early\nlate\n");
    }
}

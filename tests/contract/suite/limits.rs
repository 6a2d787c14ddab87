//! Timeouts, cancellation and caps on output. After each, the sandbox still works.

use std::io::{self, Read};
use std::time::Duration;

use sandbox_core::{
    AsyncSandbox, ByteSize, CancelHandle, Exit, Io, Limit, Policy, Request, Resource, Sink, Stdin,
};

use crate::{contract, printed};

contract! {
    fn a_timeout_cannot_be_trapped_and_keeps_what_came_before(backend) {
        let mut sandbox = backend.with(Policy::new().timeout(Duration::from_secs(1)));
        printed(&mut *sandbox, "x=kept");
        for endless in ["while :; do :; done", "sleep 600 & sleep 600"] {
            let output = sandbox.exec(&format!("trap '' TERM INT HUP; echo before; {endless}; echo after")).unwrap();
            assert_eq!((output.exit, &*output.stdout_text()), (Exit::TimedOut, "before\n"));
        }
        assert_eq!(printed(&mut *sandbox, "echo $x"), "kept\n");
    }

    fn a_blocked_read_times_out(backend) {
        let (reader, _never_written) = io::pipe().unwrap();
        let mut sandbox = backend.with(Policy::new().timeout(Duration::from_millis(200)));
        assert_eq!(sandbox.capture(Request::script("cat"), Stdin::Reader(Box::new(reader))).unwrap().exit, Exit::TimedOut);
    }

    fn another_thread_cancels_until_the_handle_is_reset(backend) {
        let (mut sandbox, cancel) = (backend.open(), CancelHandle::new());
        let ((mut output, mut stdout), handle) = (io::pipe().unwrap(), cancel.clone());
        let canceller = std::thread::spawn(move || output.read_exact(&mut [0; 8]).map(|()| handle.cancel()));
        let io = Io::new(Stdin::Empty, Sink::Writer(&mut stdout), Sink::Discard);
        assert_eq!(sandbox.run(Request::script("echo started; sleep 600").cancelled_by(&cancel), io).unwrap(), Exit::Cancelled);
        canceller.join().unwrap().unwrap();

        let mut again = || sandbox.capture(Request::script("echo ran").cancelled_by(&cancel), Stdin::Empty).unwrap();
        let refused = again();
        assert_eq!((refused.exit, refused.stdout.len()), (Exit::Cancelled, 0));
        cancel.reset();
        assert_eq!(again().stdout_text(), "ran\n");
    }

    fn dropping_a_future_cancels_its_call(backend) {
        let sandbox = AsyncSandbox::new(backend.with(Policy::new().timeout(Limit::Unlimited)));
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
            assert!(tokio::time::timeout(Duration::from_millis(200), sandbox.exec("sleep 100; touch /tmp/late")).await.is_err());
            assert_eq!(sandbox.exec("[ -e /tmp/late ] || echo cancelled").await.unwrap().stdout_text(), "cancelled\n");
        });
    }

    fn captured_output_is_cut_and_flagged(backend) {
        let mut policy = Policy::new();
        policy.limits.captured_output = Limit::Max(ByteSize(6));
        let mut sandbox = backend.with(policy);
        let output = sandbox.exec("seq 100000; echo exact >&2; exit 4").unwrap();
        assert_eq!((&*output.stdout_text(), output.stdout_truncated), ("1\n2\n3\n", true));
        assert_eq!((&*output.stderr_text(), output.stderr_truncated, output.exit), ("exact\n", false, Exit::Code(4)));
        assert!(!sandbox.exec("echo ok").unwrap().stdout_truncated);
    }

    fn streamed_output_beyond_the_limit_ends_the_call(backend) {
        let mut policy = Policy::new();
        policy.limits.streamed_output = Limit::Max(ByteSize(6));
        let mut sandbox = backend.with(policy);
        let output = sandbox.exec("yes").unwrap();
        assert_eq!((output.exit, &*output.stdout_text()), (Exit::Limit(Resource::Output), "y\ny\ny\n"));
        assert_eq!(printed(&mut *sandbox, "echo exact"), "exact\n");
    }
}

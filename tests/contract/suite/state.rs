//! What lasts from call to call.

use sandbox_core::Exit;

use crate::{contract, printed};

contract! {
    fn folder_variables_functions_and_files_last(backend) {
        let mut sandbox = backend.open();
        printed(&mut *sandbox, r#"mkdir /tmp/d; cd /tmp/d; echo kept > f; x=$'a\n"b'; list=(1 '2 3'); export y=2; greet() { echo hi "$1"; }"#);
        let shown = printed(&mut *sandbox, r#"pwd; cat f; echo "$x" "${list[1]}"; printenv y; greet you"#);
        assert_eq!(shown, "/tmp/d\nkept\na\n\"b 2 3\n2\nhi you\n");
    }

    fn state_lasts_after_exit(backend) {
        let mut sandbox = backend.open();
        let output = sandbox.exec("trap 'echo bye' EXIT; x=1; cd /tmp; exit 7").unwrap();
        assert_eq!((output.exit, &*output.stdout_text()), (Exit::Code(7), "bye\n"));
        assert_eq!(printed(&mut *sandbox, "echo $x $PWD"), "1 /tmp\n");
    }

    fn another_sandbox_carries_on_from_a_snapshot(backend) {
        let mut first = backend.open();
        printed(&mut *first, "x=saved; greet() { echo hi $x; }");
        let snapshot = first.snapshot().unwrap();

        let mut second = backend.open();
        printed(&mut *second, "y=replaced");
        assert!(second.restore(b"damaged").is_err());
        assert_eq!(printed(&mut *second, "echo $y"), "replaced\n");
        second.restore(&snapshot).unwrap();
        assert_eq!(printed(&mut *second, "greet; echo ${y-gone}"), "hi saved\ngone\n");
    }

    fn what_is_unset_stays_unset(backend) {
        let mut sandbox = backend.open();
        printed(&mut *sandbox, "export x=1; f() { :; }");
        printed(&mut *sandbox, "unset x f");
        assert_eq!(printed(&mut *sandbox, "echo ${x-gone}; declare -F f || echo gone"), "gone\ngone\n");
    }
}

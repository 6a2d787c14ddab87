use vbash::Vbash;

use crate::printed;

#[test]
fn a_fork_starts_with_everything_and_then_shares_nothing() {
    let mut parent = Vbash::new();
    printed(
        &mut parent,
        "mkdir d; cd d; seq 100000 > big; ln big twin; list=(a b); greet() { echo old; }",
    );
    let mut child = parent.fork();
    printed(
        &mut child,
        "echo child >> big; list[1]=c; greet() { echo new; }; touch extra",
    );
    printed(&mut parent, "rm twin; list+=(p)");

    let state = "greet; echo ${list[@]} * $PWD; tail -qn 1 *";
    assert_eq!(
        printed(&mut parent, state),
        "old\na b p big /home/sandbox/d\n100000\n"
    );
    assert_eq!(
        printed(&mut child, state),
        "new\na c big extra twin /home/sandbox/d\nchild\nchild\n"
    );
}

#[test]
fn a_fork_outlives_its_parent_and_is_charged_for_what_it_holds() {
    let mut parent = Vbash::new();
    printed(&mut parent, "head -c 1000000 /dev/zero > file");
    let (mut child, charged) = (parent.fork(), parent.memory_used());
    drop(parent);
    assert_eq!(child.memory_used(), charged);
    assert_eq!(printed(&mut child, "wc -c < file; rm file"), "1000000\n");
    assert!(child.memory_used() < charged - 900_000);
}

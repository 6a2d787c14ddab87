//! Each limit names itself, cannot be trapped, and leaves the sandbox usable.

use vbash::{ByteSize, Exit, Limit, Policy, Resource, Sandbox, Vbash};

use crate::{printed, with};

/// `script` succeeds without the limit, and with it nothing more runs.
#[track_caller]
fn check(policy: Policy, resource: Resource, script: &str) {
    let script = format!(
        "trap 'echo trapped' EXIT TERM ERR; echo before; {{ {script}; }} > /dev/null; echo after"
    );
    assert_eq!(
        printed(&mut Vbash::new(), &script),
        "before\nafter\ntrapped\n"
    );
    let mut bash = with(policy);
    let output = bash.exec(&script).unwrap();
    assert_eq!(
        (output.exit, &*output.stdout_text()),
        (Exit::Limit(resource), "before\n"),
        "{script}"
    );
    assert_eq!(printed(&mut bash, "echo usable"), "usable\n");
}

fn small() -> Policy {
    Policy::new().max_memory(ByteSize::mib(4))
}

#[test]
fn memory_covers_variables_files_and_tools() {
    for script in [
        "x=$(head -c 8M /dev/zero | tr '\\0' x)",
        "head -c 8M /dev/zero > f",
        "head -c 8M /dev/zero | sort",
    ] {
        check(small(), Resource::Memory, script);
    }
}

#[test]
fn processes() {
    let mut policy = Policy::new();
    policy.limits.processes = Limit::Max(8);
    check(
        policy,
        Resource::Processes,
        "for i in {1..20}; do sleep 0.05 & done; wait",
    );
}

#[test]
fn commands_count_anew_in_each_call_and_in_other_programs() {
    let mut policy = Policy::new();
    policy.limits.commands = Limit::Max(20);
    check(
        policy.clone(),
        Resource::Commands,
        "for i in {1..30}; do :; done",
    );
    check(policy, Resource::Commands, "seq 30 | xargs -n 1 true");
}

#[test]
fn depth() {
    let mut bash = Vbash::new();
    assert_eq!(
        bash.exec("f() { local x=$1; f; }; f").unwrap().exit,
        Exit::Limit(Resource::Depth)
    );
    assert_eq!(
        printed(&mut bash, "echo ${x-unset} ${#FUNCNAME[@]}"),
        "unset 0\n"
    );
}

#[test]
fn a_full_sandbox_can_free_its_memory() {
    let mut bash = with(small());
    printed(&mut bash, ":");
    let empty = bash.memory_used();
    for (fill, free) in [
        ("cat /dev/zero > f", "rm f"),
        ("while :; do a+=(\"$PWD$PWD$PWD\"); done", "unset a"),
    ] {
        assert_eq!(bash.exec(fill).unwrap().exit, Exit::Limit(Resource::Memory));
        assert!(bash.memory_used() > 1 << 20);
        printed(&mut bash, free);
        assert!(bash.memory_used() < empty + 4096, "{fill}");
    }
    assert_eq!(
        bash.exec("yes | sort").unwrap().exit,
        Exit::Limit(Resource::Memory)
    );
    assert!(bash.memory_used() < empty + 4096);
}

//! `/proc` is generated, and gives way to what the embedder puts there.

use vbash::{Access, ByteSize, Files, Policy, Request, Sandbox, Stdin, Vbash};

use crate::{assert_mentions, complaint, printed, with};

#[test]
fn it_shows_the_sandboxs_own_memory_after_a_restore() {
    let mut bash = Vbash::new();
    printed(&mut bash, "cat /proc/meminfo");
    let mut policy = Policy::new();
    policy.limits.memory = ByteSize::mib(64).into();
    let builder = Vbash::builder().policy(policy);
    let mut restored = builder.restore(&bash.snapshot().unwrap()).unwrap();
    assert_eq!(
        printed(&mut restored, "grep MemTotal /proc/meminfo"),
        "MemTotal:          65536 kB\n"
    );
}

#[test]
fn the_embedders_files_take_its_place() {
    let mut bash = Vbash::new();
    assert_mentions(complaint(&mut bash, "touch /proc/own"), "No such file");
    bash.write(b"/proc/meminfo", b"own\n").unwrap();
    let script = "ls /proc; cat /proc/meminfo";
    assert_eq!(printed(&mut bash, script), "meminfo\nown\n");
    let mut restored = Vbash::builder().restore(&bash.snapshot().unwrap()).unwrap();
    assert_eq!(printed(&mut restored, script), "meminfo\nown\n");
}

#[test]
fn a_mount_may_be_on_it_or_in_it() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("file"), "mounted\n").unwrap();
    for point in ["/proc", "/proc/sys/fs"] {
        let mut bash = with(Policy::new().mount(folder.path(), point, Access::ReadOnly));
        assert_eq!(
            printed(&mut bash, &format!("cat {point}/file")),
            "mounted\n"
        );
    }
}

#[test]
fn only_its_own_call_sees_a_jobs_descriptors() {
    let mut bash = Vbash::new();
    let list = "ls /proc/$!/fd";
    let start = Request::script(format!("sleep 600 & {list}")).leave_jobs();
    let started = bash.capture(start, Stdin::Empty).unwrap();
    assert_eq!(started.stdout_text(), "0\n1\n2\n");
    assert_eq!(printed(&mut bash, list), "");
}

//! Whatever calls leave under a memory limit is restored under it, and can be removed again.

use vbash::{ByteSize, Exit, Policy, Resource, Sandbox, Vbash};

use crate::printed;

/// A script that adds one more of something for each `$i`, and one that removes them all. `$x` is some text, and
const KINDS: [(&str, &str); 24] = [
    ("a[i]=$x", "unset a"),
    ("a[i]=$x$i", "unset a"),
    ("sparse[i*7]=$x", "unset sparse"),
    ("list+=({1..200})", "unset list"),
    ("map[$i]=$x", "unset map"),
    ("map[$x$i]=$i", "unset map"),
    (
        "eval v$i='$x'",
        "for ((j = 0; j <= i; j++)); do unset v$j; done",
    ),
    (
        "export v$i=$x$i",
        "for ((j = 0; j <= i; j++)); do unset v$j; done",
    ),
    ("declare v$x$i", ":"),
    ("alias a$i=$x", "unalias -a"),
    ("BASH_ALIASES[a$i]=$x$i", "unalias -a"),
    ("hash -p /$x$i h$i", "hash -r"),
    (
        "pushd -n /$x$i > /dev/null; ((i < 300)) || break",
        "dirs -c",
    ),
    (
        r#"trap ": $x$x$i" $((i % 8 + 1)); set -- "$x" "$x"; ((i < 20)) || break"#,
        "trap - {1..8}",
    ),
    (r#"eval "f$i() { :; }""#, FORGET_FUNCTIONS),
    (
        r#"eval "f$i(){ a|&b|&c;for v do : \${a:-\${b:-\$(: $x)}};done;}""#,
        FORGET_FUNCTIONS,
    ),
    (
        r#"eval "f$i() { v$i=$x; }"; f$i"#,
        "for ((j = 0; j <= i; j++)); do unset -f f$j; unset v$j; done",
    ),
    (
        r#"eval "f$i() { g$i() { h$i() { : $x; }; }; }"; f$i; g$i"#,
        FORGET_FUNCTIONS,
    ),
    ("echo $x > d/first; cp d/first d/$i", "rm -r d"),
    (": > d/$i", "rm -r d"),
    (": > d/${x:0:240}$i", "rm -r d"),
    (": >> d/first; ln d/first d/${x:0:240}$i", "rm -r d"),
    ("truncate -s ${i}G d/sparse; echo $x >> d/sparse", "rm -r d"),
    (
        "mkdir -p d/$i/{1,2}/a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p",
        "rm -r d",
    ),
];

const FORGET_FUNCTIONS: &str = "for ((j = 0; j <= i; j++)); do unset -f f$j g$j h$j; done";

fn limited(limit: ByteSize) -> vbash::Builder {
    Vbash::builder().policy(Policy::new().max_memory(limit))
}

#[track_caller]
fn reopened(bash: &Vbash, limit: ByteSize) -> Vbash {
    let snapshot = bash.snapshot().unwrap();
    assert!(snapshot.len() < 2 * limit.as_usize(), "{}", snapshot.len());
    let restored = limited(limit).restore(&snapshot).unwrap();
    assert!(restored.snapshot().unwrap() == snapshot);
    restored
}

/// Adds more of one kind until the memory is full, or `most` are there.
fn fill(bash: &mut Vbash, add: &str, most: u32) {
    let script = format!("for ((; i < {most}; i++)); do {add}; done");
    let output = bash.exec(&script).unwrap();
    let is_expected = matches!(output.exit, Exit::Code(0) | Exit::Limit(Resource::Memory));
    assert!(is_expected, "{add}: {}", output.exit);
}

fn prepared(limit: ByteSize, length: usize) -> Vbash {
    let mut bash = limited(limit).build().unwrap();
    let text = "x".repeat(length);
    let script = format!("echo kept > note; mkdir d; declare -A map; x={text}; i=0; j=0");
    printed(&mut bash, &script);
    bash
}

#[test]
fn every_kind_of_state_is_restored_at_the_limit() {
    let mut random = fastrand::Rng::with_seed(17);
    for (add, remove) in KINDS {
        let limit = ByteSize(random.u64(1 << 20..2 << 20));
        let length = random.choice([300, 2_000, 20_000]).unwrap();
        let mut bash = prepared(limit, length);
        // Later calls must not get any further than the first.
        for _ in 0..3 {
            fill(&mut bash, add, 5_000);
            bash = reopened(&bash, limit);
        }
        assert!(bash.memory_used() < 2 * limit.as_usize(), "{add}");
        printed(&mut bash, remove);
        assert_eq!(printed(&mut bash, "cat note"), "kept\n", "{add}");
    }
}

#[test]
fn any_mixture_of_state_is_restored() {
    let mut random = fastrand::Rng::with_seed(18);
    for _ in 0..12 {
        let limit = ByteSize(random.u64(1 << 20..2 << 20));
        let mut bash = prepared(limit, random.usize(1..20_000));
        let mut history = Vec::new();
        for round in 1..=4 {
            let (add, remove) = random.choice(KINDS).unwrap();
            fill(&mut bash, add, round * random.u32(..400));
            history.push((add, remove));
            if random.bool() {
                bash = reopened(&bash, limit);
            }
        }
        bash = reopened(&bash, limit);
        for (add, remove) in &history {
            let exit = bash.exec(remove).unwrap().exit;
            // Large exported values leave no room for a program until they are unset.
            let is_exporting = history.iter().any(|(add, _)| add.starts_with("export"));
            assert!(!exit.is_limit() || is_exporting, "{add} in {history:?}");
        }
        assert_eq!(
            printed(&mut bash, "echo $(< note)"),
            "kept\n",
            "{history:?}"
        );
    }
}

#[test]
fn a_shared_string_counts_and_is_saved_once() {
    let limit = ByteSize::mib(2);
    let mut bash = prepared(limit, 200_000);
    printed(
        &mut bash,
        "for i in {1..80}; do a[i]=$x; map[$i]=$x; eval v$i='$x'; done",
    );
    assert!(bash.memory_used() < 400_000);
    assert!(bash.snapshot().unwrap().len() < 220_000);
    let shown = printed(
        &mut reopened(&bash, limit),
        "a[1]+=y; echo ${#a[1]} ${#a[2]} ${#map[80]} ${#v7}",
    );
    assert_eq!(shown, "200001 200000 200000 200000\n");
}

#[test]
fn a_full_table_of_variables_can_be_emptied() {
    let mut bash = prepared(ByteSize::mib(1), 1);
    let exit = bash
        .exec("for ((;; i++)); do ((v$i = 1)); done")
        .unwrap()
        .exit;
    assert_eq!(exit, Exit::Limit(Resource::Memory));
    assert_eq!(
        printed(&mut bash, "unset v1; echo ${v1-gone} $v2"),
        "gone 1\n"
    );
}

#[test]
fn the_room_to_get_out_cannot_be_kept() {
    let limit = ByteSize::mib(1);
    for (add, _) in KINDS {
        let mut bash = prepared(limit, 20_000);
        bash.exec("cat /dev/zero > zeros").unwrap();
        for _ in 0..30 {
            bash.exec(&format!("((i++)); {add}")).unwrap();
            bash.exec(&format!("((i++)); {add}; ((i++)); {add}"))
                .unwrap();
        }
        assert!(bash.memory_used() < limit.as_usize() * 9 / 8, "{add}");
    }
}

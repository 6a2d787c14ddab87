use sha2::{Digest, Sha256};
use vbash::{Access, ByteSize, Error, Policy, Sandbox, Vbash};

use crate::{assert_mentions, complaint, printed, typed, with};

/// What the fixtures were made from. That of version 2 also ran [`SHARE`].
const FILL: &str = r#"
mkdir -p project/empty; cd project
printf 'caf\351\0' > binary; chmod 751 binary; ln binary twin; ln -s binary link; mkfifo pipe
touch -d @981173106 binary; truncate -s 1G sparse; umask 027
export SHARED=out; declare -ri fixed=7; declare -l low=ABC; declare -n ref=low; declare -a declared; unset OPTERR
list=([1]=one [70]=$'two\nlines'); declare -A map=([pear]=1 [fig]=2 ['a b']=3)
greet() { cat <<END
hello $1
END
}
alias ll='echo long'; shopt -s expand_aliases nullglob; set -o pipefail; trap 'echo usr1' USR1
RANDOM=42; pushd empty > /dev/null; (exit 3)
"#;

const SHARE: &str = "long=$(seq 20); copies=(\"$long\" \"$long\"); (exit 3)";

const SHOW: &str = r#"
echo $? $PWD $RANDOM ${OPTERR-unset} $USER@$HOSTNAME; popd > /dev/null; umask
stat -c '%n %A %h' *; stat -c '%Y' binary; stat -c %s sparse; od -An -c link
declare -p SHARED fixed low ref declared list map; greet you; shopt -p nullglob; trap -p
ll; false | true; echo $?
"#;

const SHOWN: &str = r#"3 /home/ada/project/empty 17772 unset ada@box
0027
binary -rwxr-x--x 2
empty drwxr-xr-x 2
link lrwxrwxrwx 1
pipe prw-r--r-- 1
sparse -rw-r--r-- 1
twin -rwxr-x--x 2
981173106
1073741824
   c   a   f 351  \0
declare -x SHARED="out"
declare -ir fixed="7"
declare -l low="abc"
declare -n ref="low"
declare -a declared
declare -a list=([1]="one" [70]=$'two\nlines')
declare -A map=([pear]="1" [fig]="2" ["a b"]="3" )
hello you
shopt -s nullglob
trap -- 'echo usr1' SIGUSR1
long
1
"#;

fn filled() -> Vbash {
    let mut bash = Vbash::builder()
        .username("ada")
        .hostname("box")
        .build()
        .unwrap();
    assert_eq!(typed(&mut bash, FILL).stderr_text(), "");
    bash
}

/// Only an interactive call gets the saved options and traps.
fn shown(bash: &mut Vbash) -> String {
    typed(bash, SHOW).stdout_text().into_owned()
}

fn restore(snapshot: &[u8]) -> Vbash {
    Vbash::builder().restore(snapshot).unwrap()
}

#[track_caller]
fn refusal(builder: vbash::Builder, snapshot: &[u8]) -> String {
    match builder.restore(snapshot).err() {
        Some(Error::InvalidState(cause)) => cause,
        other => panic!("{other:?}"),
    }
}

fn with_new_checksum(mut snapshot: Vec<u8>) -> Vec<u8> {
    snapshot.truncate(snapshot.len() - 32);
    snapshot.extend(Sha256::digest(&snapshot));
    snapshot
}

#[test]
fn a_restored_sandbox_carries_on() {
    let mut bash = filled();
    let snapshot = bash.snapshot().unwrap();
    assert_eq!(restore(&snapshot).snapshot().unwrap(), snapshot);
    assert_eq!(shown(&mut restore(&snapshot)), SHOWN);
    assert_eq!(shown(&mut bash), SHOWN);
}

#[test]
fn version_1_opens() {
    let fixture = include_bytes!("../fixtures/snapshot-v1.bin");
    assert_eq!(shown(&mut restore(fixture)), SHOWN);
}

#[test]
fn version_2_opens() {
    let mut fresh = filled();
    typed(&mut fresh, SHARE);
    let fixture = include_bytes!("../fixtures/snapshot-v2.bin");
    for mut bash in [restore(fixture), fresh] {
        assert_eq!(shown(&mut bash), SHOWN);
        assert_eq!(printed(&mut bash, "echo ${#long} ${#copies[1]}"), "50 50\n");
    }
}

#[test]
fn a_function_is_restored_however_deep_bash_would_print_it() {
    let mut bash = Vbash::new();
    let branches: String = (1..300)
        .map(|number| format!("elif (($1 == {number})); then echo {number}; "))
        .collect();
    let definition = format!("f() (if false; then :; {branches} else echo none; fi)");
    printed(&mut bash, &definition);
    let script = "f 299; f 300; declare -f f";
    let restored = printed(&mut restore(&bash.snapshot().unwrap()), script);
    assert!(restored.starts_with("299\nnone\n"));
    assert_eq!(restored, printed(&mut bash, script));
}

#[test]
fn a_function_that_does_not_parse_spares_the_rest() {
    let mut bash = Vbash::new();
    printed(&mut bash, "x=kept; f() { echo 'marker'; }");
    let mut snapshot = bash.snapshot().unwrap();
    let marker = snapshot.windows(6).position(|bytes| bytes == b"marker");
    snapshot[marker.unwrap()] = b'\'';
    let mut restored = restore(&with_new_checksum(snapshot));
    assert_eq!(printed(&mut restored, "echo $x"), "kept\n");
    assert_mentions(
        complaint(&mut restored, "f"),
        "f: the saved function does not parse",
    );
    assert_mentions(printed(&mut restored, "declare -f f"), "arker");
}

#[test]
fn an_interactive_debug_trap_lasts_unless_it_lets_nothing_run() {
    let mut bash = Vbash::new();
    typed(&mut bash, "trap 'echo before' DEBUG");
    assert_eq!(
        typed(&mut bash, "trap exit DEBUG").stdout_text(),
        "before\n"
    );
    let output = typed(&mut bash, "echo ran; trap -p");
    assert_eq!(output.stdout_text(), "ran\n");
    assert_mentions(output.stderr_text(), "DEBUG trap");
}

#[test]
fn a_large_table_keeps_its_order() {
    let mut bash = Vbash::new();
    let order = printed(
        &mut bash,
        "declare -A map; for i in {1..3000}; do map[k$i]=; done; echo ${!map[@]}",
    );
    assert_eq!(
        printed(&mut restore(&bash.snapshot().unwrap()), "echo ${!map[@]}"),
        order
    );
}

#[test]
fn rights_and_variables_come_from_the_restoring_policy() {
    let host = tempfile::tempdir().unwrap();
    std::fs::write(host.path().join("file"), "host\n").unwrap();
    let policy = Policy::new().mount(host.path(), "/mnt", Access::ReadOnly);
    let mut bash = with(policy.clone().env("A", "old").env("B", "old"));
    let unused = bash.snapshot().unwrap();
    printed(&mut bash, "cd /mnt");
    let used = bash.snapshot().unwrap();

    assert_mentions(
        complaint(&mut restore(&used), "cat /mnt/file"),
        "No such file",
    );
    assert_eq!(printed(&mut restore(&used), "pwd"), "/home/sandbox\n");
    let builder = Vbash::builder()
        .allow_mounts_under(host.path())
        .policy(policy.env("A", "new"));
    assert_eq!(
        printed(
            &mut builder.clone().restore(&used).unwrap(),
            "cat file; echo $A $B"
        ),
        "host\nnew old\n"
    );
    assert_eq!(
        printed(&mut builder.restore(&unused).unwrap(), "echo $A $B"),
        "new old\n"
    );
}

#[test]
fn damage_is_named() {
    let snapshot = filled().snapshot().unwrap();
    let changed = |index: usize| {
        [
            &snapshot[..index],
            &[snapshot[index] ^ 2],
            &snapshot[index + 1..],
        ]
        .concat()
    };
    for (bytes, cause) in [
        (b"hello".to_vec(), "not a vbash snapshot"),
        (snapshot[..30].to_vec(), "cut short"),
        (snapshot[..snapshot.len() - 1].to_vec(), "checksum"),
        (changed(100), "checksum"),
        (with_new_checksum(changed(16)), "format version 0"),
    ] {
        assert_mentions(refusal(Vbash::builder(), &bytes), cause);
    }
}

#[test]
fn a_forged_snapshot_is_refused_or_works() {
    let (snapshot, mut random) = (filled().snapshot().unwrap(), fastrand::Rng::with_seed(5));
    let mut refused = 0;
    for _ in 0..300 {
        let mut forged = snapshot.clone();
        forged[random.usize(20..snapshot.len())] = random.u8(..);
        match Vbash::builder().restore(&with_new_checksum(forged)) {
            Ok(mut bash) => assert!(bash.exec("declare -p; ls -lR /").is_ok()),
            Err(error) => refused += usize::from(matches!(error, Error::InvalidState(_))),
        }
    }
    assert!((30..270).contains(&refused), "{refused}");
}

#[test]
fn one_that_exceeds_the_restorers_budget_is_refused() {
    let mut bash = Vbash::new();
    printed(&mut bash, "head -c 8M /dev/zero > file");
    let (snapshot, limited) = (bash.snapshot().unwrap(), |size| {
        Vbash::builder().policy(Policy::new().max_memory(size))
    });
    assert_mentions(
        refusal(limited(ByteSize::mib(4)), &snapshot),
        "memory limit",
    );
    assert!(limited(ByteSize::mib(16)).restore(&snapshot).is_ok());
}

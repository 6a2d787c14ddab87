//! Random scripts do the same on a provider as in memory.

use sandbox::{Config, Sandbox};

use super::{Store, mounted};
use crate::{open, printed};

const NAMES: [&str; 8] = ["a", "b", "é", "d", "e", "d/a", "d/e", "d/e/b"];
const COMMANDS: [&str; 24] = [
    "echo @N > @A",
    "seq @N > @A",
    "seq @N >> @A",
    "printf @N 1<> @A",
    "cat @A",
    "tail -c @N @A",
    "[ -f @A ] && wc -c < @A",
    "cp @A @B",
    "cp -r @A /tmp/copy && cp -rT /tmp/copy @B; rm -rf /tmp/copy",
    "mv @A @B",
    "mv -T @A @B",
    "mv @A /tmp/moved && mv /tmp/moved @B 2> /dev/null; rm -rf /tmp/moved",
    "rm @A",
    "rm -r @A",
    "mkdir @A",
    "mkdir -p @A",
    "rmdir @A",
    "touch @A",
    "truncate -s @N @A",
    "sed -i s/1/x/ @A",
    "sort -r -o @A @B",
    "chmod +x @A",
    "{ echo one; cat @B > /tmp/seen; mv @A @B; echo two; } > @A; cat /tmp/seen",
    "seq @N | tee -a @A @B",
];
const SHOW: &str = r"find . -type d | sort; find . -type f -printf '%p %s %m\n' | sort; find . -type f | sort | xargs -r cksum";

#[test]
fn random_scripts_do_the_same_as_in_memory() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let store = Store::with(&[]);
        // Every other one makes the sandbox copy and remove.
        if seed % 2 == 1 {
            store.refuse("rename", std::io::ErrorKind::Unsupported);
        }
        let (mut provided, mut memory) = (mounted(&store), open(Config::new()));
        printed(&mut provided, "cd /data");
        printed(&mut memory, "mkdir /data; cd /data");
        for _ in 0..12 {
            let mut script = String::new();
            for _ in 0..8 {
                let command = random.choice(COMMANDS).unwrap();
                let command = command.replace("@A", random.choice(NAMES).unwrap());
                let command = command.replace("@B", random.choice(NAMES).unwrap());
                script += &command.replace("@N", &random.u8(..30).to_string());
                script += "; echo status $?\n";
            }
            for script in [&script, SHOW] {
                let (got, expected) =
                    (provided.exec(script).unwrap(), memory.exec(script).unwrap());
                assert_eq!(
                    got.stdout_text(),
                    expected.stdout_text(),
                    "seed {seed}:\n{script}"
                );
                assert_eq!(
                    got.stderr_text(),
                    expected.stderr_text(),
                    "seed {seed}:\n{script}"
                );
            }
        }
    }
}

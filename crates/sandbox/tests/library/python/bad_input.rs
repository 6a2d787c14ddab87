//! Whatever Python asks of the host, the answer is an error or a limit.

use sandbox::{ByteSize, Config, Exit, Handle, Resource, Sandbox};

use super::with_python;
use crate::printed;

const MIXED_WORDS: &str = r#"
import os, random
from _vbash.kernel import call
small = ["", "0", "1", "-1", "3", "9"]
odd = small + [1024, 2**31 - 1, -2**31, 2**32 - 1, 2**63 - 1, 2**64 - 1, "xz", "bzip2", "/tmp/a", b"\xff"]
random.seed(1)
names = """spawn wait pidfd dup relatives set_group set_zone zone_file compress decompressor decompress
    close_codec chmod chown chdir umask mkfifo statvfs status_flags lock"""
refused = set()
for name in names.split() * 50:
    try:
        call(name, *random.choices(random.choice([small, odd]), k=random.randrange(12)))
    except OSError:
        refused.add(name)
print(refused == set(names.split()))
"#;

const LONG_WORDS: &str = r#"
import os
from _vbash.kernel import call
def deepen():
    folder = os.open("/usr/lib/python3.14", os.O_RDONLY)
    for _ in range(3):
        folder = os.open("./" * 1000, os.O_RDONLY, dir_fd=folder)
long = "/usr/lib/python3.14/" + "a/" * 9999
for action in deepen, lambda: os.chmod(long, 0), lambda: call("set_zone", long):
    try:
        action()
    except OSError as error:
        print(error.strerror)
os.execvp("printf", ["printf", "%.4s", long])
"#;

/// Writes an xz stream of so many thousand empty blocks, without its end.
const EMPTY_BLOCKS: &str = r#"
import lzma, sys, zlib
header = bytes([2, 0, 0x21, 1, 0, 0, 0, 0])
block = header + zlib.crc32(header).to_bytes(4, "little") + bytes(4)
start = lzma.compress(b"", check=lzma.CHECK_NONE)[:12]
open("blocks.xz", "wb").write(start + block * 1000 * int(sys.argv[1]))
"#;

fn open_with(program: &str, config: Config) -> Handle {
    let mut sandbox = with_python(config).open().unwrap();
    printed(&mut sandbox, &format!("cat > main.py <<'EOF'{program}EOF"));
    sandbox
}

#[test(needs = [PYTHON])]
fn no_words_bring_the_host_down() {
    let mut sandbox = open_with(MIXED_WORDS, Config::new());
    assert_eq!(printed(&mut sandbox, "python3 main.py"), "True\n");
}

#[test(needs = [PYTHON])]
fn only_data_may_be_longer_than_a_path() {
    let mut sandbox = open_with(LONG_WORDS, Config::new());
    let expected = "File name too long\n".repeat(3) + "/usr";
    assert_eq!(printed(&mut sandbox, "python3 -u main.py"), expected);
}

#[test(needs = [PYTHON])]
fn the_blocks_of_an_xz_stream_are_charged() {
    let mut sandbox = open_with(EMPTY_BLOCKS, Config::new().max_memory(ByteSize(64 << 20)));
    printed(&mut sandbox, "python3 main.py 100");
    let python = "python3 -c 'import lzma; lzma.open(open(0, \"rb\")).read()'";
    for decoder in ["xz -d", python] {
        let mut feed = |copies: u32| {
            let more = format!("for _ in $(seq {copies}); do tail -c +13 blocks.xz; done");
            let script = format!("{{ cat blocks.xz; {more}; }} | {decoder}");
            sandbox.exec(&script).unwrap().exit
        };
        assert_eq!(feed(0), Exit::Code(1), "{decoder}");
        assert_eq!(feed(25), Exit::Limit(Resource::Memory), "{decoder}");
    }
}

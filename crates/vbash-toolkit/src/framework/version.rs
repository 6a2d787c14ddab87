//! `--version`.
//!
//! Scripts read the first line to choose between GNU's options and BSD's, so it is that of the real tool that the
//! command is compatible with. What follows says that this is vbash.

use vbash_kernel::Result;

use super::Output;

/// Each line has the names of commands, and then the real tool's first line, where `*` stands for the name.
///
/// It is one text and not a table, since a table's pointers are relocated at every start.
const MODELS: &str = "\
[ arch b2sum base32 base64 basename basenc cat chgrp chmod chown cksum comm cp csplit cut date dd df dir dircolors \
dirname du echo env expand expr factor false fmt fold groups head id install join link ln logname ls md5sum mkdir \
mkfifo mktemp mv nice nl nohup nproc numfmt od paste pathchk pr printenv printf pwd readlink realpath rm rmdir seq \
sha1sum sha224sum sha256sum sha384sum sha512sum shred shuf sleep sort split stat stdbuf sum sync tac tail tee timeout \
touch tr true truncate tsort tty uname unexpand uniq unlink vdir wc whoami yes: * (GNU coreutils) 9.1
cmp diff diff3 sdiff: * (GNU diffutils) 3.8
find xargs: * (GNU findutils) 4.9.0
egrep fgrep grep: grep (GNU grep) 3.8
sed: sed (GNU sed) 4.9
awk gawk: GNU Awk 5.2.1, API 3.2
tar: tar (GNU tar) 1.34
patch: GNU patch 2.7.6
ed: GNU ed 1.19
bc: bc 1.07.1
envsubst: envsubst (GNU gettext-runtime) 0.21
getconf getent iconv locale: * (GNU libc) 2.36
strings: GNU strings (GNU Binutils) 2.40
time: time (GNU Time) 1.9
wget: GNU Wget 1.21.3
gzip: gzip 1.12
gunzip zcat zcmp zdiff zegrep zfgrep zgrep: * (gzip) 1.12
unxz xz xzcat: xz (XZ Utils) 5.4.1
xzcmp xzdiff xzegrep xzfgrep xzgrep: * (XZ Utils) 5.4.1
curl: curl 7.88.1
file: file-5.44
rg: ripgrep 13.0.0
col colrm column flock getopt hd hexdump look more rev setsid uuidgen: * from util-linux 2.38.1
free kill pgrep pkill ps uptime: * from procps-ng 4.0.2";

/// The same for tools whose whole answer is one line, which scripts take apart by its words.
const ONE_LINE_MODELS: &str = "\
fd fdfind: fd 8.6.0
git: git version 2.39.5
jq: jq-1.8.2
tree: tree v2.1.0
yq: yq (https://github.com/mikefarah/yq/) version v4.53.2";

fn find(models: &str, name: &str) -> Option<String> {
    let mut rows = models.lines().filter_map(|row| row.split_once(": "));
    let (_, line) = rows.find(|(names, _)| names.split(' ').any(|known| known == name))?;
    Some(line.replace('*', name))
}

pub(super) fn is_gnu(name: &str) -> bool {
    find(MODELS, name).is_some_and(|line| line.contains("GNU"))
}

/// Answers `--version` for the command with this name.
pub fn write_version(name: &str, out: &Output) -> Result<()> {
    if let Some(line) = find(ONE_LINE_MODELS, name) {
        return writeln!(out, "{line} (vbash)");
    }
    match find(MODELS, name) {
        Some(line) => writeln!(
            out,
            "{line}\nThis is vbash's own {name}, which is compatible with that version."
        ),
        None => writeln!(out, "{name} (vbash) {}", env!("CARGO_PKG_VERSION")),
    }
}

//! What programs do with their arguments. One that is not listed here may do anything.

use bstr::ByteSlice;
use vbash_kernel::{Open, ResultExt};
use vbash_toolkit::framework::Arguments;

use super::{Analyzer, Visited, Word};

/// They write no file and run no command, whatever their arguments are.
const HARMLESS: &str = "arch b2sum base32 base64 basename basenc bc bzcat cat cksum clear cmp column comm cut date df \
    diff dir dirname du echo egrep envsubst expand expr factor false fgrep file fmt fold free getconf getopt grep \
    groups hd head hexdump hostname id join jq kill locale logname ls md5sum more nl nproc numfmt od paste pgrep pkill \
    pr printenv printf ps pwd readlink realpath rev seq sha1sum sha224sum sha256sum sha384sum sha512sum shasum sleep \
    stat strings sum sync tac tail test tput tr true tsort tty uname unexpand uptime uuidgen vdir wc which whoami xzcat \
    yes zcat zgrep \
    bzcmp bzdiff bzegrep bzfgrep bzgrep cal col colrm dircolors getent look pathchk xzcmp xzdiff xzegrep xzfgrep xzgrep zcmp zdiff \
    zegrep zfgrep zstdgrep";

/// The options that add a write or a command which the rules below do not follow.
const UNFOLLOWED: [(&str, &[&str]); 11] = [
    (
        "awk gawk",
        &["-f", "-E", "-i", "-e", "-o", "-p", "-d", "-l"],
    ),
    ("cp install ln mv", &["-b", "--backup", "-S"]),
    ("env", &["-S"]),
    ("fd", &["-x", "-X", "-l"]),
    ("flock", &["-c"]),
    ("install", &["-s"]),
    ("rg", &["--pre"]),
    ("sed", &["-f"]),
    ("sort", &["--compress-program"]),
    ("xargs", &["-I", "-i", "--process-slot-var"]),
    ("yq", &["-i", "--split-exp"]),
];

/// Arguments as the program's own option table reads them.
struct Parsed<'a> {
    arguments: Arguments,
    words: &'a [Word],
}

impl<'a> Parsed<'a> {
    /// An unknown word travels as a NUL, which no real argument holds, and its position.
    fn new(name: &str, words: &'a [Word]) -> vbash_kernel::Result<Option<Self>> {
        let Some(command) = vbash_commands::find(name.as_bytes()) else {
            return Ok(None);
        };
        let encode = |(index, word): (usize, &Word)| {
            word.known()
                .map_or_else(|| format!("\0{index}").into(), Vec::from)
        };
        let arguments = command
            .read_arguments(words.iter().enumerate().map(encode).collect())
            .optional()?;
        Ok(arguments.map(|arguments| Self { arguments, words }))
    }

    fn decode(&self, text: &[u8]) -> Word {
        let position = text
            .strip_prefix(b"\0")
            .and_then(|index| index.to_str().ok()?.parse::<usize>().ok());
        position
            .and_then(|index| self.words.get(index).cloned())
            .unwrap_or_else(|| Word::Known(text.into()))
    }

    fn operands(&self) -> Vec<Word> {
        self.arguments
            .operands
            .iter()
            .map(|operand| self.decode(operand))
            .collect()
    }

    fn values(&self, option: &str) -> Vec<Word> {
        let given = self
            .arguments
            .options
            .iter()
            .filter(|(spelling, _)| spelling.names().any(|name| name == option));
        given.map(|(_, value)| self.decode(value)).collect()
    }

    fn has(&self, option: &str) -> bool {
        !self.values(option).is_empty()
    }
}

fn is_in(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

impl Analyzer<'_> {
    pub(super) fn program(&mut self, name: &str, words: &[Word]) -> Visited {
        let is_followed = match name {
            _ if is_in(HARMLESS, name) => true,
            "bash" | "sh" => self.shell(name, words)?,
            "find" => self.find(words)?,
            _ => Parsed::new(name, words)?.map_or(Ok(false), |parsed| self.tool(name, &parsed))?,
        };
        if is_followed {
            Ok(())
        } else {
            self.unknown(format!("what {} runs and writes", name.escape_debug()))
        }
    }

    fn shell(&mut self, name: &str, words: &[Word]) -> vbash_kernel::Result<bool> {
        let is_flags = |word: &&Word| {
            word.known().is_some_and(|text| {
                text.starts_with(b"-") && text.find_not_byteset("-celux").is_none()
            })
        };
        let count = words.iter().take_while(is_flags).count();
        let has_script = words[..count]
            .iter()
            .filter_map(Word::known)
            .any(|flags| flags.contains(&b'c'));
        let script = words
            .get(count)
            .and_then(Word::known)
            .filter(|text| has_script && !text.starts_with_str("-") && !text.starts_with_str("+"));
        self.nested_script(name, script).map(|()| true)
    }

    fn find(&mut self, words: &[Word]) -> vbash_kernel::Result<bool> {
        let found = Word::Unknown(b"{}".into());
        let mut rest = words.iter();
        while let Some(word) = rest.next() {
            match word.known() {
                Some(b"-delete") => self.write(&found)?,
                Some(b"-fprint" | b"-fprint0" | b"-fprintf" | b"-fls") => {
                    rest.next().map_or(Ok(()), |file| self.write(file))?
                }
                Some(b"-exec" | b"-execdir" | b"-ok" | b"-okdir") => {
                    let (mut command, mut follows_braces) = (Vec::new(), false);
                    for word in &mut rest {
                        match word.known() {
                            Some(b";") => break,
                            Some(b"+") if follows_braces => break,
                            Some(text) if text.contains_str("{}") => {
                                command.push(Word::Unknown(text.into()))
                            }
                            _ => command.push(word.clone()),
                        }
                        follows_braces = word.known() == Some(b"{}");
                    }
                    self.command(&command)?;
                }
                _ => {}
            }
        }
        Ok(words.iter().all(|word| word.known().is_some()))
    }

    /// Tells whether that is all that the tool does.
    fn tool(&mut self, name: &str, parsed: &Parsed<'_>) -> vbash_kernel::Result<bool> {
        let operands = parsed.operands();
        let after = |count: usize| operands.get(count..).unwrap_or_default();
        let (mut targets, mut inner, mut is_followed) = (Vec::new(), &[][..], true);
        match name {
            "mkdir" | "mkfifo" | "rm" | "rmdir" | "sponge" | "tee" | "touch" | "truncate"
            | "shred" | "unlink" => targets.extend_from_slice(&operands),
            "chgrp" | "chmod" | "chown" => targets.extend_from_slice(after(usize::from(
                !parsed.has("--reference") && operands.len() > 1,
            ))),
            "mv" => targets = [parsed.values("-t"), operands.clone()].concat(),
            "install" if parsed.has("-d") => targets.extend_from_slice(&operands),
            "cp" | "install" | "ln" if parsed.has("-t") => targets = parsed.values("-t"),
            "ln" if operands.len() == 1 => targets.push(Word::Known(b".".into())),
            "cp" | "install" | "link" | "ln" => targets.extend(operands.last().cloned()),
            "dd" => {
                targets.extend(operands.iter().filter_map(|word| {
                    Some(Word::Known(word.known()?.strip_prefix(b"of=")?.into()))
                }))
            }
            "iconv" | "shuf" | "sort" | "tree" => targets = parsed.values("-o"),
            "mknod" => targets.extend(operands.first().cloned()),
            "uniq" => targets.extend_from_slice(after(1)),
            // The options with which the real diff3 and sdiff write or run something are refused, so they do not parse.
            "diff3" | "sdiff" | "fd" | "rg" | "yq" => {}
            "awk" | "gawk" => {
                is_followed = operands
                    .first()
                    .and_then(Word::known)
                    .is_some_and(is_pure_awk)
            }
            "sed" => {
                let files = after(usize::from(!parsed.has("-e") && !parsed.has("-f")));
                for suffix in parsed.values("-i") {
                    targets.extend_from_slice(files);
                    is_followed &= suffix.known() == Some(b"");
                }
                let scripts = [
                    &parsed.values("-e"),
                    &operands[..operands.len() - files.len()],
                ]
                .concat();
                is_followed &= self.is_pure_sed(&scripts, parsed.has("-E"))?;
            }
            "nice" | "nohup" | "setsid" | "stdbuf" => inner = &operands,
            "time" => (targets, inner) = (parsed.values("-o"), &operands),
            "timeout" => inner = after(1),
            "flock" => (targets, inner) = (operands.iter().take(1).cloned().collect(), after(1)),
            "env" => {
                let names = operands
                    .iter()
                    .map_while(|word| Some(word.known()?.split_once_str("=")?.0));
                inner = after(
                    names
                        .map(|name| self.variable(name))
                        .collect::<Result<Vec<_>, _>>()?
                        .len(),
                );
            }
            "xargs" if operands.is_empty() => {}
            "xargs" => self.command(&[&operands[..], &[Word::Unknown(b"{}".into())]].concat())?,
            _ => is_followed = false,
        }
        targets.iter().try_for_each(|target| self.write(target))?;
        self.command(inner)?;

        let mut unfollowed = UNFOLLOWED
            .iter()
            .filter(|(names, _)| is_in(names, name))
            .flat_map(|(_, options)| *options);
        // An unknown word may turn out to be any option, unless it is already reported.
        let own = &parsed.words[..parsed.words.len().saturating_sub(inner.len())];
        let is_reported = |word: &Word| {
            word.known().is_some()
                || targets.contains(word) && !matches!(name, "sed" | "sort" | "install")
        };
        Ok(is_followed
            && !unfollowed.any(|option| parsed.has(option))
            && own.iter().all(is_reported))
    }

    /// With `--sandbox`, sed refuses the commands that write and run. With no input, it runs none of the others.
    fn is_pure_sed(&self, scripts: &[Word], is_extended: bool) -> vbash_kernel::Result<bool> {
        let Some(scripts) = scripts.iter().map(Word::known).collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };
        let argv = [
            &b"sed"[..],
            b"--sandbox",
            if is_extended { b"-E" } else { b"-n" },
            b"-e",
            &scripts.join(&b'\n'),
            b"/dev/null",
        ]
        .map(Vec::from);
        let quiet = self.process.open(b"/dev/null", Open::WRITE)?;
        Ok(self
            .process
            .run_child(|child| child.set_fd(2, quiet).and_then(|_| child.exec(argv.into())))?
            .code()
            == 0)
    }
}

/// It errs towards no: a `>` anywhere after `print` is taken for a redirection.
fn is_pure_awk(program: &[u8]) -> bool {
    let redirects = program
        .split_once_str("print")
        .is_some_and(|(_, rest)| rest.contains(&b'>'));
    !redirects
        && !program.contains_str("system")
        && program.replace("||", "").find_byteset("|@").is_none()
}

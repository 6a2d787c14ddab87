//! `echo`

use vbash_toolkit::format::{Dialect, Flow, Sink, unescape};
use vbash_toolkit::framework::prelude::*;

use super::shell::{Shell, Stdout};

pub(super) static ECHO: Tool<()> = Tool::new(
    "echo",
    "[-neE] [STRING]...",
    "Print the arguments",
    opt_table![],
    run,
)
.raw()
.notes("-n leaves out the final newline. -e replaces backslash escapes, and -E does not.");

/// Whether backslash escapes are replaced. `-e` and `-E` choose between the first two.
#[derive(Clone, Copy, PartialEq)]
enum Escapes {
    Off,
    On,
    Always,
}

fn run(cx: &Context, (): (), args: Operands) -> Result<()> {
    // POSIX's echo always replaces escapes, and has options only after a first `-n`.
    let is_posix = cx.var("POSIXLY_CORRECT").is_some();
    let has_options = !is_posix || args.first().is_some_and(|first| first == b"-n");
    let escapes = if is_posix {
        Escapes::Always
    } else {
        Escapes::Off
    };
    print(
        &args,
        escapes,
        has_options,
        Dialect::EchoProgram,
        false,
        &mut &cx.out,
    )
}

/// bash's `echo`, given the arguments after its name. `xpg_echo` is that shell option.
pub fn echo(
    shell: &mut impl Shell,
    args: &[impl AsRef<[u8]>],
    xpg_echo: bool,
    has_options: bool,
) -> Result<u8> {
    let is_utf8 = shell.is_utf8();
    let mut out = Stdout::new(shell);
    let printed = print(
        args,
        if xpg_echo { Escapes::On } else { Escapes::Off },
        has_options,
        Dialect::Echo,
        is_utf8,
        &mut out,
    );
    out.finish("echo", printed.map(|()| 0))
}

fn print(
    mut args: &[impl AsRef<[u8]>],
    escapes: Escapes,
    has_options: bool,
    dialect: Dialect,
    is_utf8: bool,
    out: &mut impl Sink,
) -> Result<()> {
    let mut ends_line = true;
    let mut has_escapes = escapes == Escapes::On;
    while let [first, rest @ ..] = args
        && has_options
        && let [b'-', letters @ ..] = first.as_ref()
        && !letters.is_empty()
        && letters.iter().all(|letter| b"neE".contains(letter))
    {
        ends_line &= !letters.contains(&b'n');
        has_escapes = letters
            .iter()
            .rfind(|&&letter| letter != b'n')
            .map_or(has_escapes, |&letter| letter == b'e');
        args = rest;
    }
    has_escapes |= escapes == Escapes::Always;
    for (index, arg) in args.iter().enumerate() {
        if index > 0 {
            out.put(b" ")?;
        }
        if !has_escapes {
            out.put(arg.as_ref())?;
        } else if unescape(arg.as_ref(), dialect, is_utf8, out)? == Flow::Stop {
            return Ok(());
        }
    }
    if ends_line { out.put(b"\n") } else { Ok(()) }
}

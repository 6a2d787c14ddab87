//! Commands that search files and names.

mod fd;
mod grep;
mod helpers;
pub(crate) mod ignores;
mod lines;
mod parts;
mod rg;
mod screen;
mod sieve;
mod xargs;

use vbash_kernel::Child;
use vbash_toolkit::framework::Command;
use vbash_toolkit::framework::prelude::*;

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[
    &grep::GREP,
    &grep::EGREP,
    &grep::FGREP,
    &grep::compressed::ZGREP,
    &grep::compressed::ZEGREP,
    &grep::compressed::ZFGREP,
    &grep::compressed::BZGREP,
    &grep::compressed::BZEGREP,
    &grep::compressed::BZFGREP,
    &grep::compressed::XZGREP,
    &grep::compressed::XZEGREP,
    &grep::compressed::XZFGREP,
    &grep::compressed::ZSTDGREP,
    &rg::RG,
    &fd::FD,
    &fd::FDFIND,
    &xargs::XARGS,
];

/// Starts a program, to read what it prints.
pub(crate) fn output_of(cx: &Context, argv: &[&[u8]]) -> Result<(Input, Child)> {
    let argv = argv.iter().map(|word| word.to_vec()).collect();
    let (reader, writer) = vbash_kernel::pipe();
    let child = cx.spawn(move |child| child.set_fd(1, writer).and_then(|_| child.exec(argv)))?;
    Ok((Input::new(reader).flushing(&cx.out), child))
}

/// An error as programs written in Rust word it, with Linux's number.
fn rust_wording(error: Error) -> Error {
    let number = match error {
        Error::Os(Errno::NotFound) => 2,
        Error::Os(Errno::PermissionDenied) => 13,
        Error::Os(Errno::NotDirectory) => 20,
        Error::Os(Errno::IsDirectory) => 21,
        Error::Os(Errno::SymlinkLoop) => 40,
        _ => return error,
    };
    Error::new(format_args!("{error} (os error {number})"))
}

/// Whether a pattern has a capital letter that stands for itself, so that "smart case" heeds case.
fn has_capital(pattern: &[u8]) -> bool {
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => {
                let is_class = matches!(characters.next(), Some('p' | 'P'));
                if is_class && characters.next() == Some('{') {
                    characters.find(|&character| character == '}');
                }
            }
            '(' if characters.next_if_eq(&'?').is_some() => {
                _ = characters.find(|&end| ":)>=!".contains(end))
            }
            _ if character.is_uppercase() => return true,
            _ => {}
        }
    }
    false
}

//! `bind`. There is no line editor, so it only keeps what scripts bind, until the call ends. What would need
//! Readline's own functions, keys and settings is an error.

use bstr::ByteSlice;
use vbash_kernel::{ResultExt, tick};

use super::flags::Flags;
use crate::shell::{Flag, Flow, Outcome, Shell};
use crate::text::{self, Name, NameMap, Shared, Text, show};

const KEYMAPS: [&str; 8] = [
    "emacs",
    "emacs-standard",
    "emacs-meta",
    "emacs-ctlx",
    "vi",
    "vi-move",
    "vi-command",
    "vi-insert",
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Function,
    Macro,
    Command,
}

/// By keymap and keys, with a space between them.
#[derive(Clone, Default)]
pub(in crate::shell) struct Bindings(Shared<NameMap<(Kind, Text)>>);

fn keymap(shell: &Shell, flags: &Flags) -> Outcome<&'static str> {
    let Some(name) = flags.value(b'm') else {
        return Ok(if shell.is_on(Flag::Vi) {
            "vi-insert "
        } else {
            "emacs "
        });
    };
    match KEYMAPS.into_iter().find(|known| *name == **known) {
        Some("emacs" | "emacs-standard") => Ok("emacs "),
        Some("emacs-meta") => Ok("emacs-meta "),
        Some("emacs-ctlx") => Ok("emacs-ctlx "),
        Some("vi-insert") => Ok("vi-insert "),
        Some(_) => Ok("vi "),
        None => Err(Flow::error(format_args!("`{name}': invalid keymap name"))),
    }
}

/// The text within the quotes that `text` starts with, and what follows them.
fn split_quoted(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let [quote @ (b'"' | b'\''), rest @ ..] = text else {
        return None;
    };
    let mut is_escaped = false;
    let end = rest.iter().position(|byte| {
        let is_end = !is_escaped && byte == quote;
        is_escaped = !is_escaped && *byte == b'\\';
        is_end
    })?;
    Some((&rest[..end], &rest[end + 1..]))
}

/// Keeps a binding such as `"\C-x": abort`. Any other line of an init file changes nothing here.
fn add(shell: &mut Shell, keymap: &str, line: &[u8], is_command: bool) -> Outcome<()> {
    let line = line.trim_ascii();
    if is_command && !line.starts_with(b"\"") {
        let line = show(line);
        return Err(Flow::error(format_args!(
            "{line}: first non-whitespace character is not `\"'"
        )));
    }
    if line.starts_with(b"#") || line.starts_with(b"$") || line.starts_with(b"set ") {
        return Ok(());
    }
    let parts = match split_quoted(line) {
        Some((keys, rest)) => rest.split_once_str(":").map(|(_, target)| (keys, target)),
        None => line.split_once_str(":"),
    };
    let Some((keys, target)) = parts else {
        return Ok(shell.write_error(
            format!("readline: {}: no key sequence terminator\n", show(line)).as_bytes(),
        )?);
    };
    let target = target.trim_ascii();
    let (kind, target) = match split_quoted(target) {
        Some((inner, _)) => (Kind::Macro, inner),
        None => (Kind::Function, target),
    };
    let kind = if is_command { Kind::Command } else { kind };
    let name = Name::from(Text::concat(&[keymap.as_bytes(), keys])?);
    Ok(text::unshare(&mut shell.context.bindings.0)?.insert(&name, (kind, Text::new(target)?))?)
}

fn list(shell: &Shell, keymap: &str, kind: Kind, is_reusable: bool) -> Outcome<()> {
    for (name, (its_kind, target)) in shell.context.bindings.0.sorted() {
        tick()?;
        match name.strip_prefix(keymap.as_bytes()) {
            Some(_) if *its_kind != kind => {}
            Some(keys) if is_reusable => {
                shell.write_line(&[b"\"", keys, b"\": \"", target, b"\""])?
            }
            Some(keys) => shell.write_line(&[keys, b" outputs ", target])?,
            None => {}
        }
    }
    Ok(())
}

pub(super) fn bind(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    if !shell.is_on(Flag::Emacs) && !shell.is_on(Flag::Vi) {
        shell.warn("bind: warning: line editing not enabled")?;
    }
    let (flags, lines) = Flags::parse(arguments, "lpsvPSVXf:m:q:r:u:x:")?;
    let keymap = keymap(shell, &flags)?;
    if let Some(&letter) = b"lpPvVqu".iter().find(|&&letter| flags.has(letter)) {
        let letter = char::from(letter);
        return Err(Flow::error(format_args!(
            "-{letter}: not supported, since there is no line editor"
        )));
    }
    for (letter, kind) in [
        (b's', Kind::Macro),
        (b'S', Kind::Macro),
        (b'X', Kind::Command),
    ] {
        if flags.has(letter) {
            list(shell, keymap, kind, letter != b'S')?;
        }
    }
    if let Some(path) = flags.value(b'f') {
        let content = shell
            .process
            .read_file(path)
            .context(|| format!("{path}: cannot read"))?;
        for line in content.lines().filter(|line| line.contains(&b':')) {
            tick()?;
            add(shell, keymap, line, false)?;
        }
    }
    if let Some(keys) = flags.value(b'r') {
        let name = Name::from(Text::concat(&[keymap.as_bytes(), keys])?);
        text::unshare(&mut shell.context.bindings.0)?.remove(&name);
    }
    if let Some(line) = flags.value(b'x') {
        add(shell, keymap, line, true)?;
    }
    shell.for_each_operand("bind", lines, |shell, line| {
        add(shell, keymap, line, false).map(|()| 0)
    })
}

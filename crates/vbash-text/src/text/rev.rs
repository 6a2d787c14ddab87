//! `rev`

use vbash_toolkit::framework::prelude::*;

pub(super) static REV: Tool<()> = Tool::new(
    "rev",
    "[FILE]...",
    "Reverse the characters of each line",
    opt_table![],
    run,
)
.notes("A byte that is not part of a character counts as one, where util-linux's rev stops.");

fn run(cx: &Context, (): (), files: Operands) -> Result<()> {
    let (utf8, mut reversed) = (cx.is_utf8(), Buffer::new());
    for name in super::or_stdin(&files) {
        let opened = cx
            .input(name)
            .context(|| format!("cannot open {}", name.as_bstr()));
        let Some(mut input) = cx.attempt(opened)? else {
            continue;
        };
        while let Some(line) = cx
            .attempt(input.line().context(|| name.as_bstr()))?
            .flatten()
        {
            let text = super::without_terminator(line, b'\n');
            reversed.clear();
            reversed.extend_from_slice(line)?;
            if utf8 && !text.is_ascii() {
                // Turned twice, each character's bytes end up in their order.
                for (start, end, _) in text.char_indices() {
                    tick()?;
                    reversed[start..end].reverse();
                }
            }
            reversed[..text.len()].reverse();
            cx.out.write(&reversed)?;
        }
    }
    Ok(())
}

//! `sponge`

use vbash_toolkit::framework::prelude::*;

pub(super) static SPONGE: Tool<bool> = Tool::new(
    "sponge",
    "[-a] [FILE]",
    "Read all of standard input, and only then write it to a file",
    OPTIONS,
    run,
);

const OPTIONS: &[Opt<bool>] = &[Opt::flag("-a", "append to the file", |append| {
    *append = true
})];

fn run(cx: &Context, append: bool, operands: Operands) -> Result<()> {
    let content = cx
        .input(b"-")
        .and_then(|mut input| input.read_all())
        .context(|| "failed to read from stdin")?;
    let Some(name) = operands.first() else {
        return cx.out.write(&content);
    };
    let file = cx
        .open(name, if append { Open::APPEND } else { Open::TRUNCATE })
        .context(|| "error opening output file")?;
    file.write_all(&content)
        .context(|| "error writing buffer to output file")
}

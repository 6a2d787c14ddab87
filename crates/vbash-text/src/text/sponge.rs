//! `sponge`

use vbash_toolkit::framework::prelude::*;

pub(super) static SPONGE: Tool<bool> = Tool::new(
    "sponge",
    "[-a] [FILE]",
    "Read all of standard input, and only then write it to a file",
    OPTIONS,
    run,
);

const OPTIONS: OptTable<bool> = opt_table![Opt::flag("-a", "append to the file", |append| {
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
    // Opening a descriptor anew, as with /dev/stdout, would empty its file.
    if append
        && cx
            .canonicalize(name)
            .optional()?
            .is_some_and(|path| path.starts_with(b"/dev/"))
    {
        return cx.open(name, Open::APPEND)?.write_all(&content);
    }
    let destination = Destination::open(cx, Some(name)).context(|| "error opening output file")?;
    // The old content is copied too, so that the file never gets half of the new.
    if append && cx.stat(name)?.is_file() {
        let mut old = Input::new(cx.open(name, Open::READ).context(|| quote(name))?);
        old.copy_to(&destination.out)?;
    }
    destination.out.write(&content)?;
    destination.finish()
}

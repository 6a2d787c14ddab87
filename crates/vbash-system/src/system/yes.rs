//! `yes`

use vbash_toolkit::framework::prelude::*;

pub(super) static YES: Tool<()> = Tool::new(
    "yes",
    "[TEXT]...",
    "Print a line, or y, without end",
    opt_table![],
    run,
);

const BLOCK: usize = 32 << 10;

fn run(cx: &Context, (): (), words: Operands) -> Result<()> {
    let mut line = if words.is_empty() {
        b"y".to_vec()
    } else {
        words.join(&b' ')
    };
    line.push(b'\n');
    let block = Buffer::adopt(line.repeat(BLOCK.div_ceil(line.len())))?;
    let stdout = cx.fd(1).context(|| "standard output")?;
    loop {
        stdout.write_all(&block).context(|| "standard output")?;
    }
}

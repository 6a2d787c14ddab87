//! `tree`, as version 2.1 behaves.

mod gather;
mod options;
mod print;

use vbash_toolkit::framework::prelude::*;

use self::gather::Gatherer;
use self::options::{OPTIONS, Settings};
use self::print::Printer;

pub(super) static TREE: Tool<Settings> = Tool::new(
    "tree",
    "[OPTION]... [DIRECTORY]...",
    "List directories as a tree",
    OPTIONS,
    run,
)
.notes("A PATTERN is a glob, or several with | between them.");

/// A file, and those below it.
#[derive(Default)]
struct Node {
    name: Vec<u8>,
    /// Of a link itself. `None` for a missing file, and for the names of `--fromfile`.
    metadata: Option<Metadata>,
    link: Option<(Vec<u8>, Option<Metadata>)>,
    /// Whether it is a directory, or a link to one.
    is_dir: bool,
    size: u64,
    /// Why it was not entered.
    remark: Option<String>,
    children: Buffer<Node>,
}

fn run(cx: &Context, settings: Settings, mut roots: Operands) -> Result<()> {
    if roots.is_empty() {
        roots.push(b".".to_vec());
    }
    let out = match &settings.output {
        Some(name) => Output::new(cx.open(name, Open::TRUNCATE).context(|| quote(name))?),
        None => cx.out.clone(),
    };
    let mut printer = Printer::start(cx, &settings, &out)?;
    for (index, root) in roots.iter().enumerate() {
        printer.root(
            &Gatherer::gather(cx, &settings, root)?,
            index + 1 == roots.len(),
        )?;
    }
    printer.finish().and_then(|()| out.flush())
}

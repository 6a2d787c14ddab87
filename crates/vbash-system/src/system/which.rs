//! `which`

use vbash_toolkit::framework::prelude::*;

pub(super) static WHICH: Tool<Settings> = Tool::new(
    "which",
    "[-as] NAME...",
    "Find programs on the PATH",
    OPTIONS,
    run,
)
.options_first()
.usage_status(2);

#[derive(Default)]
pub(super) struct Settings {
    finds_all: bool,
    is_silent: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-a", "print every match", |s| s.finds_all = true),
    Opt::flag("-s", "give only the status", |s| s.is_silent = true),
];

fn run(cx: &Context, settings: Settings, names: Operands) -> Result<()> {
    let search_path = cx
        .var("PATH")
        .unwrap_or_else(|| b"/usr/local/bin:/usr/bin:/bin".to_vec());
    let mut has_missed = names.is_empty();
    for name in names {
        let (has_slash, mut is_found) = (name.contains(&b'/'), false);
        for directory in search_path
            .split_str(":")
            .take(if has_slash { 1 } else { usize::MAX })
        {
            let directory: &[u8] = if directory.is_empty() {
                b"."
            } else {
                directory
            };
            let file = if has_slash {
                name.clone()
            } else {
                [directory, b"/", &name].concat()
            };
            if (settings.finds_all || !is_found) && cx.executable(&file).optional()?.is_some() {
                is_found = true;
                if !settings.is_silent {
                    cx.out.line(&file)?;
                }
            }
        }
        has_missed |= !is_found;
    }
    cx.set_status(has_missed.into());
    Ok(())
}

//! `basename` and `dirname`

use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::operands::each_operand;

pub(super) static BASENAME: Tool<Settings> = Tool::new(
    "basename",
    "NAME [SUFFIX] | OPTION... NAME...",
    "Print the last name of a path",
    opt_table![
        Opt::flag(
            "-a --multiple",
            "treat every operand as a NAME",
            |s: &mut Settings| s.is_multiple = true,
        ),
        Opt::value(
            "-s --suffix",
            "SUFFIX",
            "remove this suffix; implies -a",
            |s, suffix| set(&mut s.suffix, suffix),
        ),
        ZERO,
    ],
    basename,
)
.options_first();

pub(super) static DIRNAME: Tool<Settings> = Tool::new(
    "dirname",
    "[OPTION] NAME...",
    "Print a path without its last name",
    opt_table![ZERO],
    dirname,
);

const ZERO: Opt<Settings> = Opt::flag("-z --zero", "end each line with NUL", |s| s.is_zero = true);

#[derive(Default)]
pub(super) struct Settings {
    is_multiple: bool,
    suffix: Option<Vec<u8>>,
    is_zero: bool,
}

impl Settings {
    fn print(&self, cx: &Context, name: &[u8]) -> Result<()> {
        cx.out.write(name)?;
        cx.out.byte(if self.is_zero { 0 } else { b'\n' })
    }
}

fn basename(cx: &Context, mut settings: Settings, mut names: Operands) -> Result<()> {
    if !settings.is_multiple && settings.suffix.is_none() {
        expect_operands(&names, 1, 2)?;
        settings.suffix = names.drain(1..).next();
    }
    let suffix = settings.suffix.as_deref().unwrap_or_default();
    each_operand(cx, &names, |name| {
        let name = path::base_name(name);
        settings.print(
            cx,
            name.strip_suffix(suffix)
                .filter(|stem| !stem.is_empty())
                .unwrap_or(name),
        )
    })
}

fn dirname(cx: &Context, settings: Settings, names: Operands) -> Result<()> {
    each_operand(cx, &names, |name| settings.print(cx, path::dir_name(name)))
}

//! `--help`, written from a command's row.

use vbash_kernel::Result;

use super::options::Takes;
use super::tool::Description;
use super::{Output, Spelling};

const HELP_COLUMN: usize = 30;

pub(super) fn usage(tool: &Description, options: &[Spelling], out: &Output) -> Result<()> {
    for (index, form) in tool.usage.split('\n').enumerate() {
        let heading = if index == 0 { "Usage:" } else { "  or: " };
        let line = format!("{heading} {} {form}", tool.name);
        writeln!(out, "{}", line.trim_end())?;
    }
    writeln!(out, "{}.\n", tool.summary)?;
    for option in options {
        if option.is_supported() && !option.help.is_empty() {
            row(&label(option), option.help, out)?;
        }
    }
    row("    --help", "show this help", out)?;
    row("    --version", "show the version", out)?;
    if !tool.notes.is_empty() {
        writeln!(out, "\n{}", tool.notes.trim_end())?;
    }
    Ok(())
}

fn label(option: &Spelling) -> String {
    let names = option.names().collect::<Vec<_>>().join(", ");
    // Long names line up, whether or not a short one comes first.
    let indent = if names.starts_with("--") { "    " } else { "" };
    let value = option.value_name;
    let has_long_name = names.contains("--");
    match (option.takes, has_long_name) {
        (Takes::Value, true) => format!("{indent}{names}={value}"),
        (Takes::Value | Takes::TwoValues, _) => format!("{indent}{names} {value}"),
        (Takes::AttachedValue | Takes::LongValue, true) => format!("{indent}{names}[={value}]"),
        (Takes::AttachedValue, false) => format!("{names}[{value}]"),
        _ => format!("{indent}{names}"),
    }
}

fn row(label: &str, help: &str, out: &Output) -> Result<()> {
    // A label needs two spaces on each side, or else its help goes on the next line.
    if label.len() + 4 <= HELP_COLUMN {
        writeln!(out, "  {label:width$}{help}", width = HELP_COLUMN - 2)
    } else {
        writeln!(out, "  {label}\n{:HELP_COLUMN$}{help}", "")
    }
}

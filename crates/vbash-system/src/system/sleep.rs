//! `sleep`

use std::time::Duration;

use vbash_toolkit::clock::parse_duration;
use vbash_toolkit::framework::prelude::*;

pub(super) static SLEEP: Tool<()> = Tool::new(
    "sleep",
    "NUMBER[s|m|h|d]...",
    "Wait for the sum of these times",
    opt_table![],
    run,
);

fn run(cx: &Context, (): (), times: Operands) -> Result<()> {
    if times.is_empty() {
        return Err(Error::usage("missing operand"));
    }
    cx.sleep(times.iter().try_fold(Duration::ZERO, |total, time| {
        parse_duration(time).map(|time| total.saturating_add(time))
    })?)
}

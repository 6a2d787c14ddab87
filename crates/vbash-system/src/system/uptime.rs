//! `uptime`

use vbash_toolkit::clock;
use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;

pub(super) static UPTIME: Tool<Style> = Tool::new(
    "uptime",
    "[OPTION]",
    "Tell how long the sandbox has existed",
    OPTIONS,
    run,
)
.notes("Nobody logs in, and the load is not measured: both are shown as 0.");

#[derive(Default)]
pub(super) enum Style {
    #[default]
    Full,
    Pretty,
    Since,
}

const OPTIONS: OptTable<Style> = opt_table![
    Opt::flag("-p --pretty", "in words", |style| *style = Style::Pretty),
    Opt::flag("-s --since", "print when it was created", |style| {
        *style = Style::Since
    }),
];

fn run(cx: &Context, style: Style, operands: Operands) -> Result<()> {
    expect_operands(&operands, 0, 0)?;
    let (now, zone) = (cx.now(), clock::zone(&cx.environment()));
    let start = cx.stat(b"/")?.created.unwrap_or(now);
    let total = now.duration_since(start).as_secs().max(0) / 60;
    let (days, hours, minutes) = (total / 1440, total / 60 % 24, total % 60);
    let counted =
        |count: i64, unit: &str| format!("{count} {unit}{}", if count == 1 { "" } else { "s" });
    match style {
        Style::Since => cx.out.line(&clock::strftime(b"%F %T", start, &zone)?),
        Style::Pretty => {
            let parts = [
                (days / 7, "week"),
                (days % 7, "day"),
                (hours, "hour"),
                (minutes, "minute"),
            ];
            let shown = parts
                .into_iter()
                .filter(|&(count, unit)| count > 0 || total == 0 && unit == "minute");
            writeln!(
                cx.out,
                "up {}",
                shown
                    .map(|(count, unit)| counted(count, unit))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        Style::Full => {
            let days = if days > 0 {
                counted(days, "day") + ", "
            } else {
                String::new()
            };
            let rest = if hours > 0 {
                format!("{hours:2}:{minutes:02}")
            } else {
                format!("{minutes} min")
            };
            cx.out.write(&clock::strftime(b" %T", now, &zone)?)?;
            writeln!(
                cx.out,
                " up {days}{rest},  0 user,  load average: 0.00, 0.00, 0.00"
            )
        }
    }
}

//! `free`

use std::time::Duration;

use vbash_kernel::memory_left;
use vbash_toolkit::clock::parse_duration;
use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

pub(super) static FREE: Tool<Settings> = Tool::new(
    "free",
    "[OPTION]...",
    "Show how much of the sandbox's memory limit is used",
    OPTIONS,
    run,
);

/// What stands for the total where there is no limit.
const UNLIMITED: u64 = 1 << 40;

pub(super) struct Memory {
    pub(super) total: u64,
    pub(super) free: u64,
}

impl Memory {
    pub(super) fn of(process: &Process) -> Self {
        let total = process
            .memory_limit()
            .map_or(UNLIMITED, |limit| limit as u64);
        Self {
            total,
            free: total.min(memory_left() as u64),
        }
    }
}

#[derive(Default)]
pub(super) struct Settings {
    power: Option<u32>,
    is_decimal: bool,
    is_human: bool,
    is_wide: bool,
    shows_total: bool,
    interval: Option<Duration>,
    count: Option<u64>,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-b --bytes", "in bytes", |s| s.power = Some(0)),
    Opt::flag("-k --kibi", "in KiB (the default)", |s| s.power = Some(1)),
    Opt::flag("-m --mebi", "in MiB", |s| s.power = Some(2)),
    Opt::flag("-g --gibi", "in GiB", |s| s.power = Some(3)),
    Opt::flag("--tebi", "in TiB", |s| s.power = Some(4)),
    Opt::flag("--kilo", "in kB", |s| {
        (s.power, s.is_decimal) = (Some(1), true)
    }),
    Opt::flag("--mega", "in MB", |s| {
        (s.power, s.is_decimal) = (Some(2), true)
    }),
    Opt::flag("--giga", "in GB", |s| {
        (s.power, s.is_decimal) = (Some(3), true)
    }),
    Opt::flag("--tera", "in TB", |s| {
        (s.power, s.is_decimal) = (Some(4), true)
    }),
    Opt::flag("--si", "use powers of 1000", |s| s.is_decimal = true),
    Opt::flag("-h --human", "in the unit that suits each figure", |s| {
        s.is_human = true
    }),
    Opt::flag("-w --wide", "show buffers and cache apart", |s| {
        s.is_wide = true
    }),
    Opt::flag("-t --total", "add a line of totals", |s| {
        s.shows_total = true
    }),
    Opt::value("-s --seconds", "N", "repeat at this interval", |s, time| {
        set(&mut s.interval, parse_duration(time)?)
    }),
    Opt::value("-c --count", "N", "repeat this many times", |s, count| {
        set(
            &mut s.count,
            parse_number::<u64>(count, "failed to parse count argument")?,
        )
    }),
    Opt::unsupported(
        "-l --lohi -v --committed",
        "the sandbox has one kind of memory",
    ),
];

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    expect_operands(&operands, 0, 0)?;
    report(cx, &settings)?;
    for _ in 1..settings.count.unwrap_or(if settings.interval.is_some() {
        u64::MAX
    } else {
        1
    }) {
        cx.out.byte(b'\n').and_then(|()| cx.out.flush())?;
        cx.sleep(settings.interval.unwrap_or(Duration::from_secs(1)))?;
        report(cx, &settings)?;
    }
    Ok(())
}

fn report(cx: &Context, settings: &Settings) -> Result<()> {
    let Memory { total, free } = Memory::of(cx);
    let caches: &[&str] = if settings.is_wide {
        &["buffers", "cache"]
    } else {
        &["buff/cache"]
    };
    let titles = [&["total", "used", "free", "shared"], caches, &["available"]].concat();
    writeln!(
        cx.out,
        "{:8}{}",
        "",
        titles
            .iter()
            .map(|title| format!("{title:>12}"))
            .collect::<String>()
    )?;
    let row = |label: &str, amounts: &[u64]| {
        let cells: String = amounts
            .iter()
            .map(|&bytes| format!("{:>12}", settings.show(bytes)))
            .collect();
        writeln!(cx.out, "{label:8}{cells}")
    };
    let usage = [total, total - free, free];
    row(
        "Mem:",
        &[&usage[..], &vec![0; 1 + caches.len()], &[free]].concat(),
    )?;
    row("Swap:", &[0; 3])?;
    if settings.shows_total {
        row("Total:", &usage)
    } else {
        Ok(())
    }
}

impl Settings {
    fn show(&self, bytes: u64) -> String {
        let (base, binary): (u64, _) = if self.is_decimal {
            (1000, "")
        } else {
            (1024, "i")
        };
        if !self.is_human {
            return (bytes / base.pow(self.power.unwrap_or(1))).to_string();
        }
        let power = (0..6)
            .find(|&power| bytes / base.pow(power) < 1000)
            .unwrap_or(6);
        let (amount, unit) = (
            bytes as f64 / base.pow(power) as f64,
            &"BKMGTPE"[power as usize..][..1],
        );
        match power {
            0 => format!("{bytes}B"),
            _ if amount < 9.95 => format!("{amount:.1}{unit}{binary}"),
            _ => format!("{}{unit}{binary}", amount.trunc()),
        }
    }
}

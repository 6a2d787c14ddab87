//! `uname`, `arch`, `hostname` and `nproc`. They describe the virtual machine, which is the same on every host.

use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;

const ARCHITECTURE: &str = "x86_64";
/// All processes of a sandbox take turns on one thread.
pub(super) const PROCESSORS: u64 = 1;

pub(super) static ARCH: Tool<()> = Tool::new(
    "arch",
    "",
    "Print the machine's architecture",
    opt_table![],
    |cx, (), operands| {
        expect_operands(&operands, 0, 0)?;
        cx.out.line(ARCHITECTURE.as_bytes())
    },
);

pub(super) static UNAME: Tool<Fields> =
    Tool::new("uname", "[OPTION]...", "Describe the system", FIELDS, uname);

#[derive(Default)]
pub(super) struct Fields {
    all: bool,
    chosen: [bool; 8],
}

const FIELDS: OptTable<Fields> = opt_table![
    Opt::flag("-a --all", "everything that is known", |s| s.all = true),
    Opt::flag("-s --kernel-name", "the kernel's name (the default)", |s| {
        s.chosen[0] = true
    }),
    Opt::flag("-n --nodename", "the host name", |s| s.chosen[1] = true),
    Opt::flag("-r --kernel-release", "the kernel's release", |s| {
        s.chosen[2] = true
    }),
    Opt::flag("-v --kernel-version", "the kernel's version", |s| {
        s.chosen[3] = true
    }),
    Opt::flag("-m --machine", "the architecture", |s| s.chosen[4] = true),
    Opt::flag("-p --processor", "the processor", |s| s.chosen[5] = true),
    Opt::flag("-i --hardware-platform", "the platform", |s| {
        s.chosen[6] = true
    }),
    Opt::flag("-o --operating-system", "the operating system", |s| {
        s.chosen[7] = true
    }),
];

fn uname(cx: &Context, Fields { all, mut chosen }: Fields, operands: Operands) -> Result<()> {
    expect_operands(&operands, 0, 0)?;
    chosen[0] |= !chosen.contains(&true);
    let host = &cx.identity().hostname;
    let values = [
        "Linux",
        host,
        vbash_kernel::KERNEL_RELEASE,
        vbash_kernel::KERNEL_VERSION,
        ARCHITECTURE,
        "unknown",
        "unknown",
        "GNU/Linux",
    ];
    let shown = values
        .into_iter()
        .zip(chosen)
        .filter(|&(value, is_chosen)| if all { value != "unknown" } else { is_chosen });
    cx.out.line(&bstr::join(" ", shown.map(|(value, _)| value)))
}

pub(super) static HOSTNAME: Tool<Part> = Tool::new(
    "hostname",
    "[OPTION]",
    "Print the host name",
    PARTS,
    hostname,
);

#[derive(Default)]
pub(super) enum Part {
    #[default]
    Whole,
    Short,
    Domain,
    Address,
    Nothing,
}

const PARTS: OptTable<Part> = opt_table![
    Opt::flag("-s --short", "up to the first dot", |part| {
        *part = Part::Short
    }),
    Opt::flag("-f --fqdn --long", "in full", |part| *part = Part::Whole),
    Opt::flag("-d --domain", "after the first dot", |part| {
        *part = Part::Domain
    }),
    Opt::flag(
        "-i --ip-address",
        "its address, which is loopback",
        |part| *part = Part::Address,
    ),
    Opt::flag(
        "-I --all-ip-addresses",
        "its other addresses: none",
        |part| *part = Part::Nothing,
    ),
    Opt::flag(
        "-a -A --alias --all-fqdns",
        "its other names: none",
        |part| *part = Part::Nothing,
    ),
    Opt::unsupported("-b --boot -F --file", "the host name cannot be changed"),
    Opt::unsupported("-y --yp --nis", "there is no NIS"),
];

fn hostname(cx: &Context, part: Part, operands: Operands) -> Result<()> {
    if !operands.is_empty() {
        return Err(Error::new("you must be root to change the host name"));
    }
    let name = cx.identity().hostname.as_str();
    let shown = match (part, name.split_once('.')) {
        (Part::Short, Some((short, _))) => short,
        (Part::Whole | Part::Short, _) => name,
        (Part::Domain, Some((_, domain))) => domain,
        (Part::Domain, None) => return Ok(()),
        (Part::Address, _) => "127.0.0.1",
        (Part::Nothing, _) => "",
    };
    cx.out.line(shown.as_bytes())
}

pub(super) static NPROC: Tool<Count> = Tool::new(
    "nproc",
    "[OPTION]...",
    "Print the number of processors",
    COUNT,
    nproc,
);

#[derive(Default)]
pub(super) struct Count {
    all: bool,
    ignored: u64,
}

const COUNT: OptTable<Count> = opt_table![
    Opt::flag(
        "--all",
        "disregard OMP_NUM_THREADS and OMP_THREAD_LIMIT",
        |s| s.all = true,
    ),
    Opt::value(
        "--ignore",
        "N",
        "leave out this many, if possible",
        |s, text| parse_number(text, "invalid number").map(|count| s.ignored = count),
    ),
];

fn nproc(cx: &Context, Count { all, ignored }: Count, operands: Operands) -> Result<()> {
    expect_operands(&operands, 0, 0)?;
    let setting = |name| {
        let list = cx.var(name).filter(|_| !all)?;
        parse_number::<u64>(list.split_str(",").next()?.trim_ascii(), "")
            .ok()
            .filter(|&count| count > 0)
    };
    let count = setting("OMP_NUM_THREADS")
        .unwrap_or(PROCESSORS)
        .min(setting("OMP_THREAD_LIMIT").unwrap_or(u64::MAX));
    writeln!(cx.out, "{}", count.saturating_sub(ignored).max(1))
}

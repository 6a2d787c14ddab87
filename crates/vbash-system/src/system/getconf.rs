//! `getconf`

use vbash_toolkit::framework::prelude::*;

use super::machine::PROCESSORS;

pub(super) static GETCONF: Tool<bool> = Tool::new(
    "getconf",
    "VARIABLE [PATH] | -a",
    "Print a limit of the system",
    opt_table![
        Opt::flag("-a", "print them all", |all| *all = true),
        Opt::unsupported("-v", "there is one environment"),
    ],
    run,
)
.failure_status(2);

const PAGE_SIZE: u64 = 4096;

const OF_SYSTEM: &[(&str, &str)] = &[
    ("ARG_MAX", "2097152"),
    ("CHAR_BIT", "8"),
    ("CHAR_MAX", "127"),
    ("CHAR_MIN", "-128"),
    ("CLK_TCK", "100"),
    ("CS_PATH", "/bin:/usr/bin"),
    ("HOST_NAME_MAX", "64"),
    ("INT_MAX", "2147483647"),
    ("INT_MIN", "-2147483648"),
    ("LINE_MAX", "2048"),
    ("LOGIN_NAME_MAX", "256"),
    ("LONG_BIT", "64"),
    ("OPEN_MAX", "1024"),
    ("PAGESIZE", "4096"),
    ("PAGE_SIZE", "4096"),
    ("PATH", "/bin:/usr/bin"),
    ("RE_DUP_MAX", "32767"),
    ("SHRT_MAX", "32767"),
    ("SHRT_MIN", "-32768"),
    ("UCHAR_MAX", "255"),
    ("UINT_MAX", "4294967295"),
    ("ULONG_MAX", "18446744073709551615"),
    ("USHRT_MAX", "65535"),
    ("WORD_BIT", "32"),
    ("_POSIX_VERSION", "200809"),
    ("POSIX2_VERSION", "200809"),
];
const OF_PATHS: &[(&str, &str)] = &[
    ("NAME_MAX", "255"),
    ("PATH_MAX", "4096"),
    ("PIPE_BUF", "4096"),
];

fn run(cx: &Context, all: bool, operands: Operands) -> Result<()> {
    let memory = super::free::Memory::of(cx);
    let counted = [
        ("_NPROCESSORS_CONF", PROCESSORS),
        ("_NPROCESSORS_ONLN", PROCESSORS),
        ("_PHYS_PAGES", memory.total / PAGE_SIZE),
        ("_AVPHYS_PAGES", memory.free / PAGE_SIZE),
    ];
    let fixed = OF_PATHS
        .iter()
        .chain(OF_SYSTEM)
        .map(|&(name, value)| (name, value.to_string()));
    let mut variables = fixed.chain(counted.map(|(name, count)| (name, count.to_string())));
    if all {
        return variables.try_for_each(|(name, value)| writeln!(cx.out, "{name:35}{value}"));
    }
    let usage =
        || Error::usage("expected a variable, and a path if it is a limit of the filesystem");
    let (wanted, paths) = operands.split_first().ok_or_else(usage)?;
    let (name, value) = variables
        .find(|(name, _)| {
            [name, name.trim_start_matches('_')]
                .iter()
                .any(|name| name.as_bytes() == wanted)
        })
        .ok_or_else(|| Error::new(format_args!("Unrecognized variable `{}'", wanted.as_bstr())))?;
    if paths.len() != usize::from(OF_PATHS.iter().any(|&(known, _)| known == name)) {
        return Err(usage());
    }
    for path in paths {
        cx.stat(path).map_err(|error| {
            error
                .context(format_args!("pathconf: {}", path.as_bstr()))
                .with_status(3)
        })?;
    }
    cx.out.line(value.as_bytes())
}

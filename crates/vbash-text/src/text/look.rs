//! `look`

use vbash_toolkit::framework::prelude::*;

pub(super) static LOOK: Tool<Settings> = Tool::new(
    "look",
    "[OPTION]... STRING FILE",
    "Print the lines that start with STRING",
    OPTIONS,
    run,
)
.notes("There is no dictionary, so FILE must be given. It need not be sorted. The status is 1 if no line is found.");

#[derive(Default)]
pub(super) struct Settings {
    only_alphanumeric: bool,
    ignores_case: bool,
    terminator: Option<u8>,
}

#[rustfmt::skip]
const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-d --alphanum", "compare only blanks, letters and digits", |s| s.only_alphanumeric = true),
    Opt::flag("-f --ignore-case", "ignore letter case", |s| s.ignores_case = true),
    Opt::value("-t --terminate", "CHAR", "end STRING after its first CHAR", |s, text| {
        s.terminator = text.first().copied();
        Ok(())
    }),
    Opt::unsupported("-a --alternative", "there is no dictionary"),
];

impl Settings {
    /// The bytes of `text` that are compared.
    fn key(&self, text: &[u8]) -> impl Iterator<Item = u8> {
        let counts = |byte: &u8| {
            !self.only_alphanumeric || byte.is_ascii_alphanumeric() || b" \t".contains(byte)
        };
        let fold = |byte: u8| {
            if self.ignores_case {
                byte.to_ascii_lowercase()
            } else {
                byte
            }
        };
        text.iter().copied().filter(counts).map(fold)
    }
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let [string, name] = super::two_operands(&operands)?;
    let end = settings.terminator.and_then(|byte| string.find_byte(byte));
    let prefix: Vec<u8> = settings
        .key(end.map_or(string, |end| &string[..=end]))
        .collect();
    let mut input = Input::new(cx.open(name, Open::READ).context(|| name.as_bstr())?);
    cx.set_status(1);
    while let Some(line) = input.line().context(|| name.as_bstr())? {
        if settings
            .key(line)
            .take(prefix.len())
            .eq(prefix.iter().copied())
        {
            cx.set_status(0);
            cx.out.write(line)?;
        }
    }
    Ok(())
}

//! `envsubst`

use std::collections::HashSet;
use std::ops::Range;

use vbash_toolkit::framework::prelude::*;

pub(super) static ENVSUBST: Tool<bool> = Tool::new(
    "envsubst",
    "[-v] [VARIABLES]",
    "Replace $NAME and ${NAME} in standard input, or only those that VARIABLES mentions",
    opt_table![Opt::flag(
        "-v --variables",
        "list the names that VARIABLES mentions",
        |lists| *lists = true,
    )],
    run,
);

fn run(cx: &Context, lists: bool, operands: Operands) -> Result<()> {
    let chosen: Option<HashSet<&[u8]>> = match (&operands[..], lists) {
        ([], false) => None,
        ([], true) => return Err(Error::new("missing arguments")),
        ([text], false) => Some(references(text).map(|(_, name)| name).collect()),
        ([text], true) => return references(text).try_for_each(|(_, name)| cx.out.line(name)),
        _ => return Err(Error::new("too many arguments")),
    };
    let (environment, mut input) = (cx.environment(), cx.input(b"-")?);
    let variables = environment.iter().count();
    while let Some(lines) = input.records(b'\n')? {
        let mut copied = 0;
        for (span, name) in references(lines) {
            tick_bytes(variables * 16)?;
            if chosen.as_ref().is_none_or(|chosen| chosen.contains(name)) {
                cx.out.write(&lines[copied..span.start])?;
                cx.out.write(environment.get(name).unwrap_or_default())?;
                copied = span.end;
            }
        }
        cx.out.write(&lines[copied..])?;
    }
    Ok(())
}

/// Each reference's place in the text, and its name.
fn references(text: &[u8]) -> impl Iterator<Item = (Range<usize>, &[u8])> {
    memchr::memchr_iter(b'$', text).filter_map(|dollar| {
        let has_braces = text.get(dollar + 1) == Some(&b'{');
        let start = dollar + 1 + usize::from(has_braces);
        let end = start
            + text[start..]
                .iter()
                .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
                .count();
        let is_whole = end > start
            && !text[start].is_ascii_digit()
            && (!has_braces || text.get(end) == Some(&b'}'));
        is_whole.then(|| (dollar..end + usize::from(has_braces), &text[start..end]))
    })
}

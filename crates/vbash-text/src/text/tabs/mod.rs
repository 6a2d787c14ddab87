//! `expand` and `unexpand`, and their tab stops. Like GNU's, they count a byte as a column.

mod expand;
mod unexpand;

use vbash_toolkit::framework::prelude::*;

pub(super) use self::expand::EXPAND;
pub(super) use self::unexpand::UNEXPAND;

const LIST_HELP: &str =
    "a tab size, or a list of stops that may end in /N (multiples of N) or +N (steps of N)";

#[derive(Default)]
struct Stops {
    listed: Vec<usize>,
    multiple: Option<usize>,
    step: Option<usize>,
}

impl Stops {
    fn add(&mut self, list: &[u8]) -> Result<()> {
        for item in list
            .split(|byte| b", \t".contains(byte))
            .filter(|item| !item.is_empty())
        {
            let (marks, digits) = item.split_at(item.find_not_byteset("/+").unwrap_or(item.len()));
            if let Some(rest) = digits
                .find_not_byteset("0123456789")
                .map(|at| &digits[at..])
            {
                return Err(Error::new(match rest[0] {
                    mark @ (b'/' | b'+') => {
                        format!(
                            "'{}' specifier not at start of number: {}",
                            char::from(mark),
                            quote_value(rest)
                        )
                    }
                    _ => format!(
                        "tab size contains invalid character(s): {}",
                        quote_value(rest)
                    ),
                }));
            }
            if !digits.is_empty() {
                let too_large = |_| {
                    Error::new(format_args!(
                        "tab stop is too large {}",
                        quote_value(digits)
                    ))
                };
                self.add_stop(
                    marks.last().copied(),
                    parse_number(digits, "").map_err(too_large)?,
                )?;
            }
        }
        Ok(())
    }

    fn add_stop(&mut self, mark: Option<u8>, stop: usize) -> Result<()> {
        let earlier = [(self.multiple, '/'), (self.step, '+')]
            .into_iter()
            .find(|(size, _)| size.is_some());
        let problem = match (mark, earlier) {
            (Some(mark), Some((_, other))) if char::from(mark) != other => {
                "'/' specifier is mutually exclusive with '+'".into()
            }
            (_, Some((_, mark))) => format!("'{mark}' specifier only allowed with the last value"),
            (Some(mark), None) => {
                *(if mark == b'/' {
                    &mut self.multiple
                } else {
                    &mut self.step
                }) = Some(stop).filter(|&size| size > 0);
                return Ok(());
            }
            _ if stop == 0 => "tab size cannot be 0".into(),
            _ if self.listed.last().is_some_and(|&last| last >= stop) => {
                "tab sizes must be ascending".into()
            }
            _ => {
                self.listed.push(stop);
                return Ok(());
            }
        };
        Err(Error::new(problem))
    }

    /// The first stop after `column`, if there is one.
    fn after(&self, column: usize) -> Option<usize> {
        let (origin, size) = match (&self.listed[..], self.multiple.or(self.step)) {
            ([], None) => (0, 8),
            (&[size], None) => (0, size),
            (listed, size) => match listed.get(listed.partition_point(|&stop| stop <= column)) {
                Some(&stop) => return Some(stop),
                None => (self.step.and(listed.last().copied()).unwrap_or(0), size?),
            },
        };
        column.checked_add(size - (column - origin) % size)
    }
}

fn column_after(column: usize, byte: u8) -> usize {
    match byte {
        b'\n' => 0,
        b'\x08' => column.saturating_sub(1),
        _ => column.saturating_add(1),
    }
}

/// Gives `take` the bytes of all the files, as one stream.
fn each_byte(
    cx: &Context,
    files: &[Vec<u8>],
    mut take: impl FnMut(u8) -> Result<()>,
) -> Result<()> {
    cx.each_input(files, |_, input| {
        while let Some(chunk) = input.chunk()? {
            chunk.iter().try_for_each(|&byte| take(byte))?;
        }
        Ok(())
    })
}

/// Rewrites the traditional `-4,8` as the value of `option`.
fn spell_out_lists(args: &mut [Vec<u8>], option: &str) {
    for arg in args
        .iter_mut()
        .take_while(|arg| *arg != b"--")
        .filter(|arg| matches!(arg[..], [b'-', b'0'..=b'9', ..]))
    {
        arg.splice(..1, option.bytes());
    }
}

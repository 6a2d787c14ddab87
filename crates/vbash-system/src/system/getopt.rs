//! `getopt`

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

pub(super) static GETOPT: Tool<Settings> = Tool::new(
    "getopt",
    "[OPTION]... [--] LETTERS ARG...",
    "Put a script's arguments in a standard form",
    OPTIONS,
    run,
)
.options_first()
.rewrite(traditional_form)
.failure_status(2);

#[derive(Default)]
pub(super) struct Settings {
    letters: Option<Vec<u8>>,
    long_options: Vec<(Vec<u8>, Value)>,
    name: Option<Vec<u8>>,
    allows_one_dash: bool,
    hides_errors: bool,
    hides_output: bool,
    is_unquoted: bool,
    is_test: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    None,
    Required,
    Optional,
}

impl Value {
    /// What the colons after an option's name ask for.
    fn after(text: &[u8]) -> Self {
        match text {
            [b':', b':', ..] => Self::Optional,
            [b':', ..] => Self::Required,
            _ => Self::None,
        }
    }
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-o --options",
        "LETTERS",
        "the short options; : marks a value, :: an optional one",
        |s, letters| set(&mut s.letters, letters),
    ),
    Opt::value(
        "-l --longoptions",
        "NAMES",
        "the long options, between commas",
        |s, names| {
            for text in names.fields_with(|c| c == ',' || c.is_ascii_whitespace()) {
                let name = text.trim_end_with(|c| c == ':');
                s.long_options
                    .push((name.to_vec(), Value::after(&text[name.len()..])));
            }
            Ok(())
        },
    ),
    Opt::value("-n --name", "NAME", "the name in messages", |s, name| {
        set(&mut s.name, name)
    }),
    Opt::flag(
        "-a --alternative",
        "let long options start with one dash",
        |s| s.allows_one_dash = true,
    ),
    Opt::flag("-q --quiet", "hide errors", |s| s.hides_errors = true),
    Opt::flag("-Q --quiet-output", "print nothing else", |s| {
        s.hides_output = true
    }),
    Opt::flag("-u --unquoted", "do not quote", |s| s.is_unquoted = true),
    Opt::flag(
        "-T --test",
        "give status 4, the mark of an enhanced getopt",
        |s| s.is_test = true,
    ),
    Opt::value(
        "-s --shell",
        "SHELL",
        "quote for sh or bash",
        |_, shell| match shell {
            b"sh" | b"bash" => Ok(()),
            _ => Err(Error::usage("unknown shell after -s or --shell argument")),
        },
    ),
];

/// `getopt ab: ARG...` quotes nothing.
fn traditional_form(args: &mut Operands) -> Result<()> {
    if let Some(letters) = args.first().filter(|first| !first.starts_with(b"-")) {
        let letters = letters.trim_start_with(|c| c == '+').to_vec();
        args.splice(..1, [b"-uo".to_vec(), letters, b"--".to_vec()]);
    }
    Ok(())
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    if settings.is_test {
        cx.set_status(4);
        return Ok(());
    }
    let mut args = operands.iter();
    let letters = settings.letters.as_ref().or_else(|| args.next());
    let (order, letters) =
        match &letters.ok_or_else(|| Error::usage("missing optstring argument"))?[..] {
            [order @ (b'+' | b'-'), letters @ ..] => (Some(*order), letters),
            letters => (cx.var("POSIXLY_CORRECT").map(|_| b'+'), letters),
        };
    let mut scan = Scan {
        cx,
        settings: &settings,
        letters,
        args,
    };
    let mut operands = Vec::new();
    while let Some(arg) = scan.args.next() {
        tick_bytes(letters.len() + 16 * settings.long_options.len())?;
        match &arg[..] {
            b"--" => operands.extend(scan.args.by_ref()),
            [b'-', b'-', text @ ..] => scan.long("--", text)?,
            [b'-', text @ ..] if scan.is_long(text) => scan.long("-", text)?,
            [b'-', cluster @ ..] if !cluster.is_empty() => scan.short(cluster)?,
            _ if order == Some(b'-') => scan.value(arg)?,
            _ if order == Some(b'+') => {
                operands.extend([arg].into_iter().chain(scan.args.by_ref()))
            }
            _ => operands.push(arg),
        }
    }
    scan.print(b" --")?;
    operands
        .into_iter()
        .try_for_each(|operand| scan.value(operand))?;
    scan.print(b"\n")
}

struct Scan<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    letters: &'a [u8],
    args: std::slice::Iter<'a, Vec<u8>>,
}

impl<'a> Scan<'a> {
    fn letter(&self, letter: u8) -> Option<Value> {
        let at = self.letters.find_byte(letter).filter(|_| letter != b':')?;
        Some(Value::after(&self.letters[at + 1..]))
    }

    fn short(&mut self, mut cluster: &[u8]) -> Result<()> {
        while let Some(&letter) = cluster.split_off_first() {
            tick_bytes(self.letters.len())?;
            let value = match self.letter(letter) {
                None => {
                    self.complain(format!("invalid option -- '{}'", char::from(letter)))?;
                    continue;
                }
                Some(Value::None) => None,
                Some(Value::Required) if cluster.is_empty() => match self.args.next() {
                    Some(next) => Some(&next[..]),
                    None => {
                        return self.complain(format!(
                            "option requires an argument -- '{}'",
                            char::from(letter)
                        ));
                    }
                },
                Some(_) => Some(std::mem::take(&mut cluster)),
            };
            self.print(&[b' ', b'-', letter])?;
            value.map_or(Ok(()), |value| self.value(value))?;
        }
        Ok(())
    }

    fn candidates(&self, text: &[u8]) -> Vec<&'a (Vec<u8>, Value)> {
        let (typed, options) = (
            text.split_str("=").next().unwrap_or_default(),
            &self.settings.long_options,
        );
        match options.iter().find(|(name, _)| name == typed) {
            Some(exact) => vec![exact],
            None => options
                .iter()
                .filter(|(name, _)| name.starts_with(typed))
                .collect(),
        }
    }

    fn is_long(&self, text: &[u8]) -> bool {
        let is_surely_long = |&first| {
            self.letter(first).is_none() || text.len() > 1 && !self.candidates(text).is_empty()
        };
        self.settings.allows_one_dash && text.first().is_some_and(is_surely_long)
    }

    fn long(&mut self, dashes: &str, text: &[u8]) -> Result<()> {
        let shown = |name: &[u8]| format!("'{dashes}{}'", name.as_bstr());
        let (name, takes) = match self.candidates(text)[..] {
            [] => return self.complain(format!("unrecognized option {}", shown(text))),
            [(name, takes)] => (name, takes),
            ref several => {
                let names: Vec<String> = several.iter().map(|(name, _)| shown(name)).collect();
                return self.complain(format!(
                    "option {} is ambiguous; possibilities: {}",
                    shown(text),
                    names.join(" ")
                ));
            }
        };
        let value = match (takes, text.split_once_str("=")) {
            (Value::None, None) => None,
            (Value::None, Some(_)) => {
                return self.complain(format!("option {} doesn't allow an argument", shown(name)));
            }
            (_, Some((_, attached))) => Some(attached),
            (Value::Optional, None) => Some(&b""[..]),
            (Value::Required, None) => match self.args.next() {
                Some(next) => Some(&next[..]),
                None => {
                    return self.complain(format!("option {} requires an argument", shown(name)));
                }
            },
        };
        self.print(&[b" --", &name[..]].concat())?;
        value.map_or(Ok(()), |value| self.value(value))
    }

    fn value(&self, value: &[u8]) -> Result<()> {
        if self.settings.is_unquoted {
            return self.print(&[b" ", value].concat());
        }
        self.print(&[b" '", &value.replace("'", r"'\''")[..], b"'"].concat())
    }

    fn print(&self, text: &[u8]) -> Result<()> {
        if self.settings.hides_output {
            Ok(())
        } else {
            self.cx.out.write(text)
        }
    }

    fn complain(&self, problem: String) -> Result<()> {
        self.cx.set_status(1);
        if self.settings.hides_errors || self.letters.starts_with(b":") {
            return Ok(());
        }
        let name = self.settings.name.as_deref().unwrap_or(b"getopt");
        self.cx
            .write_stderr(&[name, b": ", problem.as_bytes(), b"\n"].concat())
    }
}

//! bash's `printf`.

use std::fmt;

use vbash_toolkit::clock;
use vbash_toolkit::format::{
    Dialect, Escape, Float, Flow, Parsed, Sink, Spec, backslash_quote, parse_signed,
    parse_unsigned, shown,
};
use vbash_toolkit::framework::prelude::*;

use super::shell::{Shell, Stdout};

const USAGE_STATUS: u8 = 2;
/// Bash prints nothing for a time that does not fit its buffer.
const MAX_TIME_TEXT: usize = 128;

/// bash's `printf`, given the arguments after its name.
pub fn printf<S: Shell>(shell: &mut S, mut args: &[impl AsRef<[u8]>]) -> Result<u8> {
    let mut variable = None;
    while let [first, rest @ ..] = args
        && let [b'-', letter, attached @ ..] = first.as_ref()
    {
        args = rest;
        let name = match (letter, attached, rest) {
            (b'-', [], _) => break,
            (b'v', [], [name, rest @ ..]) => {
                args = rest;
                name.as_ref()
            }
            (b'v', [], []) => {
                return usage(
                    shell,
                    Some(format_args!("printf: -v: option requires an argument")),
                );
            }
            (b'v', ..) => attached,
            _ => {
                return usage(
                    shell,
                    Some(format_args!(
                        "printf: -{}: invalid option",
                        char::from(*letter)
                    )),
                );
            }
        };
        if !shell.is_assignable(name) {
            shell.warn(format_args!(
                "printf: `{}': not a valid identifier",
                shown(name)
            ))?;
            return Ok(USAGE_STATUS);
        }
        variable = Some(name);
    }
    let [format, args @ ..] = args else {
        return usage(shell, None);
    };
    let target = Target {
        stdout: Stdout::new(shell),
        captured: variable.map(|_| Buffer::new()),
        written: 0,
    };
    let mut printer = Printer {
        target,
        args,
        status: 0,
    };
    let status = printer.print_all(format.as_ref()).map(|()| printer.status);
    let Target {
        mut stdout,
        captured,
        ..
    } = printer.target;
    let status = stdout.finish("printf", status)?;
    match variable.zip(captured) {
        Some((name, value)) if !stdout.shell.assign(name, before_nul(&value))? => Ok(1),
        _ => Ok(status),
    }
}

fn usage(shell: &mut impl Shell, complaint: Option<fmt::Arguments<'_>>) -> Result<u8> {
    complaint.map_or(Ok(()), |complaint| shell.warn(complaint))?;
    let usage = b"printf: usage: printf [-v var] format [arguments]\n";
    shell
        .process()
        .fd(2)
        .and_then(|stderr| stderr.write_all(usage))
        .optional()?;
    Ok(USAGE_STATUS)
}

fn before_nul(text: &[u8]) -> &[u8] {
    &text[..text.find_byte(0).unwrap_or(text.len())]
}

/// The value of an argument such as `'a`, and the text after that character.
pub(super) fn character_code(arg: &[u8], is_utf8: bool) -> Option<(u32, &[u8])> {
    let [b'\'' | b'"', text @ ..] = arg else {
        return None;
    };
    Some(match (bstr::decode_utf8(text), text) {
        ((Some(character), len), _) if is_utf8 => (character.into(), &text[len..]),
        (_, [byte, rest @ ..]) => ((*byte).into(), rest),
        _ => (0, text),
    })
}

/// Standard output, or the value for `-v`.
struct Target<'a, S> {
    stdout: Stdout<'a, S>,
    captured: Option<Buffer>,
    /// For `%n`.
    written: usize,
}

impl<S: Shell> Sink for Target<'_, S> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.written += bytes.len();
        match &mut self.captured {
            Some(captured) => captured.put(bytes),
            None => self.stdout.put(bytes),
        }
    }
}

struct Printer<'a, S, A> {
    target: Target<'a, S>,
    args: &'a [A],
    status: u8,
}

impl<'a, S: Shell, A: AsRef<[u8]>> Printer<'a, S, A> {
    fn print_all(&mut self, format: &[u8]) -> Result<()> {
        loop {
            let unused = self.args.len();
            self.target.written = 0;
            if self.print_once(format)? == Flow::Stop
                || self.args.is_empty()
                || self.args.len() == unused
            {
                return Ok(());
            }
        }
    }

    fn print_once(&mut self, mut format: &[u8]) -> Result<Flow> {
        while let Some(at) = format.iter().position(|byte| matches!(byte, b'%' | b'\\')) {
            tick()?;
            self.target.put(&format[..at])?;
            format = match &format[at..] {
                [b'%', b'%', rest @ ..] => self.target.put(b"%").map(|()| rest)?,
                [b'\\', rest @ ..] => {
                    let (escape, rest) = self.escape(rest, Dialect::PrintfFormat)?;
                    escape.write(self.is_utf8(), &mut self.target)?;
                    rest
                }
                directive => match self.directive(directive)? {
                    Some(rest) => rest,
                    None => return Ok(Flow::Stop),
                },
            };
        }
        self.target.put(format).map(|()| Flow::Continue)
    }

    fn escape<'t>(&mut self, text: &'t [u8], dialect: Dialect) -> Result<(Escape, &'t [u8])> {
        let (escape, rest) = Escape::parse(text, dialect);
        if let Escape::MissingDigits(letter) = escape {
            let kind = if letter == b'x' { "hex" } else { "unicode" };
            self.warn(format_args!(
                "missing {kind} digit for \\{}",
                char::from(letter)
            ))?;
        }
        Ok((escape, rest))
    }

    /// Prints the conversion that `text` starts with, and gives the text after it, unless printing ends here.
    fn directive<'t>(&mut self, text: &'t [u8]) -> Result<Option<&'t [u8]>> {
        let (spec, rest) = Spec::parse(&text[1..], || self.star())?;
        let [conversion, rest @ ..] = &rest[rest
            .iter()
            .take_while(|byte| b"hjlLtz".contains(byte))
            .count()..]
        else {
            return self.fail(format_args!("`{}': missing format character", shown(text)));
        };
        match conversion {
            b's' => spec.text(self.next(), &mut self.target)?,
            b'c' => spec.padded(self.next().get(..1).unwrap_or(b"\0"), 1, &mut self.target)?,
            b'd' | b'i' => spec.signed(self.number(parse_signed, i64::from)?, &mut self.target)?,
            b'o' | b'u' | b'x' | b'X' => spec.unsigned(
                *conversion,
                self.number(parse_unsigned, u64::from)?,
                &mut self.target,
            )?,
            b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b'a' | b'A' => {
                let value = self.number(Float::parse, |code| f64::from(code).into())?;
                spec.float(*conversion, value, &mut self.target)?
            }
            b'b' => return Ok((self.unescaped(spec)? == Flow::Continue).then_some(rest)),
            b'q' | b'Q' => self.quoted(spec, *conversion == b'Q')?,
            b'n' => return self.store_count(rest),
            b'(' => return self.time(spec, text, rest).map(Some),
            _ => {
                return self.fail(format_args!(
                    "`{}': invalid format character",
                    [*conversion].as_bstr()
                ));
            }
        }
        Ok(Some(rest))
    }

    fn unescaped(&mut self, spec: Spec) -> Result<Flow> {
        let (mut text, mut expanded, mut flow) = (self.next(), Buffer::new(), Flow::Continue);
        while flow == Flow::Continue && !text.is_empty() {
            tick()?;
            let (plain, rest) = text.split_at(text.find_byte(b'\\').unwrap_or(text.len()));
            expanded.put(plain)?;
            let [_, rest @ ..] = rest else { break };
            let escape;
            (escape, text) = self.escape(rest, Dialect::PrintfArgument)?;
            flow = escape.write(self.is_utf8(), &mut expanded)?;
        }
        spec.text(&expanded, &mut self.target).map(|()| flow)
    }

    fn quoted(&mut self, mut spec: Spec, cuts_first: bool) -> Result<()> {
        let mut text = self.next();
        if cuts_first && let Some(precision) = spec.precision.take() {
            text = &text[..precision.min(text.len())];
        }
        let mut quoted = Buffer::new();
        backslash_quote(text, self.is_utf8(), &mut quoted)?;
        spec.text(&quoted, &mut self.target)
    }

    fn store_count<'t>(&mut self, rest: &'t [u8]) -> Result<Option<&'t [u8]>> {
        let (name, count) = (self.next(), self.target.written.to_string());
        if self.shell().is_assignable(name) && !name.contains(&b'[') {
            self.shell().assign(name, count.as_bytes())?;
        } else if !name.is_empty() {
            return self.fail(format_args!("`{}': not a valid identifier", shown(name)));
        }
        Ok(Some(rest))
    }

    /// `%(format)T`, where `text` follows the parenthesis.
    fn time<'t>(&mut self, spec: Spec, directive: &'t [u8], text: &'t [u8]) -> Result<&'t [u8]> {
        let mut depth = 1;
        let closes = |byte: &u8| {
            depth += isize::from(*byte == b'(') - isize::from(*byte == b')');
            depth == 0
        };
        let (format, after) = text.split_at(text.iter().position(closes).unwrap_or(text.len()));
        let [_, b'T', rest @ ..] = after else {
            let found = after.get(1..2).unwrap_or_default().as_bstr();
            self.warn(format_args!(
                "warning: `{found}': invalid time format specification"
            ))?;
            return self.target.put(b"%").map(|()| &directive[1..]);
        };
        let moment = match if self.args.is_empty() {
            -1
        } else {
            self.number(parse_signed, i64::from)?
        } {
            -1 => self.shell().process().now(),
            -2 => self.shell().start_time(),
            seconds => jiff::Timestamp::from_second(seconds).unwrap_or_default(),
        };
        let zone = clock::zone_named(&self.shell().time_zone().unwrap_or_default());
        let formatted = clock::strftime(
            if format.is_empty() { b"%T" } else { format },
            moment,
            &zone,
        )?;
        spec.text(
            if formatted.len() < MAX_TIME_TEXT {
                &formatted
            } else {
                b""
            },
            &mut self.target,
        )
        .map(|()| rest)
    }

    fn next(&mut self) -> &'a [u8] {
        self.args.split_off_first().map_or(b"", A::as_ref)
    }

    fn star(&mut self) -> Result<i64> {
        let within_int = |text: &[u8]| {
            let parsed = parse_signed(text);
            let value = parsed.value.clamp(i32::MIN.into(), i32::MAX.into());
            Parsed {
                value,
                is_out_of_range: value != parsed.value,
                ..parsed
            }
        };
        self.number(within_int, i64::from)
    }

    fn number<T>(&mut self, parse: fn(&[u8]) -> Parsed<T>, from_code: fn(u32) -> T) -> Result<T> {
        let arg = self.next();
        if let Some((code, _)) = character_code(arg, self.is_utf8()) {
            return Ok(from_code(code));
        }
        let parsed = parse(arg);
        if parsed.len < arg.len() {
            let kind = match arg {
                [b'0', b'0'..=b'9', ..] => "octal number",
                [b'0', b'x', ..] => "hex number",
                _ => "number",
            };
            self.status = 1;
            self.warn(format_args!("{}: invalid {kind}", shown(arg)))?;
        } else if parsed.is_out_of_range {
            self.warn(format_args!(
                "warning: {}: Numerical result out of range",
                shown(arg)
            ))?;
        }
        Ok(parsed.value)
    }

    fn shell(&mut self) -> &mut S {
        self.target.stdout.shell
    }

    fn is_utf8(&self) -> bool {
        self.target.stdout.shell.is_utf8()
    }

    fn warn(&mut self, message: fmt::Arguments<'_>) -> Result<()> {
        self.target.stdout.flush_lines()?;
        self.shell().warn(format_args!("printf: {message}"))
    }

    fn fail<T>(&mut self, message: fmt::Arguments<'_>) -> Result<Option<T>> {
        self.status = 1;
        self.warn(message).map(|()| None)
    }
}

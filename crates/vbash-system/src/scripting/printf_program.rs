//! coreutils' `printf`.

use vbash_toolkit::format::{
    Dialect, Escape, Float, Flow, Parsed, Spec, parse_signed, parse_unsigned, shown,
};
use vbash_toolkit::framework::prelude::*;

use super::printf_builtin::character_code;

pub(super) static PRINTF: Tool<()> = Tool::new(
    "printf",
    "FORMAT [ARGUMENT]...",
    "Print the arguments as the format says",
    opt_table![],
    run,
)
.raw()
.notes("The format is C's, with %b for escapes and %q for shell quotes. %q takes at most 64 KiB.");

const MAX_QUOTED: usize = 64 << 10;

fn run(cx: &Context, (): (), args: Operands) -> Result<()> {
    let [format, args @ ..] =
        &args[usize::from(args.first().is_some_and(|first| first == b"--"))..]
    else {
        return Err(Error::usage("missing operand"));
    };
    let mut printer = Printer { cx, args };
    loop {
        let unused = printer.args.len();
        if printer.print(format, Dialect::ProgramFormat)? == Flow::Stop {
            cx.set_status(0);
            return Ok(());
        }
        match printer.args {
            [] => return Ok(()),
            [first, ..] if printer.args.len() == unused => {
                return cx.warn(format_args!(
                    "warning: ignoring excess arguments, starting with {}",
                    quote_value(first)
                ));
            }
            _ => {}
        }
    }
}

struct Printer<'a> {
    cx: &'a Context<'a>,
    args: &'a [Vec<u8>],
}

impl<'a> Printer<'a> {
    /// Prints the format, or an argument of `%b`.
    fn print(&mut self, mut text: &[u8], dialect: Dialect) -> Result<Flow> {
        let special: &[u8] = if dialect == Dialect::ProgramFormat {
            b"\\%"
        } else {
            b"\\"
        };
        while let Some(at) = text.find_byteset(special) {
            tick()?;
            self.cx.out.write(&text[..at])?;
            let flow;
            (flow, text) = match &text[at..] {
                [b'\\', rest @ ..] => self.escape(rest, dialect)?,
                [_, b'%', rest @ ..] => (self.cx.out.byte(b'%').map(|()| Flow::Continue)?, rest),
                [_, b'b', rest @ ..] => {
                    let arg = self.next();
                    (self.print(arg, Dialect::ProgramArgument)?, rest)
                }
                [_, b'q', rest @ ..] => (self.quoted().map(|()| Flow::Continue)?, rest),
                directive => (Flow::Continue, self.directive(directive)?),
            };
            if flow == Flow::Stop {
                return Ok(flow);
            }
        }
        self.cx.out.write(text).map(|()| Flow::Continue)
    }

    fn escape<'t>(&self, text: &'t [u8], dialect: Dialect) -> Result<(Flow, &'t [u8])> {
        match Escape::parse(text, dialect) {
            (Escape::MissingDigits(_), _) => {
                Err(Error::new("missing hexadecimal number in escape"))
            }
            (Escape::CodePoint(code @ (..0xa0 | 0xd800..0xe000)), rest)
                if !b"$@`".map(u32::from).contains(&code) =>
            {
                let name = text[..text.len() - rest.len()].as_bstr();
                Err(Error::new(format_args!(
                    "invalid universal character name \\{name}"
                )))
            }
            (Escape::Byte(b'\\'), rest) if text.starts_with(b"%") => self
                .cx
                .out
                .write(b"\\%")
                .map(|()| (Flow::Continue, &rest[1..])),
            (escape, rest) => Ok((escape.write(self.cx.is_utf8(), &mut &self.cx.out)?, rest)),
        }
    }

    fn quoted(&mut self) -> Result<()> {
        match self.args.split_off_first() {
            None => Ok(()),
            Some(arg) if arg.len() > MAX_QUOTED => {
                Err(Error::new("the argument of %q is longer than 64 KiB"))
            }
            // A colon needs quotes only in messages.
            Some(arg) if quote_if_needed(&arg.replace(":", "_")).len() == arg.len() => {
                self.cx.out.write(arg)
            }
            Some(arg) => self.cx.out.write(quote(arg).as_bytes()),
        }
    }

    fn directive<'t>(&mut self, text: &'t [u8]) -> Result<&'t [u8]> {
        let (spec, rest) = Spec::parse(&text[1..], || self.star())?;
        let rest = &rest[rest
            .iter()
            .take_while(|byte| b"hjlLtz".contains(byte))
            .count()..];
        let (directive, rest) = text.split_at((text.len() - rest.len() + 1).min(text.len()));
        let is_grouped = directive.contains(&b'\'');
        let is_for_text = !(spec.alternate || spec.zero_pad || is_grouped);
        let out = &mut &self.cx.out;
        match directive.last().copied().unwrap_or_default() {
            b's' if is_for_text => spec.text(self.next(), out)?,
            b'c' if is_for_text && !directive.contains(&b'.') => {
                spec.padded(self.next().get(..1).unwrap_or(b"\0"), 1, out)?
            }
            b'd' | b'i' if !spec.alternate => {
                spec.signed(self.number(parse_signed, i64::from)?, out)?
            }
            b'u' if !spec.alternate => {
                spec.unsigned(b'u', self.number(parse_unsigned, u64::from)?, out)?
            }
            letter @ (b'o' | b'x' | b'X') if !is_grouped => {
                spec.unsigned(letter, self.number(parse_unsigned, u64::from)?, out)?
            }
            letter if b"fFgG".contains(&letter) || (b"aAeE".contains(&letter) && !is_grouped) => {
                spec.float(
                    letter,
                    self.number(Float::parse, |code| f64::from(code).into())?,
                    out,
                )?
            }
            _ => {
                return Err(Error::new(format_args!(
                    "{}: invalid conversion specification",
                    shown(directive)
                )));
            }
        }
        Ok(rest)
    }

    fn next(&mut self) -> &'a [u8] {
        self.args.split_off_first().map_or(b"", Vec::as_slice)
    }

    fn star(&mut self) -> Result<i64> {
        let arg = self.args.first().map_or(&[][..], Vec::as_slice);
        let invalid = |_| Error::new(format_args!("invalid field width: {}", quote_value(arg)));
        i32::try_from(self.number(parse_signed, i64::from)?)
            .map(i64::from)
            .map_err(invalid)
    }

    fn number<T>(&mut self, parse: fn(&[u8]) -> Parsed<T>, from_code: fn(u32) -> T) -> Result<T> {
        let arg = self.next();
        if let Some((code, rest)) = character_code(arg, self.cx.is_utf8()).filter(|_| arg.len() > 1)
        {
            if !rest.is_empty() {
                let complaint = "character(s) following character constant have been ignored";
                self.cx
                    .warn(format_args!("warning: {}: {complaint}", shown(rest)))?;
            }
            return Ok(from_code(code));
        }
        let parsed = parse(arg);
        let complaint = match parsed.len {
            _ if parsed.is_out_of_range => "Numerical result out of range",
            len if len == arg.len() => return Ok(parsed.value),
            0 => "expected a numeric value",
            _ => "value not completely converted",
        };
        self.cx
            .report(Error::new(complaint).context(quote_value(arg)))?;
        Ok(parsed.value)
    }
}

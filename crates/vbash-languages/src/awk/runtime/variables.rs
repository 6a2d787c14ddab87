//! The special variables: their first values, and what assigning to them sets off.

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;

use super::io::Terminator;
use super::splitter::Splitter;
use super::{Invocation, Machine};

use crate::awk::bytecode::Slot;
use crate::awk::data::{Reflection, Text, Value};
use crate::awk::special::*;
use crate::awk::syntax::{is_name, is_reserved, unescape, without_default_namespace};

const DEFAULT_NUMBER_FORMAT: &str = "%.6g";

const STRINGS: [(Slot, &str); 14] = [
    (CONVFMT, DEFAULT_NUMBER_FORMAT),
    (OFMT, DEFAULT_NUMBER_FORMAT),
    (FS, " "),
    (OFS, " "),
    (RS, "\n"),
    (ORS, "\n"),
    (SUBSEP, "\x1c"),
    (FPAT, "[^[:space:]]+"),
    (FIELDWIDTHS, ""),
    (FILENAME, ""),
    (ERRNO, ""),
    (RT, ""),
    (ROUNDMODE, "N"),
    (TEXTDOMAIN, "messages"),
];

impl Machine<'_> {
    pub(super) fn initialize(&mut self, invocation: &Invocation) -> Result<()> {
        for (variable, text) in STRINGS {
            self.target(variable)?
                .make_string()
                .assign(text.as_bytes())?;
        }
        [
            ARGIND, BINMODE, FNR, IGNORECASE, LINT, NF, NR, RSTART, RLENGTH,
        ]
        .into_iter()
        .try_for_each(|slot| self.set_number(slot, 0.0))?;
        self.set_number(PREC, f64::MANTISSA_DIGITS.into())?;
        if self.mode.is_gawk() {
            self.set(SYMTAB, Value::Reflection(Reflection::Variables))?;
            self.set(FUNCTAB, Value::Reflection(Reflection::Functions))?;
            self.array(PROCINFO)?;
        }
        self.array(ENVIRON)?;
        if self.program.sources.has_extension("fnmatch") {
            self.define_fnmatch_flags()?;
        }
        let arguments = std::iter::once(self.cx.name().as_bytes())
            .chain(invocation.arguments.iter().map(Vec::as_slice));
        for (index, argument) in arguments.enumerate() {
            tick()?;
            self.array(ARGV)?
                .borrow_mut()
                .set(index, Value::input(argument)?)?;
        }
        self.set(ARGC, (invocation.arguments.len() + 1).into())?;
        if self.program.mentions(ENVIRON) {
            self.import_environment()?;
        }
        if self.program.mentions(PROCINFO) && self.mode.is_gawk() {
            self.describe_process(invocation.command_line)?;
        }
        for assignment in invocation.assignments {
            if !self.assign_from_outside(assignment)? {
                let name = assignment.split_str("=").next().unwrap_or_default();
                return Err(Error::new(format_args!(
                    "`{}' is not a legal variable name",
                    shown(name)
                )));
            }
        }
        Ok(())
    }

    /// Carries out `NAME=VALUE` from the command line, and tells whether it is of that form.
    pub(super) fn assign_from_outside(&mut self, assignment: &[u8]) -> Result<bool> {
        let Some((name, raw)) = assignment
            .split_once_str("=")
            .filter(|(name, _)| is_name(name))
        else {
            return Ok(false);
        };
        let name = without_default_namespace(name);
        if is_reserved(name, self.mode) {
            return Err(Error::new(format_args!(
                "cannot use gawk builtin `{}' as variable name",
                shown(name)
            )));
        }
        if self.program.function_named(name).is_some() {
            return Err(Error::new(format_args!(
                "cannot use function `{}' as variable name",
                shown(name)
            )));
        }
        let value = match raw {
            [b'@', b'/', pattern @ .., b'/'] if self.mode.is_gawk() => {
                Value::Regex(Text::new(pattern)?)
            }
            _ => Value::Input(unescape(raw, self.mode, |warning| self.warn(warning))?),
        };
        if let Some(variable) = self.program.global_named(name) {
            self.assign_global(variable, value)?;
        }
        Ok(true)
    }

    /// Assigns to a variable that the compiler did not know, and which may be a special one.
    pub(super) fn assign_global(&mut self, variable: Slot, value: Value) -> Result<()> {
        if variable == NF {
            return self
                .record
                .set_field_count(value.number(self.conversion.numerals));
        }
        self.set(variable, value)?;
        self.changed(variable)
    }

    #[inline(never)]
    pub(super) fn changed(&mut self, variable: Slot) -> Result<()> {
        let format = |text: Text| (*text != *DEFAULT_NUMBER_FORMAT.as_bytes()).then_some(text);
        match variable {
            CONVFMT => self.conversion.format = format(self.text(CONVFMT)?),
            OFMT => self.output_conversion.format = format(self.text(OFMT)?),
            OFS => self.record.set_joiner(self.text(OFS)?, &self.conversion)?,
            FPAT | FIELDWIDTHS | IGNORECASE | LINT if !self.mode.is_gawk() => {}
            LINT => self.update_lint()?,
            PREC | ROUNDMODE if self.mode.is_bignum => self.check_precision()?,
            FS | FPAT | FIELDWIDTHS if self.mode.is_csv => {
                self.warn("assignment to FS/FIELDWIDTHS/FPAT has no effect when using --csv")?
            }
            RS if self.mode.is_csv => {
                self.warn("assignment to RS has no effect when using --csv")?
            }
            FS | FPAT | FIELDWIDTHS => {
                self.input.field_rule = variable;
                self.set_process_info("FS", Value::string(NAMES[variable.0 as usize])?)?;
                self.update_splitter()?
            }
            RS => self.update_terminator()?,
            IGNORECASE if self.ignores_case != self.is_true(IGNORECASE)? => {
                self.ignores_case ^= true;
                self.regexes.fill(None);
                if !self.mode.is_csv {
                    self.update_terminator()?
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn update_terminator(&mut self) -> Result<()> {
        let is_regex = matches!(self.value(RS), Value::Regex(_));
        self.input.terminator = match self.text(RS)?[..] {
            [] => Terminator::BlankLines,
            [byte] if !is_regex => Terminator::Byte(byte),
            [first, ..] if !self.mode.is_gawk() => Terminator::Byte(first),
            _ => Terminator::Pattern(self.regex(RS)?),
        };
        self.update_splitter()
    }

    fn update_splitter(&mut self) -> Result<()> {
        let rule = self.input.field_rule;
        let splitter = match rule {
            FPAT => Splitter::Content(self.regex(FPAT)?),
            FIELDWIDTHS => Splitter::widths(&self.text(FIELDWIDTHS)?, self.mode.is_utf8)?,
            _ => match (self.separator(FS)?, &self.input.terminator) {
                (Splitter::Bytes(byte, _), Terminator::BlankLines) => Splitter::Bytes(byte, b'\n'),
                (splitter, _) => splitter,
            },
        };
        self.record.set_splitter(splitter)
    }

    /// The splitter for `FS`, or for the third argument of `split`.
    #[inline]
    pub(super) fn separator(&mut self, slot: Slot) -> Result<Splitter> {
        let text = self.view(slot)?;
        let is_default = slot == FS && **text == *b" ";
        let is_regex =
            matches!(self.value(slot), Value::Regex(_)) && !text.is_empty() && !is_default;
        match Splitter::plain(&text, self.mode.is_utf8).filter(|_| !is_regex) {
            Some(splitter) => Ok(splitter),
            None => self.regex(slot).map(Splitter::Separator),
        }
    }
}

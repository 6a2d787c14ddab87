//! The built-in functions.

mod arrays;
mod loaded;
mod math;
mod patterns;
mod random;
mod strings;
mod system;
mod time;
mod translation;

use vbash_kernel::{Result, tick};

pub(super) use self::random::Random;
pub(super) use self::strings::change_case;
pub(super) use self::translation::TextDomains;
use super::Machine;
use crate::awk::builtin::Builtin;
use crate::awk::bytecode::Slot;
use crate::awk::data::{Text, Value};

impl Machine<'_> {
    /// The parser has checked the number of arguments.
    pub(super) fn builtin(&mut self, builtin: Builtin, to: Slot, arguments: &[Slot]) -> Result<()> {
        use Builtin::*;
        tick()?;

        let optional = |index: usize| arguments.get(index).copied();
        let result = match builtin {
            Math(function) if self.mode.is_bignum => {
                match self.exact_function(function, arguments)? {
                    Some(exact) => exact,
                    None => Value::Number(self.math(function, arguments)?),
                }
            }
            Math(function) => Value::Number(self.math(function, arguments)?),
            Rand => Value::Number(self.random.fraction()),
            Srand => Value::Number(self.seed(optional(0))?),
            Length => self.length(arguments[0])?.into(),
            Substr => Value::String(self.substring(arguments[0], arguments[1], optional(2))?),
            Index => self.index(arguments[0], arguments[1])?.into(),
            Tolower | Toupper => Value::String(change_case(
                &self.text(arguments[0])?,
                builtin == Toupper,
                self.mode.is_utf8,
            )?),
            Sprintf => {
                let mut text = Text::EMPTY;
                self.format("sprintf", arguments, &mut text)
                    .map(|()| Value::String(text))?
            }
            Strtonum => self.string_to_number(arguments[0])?,
            Match => self
                .find_match(arguments[0], arguments[1], optional(2))?
                .into(),
            Sub | Gsub => self
                .substitute(arguments[0], arguments[1], arguments[2], builtin == Gsub)?
                .into(),
            Gensub => Value::String(self.substitute_generally(
                arguments[0],
                arguments[1],
                arguments[2],
                arguments[3],
            )?),
            Split | Patsplit => self
                .split(
                    builtin,
                    arguments[0],
                    arguments[1],
                    optional(2),
                    optional(3),
                )?
                .into(),
            Asort | Asorti => self
                .sort(builtin, arguments[0], optional(1), optional(2))?
                .into(),
            Isarray => usize::from(self.value(arguments[0]).is_array()).into(),
            Typeof => Value::string(self.type_of(arguments[0], optional(1))?)?,
            Mkbool => Value::Bool(self.is_true(arguments[0])?),
            Loaded(function) => self.loaded(function, arguments)?,
            Bindtextdomain => Value::String(self.bind_text_domain(arguments[0], optional(1))?),
            Dcgettext | Dcngettext => Value::String(self.translate(builtin, arguments)?),
            Close => Value::Number(self.close(arguments[0], optional(1))?),
            Fflush => Value::Number(self.flush(optional(0))?),
            System => Value::Number(self.system(arguments[0])?),
            Systime => Value::Number(self.cx.now().as_second() as f64),
            Strftime => Value::String(self.format_time(optional(0), optional(1), optional(2))?),
            Mktime => Value::Number(self.make_time(arguments[0], optional(1))?),
        };
        self.set(to, result)
    }
}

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
use crate::awk::data::Value;

impl Machine<'_> {
    /// The parser has checked the number of arguments.
    #[inline(always)]
    pub(super) fn builtin(&mut self, builtin: Builtin, to: Slot, arguments: &[Slot]) -> Result<()> {
        use Builtin::*;
        let optional = |index: usize| arguments.get(index).copied();
        let count = match builtin {
            Substr => return self.substring(to, arguments[0], arguments[1], optional(2)),
            Tolower | Toupper => return self.convert_case(to, arguments[0], builtin == Toupper),
            Sprintf => {
                self.format("sprintf", arguments)?;
                return self.set_built(to);
            }
            Length => self.length(arguments[0])?,
            Index => self.index(arguments[0], arguments[1])?,
            Match => self.find_match(arguments[0], arguments[1], optional(2))?,
            Sub | Gsub => {
                self.substitute(arguments[0], arguments[1], arguments[2], builtin == Gsub)?
            }
            Split | Patsplit => self.split(
                builtin,
                arguments[0],
                arguments[1],
                optional(2),
                optional(3),
            )?,
            _ => return self.other_builtin(builtin, to, arguments),
        };
        self.set_number(to, count as i64 as f64)
    }

    /// Those that programs call less often.
    #[inline(never)]
    fn other_builtin(&mut self, builtin: Builtin, to: Slot, arguments: &[Slot]) -> Result<()> {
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
            Math(function) => return self.set_number(to, self.math(function, arguments)?),
            Rand => {
                let fraction = self.random.fraction();
                return self.set_number(to, fraction);
            }
            Srand => Value::Number(self.seed(optional(0))?),
            Strtonum => self.string_to_number(arguments[0])?,
            Gensub => {
                self.substitute_generally(arguments[0], arguments[1], arguments[2], arguments[3])?;
                return self.set_built(to);
            }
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
            Substr | Tolower | Toupper | Sprintf | Length | Index | Match | Sub | Gsub | Split
            | Patsplit => {
                unreachable!("`builtin` runs these")
            }
        };
        self.set(to, result)
    }
}

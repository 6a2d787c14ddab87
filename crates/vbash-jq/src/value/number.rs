//! Numbers: doubles, and literals, which keep their digits until they take part in arithmetic.

use std::cmp::Ordering;
use std::rc::Rc;

use vbash_kernel::{Lease, or_unwind};

use super::Text;
use super::plain::{PlainDecimal, plain_text};

/// A decimal with this many digits survives the trip through a double.
const SAFE_DIGITS: usize = 15;
const MAX_EXPONENT: i64 = 999_999_999;

/// A number.
#[derive(Clone)]
pub struct Number(Form);

#[derive(Clone)]
enum Form {
    Computed(f64),
    /// A whole literal that prints as its double does.
    Short(f64),
    /// Any other [`PlainDecimal`].
    Plain {
        value: f64,
        low_bits: u32,
        scale: u8,
    },
    Long(Rc<Literal>),
}

struct Literal {
    value: f64,
    text: Text,
    _lease: Lease,
}

impl Number {
    /// Reads a decimal number, `NaN` or `Infinity`.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        match PlainDecimal::scan(text) {
            Some(plain) if plain.len() == text.len() => Some(plain.to_number()),
            _ => Self::parse_long(text),
        }
    }

    #[inline]
    pub(super) fn whole_literal(value: f64) -> Self {
        Self(Form::Short(value))
    }

    #[inline]
    pub(super) fn plain_literal(value: f64, low_bits: u32, scale: u8) -> Self {
        Self(Form::Plain {
            value,
            low_bits,
            scale,
        })
    }

    /// Reads a whole number in another base.
    pub(crate) fn parse_radix(digits: &str, radix: u32) -> Option<Self> {
        Self::parse(
            itoa::Buffer::new()
                .format(u128::from_str_radix(digits, radix).ok()?)
                .as_bytes(),
        )
    }

    fn parse_long(text: &[u8]) -> Option<Self> {
        let value: f64 = str::from_utf8(text).ok()?.parse().ok()?;
        Some(Self(
            match Decimal::parse(text).filter(|decimal| decimal.magnitude() <= MAX_EXPONENT) {
                Some(decimal) => {
                    let _lease = or_unwind(Lease::new(size_of::<Literal>() * 2));
                    Form::Long(Rc::new(Literal {
                        value,
                        text: decimal.to_text(),
                        _lease,
                    }))
                }
                None => Form::Computed(value),
            },
        ))
    }

    pub(crate) fn integer_literal(value: isize) -> Self {
        Self(Form::Short(value as f64))
    }

    /// The integer, if this is a literal that is written as one.
    pub(crate) fn as_integer_literal(&self) -> Option<i32> {
        if let Form::Short(value) = self.0 {
            Some(value as i32).filter(|&whole| f64::from(whole) == value)
        } else {
            None
        }
    }

    /// The nearest double.
    #[inline]
    pub fn value(&self) -> f64 {
        match &self.0 {
            Form::Computed(value) | Form::Short(value) | Form::Plain { value, .. } => *value,
            Form::Long(literal) => literal.value,
        }
    }

    pub(crate) fn negated(&self) -> Self {
        match &self.0 {
            Form::Computed(value) => Self(Form::Computed(-value)),
            Form::Short(value) => Self(Form::Short(0.0 - value)),
            &Form::Plain {
                value,
                low_bits,
                scale,
            } => Self::plain_literal(0.0 - value, low_bits, scale),
            Form::Long(literal) => {
                let is_zero =
                    Decimal::parse(&literal.text).is_some_and(|decimal| decimal.digits.is_empty());
                let unsigned = literal.text.strip_prefix(b"-");
                let mut text = Text::from(if unsigned.is_some() || is_zero {
                    ""
                } else {
                    "-"
                });
                text.push(unsigned.unwrap_or(&literal.text));
                Self::parse(&text).unwrap_or_else(|| self.clone())
            }
        }
    }

    /// Orders two numbers, neither of them NaN. Two literals compare by their digits, and so does any pair if
    /// `is_total`, as sorting needs.
    #[inline]
    pub(super) fn compare(&self, other: &Self, is_total: bool) -> Ordering {
        let order = self
            .value()
            .partial_cmp(&other.value())
            .unwrap_or(Ordering::Equal);
        if order.is_ne() {
            return order;
        }
        let needs_digits = match (&self.0, &other.0) {
            (Form::Computed(_) | Form::Short(_), Form::Computed(_) | Form::Short(_)) => false,
            (Form::Computed(_), _) | (_, Form::Computed(_)) => is_total,
            // The same double with the same last digits.
            (
                Form::Plain {
                    low_bits, scale, ..
                },
                Form::Plain {
                    low_bits: other_bits,
                    scale: other_scale,
                    ..
                },
            ) => (low_bits, scale) != (other_bits, other_scale),
            _ => true,
        };
        if needs_digits {
            self.compare_digits(other)
        } else {
            order
        }
    }

    fn compare_digits(&self, other: &Self) -> Ordering {
        let decimals = Decimal::parse(&self.to_text()).zip(Decimal::parse(&other.to_text()));
        decimals.map_or(Ordering::Equal, |(left, right)| left.compare(&right))
    }

    /// The integer that it is printed as, if it is a small one.
    #[inline]
    pub(crate) fn as_printed_integer(&self) -> Option<i64> {
        match self.0 {
            Form::Computed(value) | Form::Short(value) => small_integer(value),
            _ => None,
        }
    }

    /// As jq prints it.
    pub fn to_text(&self) -> Text {
        match self.0 {
            Form::Long(ref literal) => literal.text.clone(),
            Form::Plain {
                value,
                low_bits,
                scale,
            } => plain_text(value, low_bits, scale),
            Form::Computed(value) | Form::Short(value) => format_double(value),
        }
    }
}

impl From<f64> for Number {
    #[inline]
    fn from(value: f64) -> Self {
        Self(Form::Computed(value))
    }
}

#[inline]
fn small_integer(value: f64) -> Option<i64> {
    let whole = value as i64;
    let is_small = whole as f64 == value && value.abs() < 1e15;
    (is_small && (whole != 0 || value.is_sign_positive())).then_some(whole)
}

fn format_double(value: f64) -> Text {
    if let Some(whole) = small_integer(value) {
        return itoa::Buffer::new().format(whole).into();
    }
    if value.is_nan() {
        return "null".into();
    }
    let value = value.clamp(f64::MIN, f64::MAX);
    if value == 0.0 || (1e-4..1e15).contains(&value.abs()) {
        return value.to_string().as_str().into();
    }
    let scientific = format!("{value:e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: isize = exponent.parse().unwrap_or_default();
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).count();
    let is_plain = (0..(digits + SAFE_DIGITS) as isize).contains(&exponent);
    if is_plain {
        value.to_string()
    } else {
        format!("{mantissa}e{exponent:+03}")
    }
    .as_str()
    .into()
}

/// `digits`, without leading zeros, times ten to the `exponent`.
struct Decimal {
    is_negative: bool,
    digits: Text,
    exponent: i64,
}

impl Decimal {
    /// Reads text that is known to be a double. It fails for NaN and infinity.
    fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?;
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let mantissa = Some(mantissa.trim_start_matches(['-', '+']))
            .filter(|rest| !rest.starts_with(char::is_alphabetic))?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut digits = Text::from(whole.trim_start_matches('0'));
        digits.push(
            if digits.is_empty() {
                fraction.trim_start_matches('0')
            } else {
                fraction
            }
            .as_bytes(),
        );
        let exponent = i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64;
        Some(Self {
            is_negative: text.starts_with('-'),
            digits,
            exponent,
        })
    }

    /// The power of ten of the first digit.
    fn magnitude(&self) -> i64 {
        self.exponent + self.digits.len().max(1) as i64 - 1
    }

    fn compare(&self, other: &Self) -> Ordering {
        let sign = |decimal: &Self| {
            i8::from(!decimal.digits.is_empty()) * if decimal.is_negative { -1 } else { 1 }
        };
        if sign(self) != sign(other) || sign(self) == 0 {
            return sign(self).cmp(&sign(other));
        }
        let order = self.size().cmp(&other.size());
        if self.is_negative {
            order.reverse()
        } else {
            order
        }
    }

    fn size(&self) -> (i64, &[u8]) {
        let zeros = self
            .digits
            .iter()
            .rev()
            .take_while(|&&digit| digit == b'0')
            .count();
        (self.magnitude(), &self.digits[..self.digits.len() - zeros])
    }

    /// The "scientific string" of the General Decimal Arithmetic specification.
    fn to_text(&self) -> Text {
        let digits: &[u8] = if self.digits.is_empty() {
            b"0"
        } else {
            &self.digits
        };
        let magnitude = self.magnitude();
        let is_plain = self.exponent <= 0 && magnitude >= -6;
        let mut text = Text::from(if self.is_negative { "-" } else { "" });
        if is_plain && magnitude < 0 {
            text.push(&b"0.00000"[..magnitude.unsigned_abs() as usize + 1]);
            text.push(digits);
            return text;
        }
        let (whole, fraction) = digits.split_at(if is_plain { magnitude as usize + 1 } else { 1 });
        text.push(whole);
        if !fraction.is_empty() {
            text.push(b".");
            text.push(fraction);
        }
        if !is_plain {
            text.push(format!("E{magnitude:+}").as_bytes());
        }
        text
    }
}

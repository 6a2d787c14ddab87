//! `%f`, `%e`, `%g` and `%a`, for C's `double` and x86's `long double`.

use vbash_kernel::{Result, tick_bytes};

use super::decimal::{Binary, Decimal, rounds_up};
use super::{Sink, Spec};

const DEFAULT_PRECISION: usize = 6;

/// A number to print. `From<f64>` gives a `double`, and [`parse`](Self::parse) the `long double` that bash and
/// coreutils use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float {
    pub(super) is_negative: bool,
    pub(super) magnitude: Magnitude,
    /// The mantissa's bits after the first digit that `%a` prints.
    pub(super) fraction_bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Magnitude {
    Finite(Binary),
    Infinite,
    NotANumber,
}

impl Float {
    /// Roughly the nearest `double`.
    pub fn to_f64(self) -> f64 {
        let size = match self.magnitude {
            // In two steps, since the power alone may be out of range.
            Magnitude::Finite(Binary { mantissa, exponent }) => {
                mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
            }
            Magnitude::Infinite => f64::INFINITY,
            Magnitude::NotANumber => f64::NAN,
        };
        if self.is_negative { -size } else { size }
    }

    /// A number above zero that sorts as this one does, with NaN first. Its upper half holds the leading bits.
    pub fn rank(self) -> u128 {
        const ZERO: u128 = 1 << 127;
        const EXPONENT_BIAS: i32 = 1 << 15;
        const EXPONENT_SHIFT: u32 = 110;
        let size = match self.magnitude {
            Magnitude::NotANumber => return 1 + u128::from(self.is_negative),
            Magnitude::Infinite => 1 << 126,
            Magnitude::Finite(Binary { mantissa: 0, .. }) => 0,
            Magnitude::Finite(Binary { mantissa, exponent }) => {
                let idle_bits = mantissa.leading_zeros();
                let exponent = (exponent - idle_bits as i32 + EXPONENT_BIAS) as u128;
                let mantissa = u128::from(mantissa << idle_bits);
                exponent << EXPONENT_SHIFT | mantissa << (EXPONENT_SHIFT - u64::BITS)
            }
        };
        if self.is_negative {
            ZERO - size
        } else {
            ZERO + size
        }
    }
}

impl From<f64> for Float {
    fn from(value: f64) -> Self {
        const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
        const LEAST_EXPONENT: i32 = f64::MIN_EXP - f64::MANTISSA_DIGITS as i32;
        let fraction = value.to_bits() & ((1 << FRACTION_BITS) - 1);
        let magnitude = match (value.abs().to_bits() >> FRACTION_BITS) as i32 {
            _ if value.is_nan() => Magnitude::NotANumber,
            _ if value.is_infinite() => Magnitude::Infinite,
            _ if value == 0.0 => Magnitude::Finite(Binary {
                mantissa: 0,
                exponent: 0,
            }),
            0 => Magnitude::Finite(Binary {
                mantissa: fraction,
                exponent: LEAST_EXPONENT,
            }),
            biased => Magnitude::Finite(Binary {
                mantissa: fraction | 1 << FRACTION_BITS,
                exponent: LEAST_EXPONENT + biased - 1,
            }),
        };
        Self {
            is_negative: value.is_sign_negative(),
            magnitude,
            fraction_bits: FRACTION_BITS,
        }
    }
}

impl Spec {
    /// `%e`, `%g`, `%a` or their capitals, and `%f` for any other `conversion`.
    pub fn float(
        &self,
        conversion: u8,
        value: impl Into<Float>,
        out: &mut impl Sink,
    ) -> Result<()> {
        let value = value.into();
        let (sign, is_capital) = (
            self.sign(value.is_negative),
            conversion.is_ascii_uppercase(),
        );
        let Magnitude::Finite(binary) = value.magnitude else {
            let words = if value.magnitude == Magnitude::Infinite {
                [b"inf", b"INF"]
            } else {
                [b"nan", b"NAN"]
            };
            let word = words[usize::from(is_capital)];
            return Self {
                zero_pad: false,
                ..*self
            }
            .number(sign, word.len(), out, |out| out.put(word));
        };
        tick_bytes(binary.exponent.unsigned_abs() as usize * 4)?;
        let precision = self.precision.unwrap_or(DEFAULT_PRECISION);
        match conversion.to_ascii_lowercase() {
            b'a' => self.hexadecimal(sign, binary, value.fraction_bits, is_capital, out),
            b'e' => self.scientific(
                sign,
                &binary.with_significant(precision.saturating_add(1)),
                precision,
                is_capital,
                out,
            ),
            b'g' => self.general(
                sign,
                binary,
                precision.clamp(1, i32::MAX as usize),
                is_capital,
                out,
            ),
            _ => self.fixed(sign, &binary.with_places(precision), precision, b"", out),
        }
    }

    fn general(
        &self,
        sign: &[u8],
        binary: Binary,
        count: usize,
        is_capital: bool,
        out: &mut impl Sink,
    ) -> Result<()> {
        let mut decimal = binary.with_significant(count);
        while decimal.digits.last() == Some(&b'0') {
            decimal.digits.pop();
        }
        let shown = if self.alternate {
            count
        } else {
            decimal.digits.len().max(1)
        };
        if (-4..count as i64).contains(&decimal.exponent) {
            self.fixed(
                sign,
                &decimal,
                (shown as i64 - 1 - decimal.exponent).max(0) as usize,
                b"",
                out,
            )
        } else {
            self.scientific(sign, &decimal, shown - 1, is_capital, out)
        }
    }

    fn scientific(
        &self,
        sign: &[u8],
        decimal: &Decimal,
        places: usize,
        is_capital: bool,
        out: &mut impl Sink,
    ) -> Result<()> {
        let suffix = format!(
            "{}{:+03}",
            if is_capital { 'E' } else { 'e' },
            decimal.exponent
        );
        self.fixed(
            sign,
            &Decimal {
                digits: decimal.digits.clone(),
                exponent: 0,
            },
            places,
            suffix.as_bytes(),
            out,
        )
    }

    fn fixed(
        &self,
        sign: &[u8],
        decimal: &Decimal,
        places: usize,
        suffix: &[u8],
        out: &mut impl Sink,
    ) -> Result<()> {
        let whole_len = (decimal.exponent + 1).max(0) as usize;
        let (whole, fraction) = decimal.digits.split_at(whole_len.min(decimal.digits.len()));
        let leading_zeros = ((-decimal.exponent - 1).max(0) as usize).min(places);
        let fraction = &fraction[..fraction.len().min(places - leading_zeros)];
        let point: &[u8] = if places > 0 || self.alternate {
            b"."
        } else {
            b""
        };
        let len = places.saturating_add(whole_len.max(1) + point.len() + suffix.len());
        self.number(sign, len, out, |out| {
            out.put(whole)?;
            out.fill(b'0', whole_len.max(1) - whole.len())?;
            out.put(point)?;
            out.fill(b'0', leading_zeros)?;
            out.put(fraction)?;
            out.fill(b'0', places - leading_zeros - fraction.len())?;
            out.put(suffix)
        })
    }

    fn hexadecimal(
        &self,
        sign: &[u8],
        binary: Binary,
        fraction_bits: u32,
        is_capital: bool,
        out: &mut impl Sink,
    ) -> Result<()> {
        let all_places = fraction_bits / 4;
        let needed = all_places.saturating_sub(binary.mantissa.trailing_zeros() / 4);
        let places = self.precision.unwrap_or(needed as usize);
        let kept = places.min(all_places as usize);
        let unit = 1u128 << (fraction_bits - 4 * kept as u32);
        let (quotient, remainder) = (
            u128::from(binary.mantissa) / unit,
            u128::from(binary.mantissa) % unit,
        );
        let rounded =
            quotient + u128::from(rounds_up((2 * remainder).cmp(&unit), quotient % 2 == 1));
        let mut digits = format!("{rounded:0len$x}", len = kept + 1);
        let mut exponent = if binary.mantissa == 0 {
            0
        } else {
            binary.exponent + fraction_bits as i32
        };
        if digits.len() > kept + 1 {
            exponent += 4;
            digits.pop();
        }
        let cased = |text: &[u8]| {
            if is_capital {
                text.to_ascii_uppercase()
            } else {
                text.to_vec()
            }
        };
        let decimal = Decimal {
            digits: cased(digits.as_bytes()).into(),
            exponent: 0,
        };
        let suffix = cased(format!("p{exponent:+}").as_bytes());
        self.fixed(
            &cased(&[sign, b"0x"].concat()),
            &decimal,
            places,
            &suffix,
            out,
        )
    }
}

//! Reads and writes numbers such as `1.5Ki`, as exact fractions.

use num_bigint::BigUint;
use num_traits::{ToPrimitive, Zero};
use vbash_toolkit::framework::prelude::*;

const UNITS: &str = "KMGTPEZY";
const MAX_DIGITS: usize = 27;
const MAX_UNSCALED_DIGITS: usize = 19;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Scale {
    #[default]
    None,
    Auto,
    Si,
    Iec,
    IecWithI,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Rounding {
    Up,
    Down,
    #[default]
    FromZero,
    TowardsZero,
    Nearest,
}

pub(super) struct Amount {
    is_negative: bool,
    pub(super) numerator: BigUint,
    pub(super) denominator: BigUint,
    /// How many decimals were typed, if no unit was.
    places: usize,
}

fn power(base: u32, exponent: usize) -> BigUint {
    BigUint::from(base).pow(exponent as u32)
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

impl Amount {
    pub(super) fn parse(text: &[u8], scale: Scale) -> Result<Self> {
        let fault = |problem: &str, tail: &str| {
            Error::new(format_args!("{problem}: {}{tail}", quote_value(text)))
        };
        let (whole, rest) = split_digits(text.strip_prefix(b"-").unwrap_or(text));
        let (fraction, suffix) = rest
            .strip_prefix(b".")
            .map_or((&b""[..], rest), split_digits);
        if fraction.is_empty() && (whole.is_empty() || rest.starts_with(b".")) {
            return Err(fault("invalid number", ""));
        }
        if whole
            .trim_start_with(|c| c == '0')
            .len()
            .max(fraction.len())
            > MAX_DIGITS
        {
            return Err(fault("value too large to be converted", ""));
        }
        let digits = BigUint::parse_bytes(&[whole, fraction].concat(), 10).unwrap_or_default();
        let mut amount = Self {
            is_negative: text.starts_with(b"-"),
            numerator: digits,
            denominator: power(10, fraction.len()),
            places: fraction.len(),
        };
        let Some((&unit, rest)) = suffix.trim_ascii_start().split_first() else {
            return Ok(amount);
        };
        let exponent = UNITS
            .find(char::from(unit))
            .ok_or_else(|| fault("invalid suffix in input", ""))?
            + 1;
        let (base, rest) = match (scale, rest) {
            (Scale::None, _) => {
                return Err(fault(
                    "rejecting suffix in input",
                    " (consider using --from)",
                ));
            }
            (Scale::Auto | Scale::IecWithI, [b'i', rest @ ..]) => (1024, rest),
            (Scale::IecWithI, _) => {
                return Err(fault("missing 'i' suffix in input", " (e.g Ki/Mi/Gi)"));
            }
            _ => (if scale == Scale::Iec { 1024 } else { 1000 }, rest),
        };
        if !rest.is_empty() {
            return Err(Error::new(format_args!(
                "invalid suffix in input {}: {}",
                quote_value(text),
                quote_value(rest)
            )));
        }
        amount.numerator *= power(base, exponent);
        amount.places = 0;
        Ok(amount)
    }

    fn whole(&self) -> BigUint {
        &self.numerator / &self.denominator
    }

    fn round(&mut self, places: usize, rounding: Rounding) {
        let scaled = &self.numerator * power(10, places);
        let remainder = &scaled % &self.denominator;
        let grows = match rounding {
            _ if remainder.is_zero() => false,
            Rounding::Up | Rounding::Down => self.is_negative == (rounding == Rounding::Down),
            Rounding::FromZero | Rounding::TowardsZero => rounding == Rounding::FromZero,
            Rounding::Nearest => remainder * 2u8 >= self.denominator,
        };
        (self.numerator, self.denominator) = (
            scaled / &self.denominator + u8::from(grows),
            power(10, places),
        );
    }

    fn approximation(&self) -> f64 {
        let size = self.numerator.to_f64().unwrap_or(f64::MAX)
            / self.denominator.to_f64().unwrap_or(f64::MAX);
        if self.is_negative && size > 0.0 {
            -size
        } else {
            size
        }
    }

    fn too_large(&self, advice: &str) -> Result<Error> {
        let mut shown = Vec::new();
        vbash_toolkit::format::Spec::default().float(b'g', self.approximation(), &mut shown)?;
        Ok(Error::new(format_args!(
            "value too large to be printed: '{}' ({advice})",
            shown.as_bstr()
        )))
    }

    /// The number, and its unit.
    pub(super) fn show(
        mut self,
        scale: Scale,
        places: Option<usize>,
        rounding: Rounding,
    ) -> Result<(String, String)> {
        let digits = self.whole().to_string().len();
        if scale == Scale::None {
            let places = places.unwrap_or(self.places);
            if digits.saturating_add(places) > MAX_UNSCALED_DIGITS {
                return Err(self.too_large("consider using --to")?);
            }
            self.round(places, rounding);
            let digits = format!("{:0>1$}", self.numerator.to_string(), places + 1);
            let (whole, fraction) = digits.split_at(digits.len() - places);
            let sign = if self.approximation() < 0.0 { "-" } else { "" };
            return Ok((
                format!(
                    "{sign}{whole}{}{fraction}",
                    if places > 0 { "." } else { "" }
                ),
                String::new(),
            ));
        }
        if digits > MAX_DIGITS {
            return Err(self.too_large("cannot handle values > 999Y")?);
        }
        let base = if scale == Scale::Si { 1000 } else { 1024 };
        let mut exponent = self.reduce(base);
        self.round(
            places.map_or(usize::from(self.whole() < 10u8.into()), |places| {
                places.min(3 * exponent)
            }),
            rounding,
        );
        exponent += self.reduce(base);
        let places = places.unwrap_or(usize::from(exponent > 0 && self.whole() < 10u8.into()));
        let unit = match exponent
            .checked_sub(1)
            .map(|index| UNITS.get(index..=index))
        {
            None => String::new(),
            Some(None) => {
                return Err(Error::new(
                    "value too large to be printed (cannot handle values > 999Y)",
                ));
            }
            Some(Some(letter)) => format!(
                "{letter}{}",
                if scale == Scale::IecWithI { "i" } else { "" }
            ),
        };
        Ok((format!("{:.places$}", self.approximation()), unit))
    }

    /// Divides it by `base` until it is smaller, and tells how often.
    fn reduce(&mut self, base: u32) -> usize {
        let mut exponent = 0;
        while self.whole() >= base.into() {
            self.denominator *= base;
            exponent += 1;
        }
        exponent
    }
}

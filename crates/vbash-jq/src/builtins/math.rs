//! C's mathematical functions.

use super::{Native, Outputs};
use crate::{Outcome, Value};

/// `jn` and `yn` take time in proportion to their order, and do not tick.
const MAX_BESSEL_ORDER: f64 = 100_000.0;

macro_rules! natives {
    (unary: $($unary:literal $apply1:expr),*; binary: $($binary:literal $apply2:expr),*; $($other:expr,)*) => {
        pub(super) const NATIVES: &[Native] = &[
            $(function!($unary, |input| unary(&input, $apply1)),)*
            $(function!($binary, |_, left, right| binary(&left, &right, $apply2)),)*
            $($other,)*
        ];
    };
}

natives! {
    unary:
    "floor" f64::floor, "ceil" f64::ceil, "round" f64::round, "trunc" f64::trunc, "fabs" f64::abs,
    "rint" f64::round_ties_even, "nearbyint" f64::round_ties_even, "sqrt" f64::sqrt, "cbrt" libm::cbrt,
    "exp" f64::exp, "exp2" f64::exp2, "exp10" |power| 10f64.powf(power), "expm1" f64::exp_m1,
    "log" f64::ln, "log2" f64::log2, "log10" f64::log10, "log1p" f64::ln_1p, "logb" logb, "significand" significand,
    "sin" f64::sin, "cos" f64::cos, "tan" f64::tan, "asin" f64::asin, "acos" f64::acos, "atan" f64::atan,
    "sinh" f64::sinh, "cosh" f64::cosh, "tanh" f64::tanh, "asinh" libm::asinh, "acosh" libm::acosh, "atanh" libm::atanh,
    "gamma" libm::lgamma, "lgamma" libm::lgamma, "tgamma" libm::tgamma, "erf" libm::erf, "erfc" libm::erfc,
    "j0" libm::j0, "j1" libm::j1, "y0" libm::y0, "y1" libm::y1;
    binary:
    "pow" f64::powf, "atan2" f64::atan2, "hypot" f64::hypot, "copysign" f64::copysign, "fdim" libm::fdim,
    "fmax" f64::max, "fmin" f64::min, "fmod" libm::fmod, "remainder" libm::remainder, "drem" libm::remainder,
    "nextafter" libm::nextafter, "nexttoward" libm::nextafter, "ldexp" scale, "scalb" scale, "scalbln" scale;
    function!("jn", |_, order, at| bessel(&order, &at, libm::jn)),
    function!("yn", |_, order, at| bessel(&order, &at, libm::yn)),
    function!("fma", |_, left, right, addend| Ok(number(&left)?.mul_add(number(&right)?, number(&addend)?).into())),
    function!("frexp", |input| Ok(pair(libm::frexp(number(&input)?)))),
    function!("modf", |input| Ok(pair(libm::modf(number(&input)?)))),
    function!("lgamma_r", |input| Ok(pair(libm::lgamma_r(number(&input)?)))),
    function!("infinite", |_| Ok(f64::INFINITY.into())),
    function!("nan", |_| Ok(f64::NAN.into())),
    function!("isinfinite", |input| Ok(input.as_f64().is_some_and(f64::is_infinite).into())),
    function!("isnan", |input| Ok(input.as_f64().is_some_and(f64::is_nan).into())),
    function!("isnormal", |input| Ok(input.as_f64().is_some_and(f64::is_normal).into())),
}

fn number(value: &Value) -> Outcome<f64> {
    value.as_f64().ok_or_else(|| value.error("number required"))
}

fn unary(value: &Value, apply: fn(f64) -> f64) -> Outcome {
    Ok(apply(number(value)?).into())
}

fn binary(left: &Value, right: &Value, apply: fn(f64, f64) -> f64) -> Outcome {
    Ok(apply(number(left)?, number(right)?).into())
}

fn pair((first, second): (f64, impl Into<f64>)) -> Value {
    [first, second.into()]
        .into_iter()
        .map(Value::from)
        .collect()
}

fn logb(value: f64) -> f64 {
    if value == 0.0 || !value.is_finite() {
        value.abs().ln()
    } else {
        libm::ilogb(value).into()
    }
}

fn significand(value: f64) -> f64 {
    libm::frexp(value).0 * 2.0
}

fn scale(value: f64, power: f64) -> f64 {
    libm::scalbn(value, power as i32)
}

fn bessel(order: &Value, at: &Value, apply: fn(i32, f64) -> f64) -> Outcome {
    if number(order)?.abs() > MAX_BESSEL_ORDER {
        return Err(order.error("is too high an order for a Bessel function"));
    }
    crate::tick_bytes(usize::MAX);
    Ok(apply(number(order)? as i32, number(at)?).into())
}

//! `factor`: trial division, then the Miller-Rabin test and Pollard's rho method.

use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::ToPrimitive;
use vbash_toolkit::framework::prelude::*;

use super::big;

pub(super) static FACTOR: Tool<()> = Tool::new(
    "factor",
    "[NUMBER]...",
    "Print the prime factors of each number, or of those in standard input",
    opt_table![],
    run,
);

/// As witnesses, the first 12 settle every 64-bit number.
const SMALL_PRIMES: [u8; 25] = [
    2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 89, 97,
];
/// What they leave of a number is prime, if it is less than this.
const FIRST_MISSED_COMPOSITE: u16 = 101 * 101;
/// The steps of the rho method that share one search for a common divisor.
const BATCH: u64 = 64;
/// Output goes in whole lines, and in pieces that a pipe takes at once, so that several factors can share one.
const WHOLE_LINES_BYTES: usize = 2048;

fn run(cx: &Context, (): (), numbers: Operands) -> Result<()> {
    if !numbers.is_empty() {
        return numbers
            .iter()
            .try_for_each(|number| print_factors(cx, number));
    }
    let mut input = cx.input(b"-")?;
    while let Some(line) = input.line()? {
        line.fields_with(|c| matches!(c, ' ' | '\t' | '\n'))
            .try_for_each(|number| print_factors(cx, number))?;
    }
    Ok(())
}

fn print_factors(cx: &Context, text: &[u8]) -> Result<()> {
    let digits = text.trim_start_with(|c| c == ' ');
    let Some(number) = big::parse_decimal(digits.strip_prefix(b"+").unwrap_or(digits))? else {
        return cx.report(Error::new(format_args!(
            "{} is not a valid positive integer",
            quote_value(text)
        )));
    };
    match number.to_u64() {
        Some(small) => print_line(&cx.out, &small),
        None => print_line(&cx.out, &number),
    }
}

fn print_line<N: Natural>(out: &Output, number: &N) -> Result<()> {
    let factors = prime_factors(number.clone())?;
    number.print(out)?;
    out.byte(b':')?;
    factors
        .iter()
        .try_for_each(|factor| out.byte(b' ').and_then(|()| factor.print(out)))?;
    out.byte(b'\n')?;
    if out.buffered_len() >= WHOLE_LINES_BYTES {
        out.flush()?;
    }
    Ok(())
}

/// A machine word or a big integer. The methods tick.
trait Natural: Integer + Clone + From<u16> {
    const WITNESSES: usize;
    fn divide(&self, divisor: &Self) -> Result<(Self, Self)>;
    fn multiply_modulo(&self, other: &Self, modulus: &Self) -> Result<Self>;
    fn print(&self, out: &Output) -> Result<()>;
}

impl Natural for u64 {
    const WITNESSES: usize = 12;

    fn divide(&self, divisor: &Self) -> Result<(Self, Self)> {
        tick().map(|()| self.div_rem(divisor))
    }

    fn multiply_modulo(&self, other: &Self, modulus: &Self) -> Result<Self> {
        tick().map(|()| (u128::from(*self) * u128::from(*other) % u128::from(*modulus)) as u64)
    }

    fn print(&self, out: &Output) -> Result<()> {
        out.write(itoa::Buffer::new().format(*self).as_bytes())
    }
}

impl Natural for BigUint {
    const WITNESSES: usize = SMALL_PRIMES.len();

    fn divide(&self, divisor: &Self) -> Result<(Self, Self)> {
        big::divide(self, divisor)
    }

    fn multiply_modulo(&self, other: &Self, modulus: &Self) -> Result<Self> {
        Ok(big::divide(&big::multiply(self, other)?, modulus)?.1)
    }

    fn print(&self, out: &Output) -> Result<()> {
        out.write(&big::to_decimal(&self.clone().into())?)
    }
}

fn small_primes<N: Natural>() -> impl Iterator<Item = N> {
    SMALL_PRIMES
        .into_iter()
        .map(|prime| u16::from(prime).into())
}

fn prime_factors<N: Natural>(mut number: N) -> Result<Buffer<N>> {
    let mut factors = Buffer::new();
    for prime in small_primes() {
        while number > N::one()
            && let (quotient, remainder) = number.divide(&prime)?
            && remainder.is_zero()
        {
            factors.push(prime.clone())?;
            number = quotient;
        }
    }
    let mut pending = Vec::from_iter((number > N::one()).then_some(number));
    while let Some(part) = pending.pop() {
        if part < FIRST_MISSED_COMPOSITE.into() || is_prime(&part)? {
            factors.push(part)?;
        } else {
            let divisor = find_divisor(&part)?;
            pending.extend([part.divide(&divisor)?.0, divisor]);
        }
    }
    factors.sort_unstable();
    Ok(factors)
}

fn is_prime<N: Natural>(number: &N) -> Result<bool> {
    let minus_one = number.clone() - N::one();
    let (mut odd_part, mut halvings) = (minus_one.clone(), 0_u64);
    while odd_part.is_even() {
        (odd_part, halvings) = (odd_part.divide(&2.into())?.0, halvings + 1);
    }
    'witnesses: for witness in small_primes().take(N::WITNESSES) {
        let mut power = power_modulo(witness, odd_part.clone(), number)?;
        for squarings in 0..halvings {
            if power == minus_one || (squarings == 0 && power.is_one()) {
                continue 'witnesses;
            }
            power = power.multiply_modulo(&power, number)?;
        }
        return Ok(false);
    }
    Ok(true)
}

fn power_modulo<N: Natural>(mut base: N, mut exponent: N, modulus: &N) -> Result<N> {
    let mut power = N::one();
    while !exponent.is_zero() {
        if exponent.is_odd() {
            power = power.multiply_modulo(&base, modulus)?;
        }
        (base, exponent) = (base.multiply_modulo(&base, modulus)?, exponent / 2.into());
    }
    Ok(power)
}

/// A proper divisor of a composite number.
fn find_divisor<N: Natural>(number: &N) -> Result<N> {
    let (mut increment, mut batch) = (N::one(), BATCH);
    loop {
        let divisor = walk_to_cycle(number, &increment, batch)?;
        if divisor != *number {
            return Ok(divisor);
        }
        // All factors showed up in one batch: try another sequence, in finer steps.
        (increment, batch) = (increment + N::one(), batch.div_ceil(4));
    }
}

/// Follows `x² + increment` until it cycles modulo some divisor of `number`, which may be `number` itself.
fn walk_to_cycle<N: Natural>(number: &N, increment: &N, batch: u64) -> Result<N> {
    let (mut walker, mut landmark, mut product, mut steps) =
        (N::from(2), N::from(2), N::one(), 0_u64);
    loop {
        walker = walker.multiply_modulo(&walker, number)? + increment.clone();
        let distance = (&walker).max(&landmark).clone() - (&walker).min(&landmark).clone();
        product = product.multiply_modulo(&distance, number)?;
        steps += 1;
        if steps.is_multiple_of(batch) {
            let divisor = common_divisor(number.clone(), product.clone())?;
            if !divisor.is_one() {
                return Ok(divisor);
            }
        }
        if steps.is_power_of_two() {
            landmark = walker.clone();
        }
    }
}

fn common_divisor<N: Natural>(mut a: N, mut b: N) -> Result<N> {
    while !b.is_zero() {
        let (_, remainder) = a.divide(&b)?;
        (a, b) = (b, remainder);
    }
    Ok(a)
}

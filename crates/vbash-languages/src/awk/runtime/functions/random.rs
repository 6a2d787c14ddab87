//! `rand` and `srand`. A seed gives the numbers that it gives in gawk: an additive generator behind a shuffle.

use vbash_kernel::Result;

use crate::awk::bytecode::Slot;
use crate::awk::runtime::Machine;

const DEGREE: usize = 63;
const SHUFFLED: usize = 512;
/// The generator's numbers are below this.
const RANGE: f64 = (1u64 << 31) as f64;

pub(in crate::awk::runtime) struct Random {
    seed: i64,
    /// Built at the first `rand`.
    generator: Option<Box<Generator>>,
}

impl Default for Random {
    fn default() -> Self {
        Self {
            seed: 1,
            generator: None,
        }
    }
}

impl Random {
    pub(super) fn fraction(&mut self) -> f64 {
        let generator = self
            .generator
            .get_or_insert_with(|| Box::new(Generator::new(self.seed as u32)));
        loop {
            let (low, high) = (f64::from(generator.next()), f64::from(generator.next()));
            // Adding and taking away a half rounds as gawk does.
            let fraction = (0.5 + (low / RANGE + high) / RANGE) - 0.5;
            if fraction < 1.0 {
                return fraction;
            }
        }
    }
}

impl Machine<'_> {
    /// `srand`, which gives the seed before.
    pub(super) fn seed(&mut self, seed: Option<Slot>) -> Result<f64> {
        let seed = seed.map_or(Ok(self.cx.now().as_second()), |seed| {
            self.number(seed).map(|seed| seed as i64)
        })?;
        Ok(std::mem::replace(
            &mut self.random,
            Random {
                seed,
                generator: None,
            },
        )
        .seed as f64)
    }
}

struct Generator {
    state: [u32; DEGREE],
    position: usize,
    shuffled: [u32; SHUFFLED],
    last: u32,
}

impl Generator {
    fn new(seed: u32) -> Self {
        // Park and Miller's minimal standard generator spreads the seed. It cannot start from zero.
        let spread = |value: u32| {
            (u64::from(if value == 0 { 123_459_876 } else { value }) * 16807 % 0x7fff_ffff) as u32
        };
        let mut value = seed;
        let state = std::array::from_fn(|_| {
            let next = spread(value);
            std::mem::replace(&mut value, next)
        });
        let mut generator = Self {
            state,
            position: 0,
            shuffled: [0; SHUFFLED],
            last: 0,
        };
        generator.shuffled = std::array::from_fn(|_| generator.add());
        generator.last = generator.add();
        for _ in 0..10 * DEGREE {
            generator.next();
        }
        generator
    }

    fn add(&mut self) -> u32 {
        let addend = self.state[self.position];
        self.position = (self.position + 1) % DEGREE;
        self.state[self.position] = self.state[self.position].wrapping_add(addend);
        self.state[self.position] >> 1
    }

    fn next(&mut self) -> u32 {
        let fresh = self.add();
        self.last = std::mem::replace(&mut self.shuffled[self.last as usize % SHUFFLED], fresh);
        self.last
    }
}

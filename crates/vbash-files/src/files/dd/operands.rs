//! `dd`'s operands, such as `bs=1M` and `conv=notrunc`.

use vbash_toolkit::framework::prelude::*;

const CONVERSIONS: &str = "ascii ebcdic ibm block unblock lcase ucase sparse swab sync excl nocreat notrunc noerror fdatasync fsync";
const FLAGS: &str = "append binary text direct directory dsync sync fullblock nonblock noatime nocache noctty nofollow \
    count_bytes skip_bytes seek_bytes";
const EXCLUSIVE: [(&str, &str); 3] = [
    ("block", "unblock"),
    ("lcase", "ucase"),
    ("excl", "nocreat"),
];

#[derive(Default)]
pub(super) struct Plan {
    pub(super) input: Option<Vec<u8>>,
    pub(super) output: Option<Vec<u8>>,
    pub(super) count: Option<Amount>,
    pub(super) skip: Amount,
    pub(super) seek: Amount,
    pub(super) conversions: Words,
    pub(super) input_flags: Words,
    pub(super) output_flags: Words,
    pub(super) status: Words,
    /// `cbs`
    pub(super) record_size: Option<usize>,
    block_size: Option<usize>,
    input_size: Option<usize>,
    output_size: Option<usize>,
}

/// A number of blocks, or of bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Amount {
    pub(super) number: u64,
    pub(super) is_bytes: bool,
}

#[derive(Default)]
pub(super) struct Words(Vec<&'static str>);

impl Words {
    pub(super) fn has(&self, word: &str) -> bool {
        self.0.contains(&word)
    }

    fn add(&mut self, list: &[u8], known: &'static str, what: &str) -> Result<()> {
        for word in list.split_str(",") {
            let found = known.split(' ').find(|name| name.as_bytes() == word);
            self.0.push(found.ok_or_else(|| {
                Error::usage(format_args!("invalid {what}: {}", quote_value(word)))
            })?);
        }
        Ok(())
    }
}

impl Amount {
    /// A product such as `2x1K`, where `c` is 1 and `w` is 2.
    fn parse(text: &[u8]) -> Result<Self> {
        let factor = |text: &[u8]| {
            let (number, unit) = match text {
                [number @ .., b'0'..=b'9', unit @ (b'c' | b'w' | b'B')] => {
                    (&text[..=number.len()], *unit)
                }
                _ => (text, b'c'),
            };
            parse_size(number, "")
                .ok()?
                .checked_mul(if unit == b'w' { 2 } else { 1 })
        };
        let product = text
            .split_str("x")
            .try_fold(1u64, |product, text| product.checked_mul(factor(text)?));
        let number = product
            .filter(|&number| i64::try_from(number).is_ok())
            .ok_or_else(|| invalid_number(text))?;
        Ok(Self {
            number,
            is_bytes: text.ends_with(b"B"),
        })
    }

    pub(super) fn bytes(self, block_size: usize) -> u64 {
        if self.is_bytes {
            self.number
        } else {
            self.number.saturating_mul(block_size as u64)
        }
    }
}

fn invalid_number(text: &[u8]) -> Error {
    Error::new(format_args!("invalid number: {}", quote_value(text)))
}

fn size(text: &[u8]) -> Result<Option<usize>> {
    usize::try_from(Amount::parse(text)?.number)
        .ok()
        .filter(|&size| size > 0)
        .map(Some)
        .ok_or_else(|| invalid_number(text))
}

impl Plan {
    pub(super) fn parse(operands: &[Vec<u8>]) -> Result<Self> {
        let mut plan = Self::default();
        operands.iter().try_for_each(|operand| plan.set(operand))?;
        plan.imply_records()?;
        if [&plan.input_flags, &plan.output_flags]
            .iter()
            .any(|flags| flags.has("direct") && flags.has("nocache"))
        {
            return Err(Error::new("cannot combine direct and nocache"));
        }
        if let Some((a, b)) = EXCLUSIVE
            .iter()
            .find(|(a, b)| plan.conversions.has(a) && plan.conversions.has(b))
        {
            return Err(Error::new(format_args!("cannot combine {a} and {b}")));
        }
        if plan.output_flags.has("fullblock") {
            return Err(Error::usage("invalid output flag: ‘fullblock’"));
        }
        plan.skip.is_bytes |= plan.input_flags.has("skip_bytes");
        plan.seek.is_bytes |= plan.output_flags.has("seek_bytes");
        plan.count
            .iter_mut()
            .for_each(|count| count.is_bytes |= plan.input_flags.has("count_bytes"));
        Ok(plan)
    }

    /// EBCDIC text is in records, and ASCII text in lines. Without `cbs` there are no records.
    fn imply_records(&mut self) -> Result<()> {
        let words = &mut self.conversions;
        let sets = ["ascii", "ebcdic", "ibm"].map(|set| words.has(set));
        match sets {
            [false, false, false] => {}
            [true, false, false] => words.0.push("unblock"),
            [false, true, false] | [false, false, true] => words.0.push("block"),
            _ => return Err(Error::new("cannot combine any two of {ascii,ebcdic,ibm}")),
        }
        if self.record_size.is_none() {
            words.0.retain(|word| !word.ends_with("block"));
        }
        Ok(())
    }

    fn set(&mut self, operand: &[u8]) -> Result<()> {
        match operand.split_once_str("=").unwrap_or_default() {
            (b"if", name) => self.input = Some(name.to_vec()),
            (b"of", name) => self.output = Some(name.to_vec()),
            (b"bs", text) => self.block_size = size(text)?,
            (b"ibs", text) => self.input_size = size(text)?,
            (b"obs", text) => self.output_size = size(text)?,
            (b"cbs", text) => self.record_size = size(text)?,
            (b"count", text) => self.count = Some(Amount::parse(text)?),
            (b"skip" | b"iseek", text) => self.skip = Amount::parse(text)?,
            (b"seek" | b"oseek", text) => self.seek = Amount::parse(text)?,
            (b"conv", list) => self.conversions.add(list, CONVERSIONS, "conversion")?,
            (b"iflag", list) => self.input_flags.add(list, FLAGS, "input flag")?,
            (b"oflag", list) => self.output_flags.add(list, FLAGS, "output flag")?,
            (b"status", level) => {
                self.status
                    .add(level, "none noxfer progress", "status level")?;
                // Only the last level counts.
                self.status.0.drain(..self.status.0.len() - 1);
            }
            _ => {
                return Err(Error::usage(format_args!(
                    "unrecognized operand {}",
                    quote_value(operand)
                )));
            }
        }
        Ok(())
    }

    pub(super) fn input_size(&self) -> usize {
        self.block_size.or(self.input_size).unwrap_or(512)
    }

    pub(super) fn output_size(&self) -> usize {
        self.block_size.or(self.output_size).unwrap_or(512)
    }

    /// Whether each block is written as it was read, however short.
    pub(super) fn keeps_blocks(&self) -> bool {
        self.block_size.is_some()
            && ![
                "ascii", "ebcdic", "ibm", "block", "unblock", "lcase", "ucase", "swab",
            ]
            .iter()
            .any(|word| self.conversions.has(word))
    }
}

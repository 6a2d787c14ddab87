//! `xxd -r`: bytes from a dump.

use std::io::SeekFrom;

use vbash_toolkit::framework::prelude::*;

/// After this many bytes with no digit, the rest of a line is the text column. A finished pair counts as one.
const IDLE_LIMIT: u8 = 3;

fn digit(byte: u8) -> Option<u8> {
    char::from(byte).to_digit(16).map(|digit| digit as u8)
}

pub(super) struct Writer<'a> {
    pub(super) out: &'a Output,
    pub(super) position: u64,
}

impl Writer<'_> {
    fn move_to(&mut self, target: Option<u64>) -> Result<()> {
        let backwards = || Error::new("Sorry, cannot seek backwards.").with_status(5);
        let target = target.ok_or_else(backwards)?;
        if target == self.position {
            return Ok(());
        }
        self.out.flush()?;
        let step = SeekFrom::Current(target.wrapping_sub(self.position) as i64);
        if self
            .out
            .file()
            .map(|file| file.seek(step))
            .transpose()
            .optional()?
            .is_none()
        {
            self.out.repeat(
                0,
                target.checked_sub(self.position).ok_or_else(backwards)? as usize,
            )?;
        }
        self.position = target;
        Ok(())
    }

    fn put(&mut self, byte: u8) -> Result<()> {
        self.position = self.position.wrapping_add(1);
        self.out.byte(byte)
    }

    /// Lines that start with an address, and have `columns` bytes at most.
    pub(super) fn revert_lines(
        &mut self,
        input: &mut Input,
        shift: i64,
        columns: usize,
    ) -> Result<()> {
        while let Some(line) = input.line()? {
            let mut digits = line
                .iter()
                .filter(|&&byte| byte != b'\r')
                .map(|&byte| digit(byte))
                .skip_while(Option::is_none)
                .peekable();
            let address = digits
                .by_ref()
                .map_while(|digit| digit)
                .fold(0u64, |address, digit| address << 4 | u64::from(digit));
            if digits.peek().is_some() {
                self.move_to(address.checked_add_signed(shift))?;
                let mut pairs = Pairs {
                    high: None,
                    idle: 1,
                };
                digits
                    .map_while(|digit| pairs.feed(digit))
                    .flatten()
                    .take(columns)
                    .try_for_each(|byte| self.put(byte))?;
            }
        }
        Ok(())
    }

    /// Digits alone, where white space does not matter.
    pub(super) fn revert_plain(&mut self, input: &mut Input, shift: i64) -> Result<()> {
        self.move_to(shift.try_into().ok())?;
        let mut current = None;
        while let Some(line) = input.line()? {
            for digit in line
                .iter()
                .filter(|byte| !b" \t\r\n".contains(byte))
                .map(|&byte| digit(byte))
            {
                tick()?;
                if current.is_none() && digit.is_none() {
                    continue;
                }
                let Some(byte) = current
                    .get_or_insert(Pairs {
                        high: None,
                        idle: 0,
                    })
                    .feed(digit)
                else {
                    current = None;
                    break;
                };
                byte.map_or(Ok(()), |byte| self.put(byte))?;
            }
        }
        Ok(())
    }
}

struct Pairs {
    high: Option<u8>,
    idle: u8,
}

impl Pairs {
    /// The byte that `digit` completes, if any. `None` once the digits have ended.
    fn feed(&mut self, digit: Option<u8>) -> Option<Option<u8>> {
        let byte = self.high.zip(digit).map(|(high, low)| high << 4 | low);
        self.idle = if digit.is_some() {
            byte.is_some().into()
        } else {
            self.idle + 1
        };
        self.high = digit.filter(|_| byte.is_none());
        (self.idle < IDLE_LIMIT).then_some(byte)
    }
}

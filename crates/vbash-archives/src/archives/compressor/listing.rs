//! `gzip --list`

use vbash_toolkit::compression::Format;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::gzip::Origin;

use super::wording::Trouble;
use crate::archives::codec;

const HEADER_AND_TRAILER: u64 = 18;

#[derive(Default)]
pub(super) struct Listing {
    files: u64,
    plain: u64,
    packed: u64,
    /// The bytes of the last file that are not compressed data. gzip leaves them out of its ratios.
    overhead: u64,
}

impl Listing {
    pub(super) fn add(
        &mut self,
        input: &mut Input,
        name: &[u8],
        out: &Output,
        is_quiet: bool,
    ) -> Result<(), Trouble> {
        let origin = Origin::read(input.peek(4096)?).unwrap_or_default();
        self.overhead = HEADER_AND_TRAILER + origin.name.map_or(0, |name| name.len() as u64 + 1);
        let mut plain = 0;
        let count = |bytes: &[u8]| {
            plain += bytes.len() as u64;
            Ok(())
        };
        codec::decompress(Format::Gzip, input, count).map_err(Trouble::Unpacking)?;
        let packed = input.total_read();
        if self.files == 0 && !is_quiet {
            writeln!(
                out,
                "{:>19} {:>19}  ratio uncompressed_name",
                "compressed", "uncompressed"
            )?;
        }
        (self.files, self.plain, self.packed) =
            (self.files + 1, self.plain + plain, self.packed + packed);
        Ok(self.row(plain, packed, name, out)?)
    }

    pub(super) fn finish(&self, out: &Output, is_quiet: bool) -> Result<()> {
        if self.files > 1 && !is_quiet {
            self.row(self.plain, self.packed, b"(totals)", out)
        } else {
            Ok(())
        }
    }

    fn row(&self, plain: u64, packed: u64, name: &[u8], out: &Output) -> Result<()> {
        write!(
            out,
            "{packed:19} {plain:19} {} ",
            ratio(plain, packed.saturating_sub(self.overhead))
        )?;
        out.line(name)
    }
}

/// The space saved, as a percentage.
pub(super) fn ratio(plain: u64, packed: u64) -> String {
    format!(
        "{:5.1}%",
        if plain == 0 {
            0.0
        } else {
            100.0 * (plain as f64 - packed as f64) / plain as f64
        }
    )
}

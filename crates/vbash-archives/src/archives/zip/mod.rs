//! `zip` and `unzip`, as Info-ZIP's behave.

mod archive;
mod deflated;
pub mod export;
mod extract;
mod list;
mod pack;
mod plan;
mod unzip;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::glob::{self, Pattern};

pub(super) use self::pack::ZIP;
pub(super) use self::unzip::UNZIP;

/// Globs over members' names. A `*` matches slashes too.
struct Globs(Vec<Pattern>);

impl Globs {
    fn new(globs: &[Vec<u8>], ignore_case: bool) -> Result<Self> {
        let options = glob::Options {
            utf8: true,
            ignore_case,
            ..Default::default()
        };
        globs
            .iter()
            .map(|glob| Pattern::new(glob, options))
            .collect::<Result<_>>()
            .map(Self)
    }

    /// The index of the first that matches.
    fn find(&self, name: &[u8]) -> Result<Option<usize>> {
        for (index, glob) in self.0.iter().enumerate() {
            if glob.matches(name)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}

/// Repeats each of `options` before every word of the list that follows it, which ends at the next option.
fn spread_lists(arguments: &mut Vec<Vec<u8>>, options: &[&str]) {
    let (mut current, mut is_first) = (None, false);
    for argument in std::mem::take(arguments) {
        if argument.starts_with(b"-") || argument == b"@" {
            (current, is_first) = (
                options.iter().find(|option| option.as_bytes() == argument),
                true,
            );
        } else if !std::mem::take(&mut is_first) {
            arguments.extend(current.map(|option| option.as_bytes().to_vec()));
        }
        arguments.extend((argument != b"@").then_some(argument));
    }
}

/// How much smaller `packed` is, in percent.
fn saving(size: u64, packed: u64) -> i64 {
    if size == 0 {
        0
    } else {
        ((size as f64 - packed as f64) * 100.0 / size as f64).round() as i64
    }
}

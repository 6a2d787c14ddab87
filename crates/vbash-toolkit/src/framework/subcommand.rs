//! The options of a subcommand, such as `git log`, which its command parses and reports on by itself.

use vbash_kernel::Result;

use super::parser::{self, Parsed};
use super::tool::Description;
use super::{Operands, Opt, OptTable, Output, help};

/// The options that fill in the settings `S`. They come in several tables, which subcommands can share.
pub struct Grammar<S: 'static> {
    /// The command and the subcommand.
    pub name: &'static str,
    /// What follows them, one form a line.
    pub usage: &'static str,
    /// What it does, in one line.
    pub summary: &'static str,
    /// Where two tables have an option of one name, the first wins.
    pub tables: &'static [OptTable<S>],
}

impl<S: Default> Grammar<S> {
    /// The settings and the operands, or `None` after answering `--help` or `--version` on `out`.
    pub fn parse(&self, args: Vec<Vec<u8>>, out: &Output) -> Result<Option<(S, Operands)>> {
        let description = Description::new(self.name, self.usage, self.summary);
        let options: Vec<Opt<S>> = self.tables.iter().flat_map(|table| table()).collect();
        let mut settings = S::default();
        let spelling = |index: usize| options.get(index).map(|option| option.spelling);
        let mut apply =
            |index: usize, values: &[&[u8]]| options[index].apply(&mut settings, values);
        match parser::parse(&description, &spelling, &mut apply, args)? {
            Parsed::Operands(operands) => return Ok(Some((settings, operands))),
            Parsed::Help => {
                let spellings: Vec<_> = options.iter().map(|option| option.spelling).collect();
                help::usage(&description, &spellings, out)?;
            }
            Parsed::Version => super::write_version(self.name, out)?,
        }
        Ok(None)
    }
}

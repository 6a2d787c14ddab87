//! Reading a configuration file, within the budget.

use sandbox_settings::git_config::{self, BadLine};
pub use sandbox_settings::git_config::{Item, is_name_byte};

use crate::prelude::*;

pub fn parse(text: &[u8], file: &[u8]) -> Result<Buffer<Item>> {
    let mut items = Buffer::new();
    for item in git_config::items(text) {
        tick()?;
        let item = item
            .map_err(|BadLine(line)| fatal!("bad config line {line} in file {}", file.as_bstr()))?;
        items.push_owning(item.span.len() + 32, item)?;
    }
    Ok(items)
}

//! The colours of a patch.

use crate::prelude::*;
use crate::pretty::color::{Color, Palette};

pub struct Colors {
    pub is_on: bool,
    pub meta: Color,
    pub range: Color,
    pub heading: Color,
    pub context: Color,
    pub old: Color,
    pub new: Color,
    pub whitespace: Color,
}

impl Colors {
    pub fn load(repo: &Repo, palette: Palette) -> Result<Self> {
        let has_older_name = repo.config.get("color.diff.context").is_none();
        Ok(Self {
            is_on: palette.is_on,
            meta: palette.get("diff.meta", "bold")?,
            range: palette.get("diff.frag", "cyan")?,
            heading: palette.get("diff.func", "normal")?,
            context: palette.get(
                if has_older_name {
                    "diff.plain"
                } else {
                    "diff.context"
                },
                "normal",
            )?,
            old: palette.get("diff.old", "red")?,
            new: palette.get("diff.new", "green")?,
            whitespace: palette.get("diff.whitespace", "normal red")?,
        })
    }
}

/// Whether a list such as `old,new` names context, old lines and new ones.
pub(super) fn highlighted_rows(kinds: &[u8]) -> Result<[bool; 3]> {
    let mut rows = [false; 3];
    for kind in kinds.split_str(",") {
        match kind {
            b"none" => rows = [false; 3],
            b"default" => rows = [false, false, true],
            b"all" => rows = [true; 3],
            b"context" => rows[0] = true,
            b"old" => rows[1] = true,
            b"new" => rows[2] = true,
            _ => {
                return Err(Error::usage(format_args!(
                    "unknown value after ws-error-highlight={}",
                    kind.as_bstr()
                )));
            }
        }
    }
    Ok(rows)
}

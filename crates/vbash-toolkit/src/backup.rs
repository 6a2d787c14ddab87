//! The names under which a replaced file is kept: `-b`, `--backup` and `--suffix`.

use crate::framework::prelude::*;

const MAX_NAME: usize = 255;

/// How backups are named.
pub struct Backups {
    method: Method,
    suffix: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Simple,
    NumberedIfAny,
    Numbered,
}

const METHODS: &[(&str, Option<Method>)] = &[
    ("none", None),
    ("off", None),
    ("simple", Some(Method::Simple)),
    ("never", Some(Method::Simple)),
    ("existing", Some(Method::NumberedIfAny)),
    ("nil", Some(Method::NumberedIfAny)),
    ("numbered", Some(Method::Numbered)),
    ("t", Some(Method::Numbered)),
];

impl Backups {
    /// What the options ask for, with the environment filling in the rest.
    pub fn choose(
        cx: &Context,
        method: Option<&[u8]>,
        suffix: Option<&[u8]>,
    ) -> Result<Option<Self>> {
        let method = match (method, cx.var("VERSION_CONTROL").as_deref()) {
            (Some(method @ [_, ..]), _) => choose("backup type", method, METHODS)?,
            (_, Some(method @ [_, ..])) => choose("$VERSION_CONTROL", method, METHODS)?,
            _ => Some(Method::NumberedIfAny),
        };
        let suffix = suffix
            .map(<[u8]>::to_vec)
            .or_else(|| cx.var("SIMPLE_BACKUP_SUFFIX"));
        let suffix = suffix
            .filter(|suffix| !suffix.is_empty() && !suffix.contains(&b'/'))
            .unwrap_or(b"~".to_vec());
        Ok(method.map(|method| Self { method, suffix }))
    }

    /// Whether each backup gets a new number, so that none replaces another.
    pub fn are_numbered(&self) -> bool {
        self.method == Method::Numbered
    }

    /// The name for a backup of `file` that has no number.
    pub fn simple_name_for(&self, file: &[u8]) -> Vec<u8> {
        let file = path::trim_slashes(file);
        let length = path::base_name(file).len();
        if length + self.suffix.len() <= MAX_NAME {
            return [file, &self.suffix].concat();
        }
        // The suffix does not fit, so the name is cut short, and ends with a tilde.
        let kept = file.len() - length.saturating_sub(MAX_NAME - 2);
        [&file[..kept], b"~"].concat()
    }

    /// The name for a backup of `file`.
    pub fn name_for(&self, cx: &Context, file: &[u8]) -> Result<Vec<u8>> {
        let file = path::trim_slashes(file);
        let last = if self.method == Method::Simple {
            0
        } else {
            last_number(cx, file)?
        };
        if last == 0 && self.method != Method::Numbered {
            return Ok(self.simple_name_for(file));
        }
        Ok([file, format!(".~{}~", last.saturating_add(1)).as_bytes()].concat())
    }

    /// Moves `file` aside, and gives its new name.
    pub fn make(&self, cx: &Context, file: &[u8]) -> Result<Vec<u8>> {
        let backup = self.name_for(cx, file)?;
        let renamed = if backup == file {
            Err(Errno::NameTooLong.into())
        } else {
            cx.rename(file, &backup)
        };
        renamed.context(|| format!("cannot backup {}", quote(file)))?;
        Ok(backup)
    }
}

fn last_number(cx: &Context, file: &[u8]) -> Result<u128> {
    let prefix = [path::base_name(file), b".~"].concat();
    let number = |name: &[u8]| {
        let digits = name.strip_prefix(&prefix[..])?.strip_suffix(b"~")?;
        digits
            .to_str()
            .ok()
            .filter(|_| matches!(digits, [b'1'..=b'9', ..]))?
            .parse()
            .ok()
    };
    let Some(entries) = cx.read_dir(path::dir_name(file)).if_present(file)? else {
        return Ok(0);
    };
    Ok(entries
        .iter()
        .filter_map(|entry| number(&entry.name))
        .max()
        .unwrap_or(0))
}

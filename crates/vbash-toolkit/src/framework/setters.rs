//! Effects of options that fit on their row.

use vbash_kernel::Result;

/// Stores an option's value.
pub fn set<T>(slot: &mut Option<T>, value: impl Into<T>) -> Result<()> {
    *slot = Some(value.into());
    Ok(())
}

/// Adds the value of an option that may be repeated.
pub fn push<T>(list: &mut Vec<T>, item: impl Into<T>) -> Result<()> {
    list.push(item.into());
    Ok(())
}

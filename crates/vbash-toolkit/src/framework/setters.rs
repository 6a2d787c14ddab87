//! Effects of options that fit on their row.

use vbash_kernel::{Error, Result};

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

/// Stores the value of an option that may be repeated only with the same value.
pub fn set_once<T: PartialEq>(
    slot: &mut Option<T>,
    value: impl Into<T>,
    conflict: &str,
) -> Result<()> {
    let value = value.into();
    if slot.as_ref().is_some_and(|earlier| *earlier != value) {
        return Err(Error::new(conflict));
    }
    *slot = Some(value);
    Ok(())
}

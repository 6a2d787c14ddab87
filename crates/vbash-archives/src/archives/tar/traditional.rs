//! The old style of options, in which the first argument holds their letters.

use vbash_toolkit::framework::prelude::*;

/// Turns `tar cfz a.tgz` into `tar -c -f a.tgz -z`.
pub(super) fn rewrite(args: &mut Vec<Vec<u8>>) -> Result<()> {
    if args.first().is_none_or(|first| first.starts_with(b"-")) {
        return Ok(());
    }
    let mut rest = std::mem::take(args).into_iter();
    for letter in rest.next().unwrap_or_default() {
        args.push(vec![b'-', letter]);
        if b"bCfFgHIKLNTVX".contains(&letter) {
            let missing = || {
                Error::usage(format_args!(
                    "Old option '{}' requires an argument.",
                    char::from(letter)
                ))
            };
            args.push(rest.next().ok_or_else(missing)?);
        }
    }
    args.extend(rest);
    Ok(())
}

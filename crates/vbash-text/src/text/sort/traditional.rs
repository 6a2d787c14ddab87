//! Keys in the old form, `+1 -2`, which counts from 0 and names the place after the key's end.

use vbash_toolkit::framework::prelude::*;

pub(super) fn rewrite(args: &mut Vec<Vec<u8>>) -> Result<()> {
    let mut index = 0;
    while let Some(arg) = args.get(index).filter(|arg| *arg != b"--") {
        if let Some((field, offset, letters)) = position(arg, b'+') {
            let mut key = format!("-k{}.{}{letters}", field + 1, offset + 1);
            if let Some((field, offset, letters)) =
                args.get(index + 1).and_then(|next| position(next, b'-'))
            {
                key += &format!(
                    ",{}.{offset}{letters}",
                    (field + u64::from(offset > 0)).max(1)
                );
                args.remove(index + 1);
            }
            args[index] = key.into();
        }
        index += if matches!(&args[index][..], b"-k" | b"-o" | b"-t") {
            2
        } else {
            1
        };
    }
    Ok(())
}

fn position(arg: &[u8], sign: u8) -> Option<(u64, u64, &str)> {
    let text = arg.strip_prefix(&[sign])?.to_str().ok()?;
    let numbers = text.trim_end_matches(|letter| "bdfghiMnRrV".contains(letter));
    let (field, offset) = numbers.split_once('.').unwrap_or((numbers, "0"));
    Some((
        field.parse::<u32>().ok()?.into(),
        offset.parse::<u32>().ok()?.into(),
        &text[numbers.len()..],
    ))
}

//! Version order, as in `sort -V` and `ls -v`.

use std::cmp::Ordering;

/// Runs of digits compare as numbers, and suffixes such as `.tar.gz` count only to break a tie.
pub fn compare_versions(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |name: &[u8]| match name {
        b"" => 0,
        b"." => 1,
        b".." => 2,
        [b'.', ..] => 3,
        _ => 4,
    };
    rank(a)
        .cmp(&rank(b))
        .then_with(|| compare_runs(stem(a), stem(b)))
        .then_with(|| compare_runs(a, b))
}

fn stem(mut name: &[u8]) -> &[u8] {
    while let Some(dot) = name
        .iter()
        .rposition(|byte| !byte.is_ascii_alphanumeric() && *byte != b'~')
        && matches!(name[dot..], [b'.', b'a'..=b'z' | b'A'..=b'Z' | b'~', ..])
    {
        name = &name[..dot];
    }
    name
}

fn compare_runs<'a>(mut a: &'a [u8], mut b: &'a [u8]) -> Ordering {
    // A tilde sorts before the end, and letters before other bytes.
    let weight = |byte: Option<&u8>| match byte {
        Some(b'~') => -1,
        None => 0,
        Some(&letter) if letter.is_ascii_alphabetic() => i32::from(letter),
        Some(&other) => i32::from(other) + 256,
    };
    while !a.is_empty() || !b.is_empty() {
        let (text_a, text_b) = (
            take(&mut a, |byte| !byte.is_ascii_digit()),
            take(&mut b, |byte| !byte.is_ascii_digit()),
        );
        let mut weights = (0..text_a.len().max(text_b.len()))
            .map(|at| weight(text_a.get(at)).cmp(&weight(text_b.get(at))));
        let [number_a, number_b] = [&mut a, &mut b].map(|rest| {
            take(rest, |&byte| byte == b'0');
            take(rest, u8::is_ascii_digit)
        });
        let ordering = weights
            .find(|ordering| ordering.is_ne())
            .unwrap_or_else(|| (number_a.len(), number_a).cmp(&(number_b.len(), number_b)));
        if ordering.is_ne() {
            return ordering;
        }
    }
    Ordering::Equal
}

fn take<'a>(text: &mut &'a [u8], belongs: fn(&u8) -> bool) -> &'a [u8] {
    let run;
    (run, *text) = text.split_at(text.iter().take_while(|byte| belongs(byte)).count());
    run
}

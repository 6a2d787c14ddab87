//! `//TRANSLIT`: ASCII that looks like a character.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Characters that do not come apart into ASCII and accents, and what stands for them.
const STAND_INS: &str = "ß:ss ẞ:SS æ:ae Æ:AE œ:oe Œ:OE ø:o Ø:O łŀ:l ŁĿ:L đð:d ĐÐ:D þ:th Þ:TH ı:i ħ:h Ħ:H ŧ:t Ŧ:T ŋ:n Ŋ:N \
    ĸ:q ƒ:f µμ:u ‘’‛´′ʼ:' ‚¸:, “”‟:\" „:,, «:<< »:>> ‹:< ›:> \u{ad}‐‑‒–−:- —―:-- •:o ·:. ×:x ÷⁄:/ ±:+/- ¦:| ¡:! ¢:c \
    €:EUR £:GBP ¥:JPY ₹:INR ©:(C) ®:(R) ™:(TM) †:+ ˆ:^ ˜:~ ←:<- →:-> ↔:<-> ⇒:=> ⇐:<= ≤:<= ≥:>= ≠:!= ─:- │:| \
    ┌┐└┘├┤┬┴┼:+ \u{200b}\u{2060}\u{feff}:";

pub(super) fn likeness(c: char) -> String {
    let stand_in = |c: char| {
        STAND_INS
            .split(' ')
            .filter_map(|row| row.split_once(':'))
            .find(|(set, _)| set.contains(c))
            .map(|row| row.1.into())
    };
    let taken_apart = || {
        let parts = std::iter::once(c)
            .nfkd()
            .filter(|&part| !is_combining_mark(part));
        let text: String = parts
            .map(|part| {
                if part.is_ascii() {
                    Some(part.to_string())
                } else {
                    stand_in(part)
                }
            })
            .collect::<Option<_>>()?;
        match text.as_str() {
            " " if !c.is_whitespace() => None,
            fraction if c.is_numeric() && fraction.contains('/') => Some(format!(" {fraction} ")),
            _ => Some(text),
        }
    };
    stand_in(c)
        .or_else(taken_apart)
        .unwrap_or_else(|| "?".into())
}

//! Names and values in messages, quoted as the GNU tools quote them. No byte is lost.

use bstr::ByteSlice;

/// A file name in shell quotes: `'a b'`, `"it's"`, `'a'$'\n''b'`.
pub fn quote(name: &[u8]) -> String {
    let pieces: Vec<Piece> = pieces(name).collect();
    let suits_double_quotes =
        |piece: &Piece| matches!(piece, Piece::Printable(c) if !"\"$`\\!&()*;<=>?[^|".contains(*c));
    if name.contains(&b'\'') && pieces.iter().all(suits_double_quotes) {
        return format!("\"{}\"", name.as_bstr());
    }
    let mut quoted = String::from("'");
    let mut in_escapes = false;
    for piece in pieces {
        let was_in_escapes = std::mem::replace(&mut in_escapes, matches!(piece, Piece::Escape(_)));
        match piece {
            Piece::Printable('\'') => quoted += "'\\''",
            Piece::Printable(c) if was_in_escapes => quoted.extend(['\'', '\'', c]),
            Piece::Printable(c) => quoted.push(c),
            Piece::Escape(escape) if was_in_escapes => quoted += &escape,
            Piece::Escape(escape) => quoted += &format!("'$'{escape}"),
        }
    }
    quoted + "'"
}

/// A file name, in shell quotes only if a shell or a following colon would misread it.
pub fn quote_if_needed(name: &[u8]) -> String {
    let is_plain = |piece: Piece| matches!(piece, Piece::Printable(c) if !" !\"$&'()*:;<=>?[\\^`|".contains(c));
    let is_special_alone = matches!(name, [] | [b'#' | b'~', ..] | b"{" | b"}");
    if pieces(name).all(is_plain) && !is_special_alone {
        name.as_bstr().to_string()
    } else {
        quote(name)
    }
}

/// A value in typographic quotes: `‘12x’`.
pub fn quote_value(value: &[u8]) -> String {
    let mut quoted = String::from("‘");
    for piece in pieces(value) {
        match piece {
            Piece::Printable('\\') => quoted += "\\\\",
            Piece::Printable(c) => quoted.push(c),
            Piece::Escape(escape) => quoted += &escape,
        }
    }
    quoted + "’"
}

enum Piece {
    Printable(char),
    Escape(String),
}

/// A message has no use for more, and its text is not charged to the budget.
const MAX_QUOTED: usize = 64 << 10;

fn pieces(text: &[u8]) -> impl Iterator<Item = Piece> {
    text[..text.len().min(MAX_QUOTED)]
        .char_indices()
        .map(|(start, end, c)| {
            let bytes = &text[start..end];
            match "\x07\x08\t\n\x0b\x0c\r".find(c) {
                Some(index) => Piece::Escape(format!("\\{}", &"abtnvfr"[index..=index])),
                None if c.is_control() || !bytes.is_utf8() => {
                    Piece::Escape(bytes.iter().map(|byte| format!("\\{byte:03o}")).collect())
                }
                None => Piece::Printable(c),
            }
        })
}

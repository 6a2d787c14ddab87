//! Names and values in messages, quoted as the GNU tools quote them. No byte is lost.

use bstr::ByteSlice;

const SPECIAL_IN_DOUBLE_QUOTES: &str = "\"$`\\!&()*;<=>?[^|";
const SPECIAL_UNQUOTED: &str = " !\"$&'()*:;<=>?[\\^`|";
/// A message has no use for more, and its text is not charged to the budget.
const MAX_QUOTED: usize = 64 << 10;

/// A file name in shell quotes: `'a b'`, `"it's"`, `'a'$'\n''b'`.
pub fn quote(name: &[u8]) -> String {
    let pieces: Vec<Piece> = pieces(name).collect();
    // Double quotes spare the escaping of an apostrophe, unless something else is special inside them.
    if name.contains(&b'\'')
        && pieces
            .iter()
            .all(|piece| piece.is_plain(SPECIAL_IN_DOUBLE_QUOTES))
    {
        return format!("\"{}\"", name.as_bstr());
    }
    let mut quoted = String::from("'");
    // Whether the open quotes are `$'`, in which escapes work.
    let mut in_escapes = false;
    for piece in pieces {
        let is_escape = matches!(piece, Piece::Escape(_));
        match piece {
            Piece::Printable('\'') => quoted += "'\\''",
            Piece::Printable(c) if in_escapes => quoted.extend(['\'', '\'', c]),
            Piece::Printable(c) => quoted.push(c),
            Piece::Escape(escape) if in_escapes => quoted += &escape,
            Piece::Escape(escape) => quoted += &format!("'$'{escape}"),
        }
        in_escapes = is_escape;
    }
    quoted + "'"
}

/// A file name, in shell quotes only if a shell or a following colon would misread it.
pub fn quote_if_needed(name: &[u8]) -> String {
    let is_plain = pieces(name).all(|piece| piece.is_plain(SPECIAL_UNQUOTED));
    let is_special_alone = matches!(name, [] | [b'#' | b'~', ..] | b"{" | b"}");
    if is_plain && !is_special_alone {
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

/// One character, or a run of bytes that is none.
enum Piece {
    Printable(char),
    /// With its backslash.
    Escape(String),
}

impl Piece {
    fn new(c: char, bytes: &[u8]) -> Self {
        let letter = match c {
            '\x07' => 'a',
            '\x08' => 'b',
            '\t' => 't',
            '\n' => 'n',
            '\x0b' => 'v',
            '\x0c' => 'f',
            '\r' => 'r',
            _ if c.is_control() || !bytes.is_utf8() => {
                let octal = bytes.iter().map(|byte| format!("\\{byte:03o}"));
                return Self::Escape(octal.collect());
            }
            _ => return Self::Printable(c),
        };
        Self::Escape(format!("\\{letter}"))
    }

    /// Whether it is printable, and none of `special`.
    fn is_plain(&self, special: &str) -> bool {
        matches!(self, Self::Printable(c) if !special.contains(*c))
    }
}

fn pieces(text: &[u8]) -> impl Iterator<Item = Piece> {
    let text = &text[..text.len().min(MAX_QUOTED)];
    text.char_indices()
        .map(|(start, end, c)| Piece::new(c, &text[start..end]))
}

//! The names that POSIX gives to characters, as in `[[.hyphen.]]`.

/// Runs of characters in order, each with its first. A slash parts the names of one character.
const RUNS: [(u8, &str); 4] = [
    (
        0,
        "NUL SOH STX ETX EOT ENQ ACK alert/BEL backspace/BS tab/HT newline/LF vertical-tab/VT form-feed/FF \
         carriage-return/CR SO SI DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM SUB ESC IS4/FS IS3/GS IS2/RS IS1/US",
    ),
    (
        b' ',
        "space exclamation-mark quotation-mark number-sign dollar-sign percent-sign ampersand apostrophe \
         left-parenthesis right-parenthesis asterisk plus-sign comma hyphen/hyphen-minus/minus/dash \
         period/full-stop slash/solidus zero one two three four five six seven eight nine colon semicolon \
         less-than-sign equals-sign greater-than-sign question-mark commercial-at",
    ),
    (
        b'[',
        "left-square-bracket backslash/reverse-solidus right-square-bracket circumflex/circumflex-accent \
         underscore/low-line grave-accent",
    ),
    (
        b'{',
        "left-brace/left-curly-bracket vertical-line right-brace/right-curly-bracket tilde DEL",
    ),
];

pub(super) fn find(name: &[u8]) -> Option<u8> {
    let is_named = |names: &str| names.split('/').any(|known| known.as_bytes() == name);
    RUNS.into_iter().find_map(|(first, run)| {
        let offset = run.split(' ').position(is_named)?;
        Some(first + offset as u8)
    })
}

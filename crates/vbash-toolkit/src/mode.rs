//! Permission bits: `chmod`'s notation for changing them, and `ls -l`'s for showing them.

use vbash_kernel::Kind;

const ALL: u32 = 0o7777;
const SET_IDS: u32 = 0o6000;
const EXECUTE: u32 = 0o111;

/// A mode as `chmod` reads it, such as `644` or `u+x,go-w`.
#[derive(Clone, Debug)]
pub struct Mode {
    changes: Vec<Change>,
}

#[derive(Clone, Copy, Debug)]
struct Change {
    operator: u8,
    /// The bits of the classes that were named. If there are none, the umask decides.
    classes: u32,
    bits: u32,
    source: Source,
    /// The set-id bits that it spells out. A directory keeps the others.
    named_ids: u32,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Literal,
    /// `X`
    ExecuteIfAny,
    /// `g=u`: the bits of the class at this shift.
    Class(u32),
}

impl Mode {
    /// Reads an octal or a symbolic mode.
    pub fn parse(text: &[u8]) -> Option<Self> {
        if text.first()?.is_ascii_digit() {
            let change = Change::octal(b'=', octal(text)?);
            let named_ids = if text.len() < 5 { change.bits } else { SET_IDS };
            return Some(Self {
                changes: vec![Change {
                    named_ids,
                    ..change
                }],
            });
        }
        let mut changes = Vec::new();
        for clause in text.split(|&byte| byte == b',') {
            let (who, mut rest) = clause.split_at(clause.iter().position(is_operator)?);
            let classes = who
                .iter()
                .try_fold(0, |classes, &letter| Some(classes | class_bits(letter)?))?;
            while let [operator, tail @ ..] = rest {
                let letters;
                (letters, rest) =
                    tail.split_at(tail.iter().position(is_operator).unwrap_or(tail.len()));
                changes.push(match letters {
                    [b'0'..=b'7', ..] if classes == 0 && rest.is_empty() => {
                        Change::octal(*operator, octal(letters)?)
                    }
                    _ => Change::symbolic(classes, *operator, letters)?,
                });
            }
        }
        Some(Self { changes })
    }

    /// The mode that sets exactly these bits.
    pub fn exactly(bits: u32) -> Self {
        Self {
            changes: vec![Change::octal(b'=', bits & ALL)],
        }
    }

    /// What becomes of the bits `old`. The umask holds back the clauses that name no class, such as `+w`.
    pub fn apply(&self, old: u32, is_dir: bool, umask: u32) -> u32 {
        self.changes
            .iter()
            .fold(old & ALL, |mode, change| change.apply(mode, is_dir, umask))
    }
}

impl Change {
    fn octal(operator: u8, bits: u32) -> Self {
        Self {
            operator,
            classes: ALL,
            bits,
            source: Source::Literal,
            named_ids: SET_IDS,
        }
    }

    fn symbolic(classes: u32, operator: u8, letters: &[u8]) -> Option<Self> {
        let (bits, source) = match letters {
            b"u" => (0, Source::Class(6)),
            b"g" => (0, Source::Class(3)),
            b"o" => (0, Source::Class(0)),
            _ => (
                letters
                    .iter()
                    .try_fold(0, |bits, &letter| Some(bits | permission_bits(letter)?))?,
                if letters.contains(&b'X') {
                    Source::ExecuteIfAny
                } else {
                    Source::Literal
                },
            ),
        };
        Some(Self {
            operator,
            classes,
            bits,
            source,
            named_ids: if classes == 0 { bits } else { bits & classes },
        })
    }

    fn apply(&self, mode: u32, is_dir: bool, umask: u32) -> u32 {
        let kept = if is_dir { SET_IDS & !self.named_ids } else { 0 };
        let bits = match self.source {
            Source::ExecuteIfAny if is_dir || mode & EXECUTE != 0 => self.bits | EXECUTE,
            Source::Class(shift) => (mode >> shift & 7) * EXECUTE,
            _ => self.bits,
        };
        let (allowed, cleared) = if self.classes == 0 {
            (!umask, ALL)
        } else {
            (self.classes, self.classes)
        };
        let bits = bits & allowed & !kept;
        match self.operator {
            b'+' => mode | bits,
            b'-' => mode & !bits,
            _ => mode & (!cleared | kept) | bits,
        }
    }
}

fn is_operator(byte: &u8) -> bool {
    matches!(byte, b'+' | b'-' | b'=')
}

fn octal(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |bits, &digit| {
        Some(bits * 8 + char::from(digit).to_digit(8)?).filter(|&bits| bits <= ALL)
    })
}

fn class_bits(letter: u8) -> Option<u32> {
    Some(match letter {
        b'u' => 0o4700,
        b'g' => 0o2070,
        b'o' => 0o1007,
        b'a' => ALL,
        _ => return None,
    })
}

fn permission_bits(letter: u8) -> Option<u32> {
    Some(match letter {
        b'r' => 0o444,
        b'w' => 0o222,
        b'x' => EXECUTE,
        b'X' => 0,
        b's' => SET_IDS,
        b't' => 0o1000,
        _ => return None,
    })
}

/// The nine letters of a mode, such as `rwsr-xr-x`.
pub fn permissions_text(mode: u32) -> String {
    let mut text = String::with_capacity(10);
    for (shift, special, letters) in [
        (6, 0o4000, b"-xSs"),
        (3, 0o2000, b"-xSs"),
        (0, 0o1000, b"-xTt"),
    ] {
        let bits = mode >> shift;
        text.push(if bits & 4 == 0 { '-' } else { 'r' });
        text.push(if bits & 2 == 0 { '-' } else { 'w' });
        text.push(
            letters[usize::from(bits & 1 != 0) + 2 * usize::from(mode & special != 0)].into(),
        );
    }
    text
}

/// The first column of `ls -l`, such as `drwxr-xr-x`.
pub fn text(kind: Kind, mode: u32) -> String {
    let mut text = permissions_text(mode);
    text.insert(0, kind_letter(kind));
    text
}

/// The letter that starts a line of `ls -l`.
pub fn kind_letter(kind: Kind) -> char {
    match kind {
        Kind::File => '-',
        Kind::Directory => 'd',
        Kind::Symlink => 'l',
        Kind::Fifo => 'p',
        Kind::CharDevice => 'c',
        Kind::BlockDevice => 'b',
        Kind::Socket => 's',
    }
}

/// What `stat` and `rm -i` call a file, such as `regular empty file`.
pub fn kind_name(kind: Kind, size: u64) -> &'static str {
    match kind {
        Kind::File if size == 0 => "regular empty file",
        Kind::File => "regular file",
        Kind::Directory => "directory",
        Kind::Symlink => "symbolic link",
        Kind::Fifo => "fifo",
        Kind::CharDevice => "character special file",
        Kind::BlockDevice => "block special file",
        Kind::Socket => "socket",
    }
}

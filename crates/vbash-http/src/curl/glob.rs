//! URLs that stand for several, as `page[1-3]` and `{a,b}.txt` do.

use std::net::Ipv6Addr;

use vbash_toolkit::framework::prelude::*;

/// Its patterns are not charged.
const MAX_PATTERNS: usize = 100;

pub(super) struct Glob {
    /// Each pattern, after the text that comes before it.
    patterns: Vec<(Vec<u8>, Pattern)>,
    end: Vec<u8>,
    pub(super) count: u64,
}

enum Pattern {
    Set(Vec<Vec<u8>>),
    Range {
        first: u64,
        step: u64,
        count: u64,
        /// How many digits a number has at least. `None` for letters.
        width: Option<usize>,
    },
}

/// One of a glob's URLs.
pub(super) struct Instance {
    pub(super) url: Vec<u8>,
    /// What each pattern stands for in it.
    values: Vec<Vec<u8>>,
}

impl Glob {
    pub(super) fn literal(url: &[u8]) -> Self {
        Self {
            patterns: Vec::new(),
            end: url.to_vec(),
            count: 1,
        }
    }

    /// The error says what is wrong with it.
    pub(super) fn parse(mut rest: &[u8]) -> Result<Self, &'static str> {
        let mut glob = Self::literal(b"");
        while let Some(&byte) = rest.split_off_first() {
            match (byte, rest) {
                (b'\\', [escaped @ (b'{' | b'}' | b'[' | b']'), after @ ..]) => {
                    glob.end.push(*escaped);
                    rest = after;
                }
                (b'{', _) => glob.add(parse_set(&mut rest)?)?,
                (b'[', _) => {
                    let (inside, after) = rest.split_once_str("]").ok_or("bad range")?;
                    rest = after;
                    if inside.is_empty() || inside.to_str_lossy().parse::<Ipv6Addr>().is_ok() {
                        glob.end.extend([b"[", inside, b"]"].concat());
                    } else {
                        glob.add(parse_range(inside).ok_or("bad range")?)?;
                    }
                }
                (b'}' | b']', _) => return Err("unmatched close brace/bracket"),
                _ => glob.end.push(byte),
            }
        }
        Ok(glob)
    }

    fn add(&mut self, pattern: Pattern) -> Result<(), &'static str> {
        if self.patterns.len() == MAX_PATTERNS {
            return Err("too many globs");
        }
        self.count = self
            .count
            .checked_mul(pattern.count())
            .ok_or("range overflow")?;
        self.patterns.push((std::mem::take(&mut self.end), pattern));
        Ok(())
    }

    /// The last pattern changes fastest.
    pub(super) fn instance(&self, number: u64) -> Instance {
        let mut url = Vec::new();
        let mut values = Vec::new();
        let mut period = self.count;
        for (before, pattern) in &self.patterns {
            period /= pattern.count();
            let value = pattern.value(number / period % pattern.count());
            url.extend_from_slice(before);
            url.extend_from_slice(&value);
            values.push(value);
        }
        url.extend_from_slice(&self.end);
        Instance { url, values }
    }
}

impl Pattern {
    fn count(&self) -> u64 {
        match self {
            Self::Set(words) => words.len() as u64,
            Self::Range { count, .. } => *count,
        }
    }

    fn value(&self, position: u64) -> Vec<u8> {
        match *self {
            Self::Set(ref words) => words[position as usize].clone(),
            Self::Range {
                first, step, width, ..
            } => {
                let value = first + position * step;
                match width {
                    Some(width) => format!("{value:0width$}").into(),
                    None => vec![value as u8],
                }
            }
        }
    }
}

fn parse_set(rest: &mut &[u8]) -> Result<Pattern, &'static str> {
    if rest.starts_with(b"}") {
        return Err("empty string within braces");
    }
    let mut words = Vec::new();
    let mut word = Vec::new();
    loop {
        match *rest.split_off_first().ok_or("unmatched brace")? {
            b'{' | b'[' => return Err("nested brace"),
            b']' => return Err("unexpected close bracket"),
            b'\\' => word.extend(rest.split_off_first()),
            b',' if words.len() == usize::from(u16::MAX) => return Err("too many words"),
            b',' => words.push(std::mem::take(&mut word)),
            b'}' => {
                words.push(word);
                return Ok(Pattern::Set(words));
            }
            byte => word.push(byte),
        }
    }
}

/// `1-9`, `01-10:3` or `a-z`.
fn parse_range(text: &[u8]) -> Option<Pattern> {
    let text = text.to_str().ok()?;
    let (ends, step) = text.split_once(':').unwrap_or((text, "1"));
    let (from, to) = ends.split_once('-')?;
    let (first, last, width): (u64, u64, _) = match (from.as_bytes(), to.as_bytes()) {
        (&[first], &[last]) if first.is_ascii_alphabetic() && last.checked_sub(first)? < 26 => {
            (first.into(), last.into(), None)
        }
        _ if from.len() > 100 => return None,
        ([b'0', ..], _) => (from.parse().ok()?, to.parse().ok()?, Some(from.len())),
        _ => (from.parse().ok()?, to.parse().ok()?, Some(0)),
    };
    let step = step.parse().ok()?;
    let span = last.checked_sub(first)?;
    if step > span.max(1) {
        return None;
    }
    Some(Pattern::Range {
        first,
        step,
        count: span.checked_div(step)?.checked_add(1)?,
        width,
    })
}

impl Instance {
    /// The name that `-o` gives, with `#1` and so on filled in.
    pub(super) fn file_name(&self, template: &[u8]) -> Result<Buffer> {
        let mut name = Buffer::new();
        let mut pieces = template.split_str("#");
        name.extend_from_slice(pieces.next().unwrap_or_default())?;
        for piece in pieces {
            let digit_count = piece
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count();
            let (digits, rest) = piece.split_at(digit_count);
            let number = digits.to_str_lossy().parse::<usize>().unwrap_or(0);
            match number
                .checked_sub(1)
                .and_then(|index| self.values.get(index))
            {
                Some(value) => name.extend_from_slice(value)?,
                None => name.extend_from_slice(&[b"#", digits].concat())?,
            }
            name.extend_from_slice(rest)?;
        }
        Ok(name)
    }
}

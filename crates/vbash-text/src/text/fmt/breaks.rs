//! Chooses where a paragraph's lines end, by the least total cost. The weights give GNU's choices.

const LINE: i64 = 70 * 70;
const AFTER_SENTENCE: i64 = -50 * 50;
const AFTER_ABBREVIATION: i64 = 600 * 600;
const AFTER_PUNCTUATION: i64 = -40 * 40;
const BEFORE_BRACKET: i64 = -40 * 40;
const WIDOW: i64 = 200 * 200;
const ORPHAN: i64 = 150 * 150;
/// How much a later break is preferred, when only a part of a paragraph can be printed.
const LATER_BREAK: i64 = -3 * 3;

pub(super) struct Word {
    pub(super) len: usize,
    pub(super) space_after: usize,
    pub(super) has_period: bool,
    pub(super) ends_sentence: bool,
    opens: bool,
    has_punctuation: bool,
}

impl Word {
    pub(super) fn new(text: &[u8]) -> Self {
        let unclosed = text.iter().rev().find(|byte| !b")]'\"".contains(byte));
        Self {
            len: text.len(),
            space_after: 1,
            has_period: unclosed.is_some_and(|byte| b".?!".contains(byte)),
            ends_sentence: false,
            opens: text.first().is_some_and(|byte| b"(['`\"".contains(byte)),
            has_punctuation: text.last().is_some_and(u8::is_ascii_punctuation),
        }
    }
}

pub(super) struct Shape {
    pub(super) width: usize,
    pub(super) goal: usize,
    pub(super) first_indent: usize,
    pub(super) other_indent: usize,
    /// The length of the line above, if the paragraph's start is already printed.
    pub(super) above: Option<usize>,
}

/// The best line that starts at some word.
#[derive(Clone, Copy, Default)]
pub(super) struct Line {
    /// The first word of the next line.
    pub(super) end: usize,
    len: usize,
    /// With that of all later lines.
    cost: i64,
}

/// The best line from each word on.
pub(super) fn plan(words: &[Word], shape: &Shape) -> Vec<Line> {
    let mut lines = vec![Line::default(); words.len() + 1];
    let difference = |a: usize, b: usize| (a.abs_diff(b).min(1 << 20) as i64 * 10).pow(2);
    for start in (0..words.len()).rev() {
        let mut best = Line {
            cost: i64::MAX,
            ..Line::default()
        };
        let mut len = words[start].len
            + if start == 0 {
                shape.first_indent
            } else {
                shape.other_indent
            };
        for end in start + 1..=words.len() {
            let (next, is_last) = (lines[end], end == words.len());
            let mut cost = next.cost
                + shape
                    .above
                    .filter(|_| start == 0)
                    .map_or(0, |above| difference(len, above) / 2);
            if !is_last {
                cost += difference(len, shape.goal)
                    + if next.end < words.len() {
                        difference(len, next.len) / 2
                    } else {
                        0
                    };
            }
            if cost < best.cost {
                best = Line { end, len, cost };
            }
            len += words
                .get(end)
                .map_or(0, |word| words[end - 1].space_after + word.len);
            if len >= shape.width {
                break;
            }
        }
        lines[start] = Line {
            cost: best.cost + break_cost(&words[..start], &words[start]),
            ..best
        };
    }
    lines
}

fn break_cost(before: &[Word], word: &Word) -> i64 {
    let after = match before {
        [.., last] if last.has_period && last.ends_sentence => AFTER_SENTENCE,
        [.., last] if last.has_period => AFTER_ABBREVIATION,
        [.., last] if last.has_punctuation => AFTER_PUNCTUATION,
        [.., earlier, last] if earlier.ends_sentence => WIDOW / (last.len as i64 + 2),
        _ => 0,
    };
    let orphan = if word.ends_sentence {
        ORPHAN / (word.len as i64 + 2)
    } else {
        0
    };
    LINE + after + if word.opens { BEFORE_BRACKET } else { orphan }
}

/// The word before which it is cheapest to print what there is of a paragraph.
pub(super) fn best_pause(lines: &[Line]) -> usize {
    let count = lines.len() - 1;
    let starts = std::iter::successors(Some(lines[0].end), |&start| Some(lines[start].end))
        .take_while(|&start| start < count);
    let cost = |start: usize| lines[start].cost - lines[lines[start].end].cost;
    starts
        .zip(0..)
        .min_by_key(|&(start, number)| cost(start) + number * LATER_BREAK)
        .map_or(count, |(start, _)| start)
}

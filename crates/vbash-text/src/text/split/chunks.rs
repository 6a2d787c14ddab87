//! `split -n`: a given number of pieces.

use vbash_toolkit::framework::prelude::*;

use super::pieces::Pieces;
use crate::text::parse_within;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Bytes,
    Lines,
    RoundRobin,
}

#[derive(Clone, Copy)]
pub(super) struct Chunks {
    method: Method,
    pub(super) count: u64,
    /// The one to print, counted from 0.
    pub(super) only: Option<u64>,
}

impl Chunks {
    pub(super) fn parse(text: &[u8]) -> Result<Self> {
        let (method, text) = match text.trim_ascii_start() {
            [b'l', b'/', rest @ ..] => (Method::Lines, rest),
            [b'r', b'/', rest @ ..] => (Method::RoundRobin, rest),
            rest => (Method::Bytes, rest),
        };
        let (only, count) = text.split_once_str("/").unwrap_or((b"", text));
        let count = parse_within(count, 1.., "invalid number of chunks")?;
        let only = (!only.is_empty())
            .then(|| parse_within(only, 1..=count, "invalid chunk number"))
            .transpose()?;
        Ok(Self {
            method,
            count: count as u64,
            only: only.map(|number| number as u64 - 1),
        })
    }

    pub(super) fn split(self, input: &mut Input, separator: u8, pieces: &mut Pieces) -> Result<()> {
        if self.method == Method::RoundRobin {
            return self.deal(input, separator, pieces);
        }
        let text = input.read_all()?;
        let (size, mut start) = ((text.len() as u64 / self.count).max(1), 0);
        for index in 0..self.only.map_or(self.count, |only| only + 1) {
            tick()?;
            let mut end = if index + 1 == self.count {
                text.len()
            } else {
                text.len().min((size * (index + 1)) as usize)
            };
            if self.method == Method::Lines && end > start {
                end = text[end - 1..]
                    .find_byte(separator)
                    .map_or(text.len(), |at| end + at);
            }
            let content = &text[start..end.max(start)];
            start += content.len();
            if self.only == Some(index) {
                pieces.cx.out.write(content)?;
            } else if self.only.is_none() && !(content.is_empty() && pieces.settings.elide_empty) {
                let piece = pieces.create()?;
                piece.write(content)?;
                pieces.close(piece)?;
            }
        }
        Ok(())
    }

    fn deal(self, input: &mut Input, separator: u8, pieces: &mut Pieces) -> Result<()> {
        let mut hands = Buffer::new();
        let mut refused = 0;
        for index in (0..self.count).cycle() {
            let Some(line) = input.record(separator)? else {
                break;
            };
            if self.only == Some(index) {
                pieces.cx.out.write(line)?;
            } else if self.only.is_none() {
                if index == hands.len() as u64 {
                    hands.push(pieces.create()?)?;
                }
                let hand = &hands[index as usize];
                if !hand.is_refused() {
                    hand.write(line)?;
                    refused += u64::from(hand.is_refused());
                }
            }
            // The input may be endless.
            if refused == self.count {
                break;
            }
        }
        let unused = if self.only.is_some() || pieces.settings.elide_empty {
            0
        } else {
            self.count - hands.len() as u64
        };
        hands.drain(..).try_for_each(|piece| pieces.close(piece))?;
        (0..unused).try_for_each(|_| pieces.create().and_then(|piece| pieces.close(piece)))
    }
}

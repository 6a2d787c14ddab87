//! A commit as an email.

use super::{Layout, Printer, Wrap, date, trailers};
use crate::object::{Signature, body, first_paragraph};
use crate::prelude::*;

const LINE: usize = 78;
const ENCODED_LINE: usize = 76;
const ENCODED_START: &str = "=?UTF-8?q?";
pub const MIME_HEADERS: &str =
    "MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n";

/// What `format-patch` adds to a mail.
#[derive(Clone, Default)]
pub struct Mail {
    /// What starts the subject, if not `[PATCH] `.
    pub prefix: Option<Vec<u8>>,
    /// Whole lines, for the start and for the end of the headers.
    pub headers: [Vec<u8>; 2],
    /// Who sends it. The author then moves into the body.
    pub sender: Option<Signature>,
    pub signed_off_by: Option<Signature>,
    pub has_zero_id: bool,
    pub keeps_subject_lines: bool,
}

fn needs_encoding(text: &[u8]) -> bool {
    !text.is_ascii() || text.contains(&b'\n') || text.contains_str("=?")
}

fn last_line_len(text: &[u8]) -> usize {
    text.rsplit_str("\n").next().map_or(0, <[u8]>::len)
}

/// Adds `words` in the Q encoding of RFC 2047, which is stricter for a person's name.
fn encode(text: &mut Buffer, words: &[u8], is_name: bool) -> Result<()> {
    text.extend_from_slice(ENCODED_START.as_bytes())?;
    let mut column = last_line_len(text);
    for (start, end, c) in words.char_indices() {
        tick()?;
        let is_plain = if is_name {
            c.is_ascii_alphanumeric() || "!*+-/".contains(c)
        } else {
            c.is_ascii_graphic() && !"=?_".contains(c)
        };
        let piece: String = if is_plain {
            c.into()
        } else {
            words[start..end]
                .iter()
                .map(|byte| format!("={byte:02X}"))
                .collect()
        };
        if column + piece.len() + "?=".len() > ENCODED_LINE {
            text.extend_from_slice(&bytes!["?=\n ", ENCODED_START])?;
            column = 1 + ENCODED_START.len();
        }
        text.extend_from_slice(piece.as_bytes())?;
        column += piece.len();
    }
    text.extend_from_slice(b"?=")
}

fn fold(text: &mut Buffer, words: &[u8]) -> Result<()> {
    Wrap {
        width: LINE,
        indents: [0, 1],
        taken: last_line_len(text),
    }
    .fill(words, text)
}

fn append_sender(text: &mut Buffer, who: &Signature) -> Result<()> {
    text.extend_from_slice(b"From: ")?;
    let mut limit = LINE;
    if needs_encoding(&who.name) {
        encode(text, &who.name, true)?;
        limit = ENCODED_LINE;
    } else if who.name.find_byteset("()<>[]:;@,.\"\\").is_some() {
        fold(
            text,
            &bytes![
                "\"",
                who.name.replace("\\", "\\\\").replace("\"", "\\\""),
                "\""
            ],
        )?;
    } else {
        fold(text, &who.name)?;
    }
    if last_line_len(text) + who.email.len() + " <>".len() > limit {
        text.push(b'\n')?;
    }
    text.extend_from_slice(&bytes![" <", who.email, ">\n"])
}

impl Printer<'_> {
    /// The headers, and the empty line after them.
    pub fn mail_headers(
        &self,
        id: Id,
        who: &Signature,
        subject: &[u8],
        is_ascii: bool,
    ) -> Result<Buffer> {
        let mail = &self.style.mail;
        let id = if mail.has_zero_id {
            crate::object::NULL_ID
        } else {
            id
        };
        // The date is fixed, and tells programs that git wrote this.
        let mut text = Buffer::adopt(bytes![
            format!("From {id} Mon Sep 17 00:00:00 2001\n"),
            mail.headers[0]
        ])?;
        append_sender(&mut text, mail.sender.as_ref().unwrap_or(who))?;
        let prefix = mail.prefix.as_deref().unwrap_or(b"[PATCH] ");
        text.extend_from_slice(&bytes![
            "Date: ",
            date::format(self.repo.cx, who.time, b"rfc")?,
            "\nSubject: ",
            prefix
        ])?;
        if needs_encoding(subject) {
            encode(&mut text, subject, false)?;
        } else {
            fold(&mut text, subject)?;
        }
        text.truncate(text.trim_ascii_end().len());
        text.extend_from_slice(&bytes![
            "\n",
            if is_ascii { "" } else { MIME_HEADERS },
            mail.headers[1],
            "\n"
        ])?;
        Ok(text)
    }

    pub(super) fn mail(&self, commit: &Commit) -> Result<Buffer> {
        let mail = &self.style.mail;
        let message = commit.message();
        let author = self.proper(commit.author());
        let mut content = Buffer::new();
        if mail
            .sender
            .as_ref()
            .is_some_and(|sender| sender.person() != author.person())
        {
            content.extend_from_slice(&bytes!["From: ", author.person(), "\n\n"])?;
        }
        for line in body(message).trim_ascii_end().lines() {
            tick()?;
            if self.layout == Layout::Mboxrd
                && line.trim_start_with(|c| c == '>').starts_with(b"From ")
            {
                content.push(b'>')?;
            }
            content.extend_from_slice(&bytes![line.trim_ascii_end(), "\n"])?;
        }
        if let Some(who) = &mail.signed_off_by {
            let line = bytes!["Signed-off-by: ", who.person(), "\n"];
            let block = trailers::block(message)?;
            if block.is_empty() && !body(message).is_empty() {
                content.push(b'\n')?;
            }
            if !block.contains_str(&line) {
                content.extend_from_slice(&line)?;
            }
        }
        let subject = if mail.keeps_subject_lines {
            message[first_paragraph(message)].trim_ascii_end().to_vec()
        } else {
            commit.subject()
        };
        let mut text = self.mail_headers(
            commit.id,
            &author,
            &subject,
            subject.is_ascii() && content.is_ascii(),
        )?;
        text.extend_from_slice(&content)?;
        Ok(text)
    }
}

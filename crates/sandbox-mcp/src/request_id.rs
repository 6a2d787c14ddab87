//! Finding the id of a message that cannot be parsed, so that its sender does not wait for ever.

use serde_json::Value;

/// No key that matters is longer, and no sensible id.
const LONGEST_TOKEN: usize = 1024;

/// Follows the outermost object of a text that may be huge or broken, in constant memory.
#[derive(Default)]
pub(crate) struct IdFinder {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// What the outermost object has had since its last `{`, `:` or `,`.
    token: Vec<u8>,
    is_in_id: bool,
    id: Option<Value>,
    has_method: bool,
    has_outcome: bool,
}

impl IdFinder {
    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.is_in_string {
                self.is_in_string = self.is_escaped || byte != b'"';
                self.is_escaped = !self.is_escaped && byte == b'\\';
                self.add_to_token(byte);
            } else {
                self.step_outside_string(byte);
            }
        }
    }

    fn step_outside_string(&mut self, byte: u8) {
        match byte {
            b'{' | b'[' => {
                self.token.clear();
                self.depth += 1;
            }
            b'}' | b']' => {
                self.end_value();
                self.depth = self.depth.saturating_sub(1);
            }
            b',' => self.end_value(),
            b':' if self.depth == 1 => self.end_key(),
            _ => {
                self.is_in_string = byte == b'"';
                self.add_to_token(byte);
            }
        }
    }

    fn add_to_token(&mut self, byte: u8) {
        if self.depth == 1 && self.token.len() < LONGEST_TOKEN {
            self.token.push(byte);
        }
    }

    fn end_key(&mut self) {
        let key = self.token.trim_ascii();
        self.is_in_id = key == br#""id""#;
        self.has_method |= key == br#""method""#;
        self.has_outcome |= key == br#""result""# || key == br#""error""#;
        self.token.clear();
    }

    fn end_value(&mut self) {
        if self.depth != 1 {
            return;
        }
        if self.is_in_id {
            self.id = serde_json::from_slice(&self.token).ok().filter(is_id);
        }
        self.is_in_id = false;
        self.token.clear();
    }

    /// The id for an error reply, which is null if there is none. A response gets no reply.
    pub(crate) fn reply_to(self) -> Option<Value> {
        if self.has_outcome && !self.has_method {
            return None;
        }
        Some(self.id.unwrap_or_default())
    }
}

pub(crate) fn is_id(value: &Value) -> bool {
    value.is_string() || value.is_i64()
}

//! A DNS query with one question, and its answer (RFC 1035).

use std::net::Ipv4Addr;

/// Where name servers listen.
pub const PORT: u16 = 53;

pub(super) const A: u16 = 1;
pub(super) const PTR: u16 = 12;
pub(super) const AAAA: u16 = 28;
pub(super) const HTTPS: u16 = 65;

const HEADER: usize = 12;
const LONGEST_LABEL: usize = 63;
const LONGEST_NAME: usize = 255;

pub(super) struct Query<'a> {
    /// In lower case, without a final dot.
    pub(super) name: String,
    /// The type of record that it asks for.
    pub(super) record: u16,
    /// Its header and its question.
    start: &'a [u8],
}

pub(super) enum Answer {
    Address(Ipv4Addr),
    /// The name exists, but has no record of that type.
    Empty,
    NoSuchName,
}

impl<'a> Query<'a> {
    pub(super) fn parse(message: &'a [u8]) -> Option<Self> {
        let header: &[u8; HEADER] = message.first_chunk()?;
        let is_plain_query = header[2] & 0xf8 == 0;
        if !is_plain_query || header[4..6] != [0, 1] {
            return None;
        }
        let mut labels = Vec::new();
        let mut next = HEADER;
        loop {
            let length = usize::from(*message.get(next)?);
            next += 1;
            if length == 0 {
                break;
            }
            if length > LONGEST_LABEL || next + length > HEADER + LONGEST_NAME {
                return None;
            }
            labels.push(String::from_utf8_lossy(message.get(next..next + length)?));
            next += length;
        }
        // The type and the class follow.
        let start = message.get(..next + 4)?;
        Some(Self {
            name: labels.join(".").to_ascii_lowercase(),
            record: u16::from_be_bytes([start[next], start[next + 1]]),
            start,
        })
    }

    pub(super) fn reply(&self, answer: &Answer) -> Vec<u8> {
        const IS_RESPONSE: u8 = 0x80;
        const CAN_RECURSE: u8 = 0x80;
        const NAME_ERROR: u8 = 3;
        let mut message = self.start.to_vec();
        message[2] |= IS_RESPONSE;
        message[3] = CAN_RECURSE;
        message[6..HEADER].fill(0);
        match answer {
            Answer::Empty => {}
            Answer::NoSuchName => message[3] |= NAME_ERROR,
            Answer::Address(address) => {
                message[7] = 1;
                // The question's name, type A, class IN, valid for 60 seconds, and four bytes.
                message.extend([0xc0, HEADER as u8, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4]);
                message.extend(address.octets());
            }
        }
        message
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUERY: &[u8] = b"\x12\x34\x01\0\0\x01\0\0\0\0\0\0\x02Db\x04test\0\0\x01\0\x01";

    #[test]
    fn only_a_whole_query_is_read() {
        let query = Query::parse(QUERY).unwrap();
        assert_eq!((query.name.as_str(), query.record), ("db.test", A));
        for length in 0..QUERY.len() {
            assert!(Query::parse(&QUERY[..length]).is_none(), "{length}");
        }
        assert!(Query::parse(&query.reply(&Answer::Empty)).is_none());
    }
}

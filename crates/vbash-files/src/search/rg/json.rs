//! `rg --json`

use std::time::Duration;

use vbash_toolkit::format::json_string;
use vbash_toolkit::framework::prelude::*;

use super::matcher::Matcher;
use super::printer::Printer;
use super::search::Stats;
use crate::search::lines::Line;

/// Text, or base64 where it is not UTF-8.
fn data(out: &Printer, bytes: &[u8]) -> Result<()> {
    let _encoded = Lease::new(bytes.len().saturating_mul(2))?;
    if bytes.is_utf8() {
        out.write(br#"{"text":"#)?;
        out.write(&json_string(bytes)?)?;
        out.write(b"}")
    } else {
        out.write(format!(r#"{{"bytes":"{}"}}"#, data_encoding::BASE64.encode(bytes)).as_bytes())
    }
}

fn open(out: &Printer, kind: &str) -> Result<()> {
    out.write(format!(r#"{{"type":"{kind}","data":{{"path":"#).as_bytes())?;
    data(out, out.name())
}

fn or_null(number: Option<u64>) -> String {
    number.map_or("null".into(), |number| number.to_string())
}

pub(super) fn line(out: &Printer, matcher: &Matcher, line: &Line, is_first: bool) -> Result<()> {
    if is_first {
        open(out, "begin").and_then(|()| out.write(b"}}\n"))?;
    }
    open(out, if line.is_selected { "match" } else { "context" })?;
    out.write(br#","lines":"#)?;
    data(
        out,
        &line.buffer[line.range.start..line.buffer.len().min(line.range.end + 1)],
    )?;
    let number = or_null(out.numbers_lines().then_some(line.number));
    out.write(
        format!(
            r#","line_number":{number},"absolute_offset":{},"submatches":["#,
            line.offset
        )
        .as_bytes(),
    )?;
    let mut separator = "";
    matcher.each_match(line, |range, captures, text| {
        out.write(format!(r#"{}{{"match":"#, std::mem::replace(&mut separator, ",")).as_bytes())?;
        let matched = captures.text(0, text);
        data(out, matched)?;
        out.write(
            format!(
                r#","start":{},"end":{}}}"#,
                range.start,
                range.start + matched.len()
            )
            .as_bytes(),
        )
    })?;
    out.write(b"]}}\n")
}

fn duration(time: Duration) -> String {
    format!(
        r#"{{"secs":{},"nanos":{},"human":"{:.6}s"}}"#,
        time.as_secs(),
        time.subsec_nanos(),
        time.as_secs_f64()
    )
}

fn fields(stats: &Stats) -> [String; 7] {
    let count = |name, count: u64| format!(r#""{name}":{count}"#);
    [
        format!(r#""elapsed":{}"#, duration(stats.elapsed)),
        count("searches", stats.searches),
        count("searches_with_match", stats.searches_with_match),
        count("bytes_searched", stats.bytes_searched),
        count("bytes_printed", stats.bytes_printed),
        count("matched_lines", stats.matched_lines),
        count("matches", stats.matches),
    ]
}

pub(super) fn end(out: &Printer, binary_offset: Option<u64>, stats: &Stats) -> Result<()> {
    open(out, "end")?;
    let (offset, fields) = (or_null(binary_offset), fields(stats).join(","));
    out.write(format!(",\"binary_offset\":{offset},\"stats\":{{{fields}}}}}}}\n").as_bytes())
}

pub(super) fn summary(out: &Printer, stats: &Stats, elapsed: Duration) -> Result<()> {
    let mut fields = fields(stats);
    fields.sort();
    let (elapsed, fields) = (duration(elapsed), fields.join(","));
    out.write(
        format!("{{\"data\":{{\"elapsed_total\":{elapsed},\"stats\":{{{fields}}}}},\"type\":\"summary\"}}\n")
            .as_bytes(),
    )
}

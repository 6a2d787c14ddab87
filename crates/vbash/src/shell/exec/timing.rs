//! `time`. Only elapsed time is measured: a virtual process has no CPU time of its own.

use bstr::ByteSlice;

use super::super::{Flow, Outcome, Shell};
use crate::syntax::tree::{Pipeline, TimeFormat};
use crate::text::{Buffer, Text};

/// Milliseconds as `1.500`, or in the long form as `0m1.500s`.
pub(in crate::shell) fn format_seconds(
    milliseconds: u128,
    precision: usize,
    is_long: bool,
) -> String {
    let fraction = format!(".{:03}", milliseconds % 1000);
    let (seconds, fraction) = (
        milliseconds / 1000,
        if precision == 0 {
            ""
        } else {
            &fraction[..=precision.min(3)]
        },
    );
    if is_long {
        format!("{}m{}{fraction}s", seconds / 60, seconds % 60)
    } else {
        format!("{seconds}{fraction}")
    }
}

impl Shell<'_> {
    pub(super) fn run_timed(&mut self, pipeline: &Pipeline) -> Outcome {
        let Some(format) = pipeline.timed else {
            return self.run_stages(&pipeline.commands);
        };
        let start = self.process.now();
        let status = self.run_stages(&pipeline.commands)?;
        let elapsed = self
            .process
            .now()
            .duration_since(start)
            .unsigned_abs()
            .as_millis();
        let format = match (format, self.setting("TIMEFORMAT")?) {
            (TimeFormat::Posix, _) => Text::new(b"real %2R\nuser %2U\nsys %2S")?,
            (_, Some(format)) => format,
            (_, None) => Text::new(b"\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS")?,
        };
        if !format.is_empty() {
            match describe(&format, elapsed) {
                Ok(report) => self.write_error(&report)?,
                Err(flow) => drop(self.report("TIMEFORMAT", flow)?),
            }
        }
        Ok(status)
    }
}

fn describe(mut format: &[u8], elapsed: u128) -> Outcome<Buffer> {
    let mut report = Buffer::default();
    while let Some((before, mut rest)) = format
        .split_once_str("%")
        .filter(|(_, rest)| !rest.is_empty())
    {
        vbash_kernel::tick()?;
        let mut take = |accept: fn(&u8) -> bool| {
            rest.first()
                .copied()
                .filter(accept)
                .inspect(|_| rest = &rest[1..])
        };
        let precision = take(u8::is_ascii_digit).map_or(3, |digit| usize::from(digit - b'0'));
        let is_long = take(|byte| *byte == b'l').is_some();
        let value = match take(|_| true).unwrap_or(b' ') {
            b'%' => "%".into(),
            b'P' => "0.00".into(),
            b'R' | b'E' => format_seconds(elapsed, precision, is_long),
            b'U' | b'S' => format_seconds(0, precision, is_long),
            other => {
                return Err(Flow::error(format_args!(
                    "`{}': invalid format character",
                    char::from(other)
                )));
            }
        };
        report.put(&[before, value.as_bytes()])?;
        format = rest;
    }
    report.put(&[format, b"\n"])?;
    Ok(report)
}

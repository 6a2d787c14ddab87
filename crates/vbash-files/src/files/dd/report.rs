//! What `dd` tells at the end.

use super::Records;
use super::writer::Writer;

const DECIMAL: (f64, [&str; 6]) = (1000.0, ["kB", "MB", "GB", "TB", "PB", "EB"]);
const BINARY: (f64, [&str; 6]) = (1024.0, ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);

pub(super) fn summary(read: &Records, writer: &Writer, seconds: Option<f64>) -> String {
    let Writer {
        records: written,
        truncated_records,
        bytes,
        ..
    } = writer;
    let plural = |count: &u64| if *count == 1 { "" } else { "s" };
    let mut text = format!(
        "{}+{} records in\n{}+{} records out\n",
        read.full, read.partial, written.full, written.partial
    );
    if *truncated_records > 0 {
        text += &format!(
            "{truncated_records} truncated record{}\n",
            plural(truncated_records)
        );
    }
    let Some(seconds) = seconds else { return text };
    let size = *bytes as f64;
    let rounded = match bytes {
        ..1000 => String::new(),
        1000..1024 => format!(" ({})", scaled(size, DECIMAL, 10.0)),
        _ => format!(
            " ({}, {})",
            scaled(size, DECIMAL, 10.0),
            scaled(size, BINARY, 10.0)
        ),
    };
    let rate = if seconds > 0.0 {
        scaled(size / seconds, DECIMAL, 100.0)
    } else {
        "Infinity B".into()
    };
    text + &format!(
        "{bytes} byte{}{rounded} copied, {} s, {rate}/s\n",
        plural(bytes),
        (seconds * 1e6).round() / 1e6
    )
}

/// An amount with its unit, and with one decimal if it is less than `precise_below`.
fn scaled(mut amount: f64, (base, units): (f64, [&str; 6]), precise_below: f64) -> String {
    let mut power = 0;
    amount /= base;
    while amount.round() >= base && power + 1 < units.len() {
        (amount, power) = (amount / base, power + 1);
    }
    format!(
        "{amount:.*} {}",
        usize::from(amount < precise_below - 0.05),
        units[power]
    )
}

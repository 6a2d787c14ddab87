//! Writes the settings that were kept, in each format.

use bstr::{ByteSlice, ByteVec};

use crate::Format;

/// A value. Keys and scalars are already in the format's syntax.
pub(super) enum Kept {
    Scalar(Vec<u8>),
    List(Vec<Kept>),
    Table(Table),
}

pub(super) type Table = Vec<(Vec<u8>, Kept)>;

/// Whether `written` will still read as `meaning` on a line of the new file.
pub(super) fn can_reuse(format: Format, written: &[u8], meaning: &str) -> bool {
    if written.find_byteset(b"\r\n\\").is_some() || written.is_empty() != meaning.is_empty() {
        return false;
    }
    let is_bare = |byte: &u8| byte.is_ascii_alphanumeric() || b"-._".contains(byte);
    match format {
        Format::Bunfig => !written.starts_with(b"@"),
        Format::Yarnrc => written.starts_with(b"\"") || written.iter().all(is_bare),
        _ => true,
    }
}

pub(super) fn file(format: Format, table: &Table) -> Vec<u8> {
    let mut file = Vec::new();
    match format {
        Format::Bundle | Format::Gemrc | Format::YarnrcYml if table.is_empty() => {}
        Format::Bundle | Format::Gemrc | Format::YarnrcYml => {
            file.push_str("---\n");
            yaml_table(&mut file, table, "");
        }
        Format::Bunfig | Format::Cargo | Format::Mise | Format::Uv => {
            toml_table(&mut file, table, b"")
        }
        Format::Git | Format::Pip => ini(&mut file, table, " = "),
        Format::GoEnv | Format::Npmrc => ini(&mut file, table, "="),
        Format::Yarnrc => ini(&mut file, table, " "),
    }
    file
}

fn line(file: &mut Vec<u8>, parts: &[&[u8]]) {
    file.extend(parts.concat());
    file.push(b'\n');
}

/// Only pip has lists, which are the lines of one value.
fn ini(file: &mut Vec<u8>, table: &Table, separator: &str) {
    for (key, value) in table {
        match value {
            Kept::Scalar(value) => line(file, &[key, separator.as_bytes(), value]),
            Kept::List(items) => {
                let mut start = [key, separator.as_bytes()].concat();
                for item in items {
                    if let Kept::Scalar(item) = item {
                        line(file, &[&start, item]);
                        start = b"    ".into();
                    }
                }
            }
            Kept::Table(section) => {
                line(file, &[b"[", key, b"]"]);
                ini(file, section, separator);
            }
        }
    }
}

/// `path` is the table's dotted name. Its values must come before the headers of the tables in it.
fn toml_table(file: &mut Vec<u8>, table: &Table, path: &[u8]) {
    let is_value = |(_, value): &&(Vec<u8>, Kept)| !matches!(value, Kept::Table(_));
    if !path.is_empty() && table.iter().any(|entry| is_value(&entry)) {
        line(file, &[b"[", path, b"]"]);
    }
    for (key, value) in table.iter().filter(is_value) {
        line(file, &[key, b" = ", &toml_inline(value)]);
    }
    let dot: &[u8] = if path.is_empty() { b"" } else { b"." };
    for (key, value) in table {
        if let Kept::Table(inner) = value {
            toml_table(file, inner, &[path, dot, key].concat());
        }
    }
}

fn toml_inline(value: &Kept) -> Vec<u8> {
    match value {
        Kept::Scalar(value) => value.clone(),
        Kept::List(items) => {
            let items = bstr::join(", ", items.iter().map(toml_inline));
            [b"[", &items[..], b"]"].concat()
        }
        Kept::Table(table) => {
            let entry =
                |(key, value): &(Vec<u8>, Kept)| [key, &b" = "[..], &toml_inline(value)].concat();
            let entries = bstr::join(", ", table.iter().map(entry));
            [b"{ ", &entries[..], b" }"].concat()
        }
    }
}

fn yaml_table(file: &mut Vec<u8>, table: &Table, indent: &str) {
    for (key, value) in table {
        yaml_value(file, &[key, &b":"[..]].concat(), value, indent);
    }
}

/// `label` is `key:` or `-`. The style is the one that Bundler and RubyGems read without a YAML library.
fn yaml_value(file: &mut Vec<u8>, label: &[u8], value: &Kept, indent: &str) {
    let deeper = format!("{indent}  ");
    let indent = indent.as_bytes();
    match value {
        Kept::Scalar(value) => line(file, &[indent, label, b" ", value]),
        Kept::List(items) if items.is_empty() => line(file, &[indent, label, b" []"]),
        Kept::List(items) => {
            line(file, &[indent, label]);
            for item in items {
                yaml_value(file, b"-", item, &deeper);
            }
        }
        Kept::Table(table) => {
            line(file, &[indent, label]);
            yaml_table(file, table, &deeper);
        }
    }
}

//! CSV and TSV. The first row names the columns, and each further row is an object.

use bstr::ByteSlice;
use csv_core::{ReadFieldResult, ReaderBuilder};
use vbash_kernel::{Buffer, Error, Result, tick, tick_bytes};

use super::{Documents, Page, at_offset};
use crate::{Array, Number, Object, Text, Value};

pub(super) fn read(text: &str, delimiter: u8) -> Result<Documents> {
    let (mut header, mut rows) = (None::<Buffer<Text>>, Array::default());
    each_row(text.as_bytes(), delimiter, |fields| {
        let Some(names) = &header else {
            let mut seen = Object::default();
            if let Some(name) = fields
                .iter()
                .find(|name| std::mem::replace(seen.slot(name), true.into()).is_truthy())
            {
                return Err(format!("two columns are named \"{name}\""));
            }
            header = Some(fields);
            return Ok(());
        };
        if fields.len() != names.len() {
            return Err(format!(
                "the row has {} fields, and the header has {}",
                fields.len(),
                names.len()
            ));
        }
        rows.push(
            names
                .iter()
                .cloned()
                .zip(fields.iter().map(typed))
                .collect(),
        );
        Ok(())
    })?;
    let mut documents = Documents::default();
    documents.values.push(rows.into());
    Ok(documents)
}

fn each_row(
    text: &[u8],
    delimiter: u8,
    mut take: impl FnMut(Buffer<Text>) -> Result<(), String>,
) -> Result<()> {
    const STEP: usize = 4096;
    let mut reader = ReaderBuilder::new().delimiter(delimiter).build();
    let (mut offset, mut piece) = (0, [0; STEP]);
    let (mut field, mut fields) = (Text::default(), Buffer::new());
    loop {
        let (result, read, written) =
            reader.read_field(&text[offset..text.len().min(offset + STEP)], &mut piece);
        tick_bytes(read)?;
        offset += read;
        field.push(&piece[..written]);
        match result {
            ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
            ReadFieldResult::End => return Ok(()),
            ReadFieldResult::Field { record_end } => {
                fields.push(std::mem::take(&mut field))?;
                if record_end {
                    take(std::mem::take(&mut fields))
                        .map_err(|problem| at_offset(text, offset - 1, problem))?;
                }
            }
        }
    }
}

/// A field is a number only if it would be written the same way again, so that `007` stays text.
fn typed(field: &Text) -> Value {
    match &field[..] {
        b"" => Value::Null,
        b"true" | b"false" => field.starts_with(b"t").into(),
        _ => match Number::parse(field).filter(|number| number.to_text() == *field) {
            Some(number) => number.into(),
            None => field.clone().into(),
        },
    }
}

/// Writes an array of objects under a header, an array of arrays as rows, or an array of scalars as one row.
pub(super) fn write(value: &Value, delimiter: u8, page: &mut Page) -> Result<()> {
    let rows = value.as_array().unwrap_or(std::slice::from_ref(value));
    if rows.iter().all(|row| matches!(row, Value::Object(_))) {
        let mut columns = Object::default();
        for (name, _) in rows.iter().flat_map(|row| page.entries(row)) {
            tick()?;
            columns.insert(name.clone(), name.clone().into());
        }
        let names = || columns.values().iter();
        write_row(names().cloned(), delimiter, page)?;
        rows.iter().try_for_each(|row| {
            write_row(
                names().map(|name| row.get(name).unwrap_or_default()),
                delimiter,
                page,
            )
        })
    } else if rows.iter().all(|row| row.as_array().is_some()) {
        rows.iter()
            .filter_map(Value::as_array)
            .try_for_each(|row| write_row(row.iter().cloned(), delimiter, page))
    } else {
        write_row(rows.iter().cloned(), delimiter, page)
    }
}

fn write_row(fields: impl Iterator<Item = Value>, delimiter: u8, page: &mut Page) -> Result<()> {
    page.new_line(0);
    let (start, mut count) = (page.text.len(), 0);
    for field in fields {
        if field.is_container() {
            return Err(Error::new(format_args!(
                "{} cannot be a field of a table",
                field.describe()
            )));
        }
        if count > 0 {
            page.put([delimiter]);
        }
        count += 1;
        let text = if matches!(field, Value::Null) {
            Text::default()
        } else {
            field.to_text()
        };
        tick_bytes(text.len())?;
        if text.find_byteset([delimiter, b'"', b'\n', b'\r']).is_none() {
            page.put(&text[..]);
        } else {
            page.put("\"");
            text.pieces()
                .for_each(|piece| page.put(piece.replace("\"", "\"\"")));
            page.put("\"");
        }
    }
    // Readers skip a blank line.
    if count == 1 && page.text.len() == start {
        page.put("\"\"");
    }
    Ok(())
}

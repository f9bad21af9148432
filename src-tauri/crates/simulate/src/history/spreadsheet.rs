//! The log's export as CSV, which is read as the JSON Lines export that it stands for.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use serde_json::value::{RawValue, to_raw_value};

/// Writes a line for each row, at that row's line number. Writes nothing if this is some other table.
pub fn to_json_lines(table: impl Read, lines: impl Write) -> io::Result<()> {
    let (mut table, mut lines) = (BufReader::new(table), BufWriter::new(lines));
    let start = table.fill_buf()?;
    let Some(at) = memchr::memmem::find(start, b"tool_name") else { return Ok(()) };
    // A spreadsheet saves the export with the separator of its locale.
    let separator = start[at..].iter().copied().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    let (mut names, mut written) = (None, 1);
    for row in reader.from_reader(table).into_byte_records() {
        let row = row?;
        if names.is_none() && row.iter().any(|cell| cell == b"tool_name") {
            names = Some(row);
            continue;
        }
        let Some(names) = names.as_ref().filter(|_| !row.as_slice().is_empty()) else { continue };
        let line = row.position().map_or(0, csv::Position::line);
        while written < line {
            lines.write_all(b"\n")?;
            written += 1;
        }
        lines.write_all(as_json(names, &row).as_deref().unwrap_or("unreadable").as_bytes())?;
        lines.write_all(b"\n")?;
        written += 1;
    }
    lines.flush()
}

fn as_json(names: &csv::ByteRecord, row: &csv::ByteRecord) -> Option<String> {
    let mut fields = std::collections::BTreeMap::<&str, Box<RawValue>>::new();
    for (name, cell) in names.iter().zip(row) {
        let (name, cell) = (str::from_utf8(name).ok()?, str::from_utf8(cell).ok()?);
        match name {
            "input" if cell.is_empty() => {
                fields.extend([("pruned", RawValue::TRUE.to_owned()), (name, RawValue::NULL.to_owned())]);
            }
            "input" => {
                drop(fields.insert(name, serde_json::from_str(&cell.replace(['\r', '\n'], " ")).ok()?))
            }
            _ if cell.is_empty() => {}
            // The export puts an apostrophe before what a spreadsheet would take for a formula or a number.
            _ => drop(fields.insert(name, to_raw_value(cell.strip_prefix('\'').unwrap_or(cell)).ok()?)),
        }
    }
    serde_json::to_string(&fields).ok().filter(|_| fields.contains_key("input"))
}

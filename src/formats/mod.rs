//! Proto3 JSON and text format, converted straight to and from the wire.

mod builder;
mod json_reader;
mod json_writer;
mod output;
mod text_lexer;
mod text_reader;
mod text_writer;
mod well_known;

pub use json_reader::read_json;
pub use json_writer::write_json;
pub use output::{WriteError, Written};
pub use text_reader::read_text;
pub use text_writer::write_text;

use self::builder::{Builder, Parse, Problem};
use crate::schema::MessageInfo;
use crate::wire::Plan;

#[derive(Clone, Copy)]
pub struct ReadOptions {
    pub ignore_unknown: bool,
    /// False for text that the user never saw.
    pub show_line: bool,
}

pub struct Parsed {
    /// A valid encoding, with the fields in the order of the text.
    pub plan: Plan<Vec<u8>>,
    /// The paths of the unknown fields and enum values that were ignored, each once.
    pub skipped: Vec<String>,
}

pub type Reader = fn(&'static MessageInfo, &str, &mut Builder) -> Parse;

/// Parses UTF-8 `data`. An error gives the line, the path and the cause.
pub fn read(
    reader: Reader,
    info: &'static MessageInfo,
    data: &[u8],
    options: ReadOptions,
) -> Result<Parsed, String> {
    let data = data.strip_prefix("\u{feff}".as_bytes()).unwrap_or(data);
    let mut builder = Builder::new(options.ignore_unknown);
    let outcome = str::from_utf8(data)
        .map_err(|error| Problem::new(error.valid_up_to(), "the text is not UTF-8"))
        .and_then(|text| reader(info, text, &mut builder));
    let Err(problem) = outcome else { return Ok(builder.finish()) };

    let mut place = builder.path().under(info.short_name());
    if options.show_line {
        let before = String::from_utf8_lossy(data.get(..problem.at).unwrap_or(data));
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        place += &format!(" at line {line}, column {column}");
    }
    Err(format!("cannot read {}: {}, in {place}", info.name, problem.cause))
}

//! Standard output and standard error. Whatever an agent wrote passes through here as plain, visible text.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Stdout, Write};

use anstream::ColorChoice;
use anstyle::{AnsiColor, Style};
use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use sayso_desk::text;
use sayso_policy::Effect;
use serde::Serialize;

pub const DIM: Style = Style::new().dimmed();
pub const BOLD: Style = Style::new().bold();

pub struct Output {
    pub json: bool,
    colour: bool,
    stdout: BufWriter<Stdout>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let colour = !json && anstream::AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        Self { json, colour, stdout: BufWriter::with_capacity(64 * 1024, io::stdout()) }
    }

    /// One line of JSON.
    pub fn item(&mut self, item: &impl Serialize) -> Result<()> {
        self.line(text::visible_json(&serde_json::to_string(item)?))
    }

    /// One line as it is. Put an agent's text through [`text::visible`] first.
    pub fn line(&mut self, line: impl Display) -> Result<()> {
        Ok(writeln!(self.stdout, "{line}")?)
    }

    /// Part of a line.
    pub fn write(&mut self, text: impl Display) -> Result<()> {
        Ok(write!(self.stdout, "{text}")?)
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.stdout.flush()?)
    }

    /// Width and alignment apply to the text, not to the colour codes around it.
    pub fn paint<T: Display>(&self, style: Style, text: T) -> Painted<T> {
        Painted(if self.colour { style } else { Style::new() }, text)
    }

    pub fn effect(&self, effect: Effect) -> Painted<&'static str> {
        let style = match effect {
            Effect::Allow => AnsiColor::Green.on_default(),
            Effect::Inherit => DIM,
            Effect::Ask => AnsiColor::Yellow.on_default(),
            Effect::Deny => AnsiColor::Red.on_default(),
        };
        self.paint(style, effect.as_str())
    }
}

pub struct Painted<T>(Style, T);

impl<T: Display> Display for Painted<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.0.render())?;
        self.1.fmt(formatter)?;
        write!(formatter, "{}", self.0.render_reset())
    }
}

/// A message for the person, on standard error.
pub fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", text::visible(&message.to_string()));
}

pub fn report(error: &anyhow::Error) {
    // A reader such as `head` has seen enough.
    if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        say(format_args!("sayso: {error:#}"));
    }
}

pub fn local_time(at: Timestamp) -> impl Display {
    at.to_zoned(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// What a call does, on one line.
pub fn gist(record: &sayso_desk::Record) -> String {
    match &record.call.input {
        Some(input) => text::visible_line(&text::shortened(&text::gist(input.get()), 120)),
        None => "(pruned)".to_owned(),
    }
}

//! What the clients of hosted sessions, MCP servers and a shared desk have in common.

use std::io;

use futures_util::{Stream, StreamExt, stream};
use reqwest::Response;
use tokio::io::{AsyncBufReadExt, AsyncReadExt};
use tokio_util::io::StreamReader;
use url::{Host, Url};

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// The whole lines of an event stream, for the event parser. Given chunks, that would rescan a large event for
/// each one, know no limit, stall on bytes that are not UTF-8, and panic on a byte-order mark.
pub fn event_lines(response: Response, max_event_bytes: u64) -> impl Stream<Item = io::Result<String>> {
    // The reader keeps its last chunk, and with that a whole read buffer. So the last one is an empty one.
    let chunks = response.bytes_stream().flat_map(|chunk| {
        stream::iter([chunk.map_err(|error| io::Error::other(error.without_url())), Ok(Default::default())])
    });
    stream::try_unfold((StreamReader::new(chunks), max_event_bytes), move |(mut bytes, room)| async move {
        let mut line = String::new();
        let room = room - (&mut bytes).take(room).read_line(&mut line).await? as u64;
        if room == 0 {
            let why = format!("an event is larger than {} MB", max_event_bytes >> 20);
            return Err(io::Error::new(io::ErrorKind::InvalidData, why));
        }
        if line.starts_with('\u{feff}') {
            line = line.trim_start_matches('\u{feff}').to_owned();
        }
        let room = if matches!(&*line, "\n" | "\r\n") { max_event_bytes } else { room };
        Ok((!line.is_empty()).then_some((line, (bytes, room))))
    })
}

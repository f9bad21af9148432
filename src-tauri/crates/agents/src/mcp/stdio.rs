//! A server that runs as a child process, and the line framing that it shares with the client.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use super::message::{FromClient, read_client};
use super::relay::Relay;
use super::{GateError, Server, locked};
use crate::local::asker::stop_flag;

/// The longest message in either direction. A tool call has a lower limit of its own.
pub const MAX_MESSAGE_BYTES: u64 = 256 * 1024 * 1024;
const READ_BUFFER_BYTES: usize = 256 * 1024;
/// How long a server has to end by itself once its input is closed.
const EXIT_GRACE: Duration = Duration::from_secs(2);
/// How long a server that has closed its input has for its last replies.
const DEAF_GRACE: Duration = Duration::from_secs(5);
const EXIT_POLL: Duration = Duration::from_millis(250);

/// Calls `take` with each line that is not blank, or with `None` for one that is too long.
pub fn for_each_line(source: impl Read, mut take: impl FnMut(Option<&[u8]>)) -> io::Result<()> {
    let mut source = BufReader::with_capacity(READ_BUFFER_BYTES, source);
    let mut line = Vec::new();
    while (&mut source).take(MAX_MESSAGE_BYTES + 1).read_until(b'\n', &mut line)? > 0 {
        if line.len() as u64 > MAX_MESSAGE_BYTES {
            take(None);
            if !line.ends_with(b"\n") {
                source.skip_until(b'\n')?;
            }
        } else if !line.trim_ascii().is_empty() {
            take(Some(line.trim_ascii()));
        }
        line.clear();
        line.shrink_to(READ_BUFFER_BYTES);
    }
    Ok(())
}

/// A short line goes out in one write, so that the reader wakes once.
pub fn write_line(sink: &mut impl Write, line: &[u8]) -> io::Result<()> {
    if line.len() < READ_BUFFER_BYTES {
        sink.write_all(&[line, b"\n"].concat())?;
    } else {
        sink.write_all(line)?;
        sink.write_all(b"\n")?;
    }
    sink.flush()
}

pub struct StdioServer {
    input: Mutex<Option<Sender<String>>>,
    child: Arc<Mutex<Child>>,
    relay: Arc<Relay>,
}

impl StdioServer {
    pub fn start(program: &OsString, args: &[OsString], relay: Arc<Relay>) -> Result<Self, GateError> {
        let cannot_start = |cause| GateError::Start { program: program.display().to_string(), cause };
        // A client stops its server with a signal, which must reach the real one.
        let told_to_stop = stop_flag().map_err(cannot_start)?;
        let mut child = Command::new(program)
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(cannot_start)?;
        let (input, output) = (
            child.stdin.take().expect("the input is piped"),
            child.stdout.take().expect("the output is piped"),
        );
        let child = Arc::new(Mutex::new(child));

        let reader = thread::spawn({
            let relay = Arc::clone(&relay);
            move || {
                for_each_line(output, |line| match line {
                    Some(line) => relay.take_from_server(line),
                    None => relay.take_oversized(),
                })
            }
        });
        // Either can come first: a server may close its output, or leave it open in a process that outlives it.
        thread::spawn({
            let (child, relay) = (Arc::clone(&child), Arc::clone(&relay));
            move || {
                while !reader.is_finished() && matches!(locked(&child).try_wait(), Ok(None)) {
                    if told_to_stop.load(Ordering::Relaxed) {
                        stop(&child, Duration::ZERO);
                    }
                    thread::sleep(EXIT_POLL);
                }
                wait_for(|| reader.is_finished(), Duration::from_secs(1));
                relay.server_ended(&format!("the server ended ({})", stop(&child, Duration::from_secs(1))));
            }
        });
        let (queue, lines) = mpsc::channel();
        thread::spawn({
            let relay = Arc::clone(&relay);
            move || feed(input, &lines, &relay)
        });
        Ok(Self { input: Mutex::new(Some(queue)), child, relay })
    }
}

impl Server for StdioServer {
    fn send(&self, line: &str, _input_schema: Option<&serde_json::Value>) {
        // If the server has gone, its end is reported for every open request.
        if let Some(input) = &*locked(&self.input) {
            let _ = input.send(line.to_owned());
        }
    }

    fn close(&self) {
        locked(&self.input).take();
        self.relay.wait_for_replies();
        stop(&self.child, EXIT_GRACE);
    }
}

/// Writes in a thread of its own, so that a busy server keeps nobody from hearing the client.
fn feed(mut input: ChildStdin, lines: &Receiver<String>, relay: &Relay) {
    const WHY: &str = "the server closed its input";
    let mut closed_at = None;
    while closed_at.is_none_or(|since: Instant| since.elapsed() < DEAF_GRACE) {
        let is_closed = match lines.recv_timeout(EXIT_POLL) {
            Ok(line) if write_line(&mut input, line.as_bytes()).is_ok() => false,
            Ok(line) => {
                match read_client(&line) {
                    Ok(FromClient::Call(call)) => relay.fail_unsent(&call.id.key, WHY),
                    Ok(FromClient::Request { id, .. }) => relay.fail_unsent(&id.key, WHY),
                    _ => {}
                }
                true
            }
            Err(RecvTimeoutError::Timeout) => has_no_reader(&input),
            Err(RecvTimeoutError::Disconnected) => return,
        };
        closed_at = closed_at.or(is_closed.then(Instant::now));
    }
    relay.server_ended(WHY);
}

#[cfg(unix)]
fn has_no_reader(pipe: &ChildStdin) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let mut polled = [PollFd::new(pipe, PollFlags::OUT)];
    poll(&mut polled, Some(&Timespec::default())).is_ok()
        && polled[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}

#[cfg(not(unix))]
fn has_no_reader(_pipe: &ChildStdin) -> bool {
    false
}

/// Waits for the child to end, makes it end after `grace`, and says how it did.
fn stop(child: &Mutex<Child>, grace: Duration) -> String {
    let is_running = |child: &mut Child| matches!(child.try_wait(), Ok(None));
    wait_for(|| !is_running(&mut locked(child)), grace);
    // A launcher such as `npx` passes this on, which it cannot do with a kill.
    #[cfg(unix)]
    if let mut child = locked(child)
        && is_running(&mut child)
    {
        use rustix::process::{Pid, Signal, kill_process};
        let _ = kill_process(Pid::from_child(&child), Signal::TERM);
    }
    wait_for(|| !is_running(&mut locked(child)), Duration::from_secs(1));
    let mut child = locked(child);
    let _ = child.kill();
    child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
}

pub fn wait_for(mut condition: impl FnMut() -> bool, limit: Duration) {
    let start = Instant::now();
    while !condition() && start.elapsed() < limit {
        thread::sleep(Duration::from_millis(5));
    }
}

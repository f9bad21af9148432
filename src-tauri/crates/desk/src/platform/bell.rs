//! How a writer wakes other processes: a named pipe on Unix, and a short nap elsewhere.
//!
//! A ring can be lost, since a writer can die right after its commit. So every wait has a limit.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

/// What a writer changed. `Queue` covers `Log`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// A call was logged that needs nobody.
    Log,
    /// Something that a reviewer or a watcher acts on: the queue, the outbox or a session.
    Queue,
}

#[derive(Debug)]
pub struct Bell {
    path: PathBuf,
    #[cfg(unix)]
    pipe: fs::File,
}

/// Rings every bell in a folder.
pub(crate) fn ring_all(folder: &Path, change: Change) {
    for bell in fs::read_dir(folder).into_iter().flatten().flatten() {
        ring(&bell.path(), change);
    }
}

impl Drop for Bell {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(unix)]
impl Bell {
    /// Hangs a bell in `folder`, under a name of its own.
    pub(crate) fn hang(folder: &Path, name: &str) -> io::Result<Self> {
        use rustix::fs::{Mode, OFlags};
        super::private::create_folder(folder)?;
        // It is opened before it is moved into place, since a bell that nobody holds is taken down.
        let (unhung, path) = (folder.with_file_name(format!("{name}.new")), folder.join(name));
        make_pipe(&unhung)?;
        let pipe =
            rustix::fs::open(&unhung, OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
        fs::rename(&unhung, &path)?;
        Ok(Self { path, pipe: pipe.into() })
    }

    /// Blocks until the bell rings or `limit` has passed. Rings since the last call count.
    pub fn wait(&self, limit: Duration) -> Option<Change> {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        use std::io::Read;
        let _ = poll(&mut [PollFd::new(&self.pipe, PollFlags::IN)], Timespec::try_from(limit).ok().as_ref());
        let mut rings = Vec::new();
        // Ends with `WouldBlock` once the pipe is empty.
        let _ = (&self.pipe).read_to_end(&mut rings);
        rings
            .into_iter()
            .max()
            .map(|ring| if ring == Change::Log as u8 { Change::Log } else { Change::Queue })
    }
}

#[cfg(all(unix, not(target_vendor = "apple")))]
fn make_pipe(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, Mode};
    Ok(rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?)
}

#[cfg(target_vendor = "apple")]
fn make_pipe(path: &Path) -> io::Result<()> {
    Ok(nix::unistd::mkfifo(path, nix::sys::stat::Mode::S_IRUSR | nix::sys::stat::Mode::S_IWUSR)?)
}

#[cfg(unix)]
pub(crate) fn ring(path: &Path, change: Change) {
    use rustix::fs::{Mode, OFlags};
    match rustix::fs::open(path, OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()) {
        Ok(pipe) => drop(rustix::io::write(pipe, &[change as u8])),
        Err(rustix::io::Errno::NXIO) => drop(fs::remove_file(path)),
        Err(_) => {}
    }
}

#[cfg(not(unix))]
impl Bell {
    pub(crate) fn hang(folder: &Path, name: &str) -> io::Result<Self> {
        super::private::create_folder(folder)?;
        let path = folder.join(name);
        fs::write(&path, [])?;
        Ok(Self { path })
    }

    /// Blocks until the bell rings or `limit` has passed. Rings since the last call count.
    pub fn wait(&self, limit: Duration) -> Option<Change> {
        let started = std::time::Instant::now();
        while fs::metadata(&self.path).is_ok_and(|bell| bell.len() == 0) {
            std::thread::sleep(limit.checked_sub(started.elapsed())?.min(Duration::from_millis(15)));
        }
        let _ = fs::write(&self.path, []);
        Some(Change::Queue)
    }
}

#[cfg(not(unix))]
pub(crate) fn ring(path: &Path, change: Change) {
    use std::io::Write;
    let _ = fs::File::options().write(true).open(path).and_then(|mut bell| bell.write_all(&[change as u8]));
}

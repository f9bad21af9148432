//! Making sure that some process carries this machine's calls to the shared desk.

use std::fs::File;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::{Home, Result};

const LOCK: &str = "courier";
/// A courier that cannot start is not tried again at each look of a waiter.
const BETWEEN_STARTS: Duration = Duration::from_secs(2);

impl Home {
    /// Whoever has this file locked is the machine's one courier.
    pub fn courier_lock(&self) -> Result<File> {
        self.lock_file(LOCK)
    }

    /// Starts `sayso team sync --background`, unless a courier runs. The app is its own.
    pub fn summon_courier(&self) {
        static LAST_START: Mutex<Option<Instant>> = Mutex::new(None);
        if File::open(self.lock_path(LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err()) {
            return;
        }
        let program = env::current_exe().ok().filter(|path| path.file_stem().is_some_and(|it| it == "sayso"));
        let (Some(program), Ok(mut last_start)) = (program, LAST_START.lock()) else { return };
        if last_start.is_some_and(|last| last.elapsed() < BETWEEN_STARTS) {
            return;
        }
        *last_start = Some(Instant::now());
        let mut command = Command::new(program);
        command.args(["team", "sync", "--background"]).env("SAYSO_HOME", self.path());
        command.current_dir(self.path()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        if let Ok(mut courier) = command.spawn() {
            thread::spawn(move || courier.wait());
        }
    }
}

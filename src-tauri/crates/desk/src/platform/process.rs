//! Which process is which, and who started it.

use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

/// A process id with its start time, since ids are reused.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    started: u64,
}

impl Process {
    /// The running process with this id.
    pub fn find(pid: u32) -> Option<Self> {
        look_up(pid).map(|(process, _)| process)
    }

    /// The process that started this one.
    pub fn parent() -> Option<Self> {
        Self::find(look_up(std::process::id())?.1?)
    }

    /// The id of this process's parent. It changes when that has ended.
    pub fn parent_id() -> Option<u32> {
        #[cfg(unix)]
        return Some(std::os::unix::process::parent_id());
        #[cfg(not(unix))]
        Self::parent().map(|parent| parent.pid)
    }

    /// The nearest of this process's first `depth` ancestors whose name starts with one of `names`.
    pub fn ancestor_named(names: &[&str], depth: usize) -> Option<Self> {
        let mut system = System::new().ok()?;
        let mut id = Pid::from_u32(Self::parent_id()?);
        for _ in 0..depth {
            system.refresh_processes_specifics(
                ProcessesToUpdate::Some(&[id]),
                false,
                ProcessRefreshKind::nothing().without_tasks(),
            );
            let found = system.process(id)?;
            if names.iter().any(|name| found.name().to_string_lossy().starts_with(name)) {
                return Self::find(id.as_u32());
            }
            id = found.parent()?;
        }
        None
    }

    pub fn is_running(self) -> bool {
        Self::find(self.pid).is_some()
    }

    /// Whether this very process was started by `self`, directly or not.
    pub(crate) fn is_our_ancestor(self) -> bool {
        const DEEPEST_TREE: usize = 256;
        // Start times derive from the wall clock, which is adjusted now and then.
        const CLOCK_SLACK_SECONDS: u64 = 60;
        std::iter::successors(look_up(std::process::id()), |(_, parent)| look_up((*parent)?))
            .take(DEEPEST_TREE)
            .any(|(process, _)| {
                process.pid == self.pid && process.started.abs_diff(self.started) <= CLOCK_SLACK_SECONDS
            })
    }
}

/// A live process and the id of its parent.
fn look_up(pid: u32) -> Option<(Process, Option<u32>)> {
    let (mut system, id) = (System::new().ok()?, Pid::from_u32(pid));
    let nothing_more = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, nothing_more);
    let found = system.process(id).filter(|found| found.status() != ProcessStatus::Zombie)?;
    Some((Process { pid, started: found.start_time() }, found.parent().map(Pid::as_u32)))
}

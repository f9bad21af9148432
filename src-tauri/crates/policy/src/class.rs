//! What Sayso knows a command or a file to be. A rule names one with the condition `is`.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::truth::Truth;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
#[ts(export)]
pub enum Class {
    ReadOnly,
    PrintsSecret,
    DiscardsWork,
    RewritesRemote,
    DeletesData,
    RunsDownload,
    HarmsSystem,
    WipesDisk,
    ControlsSayso,
    ChangesAgent,
    ProjectFile,
    Secret,
    DeletedWork,
    WipedHome,
    Disk,
    SystemFile,
    SaysoFile,
    AgentSettings,
    Protected,
}

impl Class {
    /// Whether it describes a command, and not a file.
    pub fn is_of_commands(self) -> bool {
        (self as u8) < Self::ProjectFile as u8
    }

    /// Completes "This ...".
    pub fn meaning(self) -> &'static str {
        match self {
            Self::ReadOnly => "only looks around",
            Self::PrintsSecret => "prints credentials",
            Self::DiscardsWork => "throws away work",
            Self::RewritesRemote => "overwrites or deletes history on a remote",
            Self::DeletesData => "deletes stored data or infrastructure",
            Self::RunsDownload => "runs downloaded code",
            Self::HarmsSystem => "stops or damages the machine",
            Self::WipesDisk => "wipes a disk",
            Self::ControlsSayso => "decides approvals or switches Sayso off",
            Self::ChangesAgent => "changes or sidesteps an agent's settings and hooks",
            Self::ProjectFile => "is inside the project",
            Self::Secret => "reads credentials",
            Self::DeletedWork => "deletes a folder, many files, or a file outside the project",
            Self::WipedHome => "wipes a home or system folder",
            Self::Disk => "writes over a disk",
            Self::SystemFile => "changes the system's configuration, its logins or a shell's start-up",
            Self::SaysoFile => "changes Sayso's own files",
            Self::AgentSettings => "changes an agent's settings or hooks",
            Self::Protected => "changes a file that makes git, an editor or a shell run code",
        }
    }
}

/// A truth for each class, in two bits each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Classes(u64);

impl Classes {
    pub fn get(self, class: Class) -> Truth {
        [Truth::No, Truth::Faint, Truth::Maybe, Truth::Yes][(self.0 >> (2 * class as u8)) as usize & 3]
    }

    pub fn set(&mut self, class: Class, truth: Truth) {
        let shift = 2 * class as u8;
        self.0 = self.0 & !(3 << shift) | (truth as u64) << shift;
    }

    pub fn raise(&mut self, class: Class, truth: Truth) {
        self.set(class, self.get(class).max(truth));
    }

    pub fn add(&mut self, class: Class) {
        self.set(class, Truth::Yes);
    }

    /// The positions of the classes that are not ruled out.
    pub fn possible(self) -> impl Iterator<Item = u8> {
        let mut bits = self.0;
        std::iter::from_fn(move || {
            let position = (bits != 0).then(|| bits.trailing_zeros() as u8 / 2)?;
            bits &= !(3 << (2 * position));
            Some(position)
        })
    }
}

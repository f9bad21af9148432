//! The folder that holds the policy, the configuration and the store.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, path};

use etcetera::BaseStrategy;
use serde::de::DeserializeOwned;

use crate::platform::private;
use crate::{Error, Result};

const POLICY: &str = "policy.json";
const CONFIG: &str = "config.toml";

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    /// `SAYSO_HOME`, else `sayso` in the platform's folder for configuration.
    pub fn from_env() -> Result<Self> {
        if let Some(folder) = env::var_os("SAYSO_HOME").filter(|folder| !folder.is_empty()) {
            return Ok(Self(path::absolute(&folder).map_err(Error::at(folder.as_ref()))?));
        }
        let folders = etcetera::choose_base_strategy().map_err(|_| Error::NoHome)?;
        Ok(Self(folders.config_dir().join("sayso")))
    }

    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn policy_path(&self) -> PathBuf {
        self.0.join(POLICY)
    }

    pub fn config_path(&self) -> PathBuf {
        self.0.join(CONFIG)
    }

    pub fn store_path(&self) -> PathBuf {
        self.0.join("sayso.db")
    }

    /// A path among the locks and bells, which mean nothing once their process has ended.
    pub(crate) fn run_path(&self, name: &str) -> PathBuf {
        self.0.join("run").join(name)
    }

    /// Creates the folder for its owner alone.
    pub fn create(&self) -> Result<()> {
        private::create_folder(&self.0).map_err(Error::at(&self.0))?;
        // `SAYSO_HOME` may name a folder that serves other purposes, whose permissions are not ours to change.
        let mut names =
            fs::read_dir(&self.0).map_err(Error::at(&self.0))?.flatten().map(|entry| entry.file_name());
        if names.all(|name| name == POLICY || name == CONFIG) {
            private::restrict_folder(&self.0).map_err(Error::at(&self.0))?;
        }
        Ok(())
    }

    /// Opens the lock file of this name, without locking it.
    pub fn lock_file(&self, name: &str) -> Result<File> {
        let (folder, path) = (self.run_path(""), self.lock_path(name));
        private::create_folder(&folder).map_err(Error::at(&folder))?;
        private::open_or_create(&path).map_err(Error::at(&path))
    }

    pub(crate) fn lock_path(&self, name: &str) -> PathBuf {
        self.run_path(&format!("{name}.lock"))
    }

    /// One table of `config.toml`, or its defaults.
    pub fn config<T: DeserializeOwned + Default>(&self, table: &str) -> Result<T> {
        let path = self.config_path();
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(T::default()),
            text => text.map_err(Error::at(&path))?,
        };
        let read =
            || toml::from_str::<toml::Table>(&text)?.remove(table).map(toml::Value::try_into).transpose();
        read().map(Option::unwrap_or_default).map_err(|cause| Error::Config { path, cause: Box::new(cause) })
    }
}

/// Replaces a file in one step. It keeps its owner and permissions, and a symbolic link to it stays a link.
/// A new file is for its owner alone.
pub fn write_atomically(path: &Path, contents: &[u8]) -> Result<()> {
    write_atomically_if(path, contents, || true).map(drop)
}

/// The same, if `is_wanted` still says so at the last moment. Returns whether it did.
pub(crate) fn write_atomically_if(
    path: &Path,
    contents: &[u8],
    is_wanted: impl Fn() -> bool,
) -> Result<bool> {
    let write = || -> io::Result<bool> {
        let target = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
        let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
        private::create_folder(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        if let Ok(existing) = fs::metadata(&target) {
            private::give_to_owner(file.as_file(), &existing);
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.write_all(contents)?;
        file.as_file().sync_all()?;
        Ok(is_wanted() && file.persist(&target).map(|_| true)?)
    };
    write().map_err(Error::at(path))
}

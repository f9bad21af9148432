//! Files and folders for their owner alone. On Windows they inherit that from the user's profile.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

pub fn create_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

#[cfg(unix)]
pub fn restrict_folder(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    const STICKY: u32 = 0o1000;
    let folder = path.metadata()?;
    // A volume that is mounted for us, or a folder like /tmp, stays as its owner set it up.
    if folder.uid() != rustix::process::geteuid().as_raw() || folder.mode() & STICKY != 0 {
        return Ok(());
    }
    std::fs::set_permissions(path, PermissionsExt::from_mode(folder.mode() & 0o700))
}

#[cfg(not(unix))]
pub fn restrict_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn open_or_create(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path)
}

/// Only root can, and only root would otherwise lock a user out of their own file.
#[cfg(unix)]
pub fn give_to_owner(file: &File, of: &std::fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(file, Some(of.uid()), Some(of.gid()));
}

#[cfg(not(unix))]
pub fn give_to_owner(_: &File, _: &std::fs::Metadata) {}

//! A copy of a shared desk's folder that is sound even if the desk is at work.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use sayso_desk::team::Roster;
use sayso_desk::{Desk, Home, write_atomically};

use crate::{Error, Result};

/// The shared desk's own certificate and its key.
pub const CERTIFICATE_FILE: &str = "team-certificate.pem";

/// The copy is a `SAYSO_HOME` as it is. It holds no API key.
pub fn back_up(desk: &Desk, folder: &Path) -> Result<()> {
    let (home, copy) = (desk.home(), Home::at(folder));
    if !Roster::path(home).exists() {
        return Err(Error::Invalid(format!(
            "{} is no shared desk; run this on the server, with its SAYSO_HOME",
            home.path().display()
        )));
    }
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::Invalid(format!("{} is not empty; name a new folder", folder.display())));
    }
    copy.create()?;
    desk.back_up(&copy.store_path())?;
    Roster::open(home)?.back_up(&Roster::path(&copy))?;
    let certificate = |home: &Home| home.path().join(CERTIFICATE_FILE);
    for path_in in [Home::policy_path, Home::config_path, certificate] {
        match fs::read(path_in(home)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            read => write_atomically(&path_in(&copy), &read.map_err(sayso_desk::Error::at(&path_in(home)))?)?,
        }
    }
    Ok(())
}
